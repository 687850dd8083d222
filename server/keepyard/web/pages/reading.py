"""A note as its reader sees it."""

import posixpath
from typing import Any

from litestar import Response

from keepyard.formats.labels import is_capture, note_label
from keepyard.formats.note import Note, parse_note
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.operations.admin.vaults import summary_of
from keepyard.operations.browse.links import list_mentions
from keepyard.operations.memory.beliefs import last_writer
from keepyard.operations.memory.status import statuses
from keepyard.operations.notes.naming import moved_to, path_now
from keepyard.operations.notes.reading import read_note
from keepyard.paths import folder_of, is_note, is_under
from keepyard.web.live import versions
from keepyard.web.page import VAULT, Visit, page
from keepyard.web.pages.inbox import suggested_name
from keepyard.web.property_fields import KINDS, PropertyField, property_fields
from keepyard.web.rendering.note import Renderer, is_said_elsewhere


@page(VAULT + "/notes/{path}")
def note_page(visit: Visit) -> Response[Any]:
    path, version = visit.params["path"], visit.query("commit") or visit.query("asOf")
    if not is_note(path):
        return visit.go(visit.here("files", path))
    if not version:
        visit.seen["note"] = versions.settled(visit.vault, versions.of_note(visit.vault, path))
    read = visit.find(read_note, path=path, as_of=version)
    if read is None and visit.refreshes and (now := path_now(visit.vault, path, visit.refreshes)) != path:
        return visit.go(visit.here("notes", now, images=visit.query("images")))
    if read is None:
        return visit.show("missing.html", 404, path=path, moved_to=moved_to(visit.vault, path))
    if read.path != path:
        return visit.go(visit.here("notes", read.path, asOf=version))
    note = parse_note(path, read.content, YamlLimits.of(visit.context.settings))
    renderer = Renderer(visit.vault, remote_images=visit.query("images") == "1")
    file = None if version else visit.vault.read(path)
    is_writable = not version and summary_of(visit.vault.access).writable
    editing = visit.request.query_params.get("property")
    fields = _fields(path, note, editing) if is_writable and not note.frontmatter.warning else None
    editing = editing if fields is not None and editing in ("", *fields) else None
    renderer.assets |= {"properties.js"} if editing is not None else set()
    return visit.show(
        "note.html",
        policy={"img-src": "'self' https: http:"} if renderer.remote_images else None,
        open_path=path,
        version=version,
        note=note,
        read=read,
        name=note_label(path, note) or note.title,
        commit=visit.vault.head(),
        body=renderer.body(path, note.body, note.title, tickable_from=note.frontmatter.body if is_writable else None),
        fields=fields,
        editing=editing,
        kinds=KINDS,
        named_path=is_capture(path) and posixpath.join(folder_of(path), f"{suggested_name(path, note)}.md"),
        in_inbox=is_under(path, "inbox"),
        properties=renderer.properties(path, note),
        renderer=renderer,
        writer=file and last_writer(visit.vault, file),
        standing=file and statuses(visit.vault, [path], visit.context.now()).get(path),
        is_memory=is_under(path, "memory"),
        mentions=visit.call(list_mentions, path=path),
    )


def _fields(path: str, note: Note, editing: str | None) -> dict[str, PropertyField]:
    """A title that the heading already shows is listed only while properties are being edited."""
    fields = property_fields(note).items()
    shows_title = editing is not None
    return {
        key: each for key, each in fields if not is_said_elsewhere(path, note, key) or (shows_title and key != "id")
    }


@page(VAULT + "/mentions/{path}")
def more_mentions(visit: Visit) -> Response[Any]:
    path = visit.params["path"]
    mentions = visit.call(list_mentions, path=path, cursor=visit.query("cursor"), limit=50)
    return visit.part("mentions.html", open_path=path, mentions=mentions)
