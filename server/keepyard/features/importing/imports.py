"""An import is uploaded, read into a preview, and then committed or discarded. Only its uploader ever sees it."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from pydantic import Field

from keepyard.access.caller import one_line
from keepyard.db.schema import new_id
from keepyard.db.vaults import Role
from keepyard.errors import Conflict, Invalid, NotFound, TooMany
from keepyard.features.importing import committing
from keepyard.features.importing.shapes import Import, Status
from keepyard.features.importing.staging import KIND, Staged
from keepyard.formats.credentials import masked
from keepyard.operations.common.commits import Moment
from keepyard.operations.common.holders import Copy, Holder, PurgeSearch
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context, Services
from keepyard.operations.common.shapes import InVault, Page, Result
from keepyard.operations.files import temporary_files
from keepyard.operations.files.temporary_files import TemporaryFile
from keepyard.paths import vault_folder
from keepyard.vault.handle import Vault

_MOST_WAITING = 5


class CreateImport(InVault):
    name: str = Field("upload", min_length=1, max_length=1000, description="The file's name.")
    folder: str | None = Field(None, description="Where it goes. Memories always go to memory/.")
    modified: Moment | None = Field(None, description="The file's date, for what has no date of its own.")


class OneImport(InVault):
    id: str


class Discarded(Result):
    ok: bool = True


@operation(
    Effect.ADD,
    "Upload a zip of notes, an export of Notion, ChatGPT or Claude, or memory, as the request's body. "
    "Nothing changes yet: ask for the import until it is ready, look at its preview, then commit it.",
)
def create_import(context: Context, vault: Vault, arguments: CreateImport) -> Import:
    if arguments.folder:
        vault_folder(arguments.folder)
    _make_room(context)
    name = masked(one_line(re.split(r"[/\\]", arguments.name)[-1], 255)) or "upload"
    status = {"status": Status(state="uploading").model_dump_json().encode()}
    item = temporary_files.put(context, vault.record.id, name, b"", beside=status, identifier=new_id(KIND))
    return described(context, vault, item)


@operation(Effect.READ, "List your imports into this vault, until they expire.", role=Role.WRITER)
def list_imports(context: Context, vault: Vault, arguments: InVault) -> Page[Import]:
    found = []
    for item in temporary_files.listing(context, vault.record.id, KIND):
        with suppress(NotFound):
            found.append(described(context, vault, item).model_copy(update={"preview": None}))
    return Page(items=found, total=len(found))


@operation(Effect.READ, "How far an import has come, and its preview once it is ready.")
def get_import(context: Context, arguments: OneImport) -> Import:
    # No role on the vault opens it: it is its uploader's.
    vault = context.vault(arguments.vault)
    return described(context, vault, own_import(context, vault, arguments.id))


@operation(
    Effect.CHANGE,
    "Land what an import's preview shows, as one commit. It goes on if the connection is lost.",
    idempotent=True,
)
def commit_import(context: Context, vault: Vault, arguments: OneImport) -> Import:
    item = own_import(context, vault, arguments.id)
    staged = Staged(item.folder(context.settings))
    with while_staged(), ExitStack() as stack:
        try:
            stack.enter_context(staged.busy(context.services.locks, 2))
        except TimeoutError:
            raise Conflict("This import is still being read or committed.", "Wait for that to end.") from None
        status = staged.stored()
        if status.preview is None:
            raise Invalid(status.error or "This import was not read to its end. Upload it again.")
        if status.state != "done":
            committing.commit(context, vault, staged, status.preview)
    return described(context, vault, item)


@operation(Effect.ADD, "Discard an import's upload and preview. What it has committed stays.", idempotent=True)
def discard_import(context: Context, vault: Vault, arguments: OneImport) -> Discarded:
    item = own_import(context, vault, arguments.id)
    if described(context, vault, item).state == "committing":
        raise Conflict("This import is being committed.", "Wait for that to end, then undo it.")
    item.remove(context.settings)
    return Discarded()


def own_import(context: Context, vault: Vault, identifier: str) -> TemporaryFile:
    with suppress(NotFound):
        if (item := temporary_files.get(context, identifier, KIND)).vault_id == vault.record.id:
            return item
    raise _gone()


def described(context: Context, vault: Vault, item: TemporaryFile) -> Import:
    with while_staged():
        status = Staged(item.folder(context.settings)).status(context.services.locks)
    return Import(id=item.id, name=item.name, vault=vault.record.full_name, expires_at=item.expires_at, **dict(status))


@contextmanager
def while_staged() -> Iterator[None]:
    """Its folder can be removed at any moment."""
    try:
        yield
    except FileNotFoundError:
        raise _gone() from None


def _gone() -> NotFound:
    message = "You have no such import in this vault: it was discarded, has expired, or was erased by a purge."
    return NotFound(message, "Upload it again.")


def _make_room(context: Context) -> None:
    """Each import may hold gigabytes. A preview that was left waiting gives way, since it can be made again."""
    states = {}
    for item in sorted(temporary_files.unexpired(context, KIND), key=lambda item: item.expires):
        with suppress(FileNotFoundError):
            states[item] = Staged(item.folder(context.settings)).status(context.services.locks).state
    idle = [item for item, state in states.items() if state not in ("reading", "committing")]
    excess = len(states) + 1 - _MOST_WAITING
    if excess > len(idle):
        raise TooMany(f"You have {_MOST_WAITING} imports under way.", "Wait for one to end.", retryAfter=60)
    for item in sorted(idle, key=lambda item: states[item] not in ("done", "failed"))[: max(excess, 0)]:
        item.remove(context.settings)


def _find(sought: PurgeSearch, versions: frozenset[str]) -> Iterator[Copy]:
    for item in temporary_files.of_vault(sought.storage.settings, sought.storage.id, KIND):
        yield Copy(kind="import", name=item.id, effect="cleared")


def _erase(services: Services, vault_id: str) -> None:
    for item in temporary_files.of_vault(services.settings, vault_id, KIND):
        item.remove(services.settings)


HOLDER = Holder(find=_find, erase=_erase)
