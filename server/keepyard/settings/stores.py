"""Settings of memory stores."""

from keepyard.settings.core import Section


class StoresSettings(Section):
    pass
