"""The expression language. The examples follow Obsidian's documentation of it."""

from datetime import datetime

import pytest

from keepyard.errors import Invalid
from keepyard.features.bases.formats import evaluation
from keepyard.features.bases.formats.evaluation import Evaluator, compiled
from keepyard.features.bases.formats.values import Mismatch, plain


class NoFiles:
    def properties(self, path):
        return {"price": 2.5, "Größe": 3, "due date": "soon", "स्थिति": "खुला", "cafe\u0301": 1}


def value(source, **formulas):
    evaluator = Evaluator(NoFiles(), formulas, "Home.md", datetime.fromisoformat("2030-03-15T14:05:09"))
    return plain(evaluator.of("work/Plan v1.2.md", compiled(source)))


CASES = {
    "1 + 2 * 3 - 8 / 4 / 2 + -7 % 4": 3,
    "!(1 < 2) || 2 >= 2 && 'a' != \"b\"": True,
    'if(price, price.toFixed(2) + " dollars")': "2.50 dollars",
    'größe * note["Größe"] + note["due date"].length': 13,
    "[if(absent, 1), absent + 1, absent.lower(), absent > 0, absent < 0, 1 / 0]": [
        None,
        None,
        None,
        False,
        False,
        None,
    ],
    "[absent.isEmpty(), 0.isEmpty(), absent == null, list(absent).length]": [True, False, True, 0],
    '["7" == 7, [7] == 7, "10" > 9, "10" > "9", 0 == null, true == 1]': [True, True, True, False, False, False],
    "[(2.5).round(), (-2.5).round(), (2.3333).round(2), (2.1).ceil(), (2.5).toFixed(0)]": [3, -2, 2.33, 3, "3"],
    '[number("3.4"), number(true), max(1, 9, 3), min([4, 2]), 123.toString()]': [3.4, 1, 9, 2, "123"],
    'date("2024-12-01") + "1M" + "4h" + "3m"': "2025-01-01T04:03:00",
    '[date("2024-01-31") + "1 month", today() - "1y", today() + duration("1d") * 2]': [
        "2024-02-29",
        "2029-03-15",
        "2030-03-17",
    ],
    '[(now() + "1d") - now(), (today() - date("2030-03-01")).days, (now() - date("1990-03-20")).years.floor()]': [
        86400000,
        14,
        39,
    ],
    '[now() > "2030-03-15", today() == "2030-03-15", now().date() == today(), now().month]': [True, True, True, 3],
    'now().format("ddd, MMMM Do YYYY [at] h:mm a, [Q]Q GGGG-[W]WW")': "Fri, March 15th 2030 at 2:05 pm, Q1 2030-W11",
    '[(now() - "3d").relative(), (now() + "1h").relative(), now().time()]': ["3 days ago", "in an hour", "14:05:09"],
    '["a:b:c".replace(/:/, "-"), "a:b:c".replace(/:/g, "-"), "a:b:c".replace(":", "")]': ["a-b:c", "a-b-c", "abc"],
    r'"John Smith".replace(/(\w+) (\w+)/, "$2, $1")': "Smith, John",
    '["a,b,c,d".split(",", 3), "a1b22c".split(/[0-9]+/), /^AB/i.matches("abc")]': [
        ["a", "b", "c"],
        ["a", "b", "c"],
        True,
    ],
    '[" hi ".trim(), "hello world".title(), "hello".slice(1, -1), "ab".repeat(2).reverse()]': [
        "hi",
        "Hello World",
        "ell",
        "baba",
    ],
    '["hello".containsAll("h", "e"), "hello".containsAny("x", "y"), "hello".endsWith("lo")]': [True, False, True],
    "[1, 2, 3, 4].filter(value > 1).map(value * index).reduce(acc + value, 0)": 11,
    '[[3, [1, 3]].flat().sort().unique().join("-"), [1, 2].containsAny([5, 2]), [1, 2][-1], [1][4]]': [
        "1-3",
        True,
        2,
        None,
    ],
    '[{"a": 1, b: 2}.keys(), {}.isEmpty(), {"a": [5]}.a[0], "x".isType("string")]': [["a", "b"], True, 5, True],
    '[file.name, file.ext, file.folder, file.inFolder("wor"), this.file.name, this.price]': [
        "Plan v1.2",
        "md",
        "work",
        False,
        "Home",
        2.5,
    ],
    '[स्थिति, café, formula["one"]]': ["खुला", 1, 1],
    '[(today() - date("2030-03-12")).toString(), duration("2h") + " left"]': ["3 days", "2 hours left"],
    '[link("a#b", "c"), link("https://a.org/#b"), /[(?]\\(?/.matches("?")]': [
        "[[a#b|c]]",
        "[[https://a.org/#b]]",
        True,
    ],
    '[[1e999, 1].stddev(), "1".repeat(999999).replace("11", "1 ") > 1, "1".repeat(900000) + "x" > 1]': [
        None,
        False,
        False,
    ],
    'note["\\u0301\\u0316".repeat(200000)]': None,
    '[file.name.contains("PLAN"), "Über".containsAny("x", "üB"), "a" == "A"]': [True, True, False],
    '/^[0-9a-f]{40} [0-9a-f]{64} (\\d{10})$/.matches("a".repeat(40) + " " + "b".repeat(64) + " 0123456789")': True,
    'escapeHTML("<b>\\u00e9\\"")': "&lt;b&gt;é&quot;",
}


@pytest.mark.parametrize("source", CASES)
def test_an_expression_has_the_documented_value(source):
    assert value(source, one="1") == CASES[source]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ('status = "open"', "character 8"),
        ("if(a, (b", "at its end"),
        ('"open', "character 1"),
        ("a.shout()", "shout() is not supported"),
        ("__import__('os')", "__import__() is not supported"),
        ("/(a/.matches(b)", "missing )"),
        ("/(a{999}){999}/.matches(b)", "too large"),
        ("/((){9999}x)*/.matches(b)", "too large"),
        (f"/{'()' * 4000}/.matches(b)", "too large"),
        (f"/{'(?:' * 14}ab{')+' * 14}/.matches(b)", "too large"),
        (f"/(?:{'ab?' * 30}){{999}}/.matches(b)", "too large"),
        ("/a{0000000000999999}/.matches(b)", "too large"),
        ("/(?R)/.matches(b)", "kind of group"),
        ("/(?x)(a{9 9 9}){9 9 9}/.matches(b)", "kind of group"),
        ('"x".repeat(99).split("").reduce([acc], 0)', "room"),
        ('"x".repeat(9999).split("").reduce(image(acc), "a")', "room"),
        ("!" * 500 + "a", "nests deeper"),
        ("formula.loop", "depends on itself"),
        ("formula.absent", "no formula"),
        ('"x".repeat(1e12)', "room"),
        ('"x".repeat(99).split("").reduce([acc, acc], 0).toString()', "room"),
        ('"x".repeat(99).split("").reduce(acc + acc, "y")', "room"),
    ],
)
def test_a_fault_is_named_and_nothing_grows_without_bound(source, said):
    with pytest.raises(Invalid) as refusal:
        value(source, loop="1 + formula.loop")
    assert said in refusal.value.message


@pytest.mark.parametrize(
    "source",
    [
        '"a".floor()',
        '"a" * 2',
        'number("x")',
        'now() + "99999y"',
        "1.round(1, 2)",
        "[].__class__",
        "1.round(-999)",
        '/((){99}x)*/.matches("x".repeat(99999))',
        "formula",
    ],
)
def test_a_value_of_the_wrong_type_spoils_only_that_value(source):
    with pytest.raises(Mismatch):
        value(source)


@pytest.mark.parametrize(
    "source",
    [
        '/^(a|aa)+$/.matches("a".repeat(80) + "b")',
        "formula.a.filter(formula.a.filter(formula.a.filter(false)))",
        "formula.a.contains({a: formula.a})",
    ],
)
def test_nothing_runs_past_the_time_limit(source, monkeypatch):
    monkeypatch.setattr(evaluation, "SECONDS", 0.2)
    with pytest.raises(Invalid, match="took more than"):
        value(source, a='"x".repeat(5000).split("")')
