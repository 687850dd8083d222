"""What becomes of a person's text, without a browser's scripts to help."""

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
    assert statuses("inbox", "edit", "resolve") == [403] * 3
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
