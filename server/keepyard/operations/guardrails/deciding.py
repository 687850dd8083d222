"""A person's answer to a request, once or for a while."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Annotated, Any, Protocol

from pydantic import AfterValidator, Field

from keepyard.access.caller import Caller, Consent, one_line
from keepyard.access.permissions import Access, reach_id
from keepyard.db import accounts, approvals, purges, tokens
from keepyard.db.approvals import PENDING, Approval, HeldFile, Standing
from keepyard.db.engine import Connection
from keepyard.db.schema import new_id
from keepyard.db.vaults import Role
from keepyard.errors import Conflict, Forbidden, Invalid, KeepyardError, quoted
from keepyard.extensions import ExtensionPoint
from keepyard.logs import for_caller
from keepyard.operations.common.call import Invocation, Proceed, prepare, run_operation
from keepyard.operations.common.operation import Effect, catalogue, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Result
from keepyard.operations.guardrails import holding, lifecycle
from keepyard.operations.guardrails.effects import EFFECTS
from keepyard.operations.guardrails.policy import is_paranoid
from keepyard.operations.guardrails.reviewing import ApprovalSummary, WhichApproval, find, summary_of
from keepyard.operations.notes.draft import Draft
from keepyard.operations.notes.relinking import keep_links
from keepyard.operations.purging.races import erasing_if_purged
from keepyard.vault import transaction
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.gate import Writing
from keepyard.vault.handle import Vault

_WEEK = 7 * 24 * 60
_RELINKING = ("move_note", "move_folder", "apply_batch", "undo", "undo_token")


class Hooks(Protocol):
    """A vault's hooks around one held call. `before` raises Forbidden to block it, and `run` includes `after`."""

    def before(self) -> object: ...
    def run(self, invocation: Invocation, proceed: Proceed) -> Result: ...
    def after(self, committed: Sequence[tuple[str, str]], result: Result) -> None: ...


HOOK_LOADERS = ExtensionPoint[Callable[[Context, Vault, Approval], Hooks]]()
"""The hooks as they are now, from what `HOOK_DESCRIBERS` stored with a request."""


class Answer(WhichApproval):
    reason: Annotated[str, Field(max_length=1000), AfterValidator(lambda text: one_line(text, 1000))] = ""
    minutes: int = Field(0, ge=0, le=_WEEK, description="Answer so for this token and these effects for this long.")


@operation(
    Effect.CHANGE,
    "Approve a request. Its hashes, the agent's permissions and the hooks are checked again, and it is applied once.",
    human_only=True,
)
def approve(context: Context, arguments: Answer) -> ApprovalSummary:
    vault, approval = find(context, arguments.id)
    vault = Vault(_answering(vault.access, vault.storage.kind.final_archive), vault.storage)
    hooked, objection = _ask_hooks(context, vault, approval)
    with vault.writing() as writing:
        approval, files = _open(context, vault, approval)
        lasting = lasting_effects(context, approval) if arguments.minutes else []
        if arguments.minutes and not lasting:
            raise Invalid("This kind of request is approved one at a time.", "Leave out minutes.")
        try:
            agent = _requester(context, approval)
            consent = Consent(approval.vault_id, frozenset((each.path, each.expected, each.hash) for each in files))
            agent = replace(agent, caller=replace(agent.caller, consent=consent))
            if objection:
                raise objection
            if approval.arguments is None:
                access = _answering(agent, vault.storage.kind.final_archive)
                _check_links(vault, writing, approval, files)
                _commit(context, Writing(writing.storage, access), approval, files)
        except KeepyardError as error:
            # A busy server or a full disk is no verdict, so the request stays open.
            if error.code < 500:
                lifecycle.end(vault.storage, approval, _status_for(error), error.message, context.caller)
            raise
        # A commit has landed whoever holds the lock now, but a call must be started by only one approver.
        fences = [] if approval.arguments is None else [writing.storage.fence]
        with context.database.write(*fences) as connection:
            if approval.arguments is not None:
                by = lifecycle.name_of(context.caller)
                approvals.change(connection, approval.id, status="running", decided_at=context.now(), decided_by=by)
            approvals.change(connection, approval.id, reason=arguments.reason or None)
            context.audit(connection, "approve", vault.record.id, approval=approval.id, minutes=arguments.minutes)
            _stand(context, connection, approval, lasting, arguments, allow=True)
    if approval.arguments is not None:
        _repeat(context, agent, approval, hooked)
    outcome = summary_of(context, vault.access, find(context, approval.id)[1])
    if hooked and approval.arguments is None:
        hooked.after([(vault.record.id, file.path) for file in files], outcome)
    return outcome


@operation(Effect.CHANGE, "Deny a request. The agent is shown the reason.", human_only=True)
def deny(context: Context, arguments: Answer) -> ApprovalSummary:
    vault, approval = find(context, arguments.id)
    vault = Vault(_answering(vault.access, True), vault.storage)
    vault.access.require(Role.WRITER)
    with transaction.locked(vault.storage):
        approval, _ = _open(context, vault, approval)
        if arguments.minutes and not approval.effects:
            raise Invalid("A proposal is denied one at a time.", "Leave out minutes.")
        approval = lifecycle.end(vault.storage, approval, "denied", arguments.reason or None, context.caller)
        with context.database.write() as connection:
            _stand(context, connection, approval, approval.effects, arguments, allow=False)
    return summary_of(context, vault.access, approval)


def lasting_effects(context: Context, approval: Approval) -> list[str]:
    """Those of a request's effects that can be approved for a while."""
    try:
        paranoid = is_paranoid(_requester(context, approval))
    except Forbidden:
        return []
    return [] if paranoid else [effect for effect in approval.effects if effect in EFFECTS]


def _answering(access: Access, despite_archive: bool) -> Access:
    """Denying changes no file, and a kind of vault whose archiving is final has its own check of what may change."""
    return replace(access, record=replace(access.record, archived_at=None)) if despite_archive else access


def _ask_hooks(context: Context, vault: Vault, approval: Approval) -> tuple[Hooks | None, Forbidden | None]:
    """The call under the hooks as they are now, and their refusal. A script is too slow to run under the lock."""
    if lifecycle.as_of(approval, context.now()).status != PENDING or approval.hooked is None:
        return None, None
    with context.database.read() as connection:
        vault.access.require_write(file.path for file in approvals.files(connection, approval.id, content=False))
    try:
        as_agent = replace(context, caller=_requester(context, approval).caller)
        with context.database.read() as connection:
            access = reach_id(connection, as_agent.caller, approval.hooked["vault"])
        if access is None or not (loaders := context.wiring[HOOK_LOADERS]):
            return None, None
        hooked = loaders[0](as_agent, as_agent.open(access), approval)
        # A `modify` is not applied, since the person approved the call as it stands.
        hooked.before()
    except Forbidden as refusal:
        return None, refusal
    return hooked, None


def _open(context: Context, vault: Vault, approval: Approval) -> tuple[Approval, list[HeldFile]]:
    approval = lifecycle.settled(vault.storage, approval)
    if approval.status != PENDING:
        by = f" ({approval.decided_by})" if approval.decided_by else ""
        message = f"This request is no longer waiting: its status is {approval.status}{by}. {approval.reason or ''}"
        raise Conflict(message.strip(), "The agent can ask again.", status=approval.status)
    with context.database.read() as connection:
        files = approvals.files(connection, approval.id)
    vault.access.require_write(file.path for file in files)
    return approval, files


def _requester(context: Context, approval: Approval) -> Access:
    """The rights of whoever asked, as they are now."""
    asked = approval.requester
    with context.database.read() as connection:
        token, user = None, None
        if approval.token_id:
            ((token, user),) = tokens.find(connection, token_id=approval.token_id)
        user = user or accounts.with_id(connection, asked["person"])
        assert user
        caller = Caller(user, token, asked["channel"], asked["client"], asked["request"])
        access = reach_id(connection, caller, approval.vault_id)
    lapsed = token and (token.revoked_at or (token.expires_at and token.expires_at <= context.now()))
    if lapsed or user.disabled_at or access is None or access.role < Role.WRITER:
        asker = "person who" if "person" in asked else "agent that"
        raise Forbidden(f"The {asker} asked may no longer write in this vault.", "Make the change yourself.")
    return access


def _check_links(vault: Vault, writing: Writing, approval: Approval, files: list[HeldFile]) -> None:
    """A held move mends the links that there were when it was asked for, and would break any written since."""
    if approval.action not in _RELINKING or not (moves := approval.detail.get("moves")):
        return
    draft = Draft(writing)
    for file in files:
        draft.set(file.path, file.content)
    draft.origins.update({to: path for path, to in moves.items()})
    relinked = keep_links(vault, draft, back_to=approval.detail.get("back_to"))
    if missed := set(relinked) - {file.path for file in files}:
        message = f"A link in {quoted(min(missed))} was written while this was waiting, and the move would break it."
        raise Conflict(message, "The agent can ask again.")


def _commit(context: Context, writing: Writing, approval: Approval, files: list[HeldFile]) -> None:
    changes = tuple(Change(file.path, file.expected, file.content, file.executable) for file in files)
    detail = approval.detail | {"approval": approval.id, "approvedBy": lifecycle.name_of(context.caller)}
    writing.commit(ChangeSet(changes, approval.action, approval.summary, detail))


def _repeat(context: Context, agent: Access, approval: Approval, hooked: Hooks | None) -> None:
    """Run a held call as the agent. It is marked as running first, so it never runs twice."""
    declared, attempt = catalogue(context.wiring)[approval.action], partial(holding.hold_call, proceed=run_operation)
    located = {"vault": agent.record.full_name} if issubclass(declared.arguments, InVault) else {}
    try:
        with erasing_if_purged(context.services, approval.vault_id) as purged:
            caller = replace(agent.caller, purges_at_start=(approval.vault_id, purged))
            invocation = prepare(replace(context, caller=caller), declared, (approval.arguments or {}) | located)
            result = (hooked.run(invocation, attempt) if hooked else attempt(invocation)).wire()
    except Exception as failure:
        error = for_caller(failure, context.caller.request_id)
        running = replace(approval, status="running")
        lifecycle.end(context.open(agent).storage, running, _status_for(error), error.message, context.caller)
        raise error from None
    with context.database.write() as connection:
        outcome: dict[str, Any] = {"result": result, "commit_id": result.get("commit")}
        if purges.count(connection, approval.vault_id) != purged:
            outcome = {"reason": "The vault was purged while this ran, so its result was not kept."}
        approvals.change(connection, approval.id, status="approved", **outcome)


def _status_for(error: KeepyardError) -> str:
    return "conflict" if isinstance(error, Conflict) else "failed"


def _stand(
    context: Context, connection: Connection, approval: Approval, effects: list[str], answer: Answer, *, allow: bool
) -> None:
    until, by = context.now() + timedelta(minutes=answer.minutes), lifecycle.name_of(context.caller)
    for effect in effects if answer.minutes else ():
        assert approval.token_id, "only an agent's request has effects"
        decision = Standing(
            new_id("dec"), approval.vault_id, approval.token_id, effect, allow, until, by, answer.reason
        )
        approvals.set_standing(connection, decision)
        detail = {"token": approval.token_id, "effect": effect, "allow": allow, "minutes": answer.minutes}
        context.audit(connection, "add_standing_decision", approval.vault_id, **detail)
