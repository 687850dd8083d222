"""Turns text into the words and stems that both search engines index, so that they agree on what a word is."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

STEMMER_VERSION: str = Stemmer.version()
LONGEST_WORD = 48

_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f]+"
)
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
# Accents, Hebrew and Arabic vowel points, and characters that only affect how others are drawn.
_IGNORED = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u00ad\u200c\u200d\ufe00-\ufe0f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
_ASCII_FOLD = bytes(
    byte if byte > 127 else ord(chr(byte).lower() if chr(byte).isalnum() else " ") for byte in range(256)
)
_CACHED_RUN, _CACHED_STEMS = 24, 50_000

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


class _Stems(dict[str, str]):
    _stemmer = Stemmer.Stemmer("english", 0)

    def __missing__(self, word: str) -> str:
        if len(word) > LONGEST_WORD:
            return word[:LONGEST_WORD]
        if len(self) > _CACHED_STEMS:
            self.clear()
        found: str = self._stemmer.stemWord(_BASE_FORMS.get(word, word)) if word.isascii() else word
        self[word] = found
        return found


stem = _Stems().__getitem__
"""What a word has in common with its other English forms."""


def words(text: str) -> list[str]:
    """The text's words, without case or accents.

    A script that puts no spaces between words gives each character with the next, which finds a word inside a sentence.
    """
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: (_short_run if len(run[0]) <= _CACHED_RUN else _fold_run)(run[0]), text)
    return text.encode().translate(_ASCII_FOLD).decode().split()


def blanked(text: str) -> str:
    """`text` in lower case with a space for all but ASCII letters and digits. No offset moves."""
    return text.encode("ascii", "replace").translate(_ASCII_FOLD).decode()


def query_terms(text: str) -> list[str]:
    """The distinct words of a query that rank: those that say something, or else all of them."""
    sequence = words(text)
    distinct = list(dict.fromkeys(word for at, word in enumerate(sequence) if not is_run_end(sequence, at)))
    return [word for word in distinct if word not in STOP_WORDS] or distinct


def is_unspaced(word: str) -> bool:
    return _UNSPACED.match(word) is not None


def is_run_end(sequence: list[str], position: int) -> bool:
    """Whether this word is only the last character of the pair before it."""
    word = sequence[position]
    return position > 0 and len(word) == 1 and is_unspaced(word) and sequence[position - 1][1:] == word


def _fold_run(run: str) -> str:
    # Symbols go first, or compatibility forms would join "™" to the word before it as "tm".
    kept = "".join(each if unicodedata.category(each)[0] in "LNM" else " " for each in _IGNORED.sub("", run))
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", kept).casefold()))
    return _UNSPACED.sub(_pairs, unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS))


_short_run = lru_cache(4096)(_fold_run)


def _pairs(run: re.Match[str]) -> str:
    return " " + " ".join(run[0][start : start + 2] for start in range(len(run[0]))) + " "
