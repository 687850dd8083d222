"""Callouts and highlighted code."""

import re

from keepyard.web.rendering.nodes import Node, node

_CALLOUT = re.compile(r"\[!([\w-]+)(?:\|[^\]\n]*)?\]([+-]?)[ \t]*")
TONES = {
    "good": ("tip", "hint", "important", "success", "check", "done"),
    "warn": ("warning", "caution", "attention", "question", "help", "faq"),
    "bad": ("failure", "fail", "missing", "danger", "error", "bug"),
    "aside": ("example", "quote", "cite"),
}
_MAX_HIGHLIGHTED = 20_000


def as_callout(quote: Node) -> Node:
    """A block quote that opens with `[!kind] Title` as a callout. Any other comes back as it is."""
    first = next(quote.elements(), None)
    opening = first.children[0] if first and first.tag == "p" and first.children else None
    if first is None or not isinstance(opening, str) or not (found := _CALLOUT.match(opening)):
        return quote
    rest, title = [opening[found.end() :], *first.children[1:]], list[Node | str]()
    while rest:
        part = rest.pop(0)
        if isinstance(part, str) and "\n" in part:
            line, _, after = part.partition("\n")
            title.append(line)
            rest.insert(0, after)
            break
        title.append(part)
    first.children = rest
    kind, folds = found[1].lower(), bool(found[2])
    heading = node("summary" if folds else "div", "callout-title", *title)
    if not heading.text.strip():
        heading.children = [kind.capitalize()]
    body = [child for child in quote.children if child is not first or first.text.strip() or any(first.elements())]
    tone = next((tone for tone, kinds in TONES.items() if kind in kinds), "info")
    opened = {"open": ""} if found[2] == "+" else {}
    return node("details" if folds else "div", f"callout {tone}", heading, *body, **opened)


def highlight(code: Node) -> None:
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Comment, Generic, Keyword, Literal, Name, String
    from pygments.util import ClassNotFound

    language, text = code.attributes.get("class", "").removeprefix("language-"), code.text
    if not language or len(text) > _MAX_HIGHLIGHTED:
        return
    try:
        lexer = get_lexer_by_name({"dataviewjs": "js"}.get(language, language), stripnl=False)
    except ClassNotFound:
        return
    styles = [(Comment, "comment"), (Keyword, "keyword"), (String, "string"), (Generic.Inserted, "string")]
    styles += [(Literal.Number, "number"), (Generic.Deleted, "number")]
    styles += [(kind, "name") for kind in (Name.Function, Name.Class, Name.Tag, Name.Builtin, Name.Decorator)]
    code.children = [
        node("span", f"code-{style}", value)
        if (style := next((s for k, s in styles if token[: len(k)] == k), None))
        else value
        for token, value in lexer.get_tokens(text)
    ]
