"""Declares operations. MCP's tools and the OpenAPI document are derived from these declarations."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from types import ModuleType
from typing import Any, Generic, NamedTuple, TypeVar, get_type_hints, overload

from keepyard.access.permissions import Access
from keepyard.db.vaults import Role
from keepyard.extensions import ExtensionPoint, Wiring
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, InVault, Result
from keepyard.vault.handle import Vault

A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Result)

TOOLSETS = ("core", "agent", "documents", "stores", "docket", "chatgpt")
ALL_TOOLSETS = TOOLSETS[:-1]
"""What `all` means. `chatgpt` has a `search` of its own, so it is used alone."""


class Effect(StrEnum):
    """Approvals hold an agent's `RUN` before it starts, and its `ADD` or `CHANGE` when it is about to write."""

    READ = "read"
    ADD = "add"
    """Adds content and replaces none."""
    CHANGE = "change"
    """May replace or remove content."""
    RUN = "run"
    """Runs a program in the sandbox."""
    OBSERVE = "observe"
    """Records evidence. No interceptor ever sees it, so nothing can hold, alter or drop it."""
    MANAGE = "manage"
    """Changes who may do what. Never open to an agent, nor to a narrowed token."""


@dataclass(frozen=True, slots=True, eq=False)
class Operation(Generic[A, R]):
    name: str
    run: Callable[..., R]
    arguments: type[A]
    result: type[R]
    effect: Effect
    description: str
    role: Role | None
    """The role that it needs on its vault. None if it does not act on one vault."""
    toolset: str | None
    """None keeps it out of MCP."""
    also: tuple[str, ...]
    tool_name: str
    human_only: bool
    idempotent: bool
    joins_tool: bool
    grouped: bool


class VaultTool(NamedTuple):
    """A tool that a vault declares. A call to it is a call to `runner`, with the arguments `tool` and `input`."""

    name: str
    description: str
    schema: dict[str, Any]
    runner: Operation[Any, Any]


OPERATIONS = ExtensionPoint[Operation[Any, Any]]()
TOOL_SOURCES = ExtensionPoint[Callable[[Context], list[VaultTool]]]()
"""MCP reads these. They are declared here so that wiring them in does not load its library."""


@dataclass(frozen=True, slots=True)
class operation:
    """Declares `function(context, vault, arguments)`, or `function(context, arguments)`, as an operation.

    The first form's arguments extend `InVault`, and `call` checks the caller's role before it runs. The second
    checks access for itself. An `OBSERVE` gets only the vault's `Access`, so no state of its files can fail it.
    """

    effect: Effect
    description: str
    """Written for a model or an API's user."""
    toolset: str | None = None
    tool_name: str | None = None
    role: Role | None = None
    """Needed only where the effect's usual role is wrong."""
    human_only: bool = False
    idempotent: bool = False
    also: tuple[str, ...] = ()
    """Other toolsets that offer it too."""
    joins_tool: bool = False
    """Whether it is a second form of the tool of that name, which a call picks by giving its required arguments."""
    grouped: bool = False
    """Whether it writes by `Vault.write_one`, and so gains from having many calls wait at once."""

    @overload
    def __call__(self, function: Callable[[Context, Vault, A], R]) -> Operation[A, R]: ...
    @overload
    def __call__(self, function: Callable[[Context, Access, A], R]) -> Operation[A, R]: ...
    @overload
    def __call__(self, function: Callable[[Context, A], R]) -> Operation[A, R]: ...
    def __call__(self, function: Callable[..., R]) -> Operation[Any, R]:
        *parameters, result = get_type_hints(function).values()
        name, role = function.__name__, None
        assert (Access in parameters) == (self.effect is Effect.OBSERVE), name
        if Vault in parameters or Access in parameters:
            assert issubclass(parameters[-1], InVault), name
            role = self.role or {Effect.READ: Role.READER, Effect.MANAGE: Role.ADMIN}.get(self.effect, Role.WRITER)
        assert self.toolset in (None, *TOOLSETS), name
        return Operation(
            name=name,
            run=function,
            arguments=parameters[-1],
            result=result,
            effect=self.effect,
            description=self.description,
            role=role,
            toolset=self.toolset,
            also=self.also,
            tool_name=self.tool_name or name,
            human_only=self.human_only or self.effect is Effect.MANAGE,
            joins_tool=self.joins_tool,
            grouped=self.grouped,
            idempotent=self.idempotent or self.effect is Effect.READ,
        )


def operations_of(*modules: ModuleType) -> Wiring:
    """Wires in the operations that these modules declare."""
    values = ((module.__name__, value) for module in modules for value in vars(module).values())
    return OPERATIONS(*(each for home, each in values if isinstance(each, Operation) and each.run.__module__ == home))


@cache
def catalogue(wiring: Wiring) -> dict[str, Operation[Any, Any]]:
    by_name = {each.name: each for each in wiring[OPERATIONS]}
    assert len(by_name) == len(wiring[OPERATIONS]), "two operations share a name"
    return by_name
