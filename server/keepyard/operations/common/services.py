"""What a process keeps open, and what one request carries."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, tzinfo
from typing import Any, NamedTuple, TypeVar

from keepyard.access import permissions
from keepyard.access.caller import Caller
from keepyard.access.permissions import Access
from keepyard.db import audit
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection, Database
from keepyard.db.locks import locks_of
from keepyard.db.migrate import migrate
from keepyard.durable import create_once, private_folder
from keepyard.errors import Forbidden, Invalid, KeepyardError
from keepyard.extensions import Wiring
from keepyard.operations.common.time_zones import TIME_ZONE
from keepyard.settings import Settings
from keepyard.vault.handle import Vault
from keepyard.vault.storage import Clock, StoragePool

T = TypeVar("T")


def utc_now() -> datetime:
    return datetime.now(UTC)


class Services:
    """Opening them creates the data folder and migrates the database, so every command works from nothing."""

    def __init__(self, settings: Settings, wiring: Wiring, clock: Clock = utc_now) -> None:
        try:
            private_folder(settings.data)
        except OSError as error:
            remedy = "Set KEEPYARD_DATA to a folder that you can write."
            raise Invalid(f"Cannot create the data folder {settings.data}: {error.strerror}.", remedy) from None
        self.settings = settings
        self.wiring = wiring
        self.clock = clock
        self.database = Database.of(settings)
        migrate(self.database)
        self.locks = locks_of(self.database, settings.lock_lease)
        self.vaults = StoragePool(settings, wiring, self.database, self.locks, clock)
        self._parts: dict[Any, Any] = {}
        self._guard = threading.RLock()

    def part(self, factory: Callable[["Services"], T]) -> T:
        """This process's one `factory(services)`, made on first use. If it has a `close`, that runs at the end."""
        if factory not in self._parts:
            with self._guard:
                if factory not in self._parts:
                    self._parts[factory] = factory(self)
        made: T = self._parts[factory]
        return made

    def secret(self, name: str) -> bytes:
        """A key that is generated once and kept in the data folder, the same for every worker."""
        return create_once(self.settings.data / "secrets" / name, secrets.token_hex(32).encode())

    def close(self) -> None:
        for part in reversed(list(self._parts.values())):
            if close := getattr(part, "close", None):
                close()
        self.vaults.close()
        self.locks.close()
        self.database.close()


class Notice(NamedTuple):
    text: str
    is_warning: bool = False


@dataclass(frozen=True, slots=True)
class Context:
    services: Services
    caller: Caller
    tool: str | None = None
    """The operation that a model called as a tool. Resources and prompts, which call on its behalf, set none."""
    expected_errors: tuple[type[KeepyardError], ...] = ()
    """Failures that answer a read, as "there is no mirror" does, and so are audited as reads."""
    notices: list[Notice] = field(default_factory=list)
    """What a model should be told beside the result or the failure."""
    opened: list[Vault] | None = None
    """If it is a list, `open` adds each vault to it."""
    moment: datetime | None = None
    view: Callable[[Vault], Vault] | None = None
    """With `moment`, set by `as_of` for a read of the past."""

    @property
    def settings(self) -> Settings:
        return self.services.settings

    @property
    def wiring(self) -> Wiring:
        return self.services.wiring

    @property
    def database(self) -> Database:
        """An agent's write to it waits for approval where policy says so."""
        check = self.caller.before_write
        return self.services.database.guarded(check) if check else self.services.database

    def without_approval(self) -> "Context":
        """For a change to the records that no one should be asked about. Say why where you use it."""
        return replace(self, caller=replace(self.caller, before_write=None))

    def warn(self, text: str) -> None:
        if (notice := Notice(text, is_warning=True)) not in self.notices:
            self.notices.append(notice)

    def warnings(self) -> list[str]:
        return [notice.text for notice in self.notices if notice.is_warning]

    @property
    def user(self) -> Account:
        if self.caller.user is None:
            raise Forbidden("This is done as a user, and the shell is no one.", "Name the user, or use their token.")
        return self.caller.user

    def now(self) -> datetime:
        return self.moment or self.services.clock()

    @property
    def zone(self) -> tzinfo:
        """The user's time zone. The shell, and a user who has none, are in UTC."""
        return (self.caller.user and TIME_ZONE.of(self.caller.user.settings)) or UTC

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def today(self) -> date:
        return self.day_of(self.now())

    def access(self, name: str | None) -> Access:
        with self.database.read() as connection:
            return permissions.reach(connection, self.caller, name)

    def open(self, access: Access) -> Vault:
        vault = Vault(access, self.services.vaults.get(access.record.id))
        if self.opened is not None:
            self.opened.append(vault)
        return self.view(vault) if self.view else vault

    def vault(self, name: str | None) -> Vault:
        """The named vault, or the caller's default, if they may read it."""
        return self.open(self.access(name))

    def reachable(self) -> list[Access]:
        with self.database.read() as connection:
            return permissions.reachable(connection, self.caller)

    def audit(self, connection: Connection, action: str, vault_id: str | None = None, /, **detail: Any) -> None:
        """Record a change to the records, in the transaction that makes it. The gate audits changes to content."""
        audit.add(connection, self.caller.event(self.now(), action, vault_id, detail=detail))
