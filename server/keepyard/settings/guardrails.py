"""Settings of approvals, webhooks, the loop guard and large results."""

from keepyard.settings.core import Section


class GuardrailsSettings(Section):
    pass
