"""Prepares text and queries for a full-text index that splits on spaces and punctuation."""

import re
import unicodedata

_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0003134f]+")
_WORD = re.compile(r"[^\s\0-/:-@\[-`{-\x7f]+")
_MAX_TERMS = 64


def _pairs(run: re.Match[str]) -> str:
    """Overlapping pairs find a word inside a script that puts no spaces between words."""
    return " " + " ".join(run[0][start : start + 2] for start in range(len(run[0]))) + " "


def searchable(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(_pairs, unicodedata.normalize("NFKC", text))


def query_terms(query: str) -> list[str]:
    """The query's distinct words. Punctuation is dropped, so none of it can act as syntax."""
    words = (word.lower() for word in _WORD.findall(searchable(query)) if any(map(str.isalnum, word)))
    return list(dict.fromkeys(words))[:_MAX_TERMS]
