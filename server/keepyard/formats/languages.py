"""Tells a passage's language by its function words, and gives a word's root in that language.

A wrong guess loses nothing: every word is also indexed by its stem, which does not depend on the language.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from itertools import chain

from keepyard.formats.terms import (
    LONGEST_WORD,
    STOP_WORDS,
    Memo,
    bare,
    is_unspaced,
    snowball,
    snowball_each,
    stem,
    words,
)

UNKNOWN = "und"
"""Not English, as far as can be told."""

_SNOWBALL = """
    af:dutch ca:catalan cs:czech da:danish de:german es:spanish et:estonian eu:basque fa:persian fi:finnish fr:french
    ga:irish gl:portuguese hr:serbian hu:hungarian id:indonesian it:italian lt:lithuanian ms:indonesian nl:dutch
    no:norwegian pl:polish pt:portuguese ro:romanian sk:czech sv:swedish tr:turkish"""
_STEMMERS = {entry[:2]: entry[3:] for entry in _SNOWBALL.split()}
_LEAST_SHARE = 0.1
"""Function words are a third or more of most prose, so this share also finds one sentence among English ones."""
_COMPOUND = 12
"""Letters from which a word of no known language may well be a compound."""
_MOST_TIED = 4
_DIGIT = re.compile("[0-9]")
_PARTICLES = ("에서", "에게", "으로", "부터", "까지", *"은는이가을를의에와과도로만")
"""What Korean writes onto the end of a noun."""
_SHORT_NOUN = re.compile(f"\\b([\uac00-\ud7af])((?:{'|'.join(_PARTICLES)}))\\b")


def languages_of(written: Collection[str]) -> list[str]:
    """The likeliest language of these distinct words, or the few that tie. Nothing for English."""
    speakers = _speakers()
    telling = speakers.keys() & written
    if not telling or (len(telling) < _LEAST_SHARE * len(written) and "".join(written).isascii()):
        return []
    votes = Counter(chain.from_iterable(map(speakers.__getitem__, telling)))
    most = max(votes.values())
    likeliest = sorted(language for language, count in votes.items() if count == most)[:_MOST_TIED]
    if most >= max(3, _LEAST_SHARE * len(written)):
        return likeliest
    if most < _LEAST_SHARE * len(written) and "".join(written).isascii():
        return []
    from stopwordsiso import stopwords

    english = STOP_WORDS.intersection(written)
    # "On" and "me" are Finnish too, but one shared word alone is no sign of that.
    return [each for each in likeliest if most > len(english - stopwords(each) if most > 1 else english)]


def function_words(question: str, written: Sequence[str]) -> set[str]:
    """Those of a question that is not in English, as `terms.words` gives them. `written` are its spaced words."""
    found: set[str] = set()
    if languages := languages_of(set(written)):
        from stopwordsiso import stopwords

        found.update(map(bare, stopwords(languages).intersection(written)))
    if len(found) == 1 and question.isascii() and "?" not in question:
        # Among keywords, one such word is more likely an abbreviation: AMI is Hungarian for "which".
        return set()
    if not question.isascii() and any(map(is_unspaced, question)):
        # A character pair is one only if the question has it nowhere but in a function word or at its edge.
        found.update({*words(question)} - {*words(_unspaced_function_words().sub(" ", question))})
    return found


@cache
def _unspaced_function_words() -> re.Pattern[str]:
    """Short ones are left out, since they are as often a piece of another word."""
    from stopwordsiso import stopwords

    listed = [word for word in stopwords(("ja", "zh")) if len(word) > 1] + [
        word for word in stopwords("th") if len(word) > 2
    ]
    particles = f"(?<=[\uac00-\ud7af]{{2}})(?:{'|'.join(_PARTICLES)})\\b|"
    return re.compile(
        particles + "|".join(map(re.escape, sorted(filter(is_unspaced, listed), key=lambda word: (-len(word), word))))
    )


def with_other_particles(text: str) -> dict[str, list[str]]:
    """A Korean noun of one syllable is indexed with its particle. For each such pair here, those it may also make."""
    nouns = _SHORT_NOUN.findall(text)
    return {noun + particle[0]: [noun + other[0] for other in _PARTICLES] for noun, particle in nouns}


def forms(written: set[str]) -> set[str]:
    """For a passage's words that are not English, each as "root:stem", and their language as ":language"."""
    languages = languages_of(written)
    if not languages:
        is_english = not STOP_WORDS.isdisjoint(written)
        if is_english and "".join(written).isascii():
            return set()
        written = {word for word in written if not word.isascii() or (len(word) >= _COMPOUND and not is_english)}
        languages = [UNKNOWN] if written else []
    found = {f":{language}" for language in languages}
    for language in languages:
        found.update(map(_forms_in(language).__getitem__, written))
    return found - {""}


def root(language: str, word: str) -> str:
    """`word` has its accents, which stemmers need. The root has none, so that a query without them finds it."""
    return bare(snowball(_STEMMERS[language], word)) if language in _STEMMERS else stem(bare(word))


def roots_in(languages: tuple[str, ...], word: str) -> set[str]:
    """Its `root` in each of these."""
    stemmers, lacks_one = _stemmers_of(languages)
    return {*map(bare, snowball_each(stemmers, word)), *([stem(bare(word))] if lacks_one else [])}


@lru_cache(64)
def _stemmers_of(languages: tuple[str, ...]) -> tuple[set[str], bool]:
    return {_STEMMERS[each] for each in languages if each in _STEMMERS}, not _STEMMERS.keys() >= set(languages)


def possible_roots(word: str) -> set[str]:
    """Its root in each language that has a stemmer."""
    return set(map(bare, snowball_each(set(_STEMMERS.values()), word)))


def stemmed_forms(found: Collection[str]) -> list[tuple[str, str]]:
    """Each root and stem among a note's `forms`, if it has a language whose stemmer makes the two differ."""
    pairs = [(root, rest) for root, _, rest in (each.partition(":") for each in found)]
    return [pair for pair in pairs if pair[0]] if any(not root and rest in _STEMMERS for root, rest in pairs) else []


@cache
def _forms_in(language: str) -> Memo[str]:
    def form(word: str) -> str:
        is_word = 2 < len(word) <= LONGEST_WORD and not _DIGIT.search(word) and bare(word)
        return f"{root(language, word)}:{stem(bare(word))}" if is_word else ""

    return Memo(form)


@cache
def _speakers() -> dict[str, list[str]]:
    """The languages in which each word is a function word, but for words that English has too."""
    from stopwordsiso import langs, stopwords

    english, found = stopwords("en"), defaultdict(list)
    for language in langs() - {"en"}:
        for word in stopwords(language) - STOP_WORDS:
            # The English list also has every country's two-letter code.
            if not word.isascii() or (word.isalpha() and len(word) > 1 and (word not in english or len(word) == 2)):
                found[word].append(language)
    return dict(found)
