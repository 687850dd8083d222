import random
import re
import unicodedata
from itertools import count

import lxml.html
import pyromark
import pytest

from keepyard.errors import Conflict, Invalid
from keepyard.formats import edits, splicing
from keepyard.formats.frontmatter import read_frontmatter
from keepyard.formats.markdown import OPTIONS
from keepyard.formats.sections import anchored, block_ids, one_section, sections
from keepyard.formats.text import with_line_ends

HIDING = [
    "> # inner",
    "> [!note]\n> inner\n> ===",
    "- # inner",
    "1. item\n\n   # inner",
    "[^1]: note\n\n    # inner",
    "%%\n# draft\n%%",
    "text %% aside\n\n# draft\n\nends %%",
    "%% aside %%\n---",
    "$$\na\n=\nb\n$$",
    "$$\na\n\n# b\n$$",
    "so $$\na\n-\nb\n$$",
    "<!--\n\n# draft\n-->",
    "text <!--\n# draft\n-->",
    "<pre>\n\n# code\n</pre>",
    "~~~\n# code\n~~~",
]


@pytest.mark.parametrize("hidden", HIDING)
def test_a_hidden_heading_ends_no_section(hidden):
    note = f"## A\n\n{hidden}\n\nlast\n\n## B\n"
    assert [section.trail for section in sections(note)] == [("A",), ("B",)]
    assert edits.replace_section(note, "A", "new") == "## A\n\nnew\n\n## B\n"


@pytest.mark.parametrize("stray", ["Price: $$", "`%%`", "```\n$$\n```", "%% aside %%", "\\$$"])
def test_marks_that_open_nothing_hide_no_heading(stray):
    assert [section.trail for section in sections(f"## A\n{stray}\n## B\n{stray}\n")] == [("A",), ("B",)]


@pytest.mark.parametrize("given", ["## A\n\ny\n\n", "\ny\n\n", "y", "## A  \r\ny\r\n"])
def test_a_replaced_section_gains_no_blank_lines(given):
    assert edits.replace_section("## A\n\nx\n\n## B\n", "A", given) == "## A\n\ny\n\n## B\n"


@pytest.mark.parametrize(
    ("above", "below", "apart"),
    [
        ("Paid the rent.", "---", True),
        ("Paid the rent.", "===", True),
        ("a | b", "--|--", True),
        ("Claim. ^c1", "next", True),
        ("old", "New claim. ^c2", True),
        ("> quote ^q", "> more", True),
        ("| a |\n|---|\n\n^table", "next", True),
        ("- item", "text", True),
        ("> quote", "text", True),
        ("> quote", "> [!tip] New", True),
        ("| a |\n|---|\n| 1 |", "see [[a|b]]", True),
        ("[^1]: note", "text", True),
        ("<div>\n</div>", "- item", True),
        ("text", "2. item", True),
        ("text", "[ref]: /url", True),
        ("text", "Title\n=====", True),
        ("C:\\", "text", True),
        ("a `b", "c` d", True),
        ("text", "more", False),
        ("text", "- item", False),
        ("text", "## Heading", False),
        ("- item ^i", "- next", False),
        ("- item ^i", "  - child", False),
        ("- item", "  goes on", False),
        ("1. one", "2. two", False),
        ("> [!note] Title", "> body", False),
        ("| a |\n|---|\n| 1 |", "| 2 |", False),
        ("a | b\n--|--", "1 | 2", False),
        ("    code", "    more", False),
    ],
)
def test_new_lines_are_set_apart_only_where_they_would_change_their_neighbours(above, below, apart):
    joined = f"# H\n\n{above}\n" + "\n" * apart + f"{below}\n"
    assert edits.append(f"# H\n\n{above}\n", below) == joined
    if apart:
        assert edits.prepend(f"{below}\n", above) == joined.removeprefix("# H\n\n")


def test_an_edit_makes_no_frontmatter_of_the_text_beside_it():
    assert edits.prepend("\nnote: this\n\n---\n", "---") == "\n---\n\nnote: this\n\n---\n"
    assert edits.prepend("text\n", "---\na: 1\n---") == "---\na: 1\n---\ntext\n"
    with pytest.raises(Invalid, match="would become frontmatter"):
        edits.append("---\nnote: this\n", "---")


@pytest.mark.parametrize("opener", ["```py", "%%", "$$", "<!--", "<pre>"])
def test_text_that_leaves_a_block_open_is_refused(opener):
    note = "## A\n\nx\n\n## B\n"
    for edit in (
        lambda: edits.append(note, f"{opener}\ny", "A"),
        lambda: edits.prepend(note, f"{opener}\ny"),
        lambda: edits.replace_section(note, "A", f"{opener}\ny"),
        lambda: edits.replace(note, "x", f"{opener}\ny"),
    ):
        with pytest.raises(Invalid, match="would become"):
            edit()


def test_a_refusal_counts_lines_from_the_top_of_a_long_note():
    with pytest.raises(Invalid, match='Line 1003, "## B"'):
        edits.append("## A\n" + "- entry\n" * 1000 + "\n## B\n", "```", "A")


def test_nothing_is_lost_in_a_fence_that_the_note_leaves_open():
    with pytest.raises(Invalid, match="part of the code"):
        edits.append("```\ncode\n", "- [ ] task")
    assert edits.append("```\ncode\n", "```\ntext") == "```\ncode\n```\ntext\n"
    assert edits.replace("```\ncode\n\n# B\n", "code", "code\n```") == "```\ncode\n```\n\n# B\n"


def test_a_replacement_changes_only_the_lines_that_it_quotes():
    assert edits.replace("Paid.\nTODO\n", "TODO", "---") == "Paid.\n\n---\n"
    assert edits.replace("> [!note]\n> body\n", "note", "tip") == "> [!tip]\n> body\n"
    assert edits.replace("Paid.\nTODO\n", "Paid.\nTODO", "Paid.\n---") == "Paid.\n---\n"
    with pytest.raises(Invalid, match=r"Line 2.*would become text"):
        edits.replace("| a |\n|---|\n", "a", "a | b")


@pytest.mark.parametrize(
    ("has", "find"),
    [
        ("5\u00a0kg", "5 kg"),
        ("5 kg", "5\u202fkg"),
        ("cafe\u0301", "café"),
        ("한글", "\u1112\u1161\u11ab\u1100\u1173\u11af"),
        ("co\u00adop\u200berate", "cooperate"),
        ("I \u2764\ufe0f it", "I \u2764 it"),
        ("one\r\ntwo\nthree", "one\ntwo\nthree"),
    ],
)
def test_text_is_found_despite_differences_that_no_one_can_see(has, find):
    assert edits.replace(f"é ({has}) é", find, "x") == "é (x) é"
    assert edits.replace(f"{has}, {find}", find, "x") == f"{has}, x"
    with pytest.raises(Invalid, match="2 times"):
        edits.replace(f"{has}, {has}", find, "x")


@pytest.mark.parametrize(
    ("has", "find", "named"),
    [
        ("it’s", "it's", "RIGHT SINGLE QUOTATION MARK"),
        ("1–2", "1-2", "EN DASH"),
        ("a\tb", "a b", "a tab"),
        ("a  \nb", "a\nb", "a line end"),
        ("Plan", "plan", "CAPITAL"),
    ],
)
def test_a_difference_that_is_easily_missed_is_named(has, find, named):
    with pytest.raises(Conflict, match=f"Line 2.*{named}"):
        edits.replace(f"top\n{has}\n", find, "x")


# Each @ becomes a word that stands nowhere else.
BLOCKS = [
    *("@", "@\n@", "@ ^@", "^@", "**@** [[@]]", "@\\", "## @", "### @", "@\n---", "@\n===", "---", "***", "@: @"),
    *("- @", "- @ ^@\n  - @", "1. @", "7. @", "- [ ] @\n\n  @", "    @", "> @", "> [!tip] @\n> @", "> # @", "[^n]: @"),
    *("| @ |\n|---|\n| @ |", "| @ |", "```\n# @\n```", "%%\n# @\n%%", "$$\n@\n=\n$$", "<div>@</div>", "[@]: /url"),
]
UNCLOSED = ["```\n@", "%%\n@", "<!--", "===", "|---|", "`@", "@`"]


def markdown(chance, words, most, blocks):
    text = "".join(
        chance.choice(blocks) + chance.choice(["\n", "\n\n", "\n\n", "\n \n\n"]) for _ in range(chance.randint(1, most))
    )
    return re.sub("@", lambda _: f"w{next(words)}x", text)


def parse(note):
    """Where each word stands in the rendered page, and what the block ids and properties are."""
    head = read_frontmatter(note)
    body = with_line_ends(note[head.body :], "\n")
    page = lxml.html.fromstring(f"<main>{pyromark.html(body, options=OPTIONS)}</main>")
    places = {}
    for text in page.xpath("//text()"):
        holder = text.getparent().getparent() if text.is_tail else text.getparent()
        # A blank line between two items puts their text in paragraphs, which changes only the spacing.
        path = [each.tag for each in (holder, *holder.iterancestors()) if each.tag != "p"]
        places |= dict.fromkeys(re.findall(r"w\d+x", text), path)
    places |= {f"^{name}": "a block id" for name in block_ids(note)}
    places |= {f"#{section.trail[-1]}": section.level for section in sections(note) if section.trail[-1]}
    return places | {f"{key}:": value for key, value in head.properties.items()}


@pytest.mark.parametrize("seed", (0, 1, 2, 3, 4, 70))
def test_sections_survive_being_written_back_and_no_edit_changes_the_parse_outside_its_target(seed):
    chance, words, landed = random.Random(seed), count(), 0
    for _ in range(60):
        note = chance.choice(["", "\ufeff", "---\nkey: 1\n---\n"]) + markdown(chance, words, 8, BLOCKS)
        note = with_line_ends(note.rstrip() if chance.random() < 0.3 else note, chance.choice(["\n", "\r\n", "\r"]))
        text, before = markdown(chance, words, 2, BLOCKS + UNCLOSED).rstrip(), parse(note)
        trials = [(edits.append, (text,), ""), (edits.prepend, (text,), "")]
        for name in re.findall(r"(?<=## )w\d+x", note):
            if anchored(note, name) and (section := one_section(note, name)).trail[-1] == name:
                assert edits.replace_section(note, name, note[section.start : section.end]) == note
                assert edits.replace_section(note, name, note[section.body : section.end]) == note
                trials += [(edits.append, (text, name), ""), (edits.prepend, (text, name), "")]
                trials.append((edits.replace_section, (name, text), note[section.body : section.end]))
        for edit, arguments, target in trials:
            try:
                after = parse(edit(note, *arguments))
            except Invalid:
                continue
            landed += 1
            gone = set(re.findall(r"w\d+x", target))
            outside = {key: place for key, place in before.items() if not gone & set(re.findall(r"w\d+x", key))}
            outside = {key: place for key, place in outside.items() if not (target and key.lstrip("#") in target)}
            assert {key: after.get(key) for key in outside} == outside, (note, edit.__name__, arguments)
    assert landed > 120


@pytest.mark.parametrize("seed", range(4))
def test_an_edit_that_parses_only_its_surroundings_does_what_parsing_the_whole_note_would(seed, monkeypatch):
    def outcome(note, text):
        try:
            return edits.append(note, text)
        except Invalid as refusal:
            return str(refusal)

    chance, words, skipped = random.Random(seed), count(), 0
    monkeypatch.setattr(splicing, "_STRETCH", 20)
    for _ in range(150):
        note = markdown(chance, words, 25, [*BLOCKS, *BLOCKS, *BLOCKS, *UNCLOSED, "$$", "@ $$", "<pre>"])
        text = markdown(chance, words, 2, [*BLOCKS, *UNCLOSED, "$$", "-->"]).rstrip()
        skipped += "```" in note[: splicing._surroundings(note, len(note), len(note), text)[0]]
        with monkeypatch.context() as patched:
            patched.setattr(splicing, "_surroundings", lambda note, *_: (0, len(note)))
            whole = outcome(note, text)
        assert outcome(note, text) == whole, (note, text)
    assert skipped > 10


@pytest.mark.parametrize(("word", "find"), [("café", "cafe"), ("한", "하"), ("мой", "мои")])
def test_a_match_never_ends_inside_a_decomposed_letter(word, find):
    word = unicodedata.normalize("NFD", word)
    with pytest.raises(Conflict):
        edits.replace(f"{word}\n", find, "x")
    assert edits.replace(f"{word} {find}\n", find, "x") == f"{word} x\n"
