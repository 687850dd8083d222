"""What the switcher offers for what has been typed: notes, commands, pages and vaults."""

from typing import Any, NamedTuple

from litestar import Response

from keepyard.formats.labels import is_capture
from keepyard.formats.typos import nearly_holding
from keepyard.http.replies import json_response
from keepyard.operations.browse.folders import find_by_name
from keepyard.paths import fold, folder_of, is_note, is_task
from keepyard.web import navigation
from keepyard.web.html import file_url, url
from keepyard.web.page import VAULT, Visit, page

_NOTES, _COMMANDS = 20, 40


class Choice(NamedTuple):
    label: str
    detail: str
    icon: str
    href: str
    press: str = ""
    """A selector of the control that it presses, in place of going to `href`."""
    words: str = ""


def _choices(visit: Visit) -> Response[Any]:
    typed = visit.query("q")[:300].strip()
    only_commands, typed = typed.startswith(">"), typed.removeprefix(">").strip()
    wanted = fold(typed).removeprefix("go to ")
    found = _commands(visit, wanted)
    if visit.in_vault and typed and not only_commands:
        found = sorted([*_files(visit, typed), *found], key=lambda choice: _distance(wanted, choice))
        found.append(Choice(f"Search for “{typed}”", "In every note’s text", "search", visit.here("search", q=typed)))
        if navigation.may_write(visit.context, visit.vault):
            found.append(Choice(f"Create “{typed}”", "A new note", "plus", visit.here("edit", link=typed)))
    return json_response([choice._asdict() for choice in found])


in_a_vault = page(f"{VAULT}/switcher")(_choices)
with_no_vault = page("/switcher")(_choices)


def _distance(typed: str, choice: Choice) -> tuple[bool, bool, bool, bool]:
    """Coarse, so that files and commands each keep their own order among equals."""
    label, about = fold(choice.label), fold(f"{choice.label} {choice.detail} {choice.words}")
    is_slip_of_label = len(label) - len(typed) < 2 and bool(nearly_holding(typed, [label]))
    holds_words = all(word in about for word in typed.split())
    return label != typed, not label.startswith(typed), not holds_words, not is_slip_of_label


def _files(visit: Visit, typed: str) -> list[Choice]:
    name = visit.vault.record.full_name
    return [
        Choice(
            each.title,
            folder_of(each.path) if is_capture(each.path) or is_task(each.path) else each.path,
            "note" if is_note(each.path) else "file",
            file_url(name, each.path),
        )
        for each in visit.call(find_by_name, name=typed, limit=_NOTES).items
    ]


def _commands(visit: Visit, typed: str) -> list[Choice]:
    vault = visit.vault if visit.in_vault else None
    known = [
        Choice(entry.label, "", entry.icon, entry.href(vault), entry.press, entry.words)
        for entry in sorted(navigation.offered(visit.context, vault), key=lambda entry: entry.place != "switcher")
    ]
    names = (access.record.full_name for access in visit.context.reachable())
    known += [Choice(name, "Vault", "folder", url("v", name)) for name in names]
    places = nearly_holding(typed, [fold(f"{each.label} {each.detail} {each.words}") for each in known])
    return sorted((known[place] for place in places), key=lambda each: typed and _distance(typed, each))[:_COMMANDS]
