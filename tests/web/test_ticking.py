"""A tick in the reading view changes one character, of the item that the person saw."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from keepyard.formats.checkboxes import checkboxes, same_box
from keepyard.operations.notes import ticking
from support.browser import assert_accessible
from support.oauth import csrf_in, signed_in
from support.programs import eventually

PAGE = "/v/alice/personal/notes/n.md"
# Each {} is a box that can be ticked.
BLOCKS = [
    "- [{}] é漢😀",
    "* [{}] a\n  - [{}] nested\n    1. [{}] deeper",
    "> - [{}] quoted\n> > + [{}] twice",
    "> [!todo]- Folded\n> - [{}] in a callout",
    "1) [{}] loose\n\n2) [{}] list",
    "-\t[{}] tab [ ] and [x] in the text",
    "```\n- [ ] code\n```",
    "text\n\n    - [ ] indented code",
    "%%\n- [ ] hidden\n%%",
    "<!--\n- [x] hidden\n-->",
    "$$\n- [ ] formula\n$$",
    "- [{}] %%note%% [[Link|é]] ==mark== $x$ ^[aside [x] é] ^id",
    "- `[ ]` span\n- \\[ ] escaped\n- [-] other\n- [ ]tight",
    'raw <input disabled="" type="checkbox"/> and <input type="checkbox" title="3">',
    "<textarea>\n- [ ] swallowed\n</textarea>",
    "| a |\n|---|\n| - [ ] cell |",
    "\ue0003\ue002 ![[Other]]",
]
HEADS = ["", "---\nlist:\n- [ ]\ntitle: é\n---\n"]
ENCODINGS = [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]


def generated(rng):
    """A note's text, and where its boxes are."""
    blocks = rng.choices(BLOCKS, k=rng.randint(2, 9)) + BLOCKS[:1]
    rng.shuffle(blocks)
    text = rng.choice(HEADS) + "\n\nbreak\n\n".join(blocks).replace("{}", "\0") + rng.choice(["", "\n"])
    text = text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    return re.sub("\0", lambda _: rng.choice(" xX"), text), [each.start() for each in re.finditer("\0", text)]


def test_each_box_on_the_page_changes_its_own_character_and_no_other_byte(yard):
    rng, person = random.Random(24), signed_in(yard, yard.serve())
    person.headers["X-CSRF-Token"] = csrf_in(person.get("/account"))
    notes = {f"{number}.md": (*generated(rng), *ENCODINGS[number % 4]) for number in range(48)}
    files = {path: (mark + text).encode(encoding) for path, (text, _, mark, encoding) in notes.items()}
    yard.imported(files | {"Other.md": "- [ ] embedded"})
    for path, (text, places, mark, encoding) in notes.items():
        page = person.get(f"/v/alice/imported/notes/{path}").text
        offsets = [int(each) for each in re.findall(r'data-offset="(\d+)"', page)]
        assert len(offsets) == len(places), text
        version = dict(re.findall(r'data-(hash|commit)="(\w+)"', page))
        for number in rng.sample(range(len(places)), min(2, len(places))):
            at, checked = places[number], text[places[number]] == " "
            sent = version | {"path": path, "offset": offsets[number], "checked": checked}
            assert person.post("/v/alice/imported/tick", json=sent).status_code == 200
            text = text[:at] + " x"[checked] + text[at + 1 :]
            assert (yard.checkout("alice/imported") / path).read_bytes() == (mark + text).encode(encoding)


def note(short):
    """A letter in lower case is an item, and in upper case a heading."""
    return "".join(f"# {each}\n" if each.isupper() else f"- [ ] {each}\n" for each in short)


@pytest.mark.parametrize(
    ("seen", "ticked", "now", "lands"),
    [
        ("abc", 1, "xyabc", 3),
        ("abc", 0, "bca", 2),
        ("abc", 1, "axc", None),
        ("Mw", 0, "MwTw", 0),
        ("Mw", 0, "TwMw", 1),
        ("MwTw", 1, "TwWw", 0),
        ("MwTw", 0, "TwWw", None),
        ("MwTw", 0, "MxTw", None),
        ("HaaaaaT", 0, "HaxaaaaT", 0),
        ("HaaT", 0, "HaT", None),
        ("HaaT", 1, "HaaaT", None),
    ],
)
def test_an_item_is_followed_through_other_changes_and_never_taken_for_its_twin(seen, ticked, now, lands):
    seen, now = note(seen), note(now).replace("\n", "\r\n")
    assert same_box(seen, checkboxes(seen)[ticked], now) == (None if lands is None else checkboxes(now)[lands])


def test_a_tick_follows_a_moved_note_and_cannot_be_aimed_at_other_text(agent, person):
    written = agent.put("a.md", "`[ ]`\n\n- [ ] one\n")
    seen = {"path": "a.md", "baseHash": written["hash"], "commit": written["commit"], "checked": True}
    assert [person.refused("tick_box", **seen, offset=offset)["code"] for offset in (-7, 2, 99)] == [409] * 3
    agent("move_note", path="a.md", to="b.md", baseHash=written["hash"])
    agent.put("a.md", "`[ ]`\n\n- [ ] one\nA namesake.")
    person("tick_box", **seen, offset=10)
    assert (agent.text("b.md"), "[x]" in agent.text("a.md")) == ("`[ ]`\n\n- [x] one\n", False)


@pytest.mark.parametrize("writes", [1, 3])
def test_others_can_write_while_an_item_is_looked_for_and_nothing_of_theirs_is_lost(agent, person, monkeypatch, writes):
    written, added = agent.put("a.md", "- [ ] one\n"), []

    def slowly(*arguments):
        if len(added) < writes:
            added.append(f"- [ ] new {len(added)}\n")
            ThreadPoolExecutor(1).submit(agent.put, "a.md", "".join(added) + "- [ ] one\n").result(60)
        return same_box(*arguments)

    monkeypatch.setattr(ticking, "same_box", slowly)
    person("tick_box", path="a.md", baseHash=written["hash"], commit=written["commit"], offset=3, checked=True)
    assert (len(added), agent.text("a.md")) == (writes, "".join(added) + "- [x] one\n")


def test_quick_ticks_all_land_and_a_changed_item_is_left_alone(browser, yard):
    page, agent = browser.person(), yard.agent()
    agent.put("Other.md", "- [ ] embedded")
    text = "- [ ] [[Other]]\n  - [ ] same\n  - [ ] same\n- [x] last\n\n![[Other]]\n"
    agent.put("n.md", text)
    page.goto(PAGE)
    assert_accessible(page)
    expect(page.get_by_role("checkbox", name="embedded")).to_be_disabled()
    expect(page.get_by_role("checkbox", name="Other", exact=True)).to_be_enabled()
    page.evaluate("for (const box of document.querySelectorAll('[data-offset]')) box.click()")
    text = text.replace("[ ]", "[X]").replace("[x]", "[ ]").replace("[X]", "[x]")
    # The attribute is set once a tick is saved, and the four are saved in any order.
    expect(page.locator("[data-offset][checked]:not([aria-label=last])")).to_have_count(3)
    expect(page.locator("[data-offset][checked][aria-label=last]")).to_have_count(0)
    assert agent.text("n.md") == text
    expect(page.locator("main input[name=hash]").first).to_have_value(agent("read_note", path="n.md")["hash"])

    def change_first(route):
        agent("edit_note", path="n.md", op="replace", find="last", text="final")
        route.continue_()

    page.route("**/tick", change_first)
    page.get_by_role("checkbox", name="last").press("Space")
    expect(page.locator("#toast")).to_contain_text("That item has changed")
    expect(page.locator("[data-offset]").last).not_to_be_checked()
    assert agent.text("n.md") == text.replace("last", "final")


def test_only_a_note_that_can_be_changed_has_controls_and_only_one_with_a_box_loads_their_script(yard):
    server = yard.serve()
    alice, bob, agent = signed_in(yard, server), signed_in(yard, server, "bob"), yard.agent()
    commit = agent.put("n.md", "---\na: true\n---\n- [ ] one")["commit"]
    agent.put("plain.md", "---\na: 1\n---\n`- [ ]`")
    yard.shell("grant", vault="alice/personal", to="bob", role="reader")

    def offers(person, address):
        return re.findall("change-property|data-offset|ticking.js|properties.js", person.get(address).text)

    assert offers(alice, PAGE) == ["change-property", "data-offset", "ticking.js"]
    assert offers(alice, PAGE.replace("n.md", "plain.md")) == ["change-property"]
    assert offers(bob, f"{PAGE}?property=a") == offers(alice, f"{PAGE}?asOf={commit}") == []
    yard.shell("archive_vault", vault="alice/personal")
    assert offers(alice, PAGE) == []


@pytest.mark.parametrize("text", ["- [ ] Tea\n", "---\nTea: false\n---\n", "---\na: false\nb: false\n---\n- [ ] c\n"])
def test_boxes_that_are_ticked_before_the_scripts_have_run_are_saved(browser, yard, text):
    page, agent = browser.person(), yard.agent()
    agent.put("n.md", text)
    # The first change of state comes between the page's being parsed and its scripts.
    page.add_init_script("""document.addEventListener("readystatechange", () => {
        if (sessionStorage.ticked) return;
        sessionStorage.ticked = true;
        for (const box of document.querySelectorAll("main [type=checkbox]")) box.click();
    }, { once: true })""")
    page.goto(PAGE, wait_until="commit")
    eventually(lambda: agent.text("n.md") == text.replace("[ ]", "[x]").replace("false", "true"))
    expect(page.locator("main [type=checkbox]").first).to_be_checked()


def test_going_back_never_sends_a_tick(browser, yard):
    page, agent = browser.person(), yard.agent()
    agent.put("n.md", "---\nTea: false\n---\n")
    page.goto(PAGE)
    # What a click does when forms.js has run and app.js has not.
    page.get_by_role("checkbox", name="Tea").evaluate("""box => {
        box.checked = true;
        box.dispatchEvent(new Event("input", { bubbles: true }));
    }""")
    with page.expect_navigation():
        page.get_by_role("link", name="Activity").click()
    page.go_back()
    expect(page.get_by_role("checkbox", name="Tea")).not_to_be_checked()
    assert agent.text("n.md") == "---\nTea: false\n---\n"
