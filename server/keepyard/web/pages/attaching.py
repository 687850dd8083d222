"""Files that are attached to a note, and what the editor needs to show or follow a note's links."""

import re
from contextlib import suppress
from itertools import count
from pathlib import PurePosixPath
from typing import Any

from litestar import Response, post

from keepyard.db.vaults import Role
from keepyard.errors import Conflict, NotFound, quoted
from keepyard.formats.markdown import Link
from keepyard.http.bodies import uploaded_file
from keepyard.http.replies import json_response
from keepyard.http.requests import AnyRequest, in_thread
from keepyard.operations.files.transfer import write_file
from keepyard.paths import fold, portable_name, shorten
from keepyard.web.html import url
from keepyard.web.page import VAULT, Visit, admit, page
from keepyard.web.rendering.links import Links, markdown_link, media_kind

_FOLDER = "attachments"
_BREAKS_LINKS = re.compile(r"[\[\]#^/`]")
_STEM_BYTES = 200
_ATTEMPTS = 5


@post("/v/{owner:str}/{name:str}/paste")
async def attach(request: AnyRequest) -> Response[Any]:
    """Store the body as an attachment, under the name in the query or one close to it. It never replaces a file."""
    visit = await in_thread(lambda: admit(request))
    name = portable_name(_BREAKS_LINKS.sub("-", visit.query("name")))
    await in_thread(lambda: visit.require(Role.WRITER, [f"{_FOLDER}/{name}"]))
    data = await uploaded_file(request, name)
    path = await visit.in_turn(lambda: _store(visit, name, data))
    is_shown = media_kind(path) or path.lower().endswith(".pdf")
    return json_response({"path": path, "link": f"![[{path}]]" if is_shown else f"[[{path}|{name}]]"})


def _store(visit: Visit, name: str, data: bytes) -> str:
    tried: set[str] = set()
    for _ in range(_ATTEMPTS - 1):
        path = _free_path(visit, name, tried)
        # Another upload may have taken the name since, or a file that is not committed yet.
        with suppress(Conflict):
            visit.call(write_file, Conflict, path=path, data=data)
            return path
        tried.add(path)
    path = _free_path(visit, name, tried)
    visit.call(write_file, path=path, data=data)
    return path


def _free_path(visit: Visit, name: str, tried: set[str]) -> str:
    with visit.vault.writing() as writing:
        folder = writing.folder(_FOLDER)
        taken = set(map(fold, writing.storage.repository.names(writing.head, folder)))
    given = PurePosixPath(name)
    names = (
        f"{shorten(given.stem, _STEM_BYTES)} {number}{given.suffix}" if number > 1 else name for number in count(1)
    )
    return next(f"{folder}/{each}" for each in names if fold(each) not in taken and f"{folder}/{each}" not in tried)


@page(f"{VAULT}/link")
def follow(visit: Visit) -> Response[Any]:
    """Go where the link `to` leads from the note `beside`: to that file's page or, with `picture`, to its bytes."""
    written, links = visit.query("to"), Links(visit.vault, visit.query("beside"))
    name, _, anchor = written.partition("#")
    link = (
        Link(name.strip(), anchor, "", "wiki", False, 0, 0) if visit.query("kind") == "wiki" else markdown_link(written)
    )
    if not visit.query("picture"):
        return visit.go(links.to(link, []).attributes["href"])
    if target := links.target(link):
        return visit.go(url("api/image", vault=visit.vault.record.full_name, path=target))
    raise NotFound(f"There is no picture called {quoted(link.target)}.", "Attach it, or correct its name.")
