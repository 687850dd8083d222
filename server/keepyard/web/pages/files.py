"""Files that are not notes, and the bytes of any file."""

from typing import Any

from litestar import Response, get
from markupsafe import Markup

from keepyard.errors import Invalid, quoted
from keepyard.formats.text import decode
from keepyard.http.downloads import archive_response, file_response
from keepyard.http.requests import AnyRequest, bearer, token_context
from keepyard.operations.browse.links import list_mentions
from keepyard.operations.common.call import call
from keepyard.operations.common.services import Context
from keepyard.operations.files.export import export_vault
from keepyard.operations.files.transfer import FileContent, delete_file, read_file
from keepyard.operations.notes.deleting import Deleted, delete_note
from keepyard.operations.notes.folders import find_folder
from keepyard.paths import folder_of, is_note, is_task, vault_path
from keepyard.web.page import VAULT, Visit, admit, in_page_turn, page
from keepyard.web.rendering.links import media_kind
from keepyard.web.rendering.note import Renderer

_SHOWN_AS_TEXT = 1 << 20
_NAMED = 3


def text_of(file: FileContent) -> str | None:
    """The file's text, if it is text that can be shown and edited."""
    if is_note(file.path):
        return decode(file.data).text
    if file.size > _SHOWN_AS_TEXT or file.media_type == "application/pdf":
        return None
    text = decode(file.data).text
    return None if "\0" in text else text


@page(VAULT + "/files/{path}")
def file_page(visit: Visit) -> Response[Any]:
    file = visit.call(read_file, path=visit.params["path"])
    if is_task(file.path) and visit.label_of(file.path):
        return visit.go(visit.here("task", file.path))
    kind = media_kind(file.path)
    renderer = Renderer(visit.vault, remote_images=visit.query("images") == "1", page_of=file.path)
    shown = renderer.file_view(file.path, visit.query("view"), visit.query("this") or file.path)
    return visit.show(
        "file.html",
        policy={"img-src": "'self' https: http:"} if renderer.remote_images else None,
        renderer=renderer,
        shown=shown and Markup(shown.html()),
        open_path=file.path,
        file=file,
        kind=kind,
        text=None if kind else text_of(file),
        mentions=visit.call(list_mentions, path=file.path),
    )


@page(VAULT + "/raw/{path}", head=True)
def raw_file(visit: Visit) -> Response[Any]:
    return file_response(visit.request, visit.call(read_file, path=visit.params["path"]))


@page(f"{VAULT}/export")
def export(visit: Visit) -> Response[Any]:
    return archive_response(visit.request, visit.call(export_vault))


@page(f"{VAULT}/delete", "POST")
def delete(visit: Visit) -> Response[Any]:
    path, start = visit.field("path"), visit.field("start")
    operation = delete_note if find_folder(visit.vault, path) else delete_file
    name = visit.label_of(path)
    gone = visit.call(operation, path=path, base_hash=visit.field("hash"))
    back = visit.here(start) if start == "memory" else visit.here("folders", folder=folder_of(path))
    named = quoted(name) if name else path
    return visit.go(back, f"Deleted {named}. It can be restored from Activity.{broken_links(gone)}")


def broken_links(gone: Deleted) -> str:
    notes = list(dict.fromkeys(link.path for link in gone.broken_links or ()))
    named = ", ".join(notes[:_NAMED]) + " and others" * (len(notes) > _NAMED)
    return f" That broke {gone.broken_count} link(s), in {named}." if notes else ""


@get("/api/image")
async def image(request: AnyRequest) -> Response[Any]:
    """An image of the vault named by `vault`, or else the default one, for a session or a token."""
    secret, path = bearer(request.scope), request.query_params.get("path", "")

    def identify() -> Context:
        return token_context(request.scope, "rest", secret) if secret else admit(request).context

    def find(context: Context) -> Response[Any]:
        if media_kind(vault_path(path)) != "image":
            raise Invalid(f"{quoted(path)} is not an image.", "Download it from the files route instead.")
        return file_response(
            request, call(context, read_file, {"path": path, "vault": request.query_params.get("vault")})
        )

    return await in_page_turn(request, identify, find)
