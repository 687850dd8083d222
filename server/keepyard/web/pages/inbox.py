"""Captures that wait to be filed, and filing them."""

from collections import Counter
from contextlib import suppress
from typing import Any

from litestar import Response

from keepyard.db.vaults import Role
from keepyard.errors import Conflict, Invalid, NotFound, TooLarge
from keepyard.formats.frontmatter import read_frontmatter
from keepyard.formats.labels import first_words, is_capture
from keepyard.formats.line_ends import for_editing
from keepyard.formats.note import Note, parse_note
from keepyard.index import browse, listing
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import page_of
from keepyard.operations.notes.capture import capture
from keepyard.operations.notes.converting import file_as_note, file_as_task
from keepyard.operations.notes.deleting import delete_note
from keepyard.operations.notes.reading import read_note
from keepyard.operations.search.query import search
from keepyard.paths import fold, folder_of, is_note, is_under, portable_name, stem_of
from keepyard.vault.handle import Vault
from keepyard.web.page import VAULT, Visit, page
from keepyard.web.rendering.note import Renderer

INBOX = f"{VAULT}/inbox"
_OWN_FOLDERS = ("inbox", "memory", "tasks", "brief", "attachments")
_UNFIT_FOR_A_NAME = str.maketrans(dict.fromkeys('\\/:*?"<>|#^[]…', " "))


@page(INBOX)
def inbox_page(visit: Visit) -> Response[Any]:
    listed = page_of(visit.vault.index.ask(listing.newest_notes, "inbox"), visit.query("cursor"), 200)
    renderer, items, labels = Renderer(visit.vault), [], visit.vault.index.ask(browse.labels, listed.items)
    for path in listed.items:
        with suppress(NotFound, TooLarge):
            note = visit.call(read_note, path=path)
            head = read_frontmatter(note.content)
            body = renderer.body(path, note.content[head.body :][:4000])
            created, label = str(head.get("created") or ""), labels.get(path)
            items.append({"path": path, "hash": note.hash, "created": created, "body": body, "label": label})
    return visit.show("inbox.html", listed=listed, items=items, renderer=renderer)


@page(INBOX, "POST")
def add(visit: Visit) -> Response[Any]:
    visit.call(capture, text=for_editing(visit.field("text")).strip())
    return visit.go(visit.here("inbox"), "Added to the inbox.")


@page(f"{INBOX}/task", "POST")
def make_task(visit: Visit) -> Response[Any]:
    made = visit.call(file_as_task, path=visit.field("path"), base_hash=visit.field("hash"))
    return visit.go(visit.here("inbox", did="task", made=made.path, undo=made.commit))


@page(f"{INBOX}/discard", "POST")
def discard(visit: Visit) -> Response[Any]:
    gone = visit.call(delete_note, path=visit.field("path"), base_hash=visit.field("hash"))
    return visit.go(visit.here("inbox", did="discard", undo=gone.commit))


@page(f"{INBOX}/note")
def name_note(visit: Visit) -> Response[Any]:
    visit.require(Role.WRITER)
    read = visit.find(read_note, path=visit.query("path"))
    if read is None:
        return visit.go(visit.here("inbox"), "That capture has already been filed or discarded.")
    note, renderer = parse_note(read.path, read.content), Renderer(visit.vault)
    near = _similar_folders(visit, note)
    top = [each for each in visit.vault.index.ask(browse.children, "")[0] if fold(each) not in _OWN_FOLDERS]
    return visit.show(
        "capture_to_note.html",
        read=read,
        name=suggested_name(read.path, note),
        folder=next(iter(near), ""),
        folders=[each for each in dict.fromkeys([*near, *top[:200]]) if each],
        body=renderer.body(read.path, note.body),
        renderer=renderer,
    )


def suggested_name(path: str, note: Note) -> str:
    is_untitled = is_capture(path) and note.title == stem_of(path)
    words = first_words(note.body.strip().partition("\n")[0]) if is_untitled else note.title
    return portable_name(" ".join(words.translate(_UNFIT_FOR_A_NAME).split()))


def _similar_folders(visit: Visit, note: Note) -> list[str]:
    """Where the notes lie that are most like this one, the likeliest first."""
    words = "".join(each if each.isalnum() else " " for each in first_words(note.body, 200)).lower()
    weights: Counter[str] = Counter()
    with suppress(Invalid):
        for place, hit in enumerate(visit.call(search, Invalid, query=words, limit=20).items):
            if not any(is_under(hit.path, own) for own in _OWN_FOLDERS):
                weights[folder_of(hit.path)] += 2**-place
    return [folder for folder, _ in weights.most_common()]


@page(f"{INBOX}/note", "POST")
def make_note(visit: Visit) -> Response[Any]:
    name, folder = visit.field("name").strip(), visit.field("folder").strip().strip("/")
    if not name:
        raise Invalid("The note needs a name.", "Give it one.").about("name")
    to = "/".join(filter(None, [folder, name if is_note(name) else f"{name}.md"]))
    try:
        made = visit.call(file_as_note, path=visit.field("path"), base_hash=visit.field("hash"), to=to)
    except Conflict as conflict:
        raise conflict.about("name") from None
    return visit.go(visit.here("inbox", did="note", made=made.path, undo=made.commit))


def count_captures(_: Context, vault: Vault | None) -> int:
    return vault.index.ask(listing.notes, "inbox", "", 1)[1] if vault else 0
