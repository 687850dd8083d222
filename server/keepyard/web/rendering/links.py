"""What a note points at, as elements: other notes, tags, pictures and other sites."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from keepyard.formats.markdown import Link
from keepyard.formats.media import media_type
from keepyard.formats.source import Formula
from keepyard.index import browse
from keepyard.paths import fold, name_of
from keepyard.vault.handle import Vault
from keepyard.web.html import file_url, url
from keepyard.web.rendering.nodes import SCHEMES, Node, node

_ELSEWHERE = re.compile(r"([a-z][a-z0-9+.-]*):|[/\\]{2}", re.I | re.A)
_SIZE = re.compile(r"([0-9]{1,4})(?:x[0-9]{1,4})?")
_MOMENT = re.compile(r"t=[0-9:.,]{1,30}")


@dataclass(slots=True)
class Links:
    """The links of the note at `path`."""

    vault: Vault
    path: str
    _targets: dict[tuple[str, str], str | None] = field(default_factory=dict)

    def resolve(self, links: list[Link]) -> None:
        """Find many targets with one question to the index."""
        if unknown := list({(link.target, str(link.kind)) for link in links} - self._targets.keys()):
            self._targets.update(zip(unknown, self.vault.index.ask(browse.targets, self.path, unknown), strict=True))

    def target(self, link: Link) -> str | None:
        if (link.target, link.kind) not in self._targets:
            self.resolve([link])
        return self._targets[link.target, link.kind]

    def to(self, link: Link, label: list[Node | str]) -> Node:
        vault, target = self.vault.record.full_name, self.target(link)
        if target is None:
            create = url("v", vault, "edit", link=link.target, beside=self.path)
            return node("a", "unresolved", *label, href=create, title="This note does not exist yet. Create it")
        fragment = f"#{anchor_id(link.anchor.rpartition('#')[2])}" if link.anchor else ""
        return node("a", "", *label, href=file_url(vault, target) + fragment)

    def anchor(self, element: Node) -> Node:
        """A markdown link, or an `a` that the note wrote as HTML."""
        address = element.attributes.get("href", "").strip()
        if not address:
            return node("span", "", *element.children)
        label: list[Node | str] = element.children if element.text.strip() or any(element.elements()) else [address]
        return external(address, label) if is_elsewhere(address) else self.to(markdown_link(address), label)

    def tag(self, name: str) -> Node:
        return node("a", "tag", f"#{name}", href=url("v", self.vault.record.full_name, "tags", tag=fold(name)))

    def image(self, target: str, alt: str, size: str) -> Node:
        return picture(url("api/image", vault=self.vault.record.full_name, path=target), alt or name_of(target), size)

    def media(self, link: Link, target: str) -> Node | None:
        """An embedded picture or player. None for any other file."""
        kind = media_kind(target)
        if kind == "image":
            return self.image(target, *alt_and_size(link.label))
        source = url("v", self.vault.record.full_name, "raw", target)
        if kind is None:
            return None
        source += f"#{link.anchor}" if _MOMENT.fullmatch(link.anchor) else ""
        width = {"width": found[1]} if kind == "video" and (found := _SIZE.fullmatch(link.label)) else {}
        # With its metadata a player shows its length and first frame, and can seek before it plays.
        return node(kind, controls="", preload="metadata", src=source, aria_label=name_of(target), **width)


def alt_and_size(label: str) -> tuple[str, str]:
    """A picture's label may be, or end in, its size: `A cat|200`."""
    alt, _, size = label.rpartition("|")
    return (alt, size) if _SIZE.fullmatch(size) else (label, "")


def anchor_id(anchor: str) -> str:
    """The id of a heading or, for `^name`, a block. The prefix keeps a note from taking an id of the app's."""
    if anchor.startswith("^"):
        return f"b-{anchor[1:].lower()}"
    return "h-" + "-".join(re.findall(r"\w+", fold(anchor)))


def media_kind(path: str) -> str | None:
    """`image`, `audio` or `video`, for a file that a browser can show or play."""
    kind = media_type(path).partition("/")[0]
    return kind if kind in ("image", "audio", "video") else None


def label_of(marked: Link | Formula | str) -> str:
    if isinstance(marked, Formula):
        return marked.tex
    if isinstance(marked, str):
        return ""
    is_size = marked.embed and _SIZE.fullmatch(marked.label)
    return ("" if is_size else marked.label) or " › ".join(filter(None, [marked.target, marked.anchor]))


def markdown_link(address: str) -> Link:
    target, _, anchor = address.partition("#")
    return Link(unquote(target), unquote(anchor), "", "markdown", False, 0, 0)


def is_elsewhere(address: str) -> bool:
    return bool(_ELSEWHERE.match(address))


def external(address: str, label: list[Node | str]) -> Node:
    # The sanitiser takes an address that starts with an unusual space for a relative one, and lets any scheme follow.
    found = _ELSEWHERE.match(address)
    if not found or (found[1] or "https").lower() not in SCHEMES:
        return node("span", "", *label)
    return node("a", "external", *label, href=address, rel="noopener noreferrer nofollow")


def picture(address: str, alt: str, size: str) -> Node:
    width = {"width": found[1]} if (found := _SIZE.fullmatch(size)) else {}
    return node("img", src=address, alt=alt, loading="lazy", referrerpolicy="no-referrer", **width)


def host_of(address: str) -> str:
    try:
        return urlsplit(address).hostname or "elsewhere"
    except ValueError:
        return "elsewhere"
