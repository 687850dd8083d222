"""Finds names that hold what a person typed, allowing for a slip of the fingers."""

import re
from collections.abc import Sequence

_WORD = re.compile(r"[^\W_]+")
_SHORTEST_FORGIVEN, _TWO_SLIPS, _MOST_WORDS, _MOST_SPELLINGS = 4, 8, 8, 50


def nearly_holding(typed: str, texts: Sequence[str]) -> list[int]:
    """The places of the texts that hold every typed word, or a word that starts nearly as it does. Fold both first."""
    places = list(range(len(texts)))
    # The longest word leaves the fewest texts for the others to be compared with.
    for word in sorted(typed.split()[:_MOST_WORDS], key=len, reverse=True):
        spellings = [word, *_near(word, [texts[place] for place in places])]
        holds = re.compile("|".join(map(re.escape, spellings))).search
        places = [place for place in places if holds(texts[place])]
    return places


def _near(word: str, texts: Sequence[str]) -> list[str]:
    """The starts of the texts' words that are a slip away. One wrong digit makes another number."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    if len(word) < _SHORTEST_FORGIVEN or any(map(str.isdigit, word)):
        return []
    slips = 1 + (len(word) >= _TWO_SLIPS)
    # Cut into one more piece than there are slips, with a letter left out between pieces, it keeps one piece intact.
    step = (len(word) + 1) // (slips + 1)
    pieces = (word[start : start + step - 1] for start in range(0, step * (slips + 1), step))
    is_likely = re.compile("|".join(map(re.escape, pieces))).search
    words = set(filter(is_likely, _WORD.findall("\n".join(filter(is_likely, texts)))))
    starts = {each[:length] for length in (len(word), len(word) + 1) for each in words}
    found = process.extract(
        word, sorted(words | starts), scorer=OSA.distance, score_cutoff=slips, limit=_MOST_SPELLINGS
    )
    return [spelling for spelling, _, _ in found]


def slips_between(typed: str, name: str) -> int:
    from rapidfuzz.distance import OSA

    return OSA.distance(typed, name)
