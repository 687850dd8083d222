"""Rebuilding a vault's indexes, and seeing how far each has come."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from keepyard.db import vaults
from keepyard.db.vaults import Role
from keepyard.errors import Unavailable, counted
from keepyard.index import vocabulary
from keepyard.index.meili import MeiliDown
from keepyard.index.vectors import searchable_blobs
from keepyard.operations.common.doctor_checks import Finding, ok, warning
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context, Services
from keepyard.operations.common.shapes import InVault, Result
from keepyard.operations.search.meili_sync import indexer_of
from keepyard.operations.search.reranking import reranker_of
from keepyard.operations.search.semantic import semantic_index_of
from keepyard.vault.creation import Progress
from keepyard.vault.handle import Vault


class Reindex(InVault):
    progress: SkipJsonSchema[Progress | None] = None


class Coverage(Result):
    state: Literal["off", "down", "behind", "ready"]
    waiting: int = Field(0, description="How many files it has yet to take in. Keyword search finds them meanwhile.")


class SearchStatus(Result):
    vault: str
    files: int = Field(description="How many notes and documents are searchable.")
    meilisearch: Coverage
    semantic: Coverage


@operation(Effect.READ, "Say how far Meilisearch and the semantic index have come with a vault.")
def search_status(context: Context, vault: Vault, arguments: InVault) -> SearchStatus:
    head, blobs = vault.index.ask(searchable_blobs)
    synced = embedded = Coverage(state="off")
    if indexer := indexer_of(context.services):
        try:
            unseen = indexer.unseen(vault.storage, indexer.meili.cursors([vault.record.id]).get(vault.record.id), head)
            synced = _coverage(len(blobs if unseen is None else unseen))
        except MeiliDown as error:
            synced = _coverage(len(blobs)) if error.is_blank else Coverage(state="down")
    if semantic := semantic_index_of(context.services):
        embedded = _coverage(len(blobs.items() - semantic.file(vault.record.id).blobs().items()))
    return SearchStatus(vault=vault.record.full_name, files=len(blobs), meilisearch=synced, semantic=embedded)


@operation(Effect.MANAGE, "Rebuild a vault's search indexes from git.", role=Role.ADMIN, idempotent=True)
def reindex(context: Context, vault: Vault, arguments: Reindex) -> SearchStatus:
    """Vectors take long to make, so only the shell waits for them. A server builds them in the background."""
    progress = arguments.progress or (lambda *_: None)
    progress("Indexing", 0, None)
    vault.index.discard()
    vault.index.ask(vocabulary.statistics, ())
    if indexer := indexer_of(context.services):
        indexer.meili.prepare(lambda: False)
        indexer.erase(vault.record.id)
        indexer.sync(vault.storage, lambda: False, progress)
    if semantic := semantic_index_of(context.services):

        def report(done: int, total: int) -> bool:
            progress("Embedding", done, total)
            return True

        if context.caller.is_shell:
            semantic.build(vault.storage, report, afresh=True)
        else:
            semantic.forget(vault.record.id)
            semantic.request(vault.record.id)
    return search_status.run(context, vault, arguments)


def _coverage(waiting: int) -> Coverage:
    return Coverage(state="behind" if waiting else "ready", waiting=waiting)


def check_feed(services: Services) -> Iterator[Finding]:
    if indexer := indexer_of(services):
        try:
            cursors = indexer.meili.cursors()
        except MeiliDown as error:
            if not error.is_blank:
                yield warning(error.message, error.remedy)
                return
            cursors = {}
        with services.database.read() as connection:
            behind = sum(not indexer.is_level(each.id, cursors.get(each.id)) for each in vaults.every(connection))
        remedy = "A running server catches up unaided. Otherwise, run `keepyard reindex`."
        problem = f"Meilisearch is behind in {counted(behind, 'vault')}."
        yield warning(problem, remedy) if behind else ok("It has every commit.")


def check_model(services: Services) -> Iterator[Finding]:
    """A model that is not on this machine is fetched, since only trying shows why a server could not."""
    if semantic := semantic_index_of(services):
        try:
            yield ok(f"It gives vectors of {semantic.model.load(download=True).size} dimensions.")
        except Unavailable as error:
            yield warning(f"{error.message} Keywords answer instead.", error.remedy)
    if reranker := reranker_of(services):
        try:
            is_multilingual = reranker.model.load(download=True).is_multilingual
            yield ok(f"A cross-encoder reranks questions in {'any language' if is_multilingual else 'English only'}.")
        except Unavailable as error:
            yield warning(f"{error.message} Nothing is reranked.", error.remedy)
