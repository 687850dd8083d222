"""Settings of hooks, schedules and the sandbox."""

from keepyard.settings.core import Section


class AgentsSettings(Section):
    pass
