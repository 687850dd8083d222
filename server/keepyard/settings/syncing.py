"""Settings of git over HTTP, mirrors, outside edits and repacking."""

from keepyard.settings.core import Section


class SyncingSettings(Section):
    pass
