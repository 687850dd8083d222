"""Postings, and the shortcuts that search takes, each against the plain way to the same answer."""

import random
import sqlite3
from contextlib import closing
from itertools import product

import pytest

from keepyard.formats.terms import stem, traces
from keepyard.index import density, postings, schema
from keepyard.index.estimates import Estimates, Weight
from keepyard.index.substrings import finder

SHARES = {f"s{number}": share for number, share in enumerate([1, 0.9, 0.5, 0.2, 0.05, 0.01, 0.002, *[0.3] * 36])}
"""Of the notes, those that have each stem."""


@pytest.fixture
def connection():
    with closing(sqlite3.connect(":memory:")) as opened:
        schema.create_tables(opened, "")
        yield opened


def packed(grades):
    return density.Grades(" ".join(grades), bytes(grades.values()))


def written(connection, chance):
    """The grades of notes in three blocks, after rounds in which some are added, edited and removed."""
    notes, ids = {}, [*range(1, 900), *range(postings.BLOCK - 50, postings.BLOCK + 500), 9 * postings.BLOCK]
    for count in (1300, 1, 400, 7):
        changes, chosen = postings.Changes(connection), chance.sample(ids, count)
        before = {file: notes.pop(file) for file in chosen if file in notes}
        for file, grades in before.items():
            changes.remove(file, packed(grades))
        for file in sorted(chosen)[count // 5 :]:
            kept = {each: grade for each, grade in before.get(file, {}).items() if chance.random() < 0.5}
            new = {each: chance.randint(1, 255) for each, share in SHARES.items() if chance.random() < share}
            notes[file] = new | kept
            changes.add(file, packed(notes[file]))
        changes.finish()
    return notes


@pytest.mark.parametrize("seed", range(3))
def test_the_best_estimates_are_those_that_a_look_at_every_note_finds(connection, seed):
    chance, shares = random.Random(seed), density.saturations(300)
    notes = written(connection, chance)
    for size in (1, 1, 2, 2, 3, 5, 7, len(SHARES)):
        stems = chance.sample(list(SHARES)[: max(size, 7)], size)
        weights = {each: Weight(chance.random(), 5 * chance.random()) for each in stems}
        exact = {
            file: sum(weights[each].least + weights[each].rise * shares[grades[each]] for each in has)
            for file, grades in notes.items()
            if (has := grades.keys() & weights)
        }
        estimates = Estimates(connection, weights, shares)
        assert len(estimates) == len(exact)
        assert all(estimates.stems_in(file) == grades.keys() & weights for file, grades in notes.items())
        rounding = 2 * size * sum(map(sum, weights.values())) / (255 - size)
        assert all(abs(estimates.of(file) - score) <= rounding for file, score in exact.items())
        for among in (list(exact), list(exact)[::3]):
            ranked = sorted(among, key=lambda file: (-estimates.of(file), file))[:30]
            estimates.keep_only(among)
            sure, tied = estimates.best(30, 30)
            assert len(estimates) == len(among) and estimates.best(0, 0) == ([], [])
            assert sorted([*sure, *tied][:30]) == sorted(ranked)


def test_estimates_do_not_depend_on_which_ids_the_notes_have(connection):
    """Each replica has its own index, with its own history, and one search's pages may come from several."""
    notes, shares = written(connection, random.Random(0)), density.saturations(300)
    with closing(sqlite3.connect(":memory:")) as rebuilt:
        schema.create_tables(rebuilt, "")
        changes = postings.Changes(rebuilt)
        for file, grades in enumerate(notes.values(), 1):
            changes.add(file, packed(grades))
        changes.finish()
        for stems in (*([each] for each in SHARES), list(SHARES)[:7], list(SHARES)):
            weights = {each: Weight(0.1, 1 / SHARES[each]) for each in stems}
            one, other = Estimates(connection, weights, shares), Estimates(rebuilt, weights, shares)
            assert [one.of(file) for file in notes] == [other.of(file) for file in range(1, len(notes) + 1)]


def test_nothing_is_left_of_removed_notes(connection):
    changes = postings.Changes(connection)
    for file, grades in written(connection, random.Random(0)).items():
        changes.remove(file, packed(grades))
    changes.finish()
    assert connection.execute("SELECT * FROM postings").fetchall() == []


def test_a_long_text_is_searched_like_a_short_one():
    text = bytes(random.Random(0).choices(b"ab \0\xc3", k=20_000))
    find = finder(text)
    for needle, start in product([b" ab ", b"\0a", b"c", text[:9], text[-9:]], [0, 1, 19_991, 20_000, 20_001]):
        assert find(needle, start) == text.find(needle, start)


def test_a_word_has_a_trace_of_its_stem():
    starts = ["", "d", "ly", "sk", "a", "hop", "possi", "gener", "rel", "happ", "geo"]
    endings = "y ies ied ying ing ed bility bly ational ization iveness ancy ency logy logist fully iviti ly s e"
    words = [start + end + more for start in starts for end in endings.split() for more in ("", "s", "ly", "ing")]
    for word in [*words, "went", "mice", "children", "skis", "idly", "ugly", "x" * 60]:
        assert any(trace in word for trace in traces([stem(word)])), word
