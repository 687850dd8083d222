"""Settings of metrics, quotas and private files."""

from keepyard.settings.core import Section


class OperatingSettings(Section):
    pass
