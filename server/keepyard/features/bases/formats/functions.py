"""The built-in functions, and each type's fields and methods. Each takes the evaluation that it runs in first."""

import html
import inspect
import math
import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache, lru_cache
from statistics import fmean, median, pstdev
from typing import Any, Protocol

from keepyard.features.bases.formats import dates, values
from keepyard.features.bases.formats.dates import Duration
from keepyard.features.bases.formats.values import File, Files, Link, Mismatch, Pattern, Shown, Tag, text_of, type_name
from keepyard.paths import fold, folder_of, is_under, name_of

Function = Callable[..., Any]
_MOST_PARTS, _MOST_GROUPS, _MOST_PLACES, _LONGEST_SPLIT = 20_000, 2_000, 5_000_000, 100_000
_FOREIGN_GROUP = re.compile(r"\((?:\?(?![:=!<])|\*)")
"""The engine's own additions, such as recursion, which JavaScript refuses too."""


class Run(Protocol):
    files: Files
    now: datetime
    path: str

    def seconds_left(self) -> float: ...
    def spend(self, size: float) -> None: ...


def call(run: Run, name: str, function: Function, arguments: Sequence[Any]) -> Any:
    if not _takes(function, len(arguments)):
        raise Mismatch(f"{name}() has the wrong number of arguments")
    return function(run, *arguments)


@cache
def _takes(function: Function, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count + 1))
    except TypeError:
        return False
    return True


def call_method(run: Run, name: str, receiver: Any, *arguments: Any) -> Any:
    """A missing value has every method, and gives a missing value. A link has those of its text too."""
    kind = type_name(receiver)
    if function := _METHODS.get(kind, {}).get(name) or _METHODS["any"].get(name):
        return call(run, name, function, [receiver, *arguments])
    if receiver is None:
        return None
    if kind == "link" and name in _METHODS["string"]:
        is_asked = name.startswith("contains") and any(isinstance(each, Link | File) for each in _flat(arguments))
        return call_method(run, name, [receiver] if is_asked else text_of(receiver), *arguments)
    raise Mismatch(f"a {kind} has no {name}()")


def entry(mapping: Mapping[str, Any], key: str) -> Any:
    if key in mapping:
        return mapping[key]
    folded = fold(key)
    return next((value for name, value in mapping.items() if fold(name) == folded), None)


def field(run: Run, owner: Any, name: str) -> Any:
    match owner:
        case None:
            return None
        case dict():
            return entry(owner, name)
        case File(path) if name in FILE_FIELDS:
            return FILE_FIELDS[name](run.files, path)
        case str() | list() if name == "length":
            return len(owner)
        case Duration() if name in dates.UNITS:
            return owner / dates.UNITS[name]
        case date() if name in ("year", "month", "day", "hour", "minute", "second"):
            return getattr(dates.with_time(owner), name)
        case date() if name == "millisecond":
            return dates.with_time(owner).microsecond // 1000
    raise Mismatch(f"a {type_name(owner)} has no {name}")


FILE_FIELDS: dict[str, Callable[[Files, str], Any]] = {
    "file": lambda _, path: File(path),
    "name": lambda _, path: File(path).name,
    "basename": lambda _, path: name_of(path).rpartition(".")[0] or name_of(path),
    "path": lambda _, path: path,
    "folder": lambda _, path: folder_of(path) or "/",
    "ext": lambda _, path: name_of(path).rpartition(".")[2].lower() if "." in name_of(path) else "",
    "size": lambda files, path: files.size(path),
    "properties": lambda files, path: files.properties(path),
    "tags": lambda files, path: [Tag(f"#{tag}") for tag in files.tags(path)],
    "links": lambda files, path: files.links(path),
    "embeds": lambda files, path: files.links(path, only_embeds=True),
    "backlinks": lambda files, path: [File(each) for each in files.backlinks(path)],
    "ctime": lambda files, path: (times := files.times(path)) and times[0],
    "mtime": lambda files, path: (times := files.times(path)) and times[1],
}


@lru_cache(32)
def pattern_of(literal: str) -> Pattern:
    """From `/source/flags`. This engine backtracks as JavaScript's does, and can be stopped when time is up."""
    import regex

    source, _, letters = literal[1:].rpartition("/")
    if _FOREIGN_GROUP.search(re.sub(r"\\.|\[(?:\\.|[^\]\\:])+\]", "x", source)):
        raise Mismatch("it has a kind of group that JavaScript does not")
    parts, groups = _written_out(source)
    if parts > _MOST_PARTS or groups > _MOST_GROUPS:
        raise Mismatch("it is too large with its repeats written out")
    flags = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL}
    try:
        compiled = regex.compile(source, sum(flags.get(each, 0) for each in set(letters)), cache_pattern=False)
        return Pattern(compiled, "g" in letters, 1 + groups)
    except (regex.error, RecursionError, OverflowError) as error:
        raise Mismatch(str(error)) from None


def _written_out(source: str) -> tuple[int, int]:
    """At most how many parts, and how many groups, the engine makes of a pattern.

    It copies what is repeated once for each time that it must match, and once for the rest. That cannot be stopped, and
    a run of empty groups takes quadratic time. Every repeated group is counted as if it held all the others.
    """
    copies = math.prod(int(count[:9] or 1) + 1 for count in re.findall(r"\)(?:\+|\{\s*0*(\d+))", source))
    parts = len(source) + sum(int(count[:9]) for count in re.findall(r"(?<!\))\{\s*0*(\d+)", source))
    return copies * parts, copies * source.count("(")


def _matches(run: Run, pattern: Pattern, text: str) -> Iterator[Any]:
    if len(text) * pattern.breadth > _MOST_PLACES:
        raise Mismatch("the text is too long for this regular expression")
    try:
        for found in pattern.compiled.finditer(text, concurrent=True, timeout=run.seconds_left()):
            run.seconds_left()
            yield found
    except (TimeoutError, MemoryError):
        run.seconds_left()
        raise Mismatch("the regular expression took too long") from None


def _number(_: Run, value: Any) -> float | None:
    if (number := values.as_number(value)) is None and value is not None:
        raise Mismatch(f"a {type_name(value)} that is not a number was used as one")
    return number


def _whole(value: Any) -> int:
    if (number := values.as_number(value)) is None:
        raise Mismatch(f"a {type_name(value)} was given where a number is needed")
    return int(number)


def _date(_: Run, value: Any) -> date | None:
    if values.is_empty(value) or isinstance(value, date):
        return value or None
    if values.is_number(value):
        return dates.from_milliseconds(value)
    if day := dates.read_date(name_of(value.target) if isinstance(value, Link) else text_of(value)):
        return day
    raise Mismatch("date() needs text such as 2026-01-31 or 2026-01-31 09:30:00")


def _duration(_: Run, value: Any) -> Duration | None:
    if (length := dates.read_duration(text_of(value))) is None and value is not None:
        raise Mismatch("duration() needs text such as 3d or 2 weeks")
    return length


def _link(run: Run, to: Any, label: Any = None) -> Link | None:
    if values.is_empty(to):
        return None
    link = to if isinstance(to, Link) else Link(to.path, "") if isinstance(to, File) else _read_link(run, text_of(to))
    run.spend(len(shown := text_of(label)) + len(link.target))
    return Link(link.target, link.source, link.kind, link.anchor, shown or link.label)


def _read_link(run: Run, text: str) -> Link:
    """With or without its brackets. What follows a `#` is a heading, except in a web address."""
    target, _, anchor = (text, "", "") if "://" in text else text.partition("#")
    return values.as_link(text, run.path) or Link(target, run.path, "wiki", anchor)


def _file(run: Run, given: Any) -> File | None:
    if isinstance(given, File):
        return File(given.path)
    return File(path) if (link := _link(run, given)) and (path := run.files.resolve(link)) else None


def _flat(items: Sequence[Any]) -> list[Any]:
    return [inner for each in items for inner in (_flat(each) if isinstance(each, list) else [each])]


def numbers_in(items: Sequence[Any]) -> list[float]:
    return [float(each) for each in _flat(items) if values.is_number(each)]


def _extreme(pick: Callable[..., Any]) -> Function:
    return lambda _, *items: pick((e for e in _flat(items) if e is not None), key=values.sort_key, default=None)


def _statistic(measure: Callable[[list[float]], float]) -> Function:
    return lambda _, items: measure(found) if (found := numbers_in(items)) and all(map(math.isfinite, found)) else None


def _escaped(run: Run, value: Any) -> str:
    run.spend(2 * len(text := text_of(value)))
    return html.escape(text)


GLOBAL: dict[str, Function] = {
    "date": _date,
    "duration": _duration,
    "escapeHTML": _escaped,
    "file": _file,
    "html": lambda _, source: Shown("html", source),
    "icon": lambda _, name: Shown("icon", name),
    "image": lambda _, source: None if values.is_empty(source) else Shown("image", source),
    "link": _link,
    "list": lambda _, value: value if isinstance(value, list) else [] if value is None else [value],
    "max": _extreme(max),
    "min": _extreme(min),
    "now": lambda run: run.now,
    "number": _number,
    "random": lambda _: random.random(),
    "today": lambda run: run.now.date(),
    # The first releases of Bases wrote these two, and files still have them.
    "empty": lambda _, value: values.is_empty(value),
    "not": lambda _, value: not values.is_truthy(value),
}


def _has_tag(tag: str, wanted: Any) -> bool:
    return f"{fold(tag.lstrip('#'))}/".startswith(f"{fold(text_of(wanted).lstrip('#'))}/")


def _is_tagged(run: Run, file: File, *wanted: Any) -> bool:
    tags = list(map(Tag, run.files.tags(file.path)))
    return any(_list_has(run, tags, each) for each in _flat(wanted))


def _list_has(run: Run, items: list[Any], wanted: Any) -> bool:
    for each in items:
        run.seconds_left()
        if _has_tag(each, wanted) if isinstance(each, Tag) else values.equal(each, wanted, run.files):
            return True
    return False


def _text_has(run: Run, text: str, wanted: Any) -> bool:
    """Obsidian ignores case here."""
    run.seconds_left()
    return wanted is not None and fold(text_of(wanted)) in fold(text)


def _containing(has: Function) -> dict[str, Function]:
    return {
        "contains": has,
        "containsAll": lambda run, whole, *wanted: all(has(run, whole, each) for each in _flat(wanted)),
        "containsAny": lambda run, whole, *wanted: any(has(run, whole, each) for each in _flat(wanted)),
        "slice": lambda _, whole, start, end=None: whole[_whole(start) : None if end is None else _whole(end)],
        "reverse": lambda _, whole: whole[::-1],
    }


def _replace(run: Run, text: str, old: Any, new: Any) -> str:
    if not isinstance(old, Pattern):
        run.spend(text.count(text_of(old)) * len(text_of(new)))
        return text.replace(text_of(old), text_of(new))
    parts, position, template = [], 0, re.split(r"\$([&$]|[1-9]\d?)", text_of(new))
    for found in _matches(run, old, text):
        groups = {"&": found[0], "$": "$"} | {str(n): group or "" for n, group in enumerate(found.groups(), 1)}
        pieces = [groups.get(piece, f"${piece}") if place % 2 else piece for place, piece in enumerate(template)]
        run.spend(sum(map(len, pieces)) + len(pieces))
        parts += [text[position : found.start()], *pieces]
        position = found.end()
        if not old.everywhere:
            break
    return "".join(parts) + text[position:]


def _split(run: Run, text: str, separator: Any, count: Any = None) -> list[str]:
    run.spend(len(text))
    if len(text) > _LONGEST_SPLIT:
        raise Mismatch(f"split() takes text of at most {_LONGEST_SPLIT} characters")
    if isinstance(separator, Pattern):
        cuts = [each.span() for each in _matches(run, separator, text) if each[0] or 0 < each.end() < len(text)]
        parts = [text[a[1] : b[0]] for a, b in zip([(0, 0), *cuts], [*cuts, (len(text), 0)], strict=True)]
    else:
        parts = text.split(text_of(separator)) if text_of(separator) else list(text)
    return parts if count is None else parts[: _whole(count)]


def _repeat(run: Run, text: str, count: Any) -> str:
    run.spend(len(text) * _whole(count))
    return text * _whole(count)


def _join(run: Run, items: list[Any], separator: Any = ",") -> str:
    run.spend(len(items) * len(between := text_of(separator)))
    return between.join(map(text_of, items))


def _round(_: Run, number: float, digits: Any = 0) -> float:
    """A half goes up, as in JavaScript."""
    scale = 10.0 ** _whole(digits)
    return math.floor(number * scale + 0.5) / scale


def _fixed(_: Run, number: float, digits: Any = 0) -> str:
    if not (math.isfinite(number) and 0 <= _whole(digits) <= 100):
        raise Mismatch("toFixed() takes 0 to 100 digits")
    return f"{Decimal(number).quantize(Decimal(1).scaleb(-_whole(digits)), ROUND_HALF_UP, Context(500)):f}"


def _relative(run: Run, day: date) -> str:
    ahead = dates.milliseconds(day) - dates.milliseconds(run.now)
    return f"in {dates.in_words(ahead)}" if ahead > 0 else f"{dates.in_words(ahead)} ago"


def _has_link(run: Run, file: File | None, to: Any) -> bool:
    wanted = to if isinstance(to, File) else _link(run, to)
    return file is not None and wanted is not None and _list_has(run, run.files.links(file.path), wanted)


_METHODS: dict[str, dict[str, Function]] = {
    "any": {
        "isEmpty": lambda _, value: values.is_empty(value),
        "isTruthy": lambda _, value: values.is_truthy(value),
        "isType": lambda _, value, name: type_name(value) == text_of(name).lower(),
        "toString": lambda _, value: text_of(value),
    },
    "date": {
        "date": lambda _, day: dates.with_time(day).date(),
        "format": lambda _, day, pattern: dates.formatted(day, text_of(pattern)[:1000]),
        "relative": _relative,
        "time": lambda _, day: f"{dates.with_time(day):%H:%M:%S}",
    },
    "string": _containing(_text_has)
    | {
        "endsWith": lambda _, text, end: end is not None and text.endswith(text_of(end)),
        "lower": lambda _, text: text.lower(),
        "repeat": _repeat,
        "replace": _replace,
        "split": _split,
        "startsWith": lambda _, text, start: start is not None and text.startswith(text_of(start)),
        "title": lambda _, text: re.sub(r"\S+", lambda word: word[0].capitalize(), text),
        "trim": lambda _, text: text.strip(),
    },
    "number": {
        "abs": lambda _, number: abs(number),
        "ceil": lambda _, number: float(math.ceil(number)),
        "floor": lambda _, number: float(math.floor(number)),
        "round": _round,
        "toFixed": _fixed,
    },
    "list": _containing(_list_has)
    | {
        "flat": lambda _, items: _flat(items),
        "join": _join,
        "max": _extreme(max),
        "mean": _statistic(fmean),
        "median": _statistic(median),
        "min": _extreme(min),
        "sort": lambda _, items: sorted(items, key=values.sort_key),
        "stddev": _statistic(pstdev),
        "sum": lambda _, items: math.fsum(numbers_in(items)),
        "unique": lambda run, items: list({values.identity(each, run.files): each for each in items}.values()),
    },
    "link": {"asFile": _file, "linksTo": lambda run, link, to: _has_link(run, _file(run, link), to)},
    "file": {
        "asFile": _file,
        "asLink": _link,
        "hasLink": _has_link,
        "hasProperty": lambda run, file, name: fold(text_of(name)) in map(fold, run.files.properties(file.path)),
        "hasTag": _is_tagged,
        "inFolder": lambda _, file, folder: is_under(file.path, text_of(folder).strip("/")),
    },
    "object": {"keys": lambda _, mapping: list(mapping), "values": lambda _, mapping: list(mapping.values())},
    "regexp": {"matches": lambda run, pattern, text: text is not None and any(_matches(run, pattern, text_of(text)))},
}
METHOD_NAMES = frozenset(name for methods in _METHODS.values() for name in methods)
