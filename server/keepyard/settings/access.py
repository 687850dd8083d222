"""Settings of sign-in, OAuth, audit and rate limits."""

from keepyard.settings.core import Section


class AccessSettings(Section):
    pass
