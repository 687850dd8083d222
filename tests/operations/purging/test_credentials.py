import random

import pytest

from keepyard.access.credentials import new_secret
from keepyard.formats.credentials import credentials_in
from keepyard.git.repository import Repository

FILLER = "aB3dE5fG7hJ9kL2mN4pQ6rS8tU1vW3xY5zA7" * 3
# Put together here, so that no scanner takes this file for a leak.
TOKEN = "ghp" + "_" + FILLER[:36]
KEY = "-----BEGIN OPENSSH PRIVATE" + " KEY-----"


@pytest.mark.parametrize(
    "text",
    [
        f"export TOKEN={TOKEN}",
        f"密钥{TOKEN}",
        f'{{"notes": "a\\n{TOKEN}"}}',
        f"{KEY}\r\n{FILLER}\r\n",
        f'"{KEY}\\n{FILLER}"',
        f"{KEY}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n{FILLER}",
        "AKIA" + "QWERTYUIOPASDFGH",
        "xoxb" + "-1234567890-" + FILLER[:30],
        "sk-ant" + "-api03-" + FILLER,
        new_secret(),
    ],
    ids=range(10),
)
def test_well_known_formats_are_recognised(text):
    assert len(list(credentials_in(text))) == 1


@pytest.mark.parametrize(
    "text",
    [
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp" + "_" + "x" * 36,
        f"A key starts with {KEY} and goes on for a while.",
        "sha256 " + "9f86d081" * 8,
        f"task-{FILLER[:48]}",
        "sticky_" + FILLER[:43],
    ],
    ids=range(6),
)
def test_placeholders_hashes_and_prose_are_not(text):
    assert list(credentials_in(text)) == []


def test_an_agent_is_refused_without_an_echo_and_a_person_is_not(yard, agent):
    for operation, arguments in [
        ("write_note", {"path": "a.md", "content": f"one\ntwo {TOKEN}"}),
        ("write_note", {"path": f"{TOKEN}.md", "content": TOKEN}),
        ("capture", {"text": TOKEN}),
        ("remember", {"topic": "github", "content": TOKEN}),
    ]:
        refusal = agent.refused(operation, **arguments)
        assert refusal["code"] == 400 and "GitHub token" in refusal["error"] and FILLER[:8] not in refusal["error"]
    assert TOKEN not in str(yard.sql("select * from audit"))
    yard.human().put("keys.md", TOKEN)
    agent.put("keys.md", f"{TOKEN}\nIt expires in May.")


def test_a_vault_can_turn_the_check_off(yard, agent):
    yard.sql("""update vaults set settings = '{"refuse_credentials": false}'""")
    assert agent.put("a.md", TOKEN)["commit"]


def test_a_long_note_is_guarded_wherever_it_is_edited(agent, person):
    chance, lines = random.Random(0), [f"- Line {number} of the log.\n" for number in range(5000)]
    lines[2500] = f"A person's own: {TOKEN[:-1]}0\n"
    base = person.put("log.md", "".join(lines))["hash"]
    for place in (0, 1, 4999, 5000, *chance.sample(range(5000), 12)):
        content = "".join([*lines[:place], f"{TOKEN}\n", *lines[place + chance.choice([0, 1, 900]) :]])
        refusal = agent.refused("write_note", path="log.md", content=content, baseHash=base)
        assert f"Line {place + 1} " in refusal["error"]
    # Here the new text is harmless, and makes a credential only with what was there.
    person("edit_note", path="log.md", op="replace", find="Line 700 ", text=f"Line 700 {TOKEN[:20]} {TOKEN[20:]} ")
    joining = {"op": "replace", "find": f" {TOKEN[20:]} ", "text": f"{TOKEN[20:]} "}
    assert agent.refused("edit_note", path="log.md", **joining)["reason"] == "credential_refused"
    assert agent("edit_note", path="log.md", op="replace", find="Line 2501 ", text="Line 2501, changed, ")["commit"]


def test_replacing_a_large_attachment_does_not_load_the_old_one(yard, monkeypatch):
    yard.configure(max_note_size=100_000)
    agent, read, sizes = yard.agent(), Repository.read, []
    base = agent("write_file", path="scan.bin", data=b"one " * 500_000)["hash"]
    monkeypatch.setattr(Repository, "read", lambda *given: (data := read(*given), sizes.append(len(data)))[0])
    assert agent("write_file", path="scan.bin", data=b"two " * 500_000, baseHash=base)["commit"]
    assert max(sizes) < 100_000
