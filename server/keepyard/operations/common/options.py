"""Settings that belong to one vault or one user. A feature declares its own, and `vault set` offers them all."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

from pydantic import TypeAdapter

from keepyard.extensions import ExtensionPoint

T = TypeVar("T")


@dataclass(frozen=True)
class Option(Generic[T]):
    name: str
    kind: Any
    """A type that pydantic can read from text, such as `bool` or `ByteSize`."""
    default: T
    description: str
    scopes: tuple[Literal["vault", "user"], ...] = ("vault",)
    operator_only: bool = False
    """Whether it limits a vault's admins, so that only a server admin or the shell may set it."""
    label: str = ""
    """What a form calls it, where its name would not do."""
    lists_vaults: bool = False
    """Whether it is a user's list of vaults' names, which then follows a rename or a transfer."""

    @cached_property
    def adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self.kind)

    def of(self, stored: Mapping[str, Any]) -> T:
        """Its value in a vault's or a user's `settings`."""
        return self.adapter.validate_python(stored[self.name]) if self.name in stored else self.default


OPTIONS = ExtensionPoint[Option[Any]]()
