"""Puts a vault's hooks around the calls that agents make on it."""

from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from keepyard.db.engine import Connection
from keepyard.errors import Forbidden, Invalid, KeepyardError, NotFound
from keepyard.formats.agents.automation import read_automation
from keepyard.formats.agents.reader import as_json
from keepyard.logs import for_caller
from keepyard.operations.agents.hooks import Verdict, fire, warn
from keepyard.operations.agents.snapshot import Snapshot
from keepyard.operations.agents.tools import RunTool
from keepyard.operations.call import Invocation, Proceed, interceptor, prepare
from keepyard.operations.registry import Effect
from keepyard.operations.shapes import InVault, Result
from keepyard.vault.changes import Landing
from keepyard.vault.handle import Vault
from keepyard.vault.hooks import recorder
from keepyard.vault.store import Store

_UNHOOKED = ("report_event", "read_skill", "read_workflow")
"""The first runs hooks itself. The others serve a person's slash commands, which are not tool calls."""
_FILES_ANNOUNCED = 20
_LANDED: ContextVar[list[Landing] | None] = ContextVar("landings", default=None)


# Inside the step that shortens long results, so that hooks see them whole, and outside the one that holds a call.
@interceptor(250)
def with_hooks(invocation: Invocation, proceed: Proceed) -> Result:
    """A person's own calls pass by, or a hook that blocks everything could never be mended."""
    caller = invocation.context.caller
    if not (caller.is_agent or caller.channel == "mcp") or invocation.operation.name in _UNHOOKED:
        return proceed(invocation)
    return _around(invocation, proceed, _vault_of(invocation))


@recorder
def _note_landing(connection: Connection, store: Store, landing: Landing) -> None:
    if (landed := _LANDED.get()) is not None:
        landed.append(landing)


def _vault_of(invocation: Invocation) -> Vault | None:
    """For a tool that is not bound to one vault, the one that it names, or else the caller's default."""
    if invocation.vault or not invocation.operation.toolset:
        return invocation.vault
    for name in dict.fromkeys([getattr(invocation.arguments, "vault", None), None]):
        with suppress(NotFound, Invalid):
            return invocation.context.vault(name)
    return None


def _around(invocation: Invocation, proceed: Proceed, vault: Vault | None) -> Result:
    if vault is None:
        return proceed(invocation)
    context, snapshot = invocation.context, Snapshot.of(invocation.context, vault)
    parsed = snapshot.parsed(read_automation)
    for problem in parsed.problems:
        if problem.severity == "error" and problem.path.startswith("hooks/"):
            warn(f"A hook was skipped. {problem}")
    if not parsed.value.hooks:
        return proceed(invocation)
    verdict = fire(snapshot, "pre_tool_use", _described(invocation))
    if verdict.action == "block":
        raise _blocked(verdict, "this call")
    if verdict.args is not None:
        invocation = prepare(context, invocation.operation, _modified(invocation, verdict.args))
        # Any writer of this vault can add a rule, and must not gain its readers' rights in their other vaults.
        if (target := _vault_of(invocation)) is None or target.record.id != vault.record.id:
            raise _blocked(replace(verdict, reason="A hook cannot send a call to another vault."), "this call")
        warn(f"The hook {verdict.hook} changed this call's arguments. {verdict.reason}".strip())
    fields, landed = _described(invocation), list[Landing]()
    reset = _LANDED.set(landed)
    try:
        result = proceed(invocation)
    except Exception as failure:
        error = for_caller(failure, context.caller.request_id)
        _afterwards(snapshot, "post_tool_failure", fields | {"error": str(error)})
        if error is failure:
            raise
        raise error from failure
    finally:
        _LANDED.reset(reset)
    own = [each for each in landed if each.event.request_id == context.caller.request_id]
    paths = [delta.path for each in own if each.event.vault_id == vault.record.id for delta in each.deltas]
    for path in paths[:_FILES_ANNOUNCED]:
        _afterwards(Snapshot.of(context, vault), "file_changed", fields | {"file_path": path})
    if any(hook.event == "post_tool_use" for hook in parsed.value.hooks):
        _review(snapshot, invocation, fields | {"result": as_json(result.model_dump())})
    return result


def _review(snapshot: Snapshot, invocation: Invocation, fields: dict[str, Any]) -> None:
    """A hook can withhold what was read. A write has landed by now, and must not be reported as failed."""
    if invocation.operation.effect in (Effect.READ, Effect.RUN):
        if (verdict := fire(snapshot, "post_tool_use", fields)).action == "block":
            raise _blocked(verdict, "this call's result")
    elif (verdict := _afterwards(snapshot, "post_tool_use", fields)).action == "block":
        warn(f"The call took effect, and the hook {verdict.hook} objected. {verdict.reason}")


def _afterwards(snapshot: Snapshot, event: str, fields: dict[str, Any]) -> Verdict:
    """Nothing that goes wrong here may change how the call itself ended."""
    try:
        return fire(snapshot, event, fields)
    except Exception as failure:
        warn(f"The {event} hooks did not run. {for_caller(failure, snapshot.context.caller.request_id)}")
        return Verdict()


def _described(invocation: Invocation) -> dict[str, Any]:
    """A declared tool is seen under its own name, as GitAgent's hooks expect."""
    operation, arguments = invocation.operation, invocation.arguments
    if isinstance(arguments, RunTool):
        return {"tool": arguments.tool, "args": arguments.input, "effect": operation.effect.value}
    args = as_json(arguments.model_dump(by_alias=True, exclude_none=True))
    return {"tool": operation.tool_name, "args": args, "effect": operation.effect.value}


def _modified(invocation: Invocation, args: dict[str, Any]) -> dict[str, Any]:
    arguments = invocation.arguments
    # Without this, a hook that returns only the arguments it knows would send the call to the default vault.
    kept = {"vault": arguments.vault} if isinstance(arguments, InVault) else {}
    if isinstance(arguments, RunTool):
        return kept | {"tool": arguments.tool, "input": args}
    original = arguments.model_dump(by_alias=True)
    # A hook sees bytes only as their length, so what it left alone is taken from the call.
    unchanged = {key: value for key, value in original.items() if key in args and as_json(value) == args[key]}
    return kept | args | unchanged


def _blocked(verdict: Verdict, what: str) -> KeepyardError:
    reason = verdict.reason + ("" if verdict.reason.endswith((".", "!", "?")) else ".") if verdict.reason else ""
    return Forbidden(
        f"The hook {verdict.hook} blocked {what}. {reason}".strip(),
        "Do not retry it unchanged. A person can review the vault's hooks.",
        hook=verdict.hook,
    )
