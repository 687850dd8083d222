"""Parses, programs and indexes of the past take so long that they could store what a purge erased meanwhile."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from keepyard.db import purges
from keepyard.errors import Conflict, Unavailable
from keepyard.operations.common.call import Invocation, Proceed
from keepyard.operations.common.operation import Effect
from keepyard.operations.common.services import Services
from keepyard.operations.common.shapes import Result
from keepyard.operations.purging import sweep
from keepyard.vault.changes import ChangeSet
from keepyard.vault.gate import Writing


def purged_meanwhile() -> Conflict:
    return Conflict("This vault was purged while the call ran, so nothing was stored.", "Repeat the call.")


@contextmanager
def erasing_if_purged(services: Services, vault_id: str) -> Iterator[int]:
    """Gives the count of the vault's purges. If another comes during the block, its copies are erased after it."""
    with services.database.read() as connection:
        before = purges.count(connection, vault_id)
    try:
        yield before
    finally:
        # If a copy is out of reach, the purge stays unfinished and is tried again in the background.
        with suppress(Unavailable, Conflict):
            with services.database.read() as connection:
                after = purges.count(connection, vault_id)
            if after > before:
                sweep.repeat(services, vault_id)


def watch_for_purge(invocation: Invocation, proceed: Proceed) -> Result:
    operation, vault = invocation.operation, invocation.vault
    copies = operation.toolset == "documents" or vars(invocation.arguments).get("as_of")
    if vault is None or not (copies or operation.effect is Effect.RUN):
        return proceed(invocation)
    context = invocation.context
    with erasing_if_purged(context.services, vault.record.id) as count:
        return proceed(invocation.with_caller(replace(context.caller, purges_at_start=(vault.record.id, count))))


def refuse_after_purge(writing: Writing, changeset: ChangeSet) -> None:
    """The check for purged text would not find it inside a PDF or a DOCX."""
    if (begun := writing.access.caller.purges_at_start) and begun[0] == writing.storage.id:
        with writing.storage.database.read() as connection:
            if purges.count(connection, writing.storage.id) != begun[1]:
                raise purged_meanwhile()
