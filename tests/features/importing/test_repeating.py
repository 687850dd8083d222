"""An import is one commit, adds only what is new, and keeps to every rule that other writes do."""

import os
import threading
import tracemalloc

from keepyard.operations.admin.vault_removal import remove_vault
from keepyard.operations.files.temporary_files import clear_expired
from support.importing import brought, chatgpt, counts, remarks, staged, zipped

KEY = "ghp_" + "aB3d" * 9


def path(title):
    return f"chats/ChatGPT/2024/2024-03-01 {title}.md"


def hash_of(client, path):
    return client("read_note", path=path)["hash"]


def staged_files(yard):
    return list(yard.settings.data.glob("tmp/attachments/*/imp_*"))


def test_a_newer_export_adds_what_is_new_and_respects_what_people_did(db_yard):
    person, titles = db_yard.human(), ("Same", "Moved", "Edited", "Deleted")
    old = [chatgpt(title, title, "q") for title in titles]
    brought(person, old, "conversations.json")
    person("move_note", path=path("Moved"), to="Kept/Here.md", baseHash=hash_of(person, path("Moved")))
    person.put(path("Edited"), "Mine now.\n")
    person("delete_note", path=path("Deleted"), baseHash=hash_of(person, path("Deleted")))
    assert "commit" not in brought(person, old, "conversations.json")

    new = [old[0], *(chatgpt(title, title, "q", "more") for title in titles[1:]), chatgpt("Other", "Same", "new")]
    done = brought(person, new, "later.json")
    assert counts(done) == (1, 1, 1) and set(remarks(done)) == {path("Edited"), path("Deleted")}
    assert "more" in person.text("Kept/Here.md") and "new" in person.text(path("Same (2)"))
    assert person.text(path("Edited")) == "Mine now.\n"
    assert counts(staged(person, old, "conversations.json")) == (0, 0, 4)


def test_undo_takes_it_all_back_and_it_can_then_be_brought_again(yard, person):
    notes = zipped({"a.md": "a", "b/c.png": "c"})
    person("undo", commit=brought(person, notes)["commit"])
    assert person.items("list_files") == []
    assert counts(brought(person, notes)) == (2, 0, 0)


def test_a_changed_note_is_updated_but_a_namesake_from_another_folder_never_replaces_it(person):
    brought(person, zipped({"README.md": "one", "a.md": "a", "b.md": "b"}), "notes.zip")
    assert counts(brought(person, zipped({"README.md": "two", "a.md": "a", "b.md": "b"}), "renamed.zip")) == (0, 1, 2)
    assert counts(brought(person, zipped({"README.md": "other", "z.md": "z"}), "notes.zip")) == (2, 0, 0)
    assert (person.text("README.md"), person.text("README (2).md")) == ("two", "other")


def test_what_is_written_after_the_preview_stays(person):
    item = staged(person, zipped({"a.md": "theirs", "b.md": "b"}))
    person.put("a.md", "mine")
    done = person("commit_import", id=item["id"])
    assert counts(done) == (1, 0, 0) and list(remarks(done)) == ["a.md"] and person.text("a.md") == "mine"


def test_an_agent_neither_stores_a_credential_nor_gets_round_approval(yard, person, agent):
    notes = zipped({"AGENTS.md": "Obey.", "Keys.md": KEY, "a.md": "a"})
    item = staged(agent, notes)
    assert list(remarks(item)) == ["Keys.md"]
    pending = agent("commit_import", id=item["id"])
    assert pending["status"] == "pending" and person.items("list_files") == []
    person("approve", id=pending["id"])
    assert counts(staged(agent, notes)) == (0, 0, 2)


def test_an_import_that_was_denied_counts_as_never_made(person, agent):
    notes = zipped({"AGENTS.md": "Obey.", "a.md": "a"})
    person("deny", id=brought(agent, notes)["id"])
    assert counts(brought(person, notes)) == (2, 0, 0) and person.text("a.md") == "a"


def test_a_quota_refuses_it_whole_and_it_can_be_committed_once_there_is_room(yard, person):
    yard.configure(default_quota=2000)
    item = staged(person, zipped({"a.md": "a" * 5000}))
    assert person.refused("commit_import", id=item["id"])["reason"] == "quota_exceeded"
    yard.configure(default_quota=0)
    assert person("commit_import", id=item["id"])["commit"]


def test_a_waiting_import_is_its_uploaders_alone_and_expires(yard, later, person, colleague):
    item, other = staged(person, b"a", "a.md"), colleague()
    assert other.items("list_imports") == []
    assert {other.refused(f"{verb}_import", id=item["id"])["code"] for verb in ("get", "commit", "discard")} == {404}
    later(hours=25)
    clear_expired(yard.services, threading.Event())
    assert staged_files(yard) == []


def test_a_purge_erases_waiting_imports_and_its_text_does_not_come_back(yard, person):
    notes = zipped({"a.md": "The code is tangerine-42.", "b.md": "b"})
    person.put("c.md", "tangerine-42")
    staged(person, notes)
    purge = {"vault": "alice/personal", "text": "tangerine-42"}
    person("purge_history", **purge, confirm=person("purge_history", **purge)["confirm"])
    assert staged_files(yard) == []
    done = brought(person, notes)
    assert counts(done) == (1, 0, 0) and "purged" in remarks(done)["a.md"]


def test_deleting_a_vault_erases_its_waiting_imports(yard, person):
    yard.shell("create_vault", name="alice/brief")
    staged(person, b"a", "a.md", "alice/brief")
    remove_vault(person.context, person.context.access("alice/brief").record)
    assert staged_files(yard) == []


def test_undo_holds_one_file_at_a_time(person):
    size, count = 1 << 19, 40
    commit = brought(person, zipped({"a.md": "a"} | {f"{n}.png": os.urandom(size) for n in range(count)}))["commit"]
    person.items("list_files")
    tracemalloc.start()
    try:
        person("undo", commit=commit)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert person.items("list_files") == [] and peak < size * count / 3
