"""Settings of attachments and recipes."""

from keepyard.settings.core import Section


class DocumentsSettings(Section):
    pass
