"""Finds where a query's words are in a text, for highlighting."""

import re
from collections.abc import Callable, Collection, Iterator

from keepyard.formats.terms import EMOJI, SYMBOL_NAMES, Token, humps, is_unspaced, spaced, stem, token, traces, words

Span = tuple[int, int]

_PIECE = re.compile(
    f"{EMOJI.pattern}|[^\\s\u00a1-\u00a9\u00ab\u00bb\u00bf\u060c\u061b\u061f\u0964\u2010-\u2bff\u3001-\u3004\u3008-\u301f\U0001f000-\U0001faff]+"
)


_OTHER_SPACE = re.compile(r"[^\S ]")
_MOST_TRACES = 24


class Marker:
    """Finds the words that have one of these stems."""

    def __init__(self, stems: Collection[str]) -> None:
        self._wanted = frozenset(stems).__contains__
        self._traces = [each.encode() for each in traces(stems)]
        self._known: dict[str, list[Span]] = {}

    def __call__(self, text: str) -> list[Span]:
        """Their spans, in order and apart."""
        return _joined(sorted(self._spans(text)))

    def finds_any(self, text: str) -> bool:
        return any(self._spans(text))

    def _spans(self, text: str) -> Iterator[Span]:
        for pattern, spelled in SYMBOL_NAMES if "#" in text or "++" in text or ".n" in text.lower() else ():
            for found in pattern.finditer(text):
                start, end = found.start() - (not spelled.startswith(" ")), found.end()
                if any(self._wanted(stem(word)) for word in words(text[start:end])):
                    yield start, end
                text = f"{text[:start]}{' ' * (end - start)}{text[end:]}"
        padded = f" {spaced(text)} "
        padded = padded if padded.isascii() or padded.isprintable() else _OTHER_SPACE.sub(" ", padded)
        # With a question mark for each other character, so that no offset moves.
        lowered = padded.encode("ascii", "replace").lower()
        for trace in (*self._traces, b"?") if len(self._traces) <= _MOST_TRACES else [b""]:
            end = 0
            while 0 <= (at := lowered.find(trace, end + 1)) < len(padded) - 1:
                start, end = padded.rfind(" ", 0, at), padded.find(" ", at)
                if (inside := self._known.get(piece := padded[start + 1 : end])) is None:
                    is_wanted = piece and _has(token(piece), self._wanted)
                    inside = self._known[piece] = list(_inside(piece, self._wanted)) if is_wanted else []
                for first, last in inside:
                    yield start + first, start + last


def _has(found: Token, wanted: Callable[[str], bool]) -> bool:
    if found.extras or " " in found.stems:
        return any(map(wanted, f"{found.stems} {found.extras}".split()))
    return wanted(found.stems)


def _inside(text: str, wanted: Callable[[str], bool]) -> Iterator[Span]:
    for piece in _PIECE.finditer(text):
        shown, start = piece[0], piece.start()
        if not _has(token(shown), wanted):
            continue
        if any(map(is_unspaced, shown)):
            yield from ((start + begin, start + end) for begin, end in _in_unspaced(shown, wanted))
        elif shown.isascii() and not wanted(token(shown).stems):
            at = 0
            for part in humps(shown):
                at = shown.lower().find(part, at) + len(part)
                if wanted(stem(part)):
                    yield start + at - len(part), start + at
        else:
            yield piece.span()


def _in_unspaced(text: str, wanted: Callable[[str], bool]) -> Iterator[Span]:
    """Such a run may have a word of another script inside it, with no space around."""
    for other in re.finditer("[A-Za-z0-9]+", text):
        yield from ((other.start() + start, other.start() + end) for start, end in _inside(other[0], wanted))
    for at, character in enumerate(text):
        if is_unspaced(character):
            pair = text[at : at + 2] if is_unspaced(text[at + 1 : at + 2]) else character
            if any(map(wanted, token(pair).stems.split()[: max(len(pair) - 1, 1)])):
                yield at, at + (1 if wanted(character) else len(pair))


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and start <= joined[-1][1]:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return joined
