"""Turns text into the words and stems that both search engines index, so that they agree on what a word is.

A word's stem depends on the word alone. What depends on the language around it is in `languages`.
"""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

import Stemmer

STEMMER_VERSION: str = Stemmer.version()
LONGEST_WORD = 48

T = TypeVar("T")

_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f]+"
)
# A Chinese character is often a word by itself, and so is the first syllable of a Korean word before its particle.
_LONE_CHARACTER = re.compile("[\u3400-\u4dbf\u4e00-\u9fff](?=\\w)|(?<![\uac00-\ud7af])[\uac00-\ud7af](?=\\w)")
EMOJI = re.compile(
    "[\U0001f1e6-\U0001f1ff]{2}|(?![\U0001f3fb-\U0001f3ff])[\u231a-\u23ff\u2600-\u2775\u2795-\u27bf\u2b05-\u2b55\U0001f300-\U0001faff]"
)
# Hebrew and Arabic vowel points, and characters that only affect how others are drawn.
_UNWRITTEN = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0652\u0670\u00ad\u200c\u200d\ufe00-\ufe0f]"
)
# The Cyrillic short i is a letter of its own, on which the Russian stemmer depends.
_ACCENT = re.compile("(?!(?<=\u0438)\u0306)[\u0300-\u036f\u0653-\u065f]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
    | {"\u0649": "\u064a", "\u06cc": "\u064a", "\u06a9": "\u0643"}
)
_DIGIT = re.compile(r"[^\D0-9]")
_ASCII_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Each pattern starts at the symbol, which is far quicker to find than the letter before it.
SYMBOL_NAMES = (
    (re.compile(r"#(?<=\b[A-Ga-gJjQq]#)(?![A-Za-z#])", re.A), "sharp "),
    (re.compile(r"\+\+(?<=\b[CcGg]\+\+)", re.A), "pp "),
    (re.compile(r"\.(?=net\b)(?:(?<![\w.*/)\]-]\.)|(?<=\basp\.)|(?<=\bado\.)|(?<=\bvb\.))net", re.A | re.I), " dotnet"),
)
"""Names in which a symbol matters, and how it is spelled out: C# is csharp, C++ is cpp and .NET is dotnet."""
_STEMMERS = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
"""By the script's name in Unicode."""
_REMEMBERED = 50_000
_stemming = threading.Lock()

_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being between both but by can could d
    did didn do does doesn doing don done during each for from had has have having he her here hers herself him himself
    his how i if in into is isn it its itself just ll m many me might more most much my myself no nor not of on or other
    our ours re s she should so some such t than that the their theirs them themselves then there these they this those
    through to too us ve very was wasn we were what when where which while who whom whose why will with would you your
    yours"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
"""English words that say little about what is wanted. They are indexed, for phrases, but do not rank."""

# Forms that a stemmer cannot reach by removing an ending. Those that are also other words (left, saw) are not here.
_IRREGULAR = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught child:children
    choose:chose,chosen come:came draw:drew,drawn drink:drank drive:drove,driven eat:ate,eaten fall:fell,fallen
    feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten get:got,gotten give:gave,given
    go:went,gone,goes grow:grew,grown hear:heard hide:hid,hidden hold:held keep:kept know:knew,known lead:led
    learn:learnt lose:lost make:made man:men mean:meant meet:met mouse:mice pay:paid ride:rode,ridden run:ran say:said
    see:seen sell:sold send:sent show:shown sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent
    stand:stood steal:stole,stolen swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown
    tooth:teeth understand:understood wake:woke wear:wore,worn win:won woman:women write:wrote,written"""
_BASE_FORMS = {
    form: entry.partition(":")[0] for entry in _IRREGULAR.split() for form in entry.partition(":")[2].split(",")
}


class Token(NamedTuple):
    """What is made of the text between two spaces or signs. Each part is a list with spaces between."""

    words: str
    """Without case or accents."""
    stems: str
    extras: str
    """What else finds it: the stems of a camelCase name's parts, its accented spelling, lone characters and emoji."""
    written: str
    """Without case, but with accents. Left out are an unspaced script's words, and camelCase names."""


class Memo(dict[str, T]):
    """A function's results for short strings. A hit costs half of what it does with `lru_cache`."""

    def __init__(self, function: Callable[[str], T]) -> None:
        self._function = function

    def __missing__(self, key: str) -> T:
        found = self._function(key)
        if len(self) > _REMEMBERED:
            self.clear()
        if len(key) <= LONGEST_WORD:
            self[key] = found
        return found


def snowball(language: str, word: str) -> str:
    with _stemming:
        return _stemmer(language).stemWord(word) or word


def snowball_each(languages: Iterable[str], word: str) -> set[str]:
    with _stemming:
        return {_stemmer(language).stemWord(word) or word for language in languages}


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)


def _stem(word: str) -> str:
    if len(word) > LONGEST_WORD:
        return word[:LONGEST_WORD]
    if word.isascii():
        return snowball("english", _BASE_FORMS.get(word, word))
    language = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0])
    return snowball(language, word) if language else word


stem = Memo(_stem).__getitem__
"""What a word has in common with its other forms, in English or in the main language of its script."""


def traces(stems: Iterable[str]) -> set[str]:
    """An ASCII word with one of these stems has one of these in it, which is far quicker to look for than to stem."""
    stems = [each for each in stems if each.isascii()]
    # The stemmer rewrites at most two letters of what it leaves, as in "dying" and "die".
    starts = {each[: max(len(each) - 2, 1)] for each in stems}
    return starts.union(*(_irregular_forms().get(each, ()) for each in stems))


@cache
def _irregular_forms() -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {}
    for form in _BASE_FORMS:
        forms.setdefault(stem(form), []).append(form)
    return forms


def _token(text: str) -> Token:
    if text.isascii():
        word = text.lower()
        parts = "" if text[1:] == word[1:] else " ".join(map(stem, humps(text)))
        return Token(word, stem(word), parts, "" if parts else word)
    letters = _letters(text)
    lowered = _lowered(letters)
    if lowered.isalpha() and letters[1:] == lowered[1:] and not _UNSPACED.search(lowered):
        # Most are one ordinary word, which is spared the steps below.
        word = bare(lowered)
        return Token(word, stem(word), lowered if word != lowered and has_accents(lowered) else "", lowered)
    written = _UNSPACED.sub(" ", lowered).split()
    found = _UNSPACED.sub(_pairs, bare(lowered)).split()
    extras = [stem(part) for piece in _UNSPACED.sub(" ", letters).split() for part in humps(piece)]
    extras += [*filter(has_accents, written), *_LONE_CHARACTER.findall(lowered), *EMOJI.findall(text)]
    return Token(" ".join(found), " ".join(map(stem, found) if written else found), " ".join(extras), " ".join(written))


token = Memo(_token).__getitem__


def tokens(text: str) -> list[Token]:
    for pattern, name in SYMBOL_NAMES:
        text = pattern.sub(name, text)
    return list(map(token, spaced(text).split()))


def spaced(text: str) -> str:
    """`text` with a space for each ASCII sign. No offset moves."""
    return text.encode(errors="replace").translate(_ASCII_SPACES).decode()


def words(text: str) -> list[str]:
    """The text's words, without case or accents.

    A script that puts no spaces between words gives each character with the next, which finds a word inside a sentence.
    """
    return " ".join([each.words for each in tokens(text)]).split()


def humps(name: str) -> list[str]:
    """The words of a camelCase name, or nothing if it is not one."""
    parts = _HUMP.split(name) if len(name) <= 2 * LONGEST_WORD and not name.isupper() else []
    return bare(_lowered(" ".join(part for part in parts if len(part) > 1))).split() if len(parts) > 1 else []


def bare(word: str) -> str:
    return word if word.isascii() else _without_accents(word)


@lru_cache(256)
def _without_accents(word: str) -> str:
    """Indexing asks about the same word several times in a row."""
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word))).translate(_PLAIN_LETTERS)


def has_accents(word: str) -> bool:
    """Arabic's hamza is left out, since writers add or drop it freely."""
    return word[0] < "\u0590" or word[0] >= "\u1e00" if len(word) <= LONGEST_WORD and bare(word) != word else False


def query_terms(text: str) -> list[str]:
    """The distinct words and emoji of a query that rank: those that say something, or else all of them."""
    sequence = words(text)
    ranking = [word for at, word in enumerate(sequence) if not is_run_end(sequence, at)]
    distinct = list(dict.fromkeys(ranking + EMOJI.findall(text)))
    return [word for word in distinct if word not in STOP_WORDS] or distinct


def is_unspaced(word: str) -> bool:
    return _UNSPACED.match(word) is not None


def is_run_end(sequence: list[str], position: int) -> bool:
    """Whether this word is only the last character of the pair before it."""
    word = sequence[position]
    return position > 0 and len(word) == 1 and is_unspaced(word) and sequence[position - 1][1:] == word


def _letters(text: str) -> str:
    """Symbols go first, or compatibility forms would join "™" to the word before it as "tm"."""
    if not text.isalnum():
        text = _UNWRITTEN.sub("", text).translate(_SIGNS)
    return _UNWRITTEN.sub("", unicodedata.normalize("NFKC", text))


class _Signs(dict[int, int]):
    def __missing__(self, code: int) -> int:
        return self.setdefault(code, code if unicodedata.category(chr(code))[0] in "LNM" else ord(" "))


_SIGNS = _Signs()


def _lowered(letters: str) -> str:
    """Folding the Turkish dotted capital leaves a second dot on the i, and "⑴" unfolds into signs."""
    lowered = unicodedata.normalize("NFC", letters.casefold().replace("i\u0307", "i"))
    return spaced(_DIGIT.sub(lambda digit: str(int(digit[0])), lowered))


def _pairs(run: re.Match[str]) -> str:
    return f" {' '.join(map(str.__add__, run[0], run[0][1:] + ' '))}"
