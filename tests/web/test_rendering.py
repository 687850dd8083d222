import json
import re
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepyard.formats.line_ends import as_saved, for_editing
from keepyard.web.rendering.note import Renderer
from support.yard import Yard

BOX = {"x": 0, "y": 0, "width": 100, "height": 100}


def canvas(*nodes, edges=()):
    return json.dumps({"nodes": [{"id": str(n)} | BOX | each for n, each in enumerate(nodes)], "edges": edges})


BOARD = canvas(
    {"type": "text", "text": "**é** ![[Plan#Summer]]", "color": "4"},
    {"type": "file", "file": "a/Plan.md", "subpath": "#Spring", "x": 400},
    {"type": "link", "url": "https://example.org/", "y": 400},
    {"type": "group", "label": "Garden", "background": "pic.png"},
    edges=[{"fromNode": "0", "toNode": "1", "fromSide": "right", "toSide": "left", "label": "then", "color": "#f00"}],
)
BAD_CANVASES = {
    "{": "not valid JSON",
    "[]": "not a JSON object",
    "[" * 100_000: "nests too deeply",
    '{"nodes": 1}': "not a list",
    "": "is empty",
    canvas(*[{"type": "text"}] * 2001): "more than 2,000 nodes",
    canvas({"type": "text"}, {"type": "text", "x": float("nan")}): "node 2 has no valid x",
    canvas({"type": "text", "text": "half \ud800"}): "half ?",
    canvas({"type": "text"}, edges=[{"fromNode": "0", "toNode": "9"}]): "a node that is not there",
    canvas({"type": "file", "file": "../../etc/passwd"}): "does not exist yet",
}
FILES = {
    "Board.canvas": BOARD,
    "Windows.canvas": BOARD.replace(", ", ",\r\n").encode("utf-16"),
    **{f"bad{number}.canvas": text for number, text in enumerate(BAD_CANVASES)},
    "Loop.canvas": canvas({"type": "file", "file": "Loop.canvas"}, {"type": "text", "text": "![[Loop.canvas]]"}),
    **{
        f"c{level}.canvas": canvas(*[{"type": "text", "text": f"{'>' * 30} ![[c{level + 1}.canvas]]"}] * 30)
        for level in range(8)
    },
    "a/Plan.md": "# Plan\n\nIntro ^intro\n\n## Spring?\n\nSow.\n\n## Summer\n\nPick.\n",
    "Loop.md": "loop ![[Loop]] ![[Other]]",
    "Other.md": "other ![[Loop]]",
    **{f"deep{level}.md": f"{'>' * 140} ![[deep{level + 1}]]" for level in range(5)},
    "pic.png": b"\x89PNG",
    **{f"b{level}.md": f"![[b{level + 1}]]" * 30 for level in range(8)},
}
NOTES = "/v/alice/imported/notes"


@pytest.fixture(scope="module")
def render(tmp_path_factory):
    yard = Yard(tmp_path_factory.mktemp("rendering"))
    vault = yard.imported(FILES).context.vault(None)
    yield lambda text, path="n.md", **options: str(Renderer(vault, **options).body(path, text))
    yard.close()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[Plan|the *plan*]]", f'<a href="{NOTES}/a/Plan.md">the *plan*</a>'),
        ("[[Plan#Plan#Spring]]", f'href="{NOTES}/a/Plan.md#h-spring"'),
        ("[[Plan#^Intro]]", f'href="{NOTES}/a/Plan.md#b-intro"'),
        ("[x](a/Plan.md#Summer)", f'<a href="{NOTES}/a/Plan.md#h-summer">x</a>'),
        ("| a |\n|:-:|\n| [[Plan|b]] |", f'<td align="center"><a href="{NOTES}/a/Plan.md">b</a></td>'),
        ("[[New idea]]", 'href="/v/alice/imported/edit?link=New+idea&amp;beside=n.md"'),
        ("`[[Plan]] ==a== #b`", "<code>[[Plan]] ==a== #b</code>"),
        ("## Two words", '<h2 id="h-two-words">'),
        ("text ^abc", '<span id="b-abc" class="block">'),
        ("a ==b **c**== %%hidden%%d", "a <mark>b <strong>c</strong></mark> d"),
        ("one\ntwo", "<p>one<br>two</p>"),
        ("#café/x", "tags?tag=caf%C3%A9%2Fx"),
        ("see https://example.org/a.", 'class="external">https://example.org/a</a>.'),
        ("- [x] done", '<input type="checkbox" disabled="" aria-label="done" checked="">'),
        (
            "> [!warning] Mind *it*\n> Body",
            '<div class="callout warn"><div class="callout-title">Mind <em>it</em></div>',
        ),
        ("> [!faq]-\n> Body", '<summary class="callout-title">Faq</summary>'),
        ("```python\nreturn '<'\n```", '<span class="code-keyword">return</span>'),
        ("a[^n]\n\n[^n]: b", '<a href="#fn-n">1</a>'),
        ("a^[see [[Plan]], `c]` and $x$] b", '<a href="#fn-in-place-0">1</a></sup> b'),
        ("a^[see [[Plan]]] b^[[c](d) e]", f'<p>see <a href="{NOTES}/a/Plan.md">Plan</a></p>'),
        ("a^[[Plan]] `^[b]` \\^[c] %%^[d]%%", "Plan</a> <code>^[b]</code> ^[c]</p>"),
        ("```dataview\nLIST <b>\n```", "Dataview query runs only in Obsidian"),
        ("![[gone.pdf]] ![[Gone.js]]", 'Missing file: gone.pdf</span> <a href="/v/alice/imported/edit?link=Gone.js'),
        ("![[pic.png|A cat|120]]", 'alt="A cat" loading="lazy" referrerpolicy="no-referrer" width="120"'),
        ("![250](https://example.org/a.png)", ">Image (from example.org)<"),
        ("![[pic.png|120]]", 'src="/api/image?vault=alice%2Fimported&amp;path=pic.png" alt="pic.png"'),
        ("![alt](pic.png)", "path=pic.png"),
        (">" * 5000 + " deep", "too deeply nested"),
    ],
    ids=lambda value: value[:20],
)
def test_markdown_reads_as_it_does_in_obsidian(render, text, expected):
    assert expected in render(text)


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        ("$a_1 *b* c_2$ and $$d$$", ["a_1 *b* c_2", "d"]),
        ("$5-$10, $ a $, \\$b\\$, `$c$` and %% $d$ %%", []),
        ("$$\na\n=\n\n- b ^2\n$$", ["a\n=\n\n- b ^2"]),
        ("> $$\r\n> a\r\n> > b\r\n> $$", ["a\r\n > b"]),
        ("$[[1, 2]] ==x== #a$", ["[[1, 2]] ==x== #a"]),
        ("[[a$b]] [[c$d]] [e](f$g$h) https://example.org/$i$j", []),
        ("| a | b |\n|-|-|\n| $$ | $$ |\n|$|$|\n| $x$ | $$y$$ |", ["x", "y"]),
        ("$a<b>c$", ["a<b>c"]),
    ],
)
def test_maths_is_found_where_obsidian_finds_it(render, text, formulas):
    assert [unescape(each) for each in re.findall("<tex-math[^>]*><code>(.*?)</code>", render(text), re.S)] == formulas


def test_without_the_bundle_a_page_shows_the_source_and_says_what_is_missing(render, monkeypatch):
    monkeypatch.setattr("keepyard.web.rendering.note.has_bundle", lambda _: False)
    assets = set()
    shown = render("$a$ $b$\n\n```mermaid\npie\n```", assets=assets)
    assert re.findall(r"(\w+) are not drawn, because .*? installed incompletely", shown) == ["Formulas", "Diagrams"]
    assert "<code>b</code>" in shown and "<code>pie\n</code>" in shown and assets == {"views.css"}


@pytest.mark.parametrize("name", ["Board", "Windows"])
def test_a_canvas_shows_each_kind_of_node_and_its_edges(render, name):
    shown = render(f"![[{name}.canvas]]")
    assert re.findall("Intro|Sow|Pick", shown) == ["Pick", "Sow"]
    for part in ("<strong>é</strong>", "hue-4", 'href="https://example.org/"', "Garden", "path=pic.png", ">then<"):
        assert part in shown
    # From the middle of one card's right side to an arrow whose tip touches the other's left.
    assert re.search('color="#f00"><path d="M 150 100 C [^"]* 436 100"></path><polygon points="450 100 ', shown)


@pytest.mark.parametrize(("number", "cause"), list(enumerate(BAD_CANVASES.values())))
def test_a_faulty_canvas_says_what_is_wrong_in_place(render, number, cause):
    assert cause in render(f"![[bad{number}.canvas]]")


def test_canvases_end_however_they_loop_or_multiply(render):
    assert render("![[Loop.canvas]]").count("<json-canvas") == 1
    assert 1 < render("![[c0.canvas]]").count("<json-canvas") <= 100


def test_an_embed_shows_a_note_a_section_or_a_block(render):
    def shown(text):
        return re.findall("Intro|Sow|Pick", render(text))

    assert shown("![[Plan]]") == ["Intro", "Sow", "Pick"]
    assert shown("![[Plan#Spring]]") == ["Sow"]
    assert shown("![[Plan#^intro]]") == ["Intro"]
    assert "has no" in render("![[Plan#Winter]]")


def test_embeds_end_however_they_loop_or_multiply(render):
    assert re.findall("loop|other", render(FILES["Loop.md"], "Loop.md")) == ["loop", "other"]
    assert render("![[b0]]").count('class="embed"') <= 100
    assert "too deeply nested" in render("![[deep0]]")


@pytest.mark.parametrize("address", ["https://example.org/x.png", "//example.org/x.png", "\\\\\\\\example.org/x.png"])
def test_a_remote_image_waits_for_the_reader(render, address):
    for text in (
        f"![a]({address})",
        f'<img src="{address}" srcset="{address} 2x">',
        f'<pre><img src="{address}"></pre>',
    ):
        assert "<img" not in render(text)
    assert "<img" in render("![a](https://example.org/x.png)", remote_images=True)


class Inert(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag not in ("script", "style", "iframe", "form", "svg", "object", "meta", "base", "button", "link")
        for name, value in attributes:
            assert not name.startswith(("on", "data-")) and name not in ("style", "name")
            assert name != "href" or re.match("/v/alice/|#|https?:|//|mailto:", value)
            assert name != "src" or value.startswith("/api/image?")
            assert name != "id" or value.startswith(("h-", "b-", "fn-"))
            assert name != "type" or value == "checkbox"


HOSTILE = [
    "<script>",
    "<img src=x onerror=a>",
    "<svg><style>",
    "<a href='javascript:a'>",
    "[a](javascript:a)",
    "<pre>",
    "<code>",
    "<input type=password>",
    "<a href=/logout>",
    '<div id="main" class="card">',
]
HOSTILE += [
    "[[",
    "]]",
    "![[",
    '"',
    "'",
    "<",
    ">",
    "|",
    "#",
    "\n",
    "\n\n",
    "```",
    "> [!",
    "]",
    "&#xe000;0&#xe001;",
    "Plan",
    "<form>",
    "==",
    "$",
    "$$",
    "mermaid",
    "<tex-math>",
    "%%",
    " ^a",
    "![",
    "](",
    ")",
]


@given(st.lists(st.sampled_from(HOSTILE), max_size=25).map("".join))
def test_no_note_becomes_active_markup(render, text):
    Inert().feed(render(text))


@pytest.mark.parametrize("space", ["&nbsp;", "\u2003", "\u3000", "\x85", "&#9;"])
def test_no_space_hides_a_links_scheme(render, space):
    for scheme in ("javascript", "JavaScript", "data"):
        assert "href" not in render(f'<a href="{space}{scheme}:a">x</a>')


@pytest.mark.parametrize("around", ["<pre>", "<pre><code>", '<pre><code class="language-js">', "<a>", "<table><td>"])
def test_no_element_shelters_what_is_inside_it(render, around):
    Inert().feed(render(f"{around}<input type=password><img src=/logout><a href=/logout>x</a>"))


TEXTS = st.lists(st.sampled_from(["a", "b", "\n", "\r\n", "\r", "\0", "é"]), max_size=14).map("".join)


@given(st.sampled_from(["", "\ufeff"]), TEXTS, TEXTS)
def test_editing_in_a_browser_changes_only_what_was_edited(mark, original, edited):
    assert as_saved(mark + original, for_editing(mark + original).replace("\n", "\r\n")) == mark + original
    assert for_editing(as_saved(mark + original, edited)) == for_editing(edited)


def test_changed_lines_keep_their_endings_and_so_do_equal_lines_between_two_edits():
    assert as_saved("a\r\nb\nc\r\n", "a\nb!\nc\n") == "a\r\nb!\nc\r\n"
    assert as_saved("a\r\n\r\nb\r\n\nc\r\nd", "a!\nb\n\nc\nd!") == "a!\r\nb\r\n\nc\r\nd!"


def test_new_lines_take_the_files_usual_ending():
    assert as_saved("a\r\nb\nc\r\nd", "new\na\nb\nc!\nd") == "new\r\na\r\nb\nc!\r\nd"
