"""Changing one property in the reading view."""

import re
from html import unescape

import pytest
from playwright.sync_api import expect

from support.browser import assert_accessible
from support.oauth import csrf_in, signed_in

VAULT = "/v/alice/imported"
NOTE = """---
# A comment
status: 'draft'  # kept
name: otter
price: 4.50
due: 2030-01-02
at: 2030-01-02T09:00
done: false
tags: ["a", b]
mixed: [2030-01-02, 7, "8", x]
people:
    - "[[Sam]]"
    # who else?
    - Kim, junior
blank:
map: {a: 1}
---
Body
""".replace("\n", "\r\n")


@pytest.fixture
def send(yard):
    person = signed_in(yard, yard.serve())
    person.headers["X-CSRF-Token"] = csrf_in(person.get("/account"))
    yard.imported({"n.md": NOTE.encode("utf-16")})

    def sent(key, meanwhile=lambda: None, **form):
        page = person.get(f"{VAULT}/notes/n.md", params={"property": key}).text
        seen = re.search(rf'name="key" value="{key}"><input type="hidden" name="value_hash" value="(\w+)"', page)
        meanwhile()
        about = {"key": key, "value_hash": seen[1]} if key else {}
        reply = person.post(f"{VAULT}/property", data={"path": "n.md", **about, **form})
        refusal = re.search(r'role="alert">([^<]*)', reply.text)
        return unescape(refusal[1]) if refusal else None

    return sent


def saved(yard):
    return (yard.checkout("alice/imported") / "n.md").read_bytes().decode("utf-16")


def test_a_value_keeps_its_type_and_every_other_byte_stays(yard, send):
    expected = NOTE
    for key, form, old, new in [
        ("status", {"value": "final"}, "'draft'", "'final'"),
        ("name", {"value": "42"}, "otter", '"42"'),
        ("price", {"value": "5.10"}, "4.50", "5.10"),
        ("due", {"value": "2031-02-03"}, "due: 2030-01-02", "due: 2031-02-03"),
        ("at", {"value": "2030-01-02T10:30"}, "T09:00", "T10:30"),
        ("done", {"value": "true"}, "false", "true"),
        ("tags", {"value": "a\r\nb\r\n#c, d"}, '["a", b]', '["a", b, c, d]'),
        ("mixed", {"value": "2030-01-02\n7\n8\nx\nz"}, '"8", x]', '"8", x, z]'),
        ("people", {"value": "[[Sam]]\nKim, junior\nLee"}, "junior\r\n", "junior\r\n    - Lee\r\n"),
        ("blank", {"kind": "number", "value": "3"}, "blank:", "blank: 3"),
        ("blank", {"value": ""}, "blank: 3", "blank:"),
        ("map", {"remove": "1"}, "map: {a: 1}\r\n", ""),
        ("", {"name": "new", "kind": "text", "value": "no"}, "blank:\r\n", 'blank:\r\nnew: "no"\r\n'),
    ]:
        assert send(key, **form) is None
        assert saved(yard) == (expected := expected.replace(old, new)), key


def test_what_does_not_fit_is_refused_and_nothing_is_written(yard, send):
    assert "is not a number" in send("price", value="cheap")
    assert "is not a date" in send("due", value="2030-02-31")
    assert "cannot be a tag" in send("tags", value="2030")
    assert "cannot be changed here" in send("map", value="x")
    assert all("already has" in send("", name=name, kind="text", value="x") for name in ("STATUS", "map.a"))
    assert saved(yard) == NOTE


def test_an_edit_lands_beside_other_changes_but_never_over_a_change_to_that_property(yard, send):
    agent = yard.agent(vaults=["alice/imported"])

    def sets(key, value):
        edit = {"path": "n.md", "op": "set_property", "key": key, "value": value}
        return lambda: agent("edit_note", **edit, baseHash=agent("read_note", path="n.md")["hash"])

    assert send("status", sets("name", "seal"), value="final") is None
    assert 'changed "name" to "whale"' in send("name", sets("name", "whale"), value="mine")
    assert 'changed "name" to "orca"' in send("name", sets("name", "orca"), remove="1")
    assert saved(yard) == NOTE.replace("draft", "final").replace("otter", "orca")


def test_a_person_changes_and_adds_properties_by_keyboard(browser, yard):
    page, agent = browser.person(), yard.agent()
    agent.put("n.md", "---\ndue: 2030-01-02\ndone: false\n---\n")
    page.goto("/v/alice/personal/notes/n.md")
    page.get_by_role("link", name="Change due").press("Enter")
    expect(page.locator("input[type=date]")).to_be_focused()
    page.wait_for_load_state()
    assert_accessible(page)
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="Change due")).to_be_focused()
    page.wait_for_load_state()
    page.get_by_role("checkbox", name="done").press("Space")
    expect(page.locator("#toast")).to_contain_text("Saved.")
    expect(page.get_by_role("checkbox", name="done")).to_be_focused()

    page.get_by_role("link", name="Add a property").press("Enter")
    page.wait_for_load_state()
    page.get_by_label("Name of the property").fill("due")
    page.get_by_label("Type").select_option("Number")
    page.get_by_role("spinbutton", name="Value").fill("12")
    page.keyboard.press("Enter")
    expect(page.locator("#field-error")).to_contain_text('already has "due"')
    expect(page.get_by_role("spinbutton", name="Value")).to_have_value("12")
    page.get_by_label("Name of the property").fill("size")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Change size")).to_be_focused()
    assert agent.text("n.md") == "---\ndue: 2030-01-02\ndone: true\nsize: 12\n---\n"


def test_a_property_follows_its_note_to_a_new_path_and_not_to_a_namesake(browser, yard):
    page, agent = browser.person(), yard.agent()
    written = agent.put("a.md", "---\nstatus: draft\n---\n")
    page.goto("/v/alice/personal/notes/a.md?property=status")
    page.get_by_role("textbox", name="status").fill("ready")
    agent("move_note", path="a.md", to="b.md", baseHash=written["hash"])
    agent.put("a.md", namesake := "---\nstatus: draft\n---\nA namesake.")
    with page.expect_navigation(url="**/b.md?changed=status"):
        page.keyboard.press("Enter")
    assert (agent.text("b.md"), agent.text("a.md")) == ("---\nstatus: ready\n---\n", namesake)


def test_a_double_click_on_a_checkbox_property_does_not_clash_with_itself(browser, yard):
    page, agent = browser.person(), yard.agent()
    agent.put("a.md", "---\ndone: false\n---\n")
    page.goto("/v/alice/personal/notes/a.md")
    with page.expect_navigation(url="**/a.md?changed=done"):
        page.get_by_role("checkbox", name="done").evaluate("box => { box.click(); box.click(); }")
    assert agent.text("a.md") == "---\ndone: true\n---\n"
