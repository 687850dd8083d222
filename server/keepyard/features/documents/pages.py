"""Dropping documents in, looking at them, and exporting notes."""

import re
from typing import Any

from litestar import Response, get, post, route

from keepyard.db.vaults import Role
from keepyard.errors import Invalid, KeepyardError, TooLarge
from keepyard.features.documents import attachments
from keepyard.features.documents.db import triage
from keepyard.features.documents.readers.model import KINDS, suffix_of
from keepyard.features.documents.reading import read_attachment
from keepyard.features.documents.recipes import execute_recipe
from keepyard.features.documents.routes import uploaded_bytes
from keepyard.features.documents.saving import save_attachment
from keepyard.features.documents.triage import list_triage
from keepyard.features.documents.upload_links import Link, link_for
from keepyard.http.downloads import file_response
from keepyard.http.replies import json_response
from keepyard.http.requests import AnyRequest, in_thread, request_id, services_of
from keepyard.http.threads import in_turn
from keepyard.operations.common.services import Context
from keepyard.operations.files import temporary_files
from keepyard.vault.handle import Vault
from keepyard.web.html import file_url, html
from keepyard.web.page import VAULT, Visit, admit, page
from keepyard.web.rendering.note import Renderer

ONE = VAULT + "/documents/{id}"


@page(f"{VAULT}/documents")
def documents_page(visit: Visit) -> Response[Any]:
    return visit.show(
        "documents.html",
        uploads=visit.call(attachments.list_attachments, limit=100, cursor=visit.query("uploads") or None),
        decisions=visit.call(list_triage, limit=30, cursor=visit.query("decisions") or None),
        hours=visit.context.settings.attachment_hours,
    )


@post("/v/{owner:str}/{name:str}/documents")
async def upload(request: AnyRequest) -> Response[Any]:
    """The body is the file's bytes."""
    visit = await in_thread(lambda: admit(request))
    await in_thread(lambda: visit.require(Role.READER))
    name = attachments.upload_name(visit.query("name"))
    data = await uploaded_bytes(request, visit.context.settings)
    uploaded = await visit.in_turn(lambda: visit.call(attachments.upload_attachment, name=name, data=data))
    return json_response(uploaded.wire(), 201)


@page(ONE)
def attachment_page(visit: Visit) -> Response[Any]:
    item = attachments.described(visit.context, visit.vault, temporary_files.get(visit.context, visit.params["id"]))
    return visit.show("attachment.html", item=item, is_image=KINDS.get(suffix_of(item.name)) == "image")


@page(f"{VAULT}/document-text")
def document_text(visit: Visit) -> Response[Any]:
    """A part of a document's text, which a script fetches so that no page waits for a parser."""
    asked: dict[str, Any] = {name: visit.query(name) or None for name in ("id", "path", "page", "cursor")}
    try:
        read = visit.call(read_attachment, **asked)
    except (Invalid, TooLarge) as error:
        return visit.part("document_text.html", problem=error)
    more = read.cursor and visit.here("document-text", **asked | {"cursor": read.cursor})
    body = None if read.kind == "text" else Renderer(visit.vault).body("", _as_written(read.text))
    return visit.part("document_text.html", read=read, body=body, more=more, first=not asked["cursor"])


@page(f"{ONE}/download", head=True)
def download(visit: Visit) -> Response[Any]:
    return file_response(visit.request, visit.call(attachments.download_attachment, id=visit.params["id"]))


@page(f"{ONE}/save", "POST")
def save(visit: Visit) -> Response[Any]:
    saved = visit.call(save_attachment, id=visit.params["id"], path=visit.field("path").strip() or None)
    visit.call(attachments.delete_attachment, id=visit.params["id"])
    return visit.go(file_url(visit.vault.record.full_name, saved.path), "Saved to the vault.")


@page(f"{ONE}/delete", "POST")
def delete(visit: Visit) -> Response[Any]:
    visit.call(attachments.delete_attachment, id=visit.params["id"])
    return visit.go(visit.here("documents"), "Deleted.")


@page(f"{VAULT}/export-note", "POST")
def export_note(visit: Visit) -> Response[Any]:
    done = visit.call(execute_recipe, recipe_id=visit.field("recipe"), params={"input": visit.field("path")})
    target = visit.here("documents", done.attachment.id) if done.attachment else visit.here("documents")
    return visit.go(target, done.warning or "Exported.")


def _as_written(text: str) -> str:
    """Only the headings, lists and tables are markdown. What else looks like markup is the document's own text."""
    return re.sub(r"[<>\[*_`$~%=&^]|#(?=\w)|\\(?!\|)", r"\\\g<0>", re.sub(r"(?m)^[ \t]++(?!- |\d+[.)] )", "", text))


def _link(request: AnyRequest) -> Link:
    return link_for(services_of(request.scope), request.path_params["secret"], request_id(request.scope))


@get("/upload/{secret:str}")
async def upload_link_page(request: AnyRequest) -> Response[Any]:
    def show() -> Response[Any]:
        try:
            return html(request, "upload_link.html", person=_link(request).context.user.name)
        except KeepyardError as error:
            return html(request, "upload_link.html", error.code, problem=error)

    return await in_thread(show)


@route("/upload/{secret:str}", http_method=["PUT", "POST"])
async def upload_by_link(request: AnyRequest) -> Response[Any]:
    link = await in_thread(lambda: _link(request))
    name = link.name(request.query_params.get("name", ""))
    data = await uploaded_bytes(request, link.context.settings)
    uploaded = await in_turn(
        request, lambda: link.context, lambda _: link.vault.access, "upload", lambda _: link.use(name, data)
    )
    # Whoever holds the link need not be a member of the vault, and is not told its name.
    return json_response({key: value for key, value in uploaded.wire().items() if key not in ("download", "link")}, 201)


def has_documents(context: Context, vault: Vault | None) -> bool:
    if vault is None:
        return False
    with context.database.read() as connection:
        return triage.any_in(connection, vault.record.id) or bool(temporary_files.listing(context, vault.record.id))
