"""Recognises passwords by where they stand: in a URL, a connection string or a variable's assignment."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple
from urllib.parse import unquote

_IN_URL = re.compile(
    r"://(?P<user>[^\s/:?#\[\]\"'`<>]{0,200}):(?P<value>(?:(?!://)[^\s\"'`<>]){1,400}?)"
    # The last at sign before the host, since a password may have one too.
    r"@(?=[\w\[/${<%])(?![^\s/?#\"'`<>,;|@]{0,200}+@)"
)
_NO_PASSWORD = re.compile(r"[/\\]|(?:\d{1,5}|port|[$%{].*?)[/?#]|\d{1,5}[,;)\]|]", re.I)
"""A drive's letter or a port comes before the colon or after it, and the at sign is in what follows."""
_IN_ORACLE_DSN = re.compile(r"jdbc:oracle:\w{1,10}:(?P<user>\w{1,100})/(?P<value>[^\s@]{1,200}+)@")
_GO_ADDRESS = re.compile(r"@(?:tcp|unix)\(")
_IN_GO_DSN = re.compile(r"(?<![^\s\"'`=(])(?P<user>[\w.-]{1,60}+):(?!//)(?P<value>[^\s\"'`]++)$")
# It starts at the equals sign, since a pattern that starts with a literal is searched for many times faster.
_ASSIGNED = re.compile(
    r"=(?:(?<=password=)|(?<=password =)|(?<=passwd=)|(?<=pwd=)|(?<=key=)|(?<=token=)|(?<=secret=))", re.I
)
_KEY_BACKWARDS = re.compile(r"= ?([\w.-]{1,60}+)([?&])?")
_QUERY_VALUE = re.compile(r"(?P<value>[^\s&#\"'`<>)\]]{1,400})")
_VALUE = re.compile(r" ?(?:(?P<quote>[\"'])(?P<quoted>[^\n\"']{1,400})(?P=quote)|(?P<value>[^\s;\"'`<>\\]{1,400}))")
_EXPRESSION = re.compile(r"[a-z_][\w.]*(?:[,)]+:?|[(\[]|[(\[]\w*[)\]]+,?)")
"""What a program passes as an argument."""
_PASSWORD_KEY = re.compile(r"(?:ssl)?passw(?:or)?d", re.I)
_TOKEN_KEY = re.compile(r"api[_-]?key|(?:access|auth|private|refresh)[_-]?token|client[_-]?secret", re.I)
_AZURE_KEY = re.compile(r"AccountKey|SharedAccessKey")
_VARIABLE_KEY = re.compile(r"[A-Z0-9_]*(?:PASSWORD|PASSWD)|MYSQL_PWD")
_CONNECTION = re.compile(
    r"\b(?:host|hostaddr|dbname|server|data source|dsn|driver|database|databasename|user id|user|uid) ?=", re.I
)
_SHORTEST_TOKEN, _NEARBY = 16, 300

_WORDS = (
    "your|my|the|some|an?|new|db|database|user|admin|root|app|api|access|auth|account|client|insert|enter|goes|here|"
    "pass(?:word|wd|phrase)?|pwd?|secret|token|key|pat|change|replace|with|me|it|this|example|sample|dummy|fake|"
    "placeholder|redacted|hidden|test|dev|foo|bar|none|null|true|false|postgres|mysql|redis|guest|x-oauth-basic"
)
_PLACEHOLDER = re.compile(
    rf"(?i:(?:(?:{_WORDS})[-_ ]?){{1,6}})"
    r"|[A-Z]+(?:_[A-Z]+)+|(?i:(?:[a-z]+[._-])+(?:password|pass|pwd|secret|token|key))"
    r"|\$(?:env:)?\w+|%\w+%|%s|%v|%\(\w+(?:\)s)?|\[[\w -]+\]?|<.*>|#?\{.*\}|\(.*\)|__\w+__"
    r"|.*(?:\$\{|\$\(|\{\{|\*\*\*|\.\.\.|…).*"
    r"|(?i:[x*•?_.$-]+)|\w"
)

Span = tuple[int, int]


class _Key(NamedTuple):
    in_query: bool
    is_password: bool
    is_token: bool
    is_azure: bool
    is_variable: bool


def passwords_in(text: str) -> Iterator[tuple[str, Span]]:
    """Each one's kind and place. Placeholders from documentation and references to variables are left out."""
    for found in _IN_URL.finditer(text):
        is_address = _NO_PASSWORD.match(found["value"]) or ("@" in found["user"] and "/" in found["value"])
        if not (is_address or text.startswith("sha256:", found.end())) and _is_real(found):
            yield "a password in a URL", found.span("value")
    before = (_IN_GO_DSN.search(text, max(at.start() - 200, 0), at.start()) for at in _GO_ADDRESS.finditer(text))
    for dsn in chain(_IN_ORACLE_DSN.finditer(text), before):
        if dsn and _is_real(dsn):
            yield "a password in a connection string", dsn.span("value")
    if _ASSIGNED.search(text):
        yield from _assigned_in(text)


def _assigned_in(text: str) -> Iterator[tuple[str, Span]]:
    """A text may be all assignments, so no part of it is searched again for each one."""
    # These caches end with the call, since they hold parts of the text.
    key_of, is_placeholder = lru_cache(256)(_key_of), lru_cache(1024)(_is_placeholder)
    connections = cache(lambda: [found.span() for found in _CONNECTION.finditer(text)])
    reached = 0
    for sign in _ASSIGNED.finditer(text):
        start = sign.end()
        # An equals sign inside a password is part of it.
        key = start >= reached and key_of(text[max(start - 64, 0) : start])
        place = key and _place_of(text, start, key, connections)
        if not (key and place and (found := (_QUERY_VALUE if key.in_query else _VALUE).match(text, start))):
            continue
        group = found.lastgroup or "value"
        value = found[group]
        if is_placeholder(value) or (group == "value" and _EXPRESSION.fullmatch(value)):
            continue
        if not key.is_token or len(value) >= _SHORTEST_TOKEN:
            reached = found.end()
            yield f"a password in {place}", found.span(group)


def _key_of(before: str) -> _Key | None:
    """The key that `before` ends with, up to its equals sign."""
    found = _KEY_BACKWARDS.match(before[::-1])
    if found is None:
        return None
    name, in_query = found[1][::-1], found[2] is not None
    is_password, is_azure = bool(_PASSWORD_KEY.fullmatch(name)), bool(_AZURE_KEY.fullmatch(name))
    return _Key(
        in_query=in_query,
        is_password=is_password or (name.lower() == "pwd" and not in_query),  # Every link to a Zoom meeting has one.
        is_token=is_azure or bool(_TOKEN_KEY.fullmatch(name)),
        is_azure=is_azure,
        is_variable=bool(_VARIABLE_KEY.fullmatch(name)),
    )


def _place_of(text: str, start: int, key: _Key, connections: Callable[[], list[Span]]) -> str | None:
    """None if that key holds no password there."""
    if key.in_query:
        return "a URL" if key.is_password or (key.is_token and not key.is_azure) else None
    if key.is_azure or (key.is_password and _is_beside(text, start, connections())):
        return "a connection string"
    # With a space beside the sign it is prose or a program, and an empty variable is followed by the next word.
    return "a variable" if key.is_variable and " " not in text[start - 2 : start + 1] else None


def _is_beside(text: str, start: int, spans: list[Span]) -> bool:
    """Whether one of the sorted `spans` is near `start`, on the same line."""
    if not spans:
        return False
    after = bisect_left(spans, (start,))
    if after and (first := spans[after - 1][0]) >= start - _NEARBY and "\n" not in text[first:start]:
        return True
    return after < len(spans) and (last := spans[after][1]) <= start + _NEARBY and "\n" not in text[start:last]


def _is_real(found: re.Match[str]) -> bool:
    """A password that repeats its user's name is a product's well-known default."""
    return found["value"] != found["user"] and not _is_placeholder(found["value"])


def _is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(value) or _PLACEHOLDER.fullmatch(unquote(value)))
