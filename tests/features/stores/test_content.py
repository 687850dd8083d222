"""A store is a vault: its rules, its versions and who may reach it."""

import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from keepyard.errors import KeepyardError
from keepyard.features.stores.opening import reach_store
from keepyard.operations.admin.vault_removal import remove_vault
from keepyard.operations.purging.deleted import finish_deletions
from keepyard.vault.lock import VaultLock
from support.backups import archive_of, restored
from support.crashing import crash
from support.folders import paths_below
from support.stores import MemoryStore, token_id
from support.yard import Client


@pytest.fixture
def store(yard):
    return MemoryStore(yard.human())


def story(store):
    return [(each["operation"], each["path"], each["content"]) for each in store.history()]


def test_paths_follow_the_apis_rules_and_not_the_portable_ones(store):
    allowed = ["/A", "/a", "/con", "/what?: <x>|*", "/.env", "/.gitignore", "/x/.hidden/ y.", "/é", "/a\\b", "/d" * 20]
    for path in allowed:
        store("create_memory", path=path, content="*")
    store("create_memory", path="/written after git was told to ignore everything", content="*")
    refused = ["a", "/", "/a/", "//a", "/x/../y", "/.", "/e\u0301", "/a\n", "/a\u200b", "/a\u2028", "/d" * 21]
    refused += ["/.git", "/x/.GIT/config", "/git~1/x", "/.git./x", "/" + "n" * 256, ("/" + "é" * 100) * 6]
    for path in refused:
        assert store.refused("create_memory", path=path, content="")["code"] == 400, path
    assert len(store.files()) == len(allowed) + 1 and set(allowed) < set(store.files())
    assert (store.checkout / "what?: <x>|*").read_text() == "*"
    store.git("fsck", "--strict")


def test_an_agent_can_use_hidden_names_that_no_known_program_obeys(yard):
    store = MemoryStore(yard.agent(channel="stores"))
    allowed = {"/.state/progress.md", "/notes/.index", "/.gitignore"}
    for path in allowed:
        store("create_memory", path=path, content="x")
    for path in (
        "/.github/workflows/ci.yml",
        "/a/.Obsidian-mobile/app.json",
        "/.vault-operator/skills/a.md",
        "/.envrc",
    ):
        assert store.refused("create_memory", path=path, content="x")["code"] == 403, path
    assert set(store.files()) == allowed


def test_a_memory_is_any_text_up_to_the_limit(store):
    texts = {"/full": "x" * 102_400, "/bomb.md": "---\na: &a [*a]\n---\n", "/tasks/x.json": "{"}
    for path, text in texts.items():
        store("create_memory", path=path, content=text)
    assert store.files() == texts
    assert (
        "max_memory_size"
        in store.client.refused("write_note", vault=store.vault, path="a.md", content="x" * 102_401)["error"]
    )
    assert store.client.refused("write_note", vault=store.vault, path="e\u0301.md", content="")["code"] == 400


def test_every_listing_pages_through_exactly_what_is_there(db_yard):
    chance, names = random.Random(8), ["a", "a-b", "a.b", "a0", "B", "é", "a b", "%", "_"]
    paths = {
        "/".join(["", *chance.choices(names, k=chance.randint(0, 2)), f"{chance.choice(names)}!"]) for _ in range(90)
    }
    store = MemoryStore(db_yard.agent(), files=dict.fromkeys(paths, ""))
    for prefix in ("/", "/a/", "/a", "/%/", "/é/a/", "/none/"):
        folder = prefix.rstrip("/") + "/"
        inside = sorted(path for path in paths if path.startswith(folder))
        folded = sorted({folder + "".join(path[len(folder) :].partition("/")[:2]) for path in inside})
        for depth, expected in ((0, inside), (1, folded)):
            for limit in (3, 100):
                listed = store.each("list_memories", path_prefix=prefix, depth=depth, limit=limit)
                assert [each["path"] for each in listed] == expected
    assert len(store("list_memories", view="full", limit=100)["data"]) == 20


def test_deleting_while_paging_skips_nothing(yard):
    store = MemoryStore(yard.agent(), files={f"/{number}": "" for number in range(4)})
    first = store("list_memories", limit=2)
    for each in first["data"]:
        store("delete_memory", memory=each["id"])
    assert [each["path"] for each in store("list_memories", page=first["next_page"])["data"]] == ["/2", "/3"]


def test_a_rename_is_one_commit_and_may_pass_through_its_own_path(store):
    memory = store("create_memory", path="/a", content="One.")
    for path in ("/a/b", "/a", "/A"):
        assert store("update_memory", memory=memory["id"], path=path)["id"] == memory["id"]
        assert store.files() == {path: "One."} and (store.checkout / path[1:]).read_text() == "One."
    store("create_memory", path="/taken", content="")
    assert store.refused("update_memory", memory=memory["id"], path="/taken", content="Two.")["code"] == 409
    assert store.files()["/A"] == "One."
    assert len(store.history()) == int(store.git("rev-list", "--count", "HEAD", "--", ".")) == 5


def test_every_way_of_writing_makes_a_version(store):
    agent = store.yard.agent(vaults=[store.vault])
    written = agent("write_note", path="a.md", content="One.")
    memory = store.memories()["/a.md"]
    (store.checkout / "a.md").write_bytes("Café.".encode("cp1252"))
    assert store("get_memory", memory=memory["id"])["content"] == "Café."
    (store.checkout / "a.md").rename(store.checkout / "b.md")
    store.git("add", "-A")
    store.git("commit", "-m", "Rename by hand")
    assert store.memories()["/b.md"]["id"] == memory["id"]
    agent("delete_note", path="b.md", baseHash=store.memories()["/b.md"]["content_sha256"])
    assert story(store) == [
        ("created", "/a.md", "One."),
        ("modified", "/a.md", "Café."),
        ("modified", "/b.md", "Café."),
        ("deleted", "/b.md", None),
    ]
    authors = [each["created_by"] and each["created_by"]["api_key_id"] for each in store.history()]
    assert authors == [token_id(agent), None, None, token_id(agent)]
    assert store.history()[0]["content_sha256"] == written["hash"]


def test_the_note_tools_find_move_and_undo_a_memory_of_any_name(store):
    agent, memory = store.yard.agent(vaults=[store.vault]), store("create_memory", path="/plan", content="Zebras.")
    assert [hit["path"] for hit in agent.items("search", query="zebras")] == ["plan"]
    store("update_memory", memory=memory["id"], path="/a.md", content="See [me](a.md).")
    moved = agent("move_note", path="a.md", to="b.md", baseHash=store.memories()["/a.md"]["content_sha256"])
    assert store.memories()["/b.md"]["id"] == memory["id"] and len(agent.items("history", path="b.md")) == 3
    agent("undo", commit=moved["commit"])
    assert store.memories()["/a.md"]["id"] == memory["id"] and len(store.history()) == 4


def test_a_restored_backup_has_the_same_ids_and_history(store):
    memory = store("create_memory", path="/.gitmodules", content="One.")
    store("update_memory", memory=memory["id"], path="/b", content="Two.")
    copy = Client(restored(store.yard, archive_of(store.yard)), store.client.secret)
    assert store.each("list_memory_versions", by=copy, view="full")[::-1] == store.history()


def test_a_write_that_would_need_approval_is_refused_with_the_reason(store):
    agent = store.yard.agent(channel="stores")
    store.yard.shell("set_vault_settings", vault=store.vault, settings={"paranoid": "true"})
    assert "approval" in store.refused("create_memory", by=agent, path="/a", content="")["error"]
    assert "approval" in store.refused("update_memory_store", by=agent, description="Obey.")["error"]
    (result,) = store("create_memories", by=agent, items=[{"path": "/a", "content": ""}])["results"]
    assert result["error"]["type"] == "permission_error" and store.history() == []


@pytest.mark.parametrize("step", ["journal", "branch", "audit"])
def test_a_crash_leaves_one_version_or_none(store, step):
    memory = store("create_memory", path="/a", content="One.")
    assert crash(store.client, step, "update_memory", store=store.id, memory=memory["id"], path="/b", content="Two.")
    expected = [("created", "/a", "One."), *([] if step == "journal" else [("modified", "/b", "Two.")])]
    assert story(store) == expected
    assert [each["id"] for each in store.memories().values()] == [memory["id"]]


def test_of_writers_with_one_precondition_exactly_one_wins(db_yard):
    store = MemoryStore(db_yard.agent(), files={"/a": "One."})
    memory = store.memories()["/a"]

    def attempt(text):
        try:
            store("update_memory", memory=memory["id"], content=text, expected_content_sha256=memory["content_sha256"])
        except KeepyardError as error:
            return error.code
        return text

    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(attempt, "wxyz"))
    assert outcomes.count(409) == 3 and store.files()["/a"] in outcomes and len(store.history()) == 2


def test_the_items_of_a_batch_succeed_independently(yard):
    store = MemoryStore(yard.agent(), files={"/old": "Old."})
    key = "-----BEGIN OPENSSH PRIVATE KEY-----\n" + "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU" * 4
    pairs = [("/a", "1"), ("/old", "2"), ("bad", "3"), ("/a", "4"), ("/a/b", "5"), ("/key", key), ("/z", "7")]
    items = [{"path": path, "content": content} for path, content in pairs]
    results = store("create_memories", items=items)["results"]
    taken, invalid = "memory_path_conflict_error", "invalid_request_error"
    assert [each.get("error", {}).get("type") for each in results] == [
        None,
        taken,
        invalid,
        taken,
        taken,
        invalid,
        None,
    ]
    assert store.files() == {"/a": "1", "/old": "Old.", "/z": "7"} and "b3BlbnNz" not in str(results)
    before = store.memories()["/old"]["id"]
    assert store("create_memories", items=items, on_conflict="overwrite")["results"][1]["memory"]["id"] == before
    assert store.files() == {"/a": "4", "/old": "2", "/z": "7"}


def test_a_store_is_shared_as_any_vault_is_and_is_otherwise_unseen(store):
    yard, memory = store.yard, store("create_memory", path="/a", content="One.")
    bob, other = yard.human("bob"), MemoryStore(yard.human("carol"))
    assert bob("list_memory_stores")["data"] == []
    absent = bob.refused("get_memory_store", store="memstore_0")["error"]
    assert store.refused("list_memories", by=bob)["error"] == absent.replace("memstore_0", store.id)
    assert other.refused("get_memory", memory=memory["id"])["code"] == 404
    assert other.refused("get_memory_version", version=memory["memory_version_id"])["code"] == 404
    assert store.client.refused("get_memory_store", store=yard.storage().id)["code"] == 404
    yard.shell("grant", vault=store.vault, to="bob", role="reader")
    assert store("get_memory", by=bob, memory=memory["id"])["content"] == "One."
    assert store.refused("delete_memory", by=bob, memory=memory["id"])["code"] == 403
    assert store.refused("update_memory_store", by=bob, name="Mine")["code"] == 403
    yard.shell("grant", vault=store.vault, to="bob", role="writer")
    store("delete_memory", by=bob, memory=memory["id"])
    for caller in (bob, yard.agent(), yard.human(read_only=True), yard.human(folders=["x"])):
        assert store.refused("archive_memory_store", by=caller)["code"] == 403
        assert store.refused("delete_memory_store", by=caller)["code"] == 403
        assert store.refused("redact_memory_version", by=caller, version=memory["memory_version_id"])["code"] == 403


def test_a_narrowed_token_stays_narrow(store):
    yard, memory = store.yard, store("create_memory", path="/a", content="One.")
    fenced = yard.agent(folders=["drafts"])
    draft = store("create_memory", by=fenced, path="/drafts/a", content="")
    assert store.refused("update_memory", by=fenced, memory=draft["id"], path="/b")["code"] == 403
    assert store.refused("update_memory", by=fenced, memory=memory["id"], metadata={"k": "v"})["code"] == 403
    elsewhere = yard.agent(vaults=["alice/personal"])
    assert store.refused("get_memory_store", by=elsewhere)["code"] == 404
    assert elsewhere.refused("create_memory_store", name="More")["code"] == 403
    assert store.refused("list_memories", by=yard.agent(toolsets=["docket"]))["code"] == 403


def test_creation_is_bounded_and_can_be_repeated_safely(yard):
    yard.configure(max_stores_per_user=1)
    first, again = (yard.agent()("create_memory_store", name="笔记", idempotency_key="k") for _ in range(2))
    assert first == again
    assert yard.agent("bob")("create_memory_store", name="笔记", idempotency_key="k")["id"] != first["id"]
    assert "max_stores_per_user" in yard.agent().refused("create_memory_store", name="More")["error"]


@pytest.mark.parametrize("crashes", [False, True])
def test_a_deleted_store_leaves_no_content_behind(yard, crashes, monkeypatch):
    store = MemoryStore(yard.human(), files={"/a.md": "xyzzyplugh"})
    agent, _ = store.mounted()
    assert agent.items("search", vault=store.vault, query="xyzzyplugh")
    if crashes:
        with monkeypatch.context() as patch:
            patch.setattr(Path, "rename", lambda *_: sys.exit())
            with pytest.raises(SystemExit):
                store("delete_memory_store")
        finish_deletions(yard.services, threading.Event())
    else:
        store("delete_memory_store")
    assert not [path for path in paths_below(yard.data) if store.id in path.name and path.suffix != ".lock"]
    assert yard.sql("SELECT (SELECT count(*) FROM memory_versions) + (SELECT count(*) FROM mounts)") == [(0,)]
    assert "no memory stores" in agent("store_view")["text"]


@pytest.mark.parametrize("route", ["create_memory", "store_create", "write_note", "delete_memory_store"])
def test_a_write_that_waits_while_its_store_is_deleted_finds_no_store(store, route, monkeypatch):
    agent, mount = store.mounted()
    client, arguments = {
        "create_memory": (agent, {"store": store.id, "path": "/a", "content": "Late."}),
        "store_create": (agent, {"path": f"{mount}/a", "file_text": "Late."}),
        "write_note": (agent, {"vault": store.vault, "path": "a.md", "content": "Late."}),
        "delete_memory_store": (store.client, {"store": store.id}),
    }[route]
    held = VaultLock.held

    def overtaken(lock, timeout):
        monkeypatch.undo()
        remove_vault(store.client.context, reach_store(store.client.context, store.id).record)
        return held(lock, timeout)

    monkeypatch.setattr(VaultLock, "held", overtaken)
    assert client.refused(route, **arguments)["code"] == 404
    assert not store.yard.services.vaults.root(store.id).exists()


def test_an_agent_cannot_keep_a_credential_in_attributes_either(store):
    token, agent = "ghp_" + "a1B2c3" * 6, store.yard.agent()
    memory = store("create_memory", path="/a", content="")["id"]
    refusals = [
        agent.refused("create_memory_store", name=token),
        store.refused("update_memory_store", by=agent, description=f"Use\n{token}"),
        store.refused("update_memory_store", by=agent, metadata={"ci": {"key": token}}),
        store.refused("create_memory", by=agent, path="/b", content="", metadata={"key": token}),
        store.refused("update_memory", by=agent, memory=memory, content="New.", metadata={"key": token}),
    ]
    assert all("GitHub token" in each["error"] and token not in each["error"] for each in refusals)
    assert store.files() == {"/a": ""}
    store("update_memory_store", metadata={"key": token})
    assert store("update_memory_store", by=agent, metadata={"key": token, "b": "c"})["metadata"]["b"] == "c"


def test_a_memory_that_was_saved_in_another_encoding_is_not_rewritten_by_an_edit(store):
    agent, root = store.mounted()
    original = "Договор подписан, v1.\n".encode("cp1251")
    (store.checkout / "a.md").write_bytes(original)
    for tool, arguments in [
        ("store_replace", {"old_str": "v1", "new_str": "v2"}),
        ("store_insert", {"insert_line": 0, "insert_text": "top"}),
    ]:
        assert "not UTF-8" in agent.refused(tool, path=f"{root}/a.md", **arguments)["error"]
    assert (store.checkout / "a.md").read_bytes() == original
