"""Links to vault files in a note's raw HTML. As in Obsidian they make no backlinks, but a move mends them."""

import html
import re
from urllib.parse import quote

from keepyard.formats.markdown import Link, file_link, masked
from keepyard.formats.note import Note

_TAG = re.compile(r"""<(?<!\\<)(?:a|img|audio|video|source|iframe|embed)\s(?:[^<>"']|"[^"<]*"|'[^'<]*')*+>""", re.I)
_ATTRIBUTE = re.compile(r"""(?<=\s)([\w:-]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_ANCHOR = re.compile(r"(?<!&)#")


def html_links(note: Note) -> list[Link]:
    """They lead where a markdown link would. Each one's offsets are those of its target, without the anchor."""
    if not _TAG.search(note.text):
        return []
    prose, links = masked(note.text, note.markdown.code), []
    for tag in _TAG.finditer(prose, note.frontmatter.body):
        for found in _ATTRIBUTE.finditer(prose, *tag.span()):
            group = found.lastindex or 2
            raw, start = _ANCHOR.split(found[group])[0], found.start(group)
            link = file_link(html.unescape(raw).strip(), False, start, start + len(raw))
            if found[1].lower() in ("href", "src") and link and link.target:
                links.append(link)
    return links


def as_attribute(target: str) -> str:
    """`target` as it can stand in an attribute, quoted or not."""
    return re.sub(r"""[\s%#?<>"'`=:\\|\[\]]|&(?=\w\w|#)""", lambda found: quote(found[0], safe=""), target)
