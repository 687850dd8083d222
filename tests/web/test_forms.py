"""What becomes of a person's text, without a browser's scripts to help."""

import re
from html import unescape

import pytest

from support.oauth import csrf_in, signed_in

VAULT = "/v/alice/personal"
TEXT, SHOWN = "my </textarea> words", "my &lt;/textarea&gt; words"


@pytest.fixture
def person(yard):
    http = signed_in(yard, yard.serve())
    http.headers["X-CSRF-Token"] = csrf_in(http.get("/account"))
    return http


def test_a_form_that_fails_gives_the_text_back(yard, person, agent):
    memory = agent("remember", topic="tea", content="Green.")
    form = {"path": memory["path"], "hash": agent("read_note", path=memory["path"])["hash"], "text": TEXT}

    def statuses(*pages):
        replies = [person.post(f"{VAULT}/{page}", data=form) for page in pages]
        assert all(SHOWN in reply.text for reply in replies)
        return [reply.status_code for reply in replies]

    agent("delete_note", path=form["path"], baseHash=form["hash"])
    assert statuses("memory", "edit") == [404, 409]
    yard.shell("archive_vault", vault="alice/personal")
    assert statuses("inbox", "edit") == [403] * 2
    person.headers["X-CSRF-Token"] = "stale"
    assert statuses("inbox") == [403]
    person.cookies.clear()
    assert statuses("inbox", "edit", "memory") == [401] * 3


@pytest.mark.parametrize(
    "original",
    ["é é\r\n".encode() + b"caf\xe9\nold\n", "café\r\nold\r\n".encode("cp1252"), "\ufeffcafé\rold".encode()],
    ids=["mixed", "1252", "marked"],
)
def test_saving_keeps_the_bytes_of_untouched_lines_in_any_encoding(yard, person, original):
    note = yard.imported({"n.md": original})("read_note", path="n.md")
    text = note["content"].removeprefix("\ufeff").replace("old", "new")
    saved = person.post("/v/alice/imported/edit", data={"path": "n.md", "hash": note["hash"], "text": text})
    assert saved.status_code == 303
    assert (yard.checkout("alice/imported") / "n.md").read_bytes() == original.replace(b"old", b"new")


def test_a_failure_tells_a_person_nothing_that_only_a_program_can_do(person, agent):
    stale = agent.put("a.md", "one")["hash"]
    commit = agent.put("a.md", "two")["commit"]
    agent.put("myNote.md", "three")

    def told(address, **form):
        page = person.post(VAULT + address, data=form) if form else person.get(VAULT + address)
        return unescape(re.search(r'role="alert">([^<]*)', page.text)[1])

    changed = '"a.md" has changed since that page was loaded, so it was left alone. Reload, look, and try again.'
    assert told("/delete", path="a.md", hash=stale) == told("/move", path="a.md", to="b.md", hash=stale) == changed
    restoring = {"path": "a.md", "commit": commit}
    assert told("/activity/restore", **restoring, to="myNote.md").startswith('There is already a file at "myNote.md"')
    assert "has been moved or deleted" in told("/activity/restore", **restoring, to="gone.md", base_hash=stale)
    assert told("/history/b.md") == 'There has never been a file at "b.md".'
    assert told("/tasks/card", path="tasks/t_1.json", status="done").startswith("That task has been deleted")
    assert "tokenId" not in told("/activity/token?token=x") and "arguments are" not in told("/tasks", priority="x")
    assert told("/memory", path="mynote.md", text="x").endswith('Did you mean "myNote.md"?')
    by_script = person.get(f"{VAULT}/tree?cursor=x", headers={"X-Requested-With": "fetch"})
    assert by_script.json() == {"error": "That cursor did not come from this list.", "code": 400, "reason": "invalid"}


def test_the_home_page_names_a_capture_by_its_first_words(person, agent):
    agent("capture", text="Call the\nprinter")
    assert ">Call the printer</a>" in person.get(VAULT).text


def test_a_browser_at_an_unknown_address_gets_a_page_and_a_program_gets_json(yard):
    http, page = yard.serve().http(), {"Accept": "text/html,*/*"}
    for address in ("/nowhere", "/logout"):
        reply = http.get(address, headers=page)
        assert reply.status_code == 404 and "There is no such page." in reply.text and "<h1>" in reply.text
    assert http.get("/nowhere").json()["code"] == http.get("/api/v1/nowhere", headers=page).json()["code"] == 404
