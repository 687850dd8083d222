"""Each kind of export is recognised from its content, and arrives as what a vault would call its own."""

import json
import zipfile

import pytest

from support.folders import checked_out
from support.importing import brought, chatgpt, counts, remarks, staged, zipped

A, B, C, D = ("a" * 32, "b" * 32, "c" * 32, "d" * 32)
KEY = "ghp_" + "aB3d" * 9


def files(yard):
    return sorted(each for each in checked_out(yard.checkout()) if not each.startswith("."))


def test_notes_keep_their_bytes_and_what_cannot_come_is_named(yard, person):
    odd = "café\r\n".encode("cp1252")
    inside = {"Odd.md": odd, "pics/a.png": b"\x89PNG\0", "Pics/b.png": b"b", "odd.md": "twin", "What?.md": "q"}
    unfit = {".obsidian/app.json": "{}", "id_rsa": "k", "app.yaml": f"token: {KEY}", "zeros.bin": bytes(40 << 20)}
    entries = {f"Vault/{name}": content for name, content in (inside | unfit).items()}
    done = brought(person, zipped(entries | {"../out.md": "x", "/etc/out.md": "x", "__MACOSX/Vault/._Odd.md": "x"}))
    assert files(yard) == ["Odd.md", "Pics/a.png", "Pics/b.png", "What-.md", "odd (2).md"]
    assert (yard.checkout() / "Odd.md").read_bytes() == odd
    assert set(remarks(done)) == {"../out.md", "/etc/out.md", ".obsidian/", "id_rsa", "app.yaml", "zeros.bin"}
    assert set(remarks(done, "notices")) == {"What-.md", "odd (2).md"}


@pytest.mark.parametrize(("name", "encoding"), [("Café.md", "utf-8"), ("Заметки о плане.md", "cp866")])
def test_names_are_read_in_the_encoding_that_the_zip_does_not_declare(yard, person, name, encoding):
    raw = name.encode(encoding)
    brought(person, zipped({"x" * len(raw): "text"}).replace(b"x" * len(raw), raw))
    assert files(yard) == [name]


def test_notion_loses_its_ids_and_keeps_its_links(yard, person):
    home = f"# Home\n\n[Plan](Home/Plan%20(draft%20{B}.md) [Other](https://www.notion.so/Plan-{C}?pvs=21)\n\n"
    row = f"# Ship it\n\nStatus: Done\nCreated: March 1, 2024 3:04 PM\nPage: Home (../../Home%20{A}.md)\n\nBody"
    parts = {
        "Part-1.zip": {
            f"Home {A}.md": f"{home}![](Home/a%20b.png) [Tasks](Home/Tasks%20{D}.csv)",
            f"Home/Plan (draft {B}.md": "# First",
            f"Home/Plan (draft {C}.md": "# Second",
            f"Agents {'f' * 32}.md": "# Agents",
        },
        "Part-2.zip": {
            "Home/a b.png": "png",
            f"Home/Tasks {D}.csv": "\ufeffName\r\n",
            f"Home/Tasks {D}_all.csv": "\ufeffName,Status,Created,Page\r\nShip it,Done,,\r\n",
            f"Home/Tasks/Ship it {'e' * 32}.md": row,
        },
    }
    done = brought(person, zipped({name: zipped(part) for name, part in parts.items()}))
    linked = ["Home/Plan (draft (2).md", "Home/Plan (draft.md", "Home/Tasks.md", "Home/a b.png"]
    assert done["preview"]["kind"] == "notion"
    assert set(files(yard)) == {"Agents (2).md", "Home.md", "Home/Tasks.csv", "Home/Tasks/Ship it.md", *linked}
    for path in linked[:3]:
        assert "Home.md" in str(person("get_backlinks", path=path))
    assert "![](Home/a%20b.png)" in person.text("Home.md")
    assert "| [Ship it](Tasks/Ship%20it.md) | Done |" in person.text("Home/Tasks.md")
    assert 'Status: Done\ncreated: "2024-03-01T15:04"\nPage: "[[Home|Home]]"' in person.text("Home/Tasks/Ship it.md")


def test_chatgpt_gives_the_branch_that_was_shown_with_its_date_and_pictures(yard, person):
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://file-Ab1"}
    asked = {"content_type": "multimodal_text", "parts": [picture, "What is this?"]}
    one = chatgpt("c1", "Otters: why?", asked, "An otter.\ue200cite\ue202turn0search1\ue201 \udc00\n```py\nx", "Thanks")
    one["mapping"]["old"] = chatgpt("", "", "", "A beaver.")["mapping"]["2"]
    split = {"conversations-000.json": [one, {"mapping": 3}], "conversations-001.json": [chatgpt("c2", None, KEY)]}
    done = brought(person, zipped({name: json.dumps(each) for name, each in split.items()} | {"file-Ab1-o.png": "png"}))
    text = person.text("chats/ChatGPT/2024/2024-03-01 Otters why.md")
    assert 'created: "2024-03-01T11:00:00.500Z"' in text
    assert text.endswith(
        "## You\n\n![image](../files/file-Ab1-o.png)\n\nWhat is this?\n\n"
        "## ChatGPT\n\nAn otter. \ufffd\n```py\nx\n```\n\n## You\n\nThanks\n"
    )
    assert "chats/ChatGPT/files/file-Ab1-o.png" in files(yard)
    assert list(remarks(done)) == ["conversations-000.json, entry 2"]
    assert "[redacted]" in person.text(redacted := "chats/ChatGPT/2024/2024-03-01 Untitled.md")
    assert "GitHub token" in remarks(done, "notices")[redacted]


def test_a_conversation_too_long_for_one_note_comes_whole_in_several(yard):
    yard.configure(max_note_size=8000)
    lines = [f"line {number} é" for number in range(2000)]
    brought(yard.human(), [chatgpt("c", "Long", "\n".join(lines), "Short")], "conversations.json")
    texts = [(yard.checkout() / name).read_text() for name in files(yard)]
    assert len(texts) > 3
    assert sorted(line for text in texts for line in text.splitlines() if line.startswith("line")) == sorted(lines)


def test_claude_gives_conversations_projects_and_memory(yard, person):
    artifact = {"type": "tool_use", "name": "artifacts", "input": {"title": "Poem", "content": "Roses"}}
    blocks = [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Here."}, artifact]
    messages = [
        {"uuid": "1", "sender": "human", "text": "A poem", "content": [], "created_at": "1"},
        {"uuid": "2", "sender": "assistant", "text": "Replaced", "parent_message_uuid": "1", "created_at": "2"},
        {"uuid": "3", "sender": "assistant", "content": blocks, "parent_message_uuid": "1", "created_at": "3"},
    ]
    export = {
        "conversations.json": [
            {"uuid": "u", "name": "Verse", "created_at": "2025-02-03T04:05:06Z", "chat_messages": messages}
        ],
        "projects.json": [{"uuid": "p", "name": "Book", "docs": [{"uuid": "d", "filename": "a.md", "content": "A"}]}],
        "memories.json": [{"conversations_memory": "Writes verse.", "project_memories": {"p": "Due in May."}}],
        "users.json": [{"email_address": "alice@example.org"}],
    }
    brought(person, zipped({name: json.dumps(each) for name, each in export.items()}))
    chat = "chats/Claude/2025/2025-02-03 Verse.md"
    memories = ["memory/book.md", "memory/what-claude-knows-about-me.md"]
    assert files(yard) == [chat, "chats/Claude/projects/Book/a.md", *memories]
    assert person.text(chat).endswith("## You\n\nA poem\n\n## Claude\n\nHere.\n\n**Poem**\n\n```\nRoses\n```\n")


def test_a_graph_becomes_linked_memories_that_agents_use(yard, person, agent):
    agent("remember", topic="Acme", content="Ours.")
    records = [
        {"type": "entity", "name": "Build_Server", "entityType": "machine", "observations": ["Runs on Fridays"]},
        {"type": "entity", "name": "ACME", "entityType": "company", "observations": ["Theirs"]},
        {"type": "relation", "from": "Build_Server", "to": "ACME", "relationType": "owned_by"},
    ]
    brought(person, "\r\n".join(map(json.dumps, records)).encode("utf-16"), "anything.txt")
    assert files(yard) == ["memory/acme-company.md", "memory/acme.md", "memory/build-server.md"]
    assert "memory/build-server.md" in str(person("get_backlinks", path="memory/acme-company.md"))
    assert "Runs on Fridays" in str(agent("get_context", topic="build server"))
    known = agent("read_note", path="memory/build-server.md")["hash"]
    assert agent("remember", topic="build server", content="Daily.", baseHash=known)["path"] == "memory/build-server.md"


def test_claude_code_gives_its_memories_and_never_a_transcript(yard, person):
    fact = "---\nname: {}\ndescription: In short\nmetadata:\n  type: feedback\n---\n{}"
    projects = {
        "-home-alice-app/memory/MEMORY.md": "# Memory\n- [Tests](feedback_tests.md) — real ones\n",
        "-home-alice-app/memory/feedback_tests.md": fact.format("testing", "No mocks. See [[db_notes]]."),
        "-home-alice-app/memory/db_notes.md": "# Database\nPostgres.",
        "-home-alice-site/memory/MEMORY.md": "- Deploys by rsync\n",
        "-home-alice-site/memory/testing.md": fact.format("testing", "By hand."),
        "-home-alice-site/0cf4d6b9-e745-4e4d-b480-14f6737d58ad.jsonl": '{"sessionId": "s"}',
    }
    brought(person, zipped(projects))
    assert files(yard) == [f"memory/{name}.md" for name in ("database", "notes-on-site", "testing-site", "testing")]
    text = person.text("memory/testing.md")
    assert "type: preference" in text and "2024-05-06" in text
    assert text.endswith("In short\n\nNo mocks. See [[memory/database]].\n")
    assert counts(staged(person, zipped(projects))) == (0, 0, 4)


@pytest.mark.parametrize("notes", [{"memory/MEMORY.md": "a", "Plan.md": "b"}, {f"{A}.md": "a"}])
def test_notes_that_only_resemble_an_export_are_notes(person, notes):
    assert staged(person, zipped(notes))["preview"]["kind"] == "notes"


WHOLE = json.dumps([chatgpt("a", "A", "a"), chatgpt("b", "B", "b")]).encode()
NOTES = zipped({"a.md": "some text " * 50})
LOCKED = NOTES.replace(zipfile.stringCentralDir + NOTES[NOTES.index(b"PK\1\2") + 4 :][:5], b"PK\1\2\x14\3\x14\0\1")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("conversations.json", WHOLE[:-30], "is cut short, after 1 whole"),
        ("conversations.json", b"[]", "holds no conversations"),
        ("conversations.json", b'[{"a": 1}]', "neither ChatGPT's nor Claude's"),
        ("notes.zip", NOTES[:-30], "damaged or cut short"),
        ("notes.zip", NOTES[:36] + b"\xff" * 8 + NOTES[44:], '"a.md" is damaged'),
        ("notes.zip", LOCKED, "password"),
        ("notes.zip", b"<html>Link expired</html>", "is not a zip"),
        ("notes.zip", b"", "is empty"),
        ("notion.zip", zipped({f"Home {A}.html": ""}), "Markdown & CSV"),
        ("memory.jsonl", b'{"type":"entity","name":"a","observations":[]}\n{"type":', "Line 2"),
        ("session.jsonl", b'{"type":"user","sessionId":"s"}', "is a transcript"),
        ("report.pdf", b"%PDF-1.7", "no export that Keepyard knows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_or_broken_file_is_refused_with_the_cause(yard, person, name, data, cause):
    item = staged(person, data, name)
    assert item["state"] == "failed" and cause in item["error"]
    assert person.refused("commit_import", id=item["id"])["code"] == 400
    assert not list(yard.settings.data.glob("tmp/**/upload"))


def test_a_zip_that_unpacks_past_the_limit_is_refused_even_inside_another(yard):
    yard.configure(max_import_size=100_000)
    assert "max_import_size" in staged(yard.human(), zipped({"in.zip": zipped({"a.md": "a" * 200_000})}))["error"]


def test_numbers_that_json_lacks_are_no_fault_and_their_names_stay_in_text(person):
    said = 'It gave \\", NaN, -Infinity, "NaN" ' * 20_000
    export = [chatgpt(name, name, said) | {"scores": [float("nan"), float("-inf")]} for name in ("One", "Two")]
    assert counts(brought(person, export, "conversations.json")) == (2, 0, 0)
    assert said.strip() in person.text("chats/ChatGPT/2024/2024-03-01 Two.md")
