"""Making a vault, and filling it from a folder or a git repository."""

import shutil
from collections.abc import Callable, Mapping

from keepyard.db import accounts, audit, vaults
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.schema import new_id
from keepyard.db.vaults import Role, VaultRecord
from keepyard.durable import private_folder, sync_path
from keepyard.errors import Conflict, Unavailable
from keepyard.operations.admin.authority import account_named
from keepyard.operations.common.services import Context
from keepyard.vault import creation, transaction
from keepyard.vault.creation import BuildResult, Plan, Progress
from keepyard.vault.kinds import NOTES, VaultKind


def new_vault(
    context: Context,
    owner: Account,
    name: str,
    *,
    kind: VaultKind = NOTES,
    source: str | None = None,
    files: Mapping[str, bytes] | None = None,
    progress: Progress | None = None,
    before: Callable[[Connection], None] = lambda _: None,
    after: Callable[[Connection, VaultRecord], None] = lambda *_: None,
) -> tuple[VaultRecord, BuildResult]:
    """Build the folder, then record the vault, so that no record ever points at half a vault.

    `before` and `after` run in the transaction that records it. The caller has checked who may do this.
    """
    record = VaultRecord(owner.name, new_id(kind.id_prefix), owner.id, name, context.now(), kind.name)
    root = context.services.vaults.root(record.id)
    draft = private_folder(root.parent) / f".{record.id}"
    plan = Plan(
        by=transaction.authorship(context.caller, context.now()),
        message=transaction.commit_message(context.caller, "import files" if source else "create vault"),
        max_file_size=context.settings.max_attachment_size,
        source=source,
        files=files or {},
        gitignore=not kind.any_names,
        progress=progress,
    )
    try:
        built = creation.build(draft, plan)
        draft.rename(root)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    sync_path(root.parent)
    try:
        with context.database.write() as connection:
            accounts.serialise(connection)
            before(connection)
            # The owner may have been deleted while the folder was built.
            account_named(connection, owner.name)
            require_free(connection, owner, name)
            vaults.add(connection, record)
            vaults.set_grant(connection, record.id, owner.id, owners_role(owner))
            detail = {"vault": record.full_name, "imported": source is not None}
            audit.add(
                connection,
                context.caller.event(context.now(), "create_vault", record.id, commit=built.head, detail=detail),
            )
            after(connection, record)
    except Exception as error:
        # A connection that broke while committing may have committed, and then the folder is needed.
        if not isinstance(error, Unavailable):
            shutil.rmtree(root)
        raise
    return record, built


def owners_role(owner: Account) -> Role:
    """A team's members write in its vaults. Its admins need no grant to be their admins."""
    return Role.ADMIN if owner.kind == "user" else Role.WRITER


def require_free(connection: Connection, owner: Account, name: str) -> None:
    if vaults.named(connection, owner.name, name):
        raise Conflict(f"The vault {owner.name}/{name} already exists.", "Choose another name.", "already_exists")
