import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from keepyard.errors import Invalid
from keepyard.formats.properties import remove_property, set_property

VALUES = [
    *(
        " plain",
        " 'it''s'",
        ' "a: b"',
        " yes",
        " 2020-01-01",
        "",
        "   spaced",
        " [a,   b]",
        " {x: 1}",
        " [[Link: one]]",
    ),
    *(
        " 日本語 😀",
        " a\n  b",
        " |\n  one\n\n  two",
        " >-\n  folded",
        "\n- a\n- b",
        "\n    - a\n    - k: v",
        "\n  in: 1",
    ),
    *(" [a,\n  b]", " value # why", " # nothing yet", " !!str 1"),
]
BETWEEN = st.sampled_from(["", "", "\n", "# a comment\n", "\n# another\n\n"])
TEXTS = st.text(st.sampled_from("ab 1-:#'\"\n\t[]{},&*!|%@`é😀\\\x85\u2028\x00"), max_size=8) | st.sampled_from(
    ["yes", "null", "2020-01-01", "1e3", "[[Link]]", "---", "a\n---\nb"]
)
SCALARS = TEXTS | st.booleans() | st.integers() | st.just(1.5) | st.none()
NEW = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=2), max_leaves=4
)


@given(
    st.lists(st.tuples(st.sampled_from(VALUES), BETWEEN), min_size=1, max_size=4),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
    NEW,
    st.data(),
)
def test_a_property_edit_changes_nothing_else(entries, end, mark, value, data):
    chosen = data.draw(st.integers(0, len(entries)))
    parts = [part for number, (old, gap) in enumerate(entries) for part in (f"k{number}:{old}\n", gap)]
    before = (mark + "---\n" + "".join(parts[: 2 * chosen])).replace("\n", end)
    after = ("".join(parts[2 * chosen + 1 :]) + "---\nbody\nk0: not a property").replace("\n", end)
    text = before + "".join(parts[2 * chosen : 2 * chosen + 1]).replace("\n", end) + after
    edited = set_property(text, f"k{chosen}", value)
    assert edited.startswith(before) and edited.endswith(after)
    own = edited[len(before) : -len(after)]
    assert yaml.safe_load(own) == {f"k{chosen}": value} and not {"\r", "\n"} & set(own.replace(end, ""))
    assert remove_property(text, f"k{chosen}") == remove_property(edited, f"k{chosen}") == before + after


@pytest.mark.parametrize(
    ("old", "value", "new"),
    [
        ("k: 'a'  # why", "b", "k: 'b'  # why"),
        ('"k": "a"', "b", '"k": "b"'),
        ("k: [a, b] # why", ["a", "c, d"], "k: [a, 'c, d'] # why"),
        ("k: a # why", ["a"], "k: # why\n  - a"),
        ("k: # why\n- 'a' # first\n# second\n- b\n- c", ["a", "b", "d"], "k: # why\n- 'a' # first\n# second\n- b\n- d"),
        ("k:   0x10", 16, "k:   0x10"),
        ("k: 2026-01-01 # due", "2026-02-02", "k: 2026-02-02 # due"),
        ("k: '2026-01-01'", "2026-02-02", "k: '2026-02-02'"),
        ("a: 1", "2026-02-02", "a: 1\nk: 2026-02-02"),
        ("k: 1", "2026-02-30", 'k: "2026-02-30"'),
        ("t: {{date}}\nk:", "[[A]]", 't: {{date}}\nk: "[[A]]"'),
        ("  j: 1", ["a"], "  j: 1\n  k:\n  - a"),
    ],
)
def test_a_value_keeps_its_style_and_comments(old, value, new):
    assert set_property(f"---\n{old}\n---\n", "k", value) == f"---\n{new}\n---\n"


def test_a_note_without_frontmatter_gets_some():
    assert set_property("\ufeffbody\r\n", "a b", 1) == "\ufeff---\r\na b: 1\r\n---\r\nbody\r\n"
    assert set_property("---\n---\n", "1", True) == '---\n"1": true\n---\n'


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ("j: 1\nk: a: b", "line 3"),
        ("k: 1\nk: 2", "2 times"),
        ("k: &x 1\nj: *x", "would not stay"),
        ("{k: 1}", "own line"),
    ],
)
def test_yaml_that_cannot_be_edited_safely_is_refused(block, words):
    with pytest.raises(Invalid, match=words):
        set_property(f"---\n{block}\n---\n", "k", 3)
