"""The one way to run an operation, whichever adapter asks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from pydantic import ValidationError

from keepyard.access.caller import Caller, one_line
from keepyard.access.permissions import Access
from keepyard.errors import Forbidden, Invalid, KeepyardError, quoted
from keepyard.extensions import ExtensionPoint, Wiring
from keepyard.logs import for_caller, log_failure
from keepyard.operations.common.operation import A, Effect, Operation, R
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, Explained, InVault, Result
from keepyard.paths import is_unicode
from keepyard.vault.handle import Vault


@dataclass(frozen=True, slots=True)
class Invocation:
    """A call that has been parsed and authorised. Only `prepare` makes one."""

    context: Context
    operation: Operation[Any, Any]
    arguments: Arguments
    vault: Vault | None
    access: Access | None = None
    """In place of `vault` for an `OBSERVE`, which must not depend on the vault's files."""

    @property
    def is_tool_call(self) -> bool:
        return self.context.tool == self.operation.name and self.context.caller.token is not None

    @property
    def spans_vaults(self) -> bool:
        return self.vault is None or self.arguments.spans_vaults

    def with_caller(self, caller: Caller) -> "Invocation":
        """The same party with more to carry, which the gate then finds on the vault's `Access` too."""
        vault = self.vault and replace(self.vault, access=replace(self.vault.access, caller=caller))
        return replace(self, context=replace(self.context, caller=caller), vault=vault)


@dataclass(frozen=True, slots=True)
class Outcome:
    context: Context
    operation: Operation[Any, Any]
    invocation: Invocation | None
    """None if the call was refused before it could start."""
    vault_id: str | None
    """Set once the caller is known to be a reader of the vault, even if they were then refused."""
    error: KeepyardError | None
    given: Arguments | Mapping[str, Any]


Proceed = Callable[[Invocation], Result]
Interceptor = Callable[[Invocation, Proceed], Result]
INTERCEPTORS = ExtensionPoint[Interceptor]()
"""Steps that may refuse, alter or answer a call. The first is the outermost."""
OBSERVERS = ExtensionPoint[Callable[[Outcome], None]]()
"""They hear how every call ended, and cannot change it."""


def call(context: Context, operation: Operation[A, R], given: A | Mapping[str, Any]) -> R:
    """Parse, authorise and run. Every failure is raised as a KeepyardError that is fit to show.

    For an agent, an interceptor may answer with another kind of result, so adapters rely only on `Result`.
    """
    invocation, error = None, None
    reached: list[str] = []
    try:
        invocation = prepare(context, operation, given, reached.append)
        proceed = run_operation if operation.effect is Effect.OBSERVE else _through_interceptors(context.wiring)
        return cast(R, proceed(invocation))
    except Exception as failure:
        error = for_caller(failure, context.caller.request_id)
        if error is failure:
            raise
        raise error from failure
    finally:
        _tell(Outcome(context, operation, invocation, reached[0] if reached else None, error, given))


def prepare(
    context: Context,
    operation: Operation[A, Any],
    given: A | Mapping[str, Any],
    reached: Callable[[str], None] = lambda _: None,
) -> Invocation:
    """An interceptor that changes a call's arguments comes back here, so that they are authorised again."""
    if refusal := refusal_for(context.caller, operation):
        raise refusal
    arguments = given if isinstance(given, Arguments) else parse(operation.arguments, given)
    vault = None
    if operation.role and isinstance(arguments, InVault):
        access = context.access(arguments.vault)
        reached(access.record.id)
        access.require(operation.role)
        if operation.effect is Effect.OBSERVE:
            return Invocation(context, operation, arguments, None, access)
        vault = context.open(access)
    return Invocation(context, operation, arguments, vault)


def refusal_for(caller: Caller, operation: Operation[Any, Any]) -> Forbidden | None:
    """Why the caller's token may not run this operation on any vault."""
    if operation.human_only and caller.is_agent:
        return Forbidden(
            "An agent's token cannot do this.",
            hint="A person must, with a token made with --human.",
            reason="human_only",
        )
    if operation.effect is not Effect.READ and caller.read_only:
        return Forbidden("This token is read-only.", "Use a token that may write.", "read_only_token")
    if operation.effect is Effect.MANAGE and caller.narrowed:
        return Forbidden("A token that is limited to some vaults or folders cannot manage access.", "Use a full one.")
    # A token that names no toolsets is offered `core` over MCP, and is not limited elsewhere.
    chosen = caller.token.toolsets if caller.token else []
    toolset = operation.toolset or ("core" if operation.role and not operation.human_only else None)
    if toolset and (chosen or caller.channel == "mcp") and not {toolset, *operation.also} & set(chosen or ["core"]):
        return Forbidden(
            f"This token does not have the {toolset} toolset.",
            hint=f"Use one made with --toolsets {toolset}.",
            reason="missing_toolset",
        )
    return None


def parse(shape: type[A], given: Mapping[str, Any]) -> A:
    _check_text(given)
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        problems = "; ".join(_explain(problem) for problem in error.errors(include_input=False)[:5])
        fields = shape.model_fields.items()
        names = ", ".join(f"{field.alias or name}{'' if field.is_required() else '?'}" for name, field in fields)
        refusal = Invalid(f"Bad arguments: {problems}.", hint=f"The arguments are: {names or 'none'}.")
        raise refusal.about(str(next(iter(error.errors()[0]["loc"]), ""))) from None


def _explain(problem: Mapping[str, Any]) -> str:
    name = quoted(".".join(map(str, problem["loc"])), 80)
    if problem["type"] == "missing":
        return f"{name} is required"
    if problem["type"] == "extra_forbidden":
        return f"{name} is not an argument"
    reason: str = problem["msg"].removeprefix("Value error, ")
    return f"{name} {reason.removeprefix('Input ')}" if problem["loc"] else reason


def _check_text(given: Mapping[str, Any]) -> None:
    pending: list[Any] = [given]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            if not is_unicode(value):
                problem = "An argument holds half of a surrogate pair, which is not text."
                raise Invalid(problem, "Send whole characters.")
        elif isinstance(value, Mapping):
            pending += [*value.keys(), *value.values()]
        elif isinstance(value, list | tuple):
            pending += value


def _through_interceptors(wiring: Wiring) -> Proceed:
    proceed: Proceed = run_operation
    for step in reversed(wiring[INTERCEPTORS]):
        proceed = partial(_intercepted, step, proceed)
    return proceed


def _intercepted(step: Interceptor, proceed: Proceed, invocation: Invocation) -> Result:
    return step(invocation, proceed)


def run_operation(invocation: Invocation) -> Result:
    if isinstance(invocation.arguments, Explained) and (reason := one_line(invocation.arguments.reason or "", 300)):
        invocation = invocation.with_caller(replace(invocation.context.caller, reason=reason))
    vault = filter(None, [invocation.vault, invocation.access])
    result: Result = invocation.operation.run(invocation.context, *vault, invocation.arguments)
    return result


def _tell(outcome: Outcome) -> None:
    for hear in outcome.context.wiring[OBSERVERS]:
        try:
            hear(outcome)
        except Exception as error:
            log_failure("an observer failed", error, request_id=outcome.context.caller.request_id)
