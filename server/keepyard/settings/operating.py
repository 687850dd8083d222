"""Settings of metrics, quotas and private files."""

from pydantic import ByteSize, SecretStr

from keepyard.settings.core import Location, Section, Words


class OperatingSettings(Section):
    database_password: SecretStr | None = None
    """Postgres's password, if it is kept apart from `database_url`. It needs no escaping."""
    first_admin_path: Location | None = None
    """A file to which the first start writes the admin's password and token, so that they stay out of the log."""
    trusted_proxies: Words = ("127.0.0.1", "::1")
    """Addresses or networks of proxies whose `X-Forwarded-For` is believed, when auditing a caller's address."""
    metrics_token: SecretStr | None = None
    """Turns `/metrics` on, for callers that send this as a bearer token."""
    metrics_public: bool = False
    """Turns `/metrics` on for everyone who can reach the server."""
    default_quota: ByteSize = ByteSize(0)
    """The most that a vault's current files may add up to, unless it has a `quota` of its own. 0 is no limit."""
    min_free_space: ByteSize = ByteSize(32 << 20)
    """A change that would leave less than this on the data folder's disk gets a 507. Deleting is always allowed."""
    allow_unsafe_permissions: Words = ()
    """Paths of SQLite databases to serve even though they, or their sidecar files, are open to other users."""
