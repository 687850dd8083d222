"""A script runs only while a server admin's approval matches its exact content."""

import hashlib
import json
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from keepyard.db.vaults import Role
from keepyard.errors import Conflict, Forbidden, NotFound, quoted
from keepyard.features.agents.db import script_approvals
from keepyard.features.agents.db.script_approvals import Approval
from keepyard.features.agents.formats.automation import Automation, Script, is_program, read_automation
from keepyard.features.agents.snapshot import Snapshot
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.sandbox import sandbox_of
from keepyard.operations.common.services import Context, Services
from keepyard.operations.common.shapes import InVault, Page, Result, Timestamp, optional, page_of
from keepyard.vault.handle import Vault

_HOMES = ("hooks/", "tools/", "plugins/")

State = Literal["approved", "changed", "unapproved"]


@dataclass(frozen=True, slots=True)
class Standing:
    script: Script
    digest: str
    covers: list[str]
    approval: Approval | None

    @property
    def state(self) -> State:
        return "unapproved" if not self.approval else "approved" if self.approval.digest == self.digest else "changed"

    @property
    def refusal(self) -> str | None:
        """Worded to follow the script's name."""
        return {
            "unapproved": "has not been approved by a server admin",
            "changed": "has changed since a server admin approved it",
        }.get(self.state)


class _Programs:
    """For each vault that has scripts, the files that an approval may cover, kept up by tree diff."""

    def __init__(self, _: Services) -> None:
        self.by_vault: dict[str, tuple[str | None, dict[str, str]]] = {}
        self.hashes: dict[str, str] = {}

    def files(self, snapshot: Snapshot) -> dict[str, str]:
        """Each file's blob, by its path."""
        repository, vault_id = snapshot.vault.storage.repository, snapshot.vault.record.id
        commit, files = self.by_vault.get(vault_id, (None, {}))
        if commit != snapshot.commit:
            commit, files = (commit, dict(files)) if commit and repository.has(commit) else (None, {})
            for path, _, entry in repository.diff(commit, snapshot.commit):
                files.pop(path, None)
                if entry and entry.is_file and (is_program(path) or path.startswith(_HOMES)):
                    files[path] = entry.id
            self.by_vault[vault_id] = snapshot.commit, files
        return files

    def sha256(self, snapshot: Snapshot, blob: str) -> str:
        if blob not in self.hashes:
            self.hashes[blob] = hashlib.sha256(snapshot.vault.storage.repository.read(blob)).hexdigest()
        return self.hashes[blob]


def standings(snapshot: Snapshot) -> dict[str, Standing]:
    """By script name.

    A script can load other files, so its digest takes in its entry, its whole folder and every program in the vault.
    """
    automation: Automation = snapshot.parsed(read_automation).value
    if not automation.scripts:
        return {}
    with snapshot.context.database.read() as connection:
        approvals = script_approvals.of_vault(connection, snapshot.vault.record.id)
    programs = snapshot.context.services.part(_Programs)
    files, found = programs.files(snapshot), {}
    for script in automation.scripts:
        beside = (path for path in files if is_program(path) or path.startswith(f"{script.folder}/"))
        covers = sorted({*beside} - automation.definitions | {script.path})
        contents = [(path, programs.sha256(snapshot, files[path])) for path in covers]
        described = json.dumps([script.name, script.written.data, script.config, contents], sort_keys=True)
        digest = hashlib.sha256(described.encode()).hexdigest()
        found[script.name] = Standing(script, digest, covers, approvals.get(script.name))
    return found


def script_warnings(snapshot: Snapshot) -> list[str]:
    found = standings(snapshot).values()
    skipped: dict[str, dict[str, None]] = {}
    for each in found:
        if each.refusal:
            skipped.setdefault(each.refusal, {})[each.script.path] = None
    warnings = [f"Each of these scripts is skipped, as it {why}: {', '.join(paths)}." for why, paths in skipped.items()]
    if any(not each.refusal for each in found) and (problem := sandbox_of(snapshot.context.services).problem()):
        warnings.append(f"No script can run, because {problem}. {problem.advice}")
    return warnings


class ScriptState(Result):
    name: str
    path: str
    runtime: str
    state: State
    digest: str
    """What to approve. It changes with the script's entry and with any file in `covers`."""
    covers: list[str]
    defined_in: str
    approved_by: str | None = optional()
    approved_at: Timestamp | None = optional()


class ApproveScripts(InVault):
    digests: list[str] = Field(min_length=1, max_length=1000, description="Of the scripts that you have read.")


class RevokeScript(InVault):
    script: str = Field(description="Its name, as listed.")


@operation(Effect.READ, "List the scripts of a vault's hooks and tools, and whether each is approved.")
def list_scripts(context: Context, vault: Vault, arguments: InVault) -> Page[ScriptState]:
    return page_of([state_of(each) for each in standings(Snapshot.of(context, vault)).values()], None, None)


@operation(Effect.MANAGE, "As a server admin, let scripts run for as long as they do not change.", role=Role.READER)
def approve_scripts(context: Context, vault: Vault, arguments: ApproveScripts) -> Page[ScriptState]:
    _require_server_admin(context)
    snapshot = Snapshot.of(context, vault)
    current = {each.digest: each for each in standings(snapshot).values()}
    if stale := [digest for digest in arguments.digests if digest not in current]:
        raise Conflict(
            f"No script has the digest {quoted(stale[0])} now, so nothing was approved.",
            "List the scripts again, read what changed, and approve the new digest.",
        )
    by = context.caller.user.name if context.caller.user else None
    with context.database.write() as connection:
        for digest in dict.fromkeys(arguments.digests):
            name = current[digest].script.name
            script_approvals.put(connection, Approval(vault.record.id, name, digest, by, context.now()))
            context.audit(connection, "approve_script", vault.record.id, digest=digest)
    return page_of([state_of(each) for each in standings(snapshot).values()], None, None)


@operation(Effect.MANAGE, "As a server admin, withdraw a script's approval.", role=Role.READER)
def revoke_script(context: Context, vault: Vault, arguments: RevokeScript) -> Page[ScriptState]:
    _require_server_admin(context)
    with context.database.write() as connection:
        approval = script_approvals.of_vault(connection, vault.record.id).get(arguments.script)
        if approval is None:
            raise NotFound(f"No script named {quoted(arguments.script)} is approved.", "List the scripts for names.")
        script_approvals.remove(connection, vault.record.id, approval.script)
        context.audit(connection, "revoke_script", vault.record.id, digest=approval.digest)
    return page_of([state_of(each) for each in standings(Snapshot.of(context, vault)).values()], None, None)


def _require_server_admin(context: Context) -> None:
    if context.caller.user and not context.caller.user.is_admin:
        raise Forbidden("Only a server admin decides which scripts run.", "Ask one to run `keepyard agent approve`.")


def state_of(standing: Standing) -> ScriptState:
    script, approval = standing.script, standing.approval
    return ScriptState(
        name=script.name,
        path=script.path,
        runtime=script.runtime,
        state=standing.state,
        digest=standing.digest,
        covers=[path.encode(errors="replace").decode() for path in standing.covers],
        defined_in=script.written.path,
        approved_by=approval.approved_by if approval else None,
        approved_at=approval.approved_at if approval else None,
    )
