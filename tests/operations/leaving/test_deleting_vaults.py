"""A deleted vault is gone for everyone at once, comes back whole, and after 30 days leaves nothing."""

import shutil
import threading
from contextlib import suppress

import pytest

from keepyard.db import mirrors, webhooks
from keepyard.errors import NotFound
from keepyard.operations.hosting import checks
from keepyard.operations.leaving.deleted_vaults import erase_expired
from keepyard.operations.purging.deleted import LocalCopies, deletion_markers, finish_deletions
from keepyard.operations.search.semantic import semantic_index_of
from keepyard.vault.changes import Change, ChangeSet
from support.agents import agent_of
from support.backups import archive_of, records, restored
from support.docket import record
from support.listener import listening
from support.live import watching
from support.models import tiny_embedder
from support.oauth import rpc, signed_in
from support.purging import SECRET, holding
from support.stores import MemoryStore

VAULT, PATH = "alice/plans", f"{SECRET}.md"
GUARD = "hooks:\n  pre_tool_use:\n    - {match: {tool: capture}, action: block, reason: Guarded}\n"


def shared(yard):
    """Alice owns the vault, and bob is its admin."""
    alice, bob = yard.human(), yard.human("bob")
    alice("create_vault", name=VAULT)
    alice("grant", vault=VAULT, to="bob", role="admin")
    alice.put(PATH, f"otter {SECRET}", vault=VAULT)
    return alice, bob


def run_jobs(yard):
    erase_expired(yard.services, threading.Event())
    finish_deletions(yard.services, threading.Event())


def test_every_surface_answers_as_for_a_vault_that_never_was(yard):
    alice, bob = shared(yard)
    agent, server = yard.agent("bob", vaults=[VAULT], toolsets=["all"]), yard.serve()
    upload = agent("create_upload_link")["url"].partition("/upload/")[2]
    yard.shell("set_vault_settings", vault=VAULT, settings={"paranoid": True})
    held = agent("write_note", path="held.md", content="x")["id"]
    assert server.http(bob).get(f"/api/v1/vaults/{VAULT}/notes/{PATH}").status_code == 200

    assert server.http(alice).delete(f"/api/v1/vaults/{VAULT}").json()["name"] == VAULT
    for person in (alice, bob):
        http = server.http(person)
        assert http.get(f"/api/v1/vaults/{VAULT}/notes/{PATH}").status_code == 404
        assert http.get(f"/git/{VAULT}.git/info/refs?service=git-upload-pack").status_code == 404
        assert person.items("search_vaults", query="otter") == person.items("list_approvals") == []
        assert VAULT not in str([person("list_vaults"), person("get_context", topic="otter"), person("list_tokens")])
        assert person.refused("approve", id=held)["code"] == 404
    assert server.http().put(f"/upload/{upload}?name=a.txt", content=b"x").status_code == 404
    assert yard.shell.refused("read_note", vault=VAULT, path=PATH)["reason"] == "unknown_vault"
    reply = rpc(server.http(), agent.secret, "tools/call", name="read_note", arguments={"path": PATH}).json()
    assert reply["result"]["isError"] and "default vault is gone" in reply["result"]["content"][0]["text"]


def test_only_the_owner_deletes_lists_restores_and_erases(yard):
    alice, bob = shared(yard)
    yard.user("root", admin=True)
    root = yard.human("root")
    assert bob.refused("delete_vault", vault=VAULT)["code"] == 403
    assert root.refused("delete_vault", vault=VAULT)["code"] == 404
    assert yard.agent().refused("delete_vault", vault=VAULT)["reason"] == "human_only"
    assert alice.refused("delete_vault")["code"] == alice.refused("delete_vault", vault="")["code"] == 400
    assert alice.refused("erase_vault", id=VAULT)["code"] == 404
    gone = alice("delete_vault", vault=VAULT)
    assert alice.items("list_deleted_vaults") == [gone]
    for other in (bob, root):
        assert other.items("list_deleted_vaults") == []
        for operation in ("restore_vault", "erase_vault"):
            assert {other.refused(operation, id=each)["code"] for each in (gone["id"], VAULT)} == {404}


def test_a_teams_vault_is_its_admins_to_delete_and_does_not_keep_them_in_the_team(yard):
    alice, bob = yard.human(), yard.human("bob")
    yard.shell("add_team", name="crew", admin="alice")
    yard.shell("join_team", team="crew", user="bob")
    alice("create_vault", name="crew/wiki")
    assert bob.refused("delete_vault", vault="crew/wiki")["code"] == 403
    alice("delete_vault", vault="crew/wiki")
    assert bob.items("list_deleted_vaults") == []
    yard.shell("join_team", team="crew", user="bob", role="admin")
    yard.shell("leave_team", team="crew", user="alice")
    assert alice.refused("restore_vault", id="crew/wiki")["code"] == 404
    assert bob("restore_vault", id="crew/wiki")["role"] == "admin"


def test_restoring_brings_back_history_grants_tokens_and_settings(db_yard, later):
    alice, bob = shared(db_yard)
    agent = db_yard.agent("bob", vaults=[VAULT])
    alice("set_vault_settings", vault=VAULT, settings={"refuse_credentials": True})
    asked = ("history", "list_grants", "list_vault_settings")
    before = [bob(name, vault=VAULT) for name in asked]
    alice("delete_vault", vault=VAULT)
    later(days=29)
    run_jobs(db_yard)
    alice("restore_vault", id=VAULT)
    assert [bob(name, vault=VAULT) for name in asked] == before
    assert SECRET in agent.text(PATH) and agent.put("new.md", "x")["commit"]


def test_a_new_vault_of_the_same_name_inherits_nothing(db_yard):
    alice, bob = shared(db_yard)
    narrowed = db_yard.agent(vaults=[VAULT])
    first = alice("delete_vault", vault=VAULT)["id"]
    alice("create_vault", name=VAULT)
    assert alice.items("list_notes", vault=VAULT) == narrowed.items("list_vaults") == []
    assert bob.refused("get_vault", vault=VAULT)["code"] == narrowed.refused("get_vault", vault=VAULT)["code"] == 404
    assert "another name" in alice.refused("restore_vault", id=VAULT)["error"]
    alice("delete_vault", vault=VAULT)
    assert first in alice.refused("erase_vault", id=VAULT)["error"]
    assert alice.refused("restore_vault", id=first, name="bob/plans")["code"] == 400
    assert alice("restore_vault", id=first, name="old")["name"] == "alice/old" and SECRET in narrowed.text(PATH)


def test_a_personal_vault_can_be_deleted_and_made_again(yard, person, agent):
    agent.put("a.md", "x")
    person("delete_vault", vault="alice/personal")
    assert "default vault is gone" in agent.refused("list_notes")["error"]
    person("create_vault", name="alice/personal")
    assert agent.items("list_notes") == []


def test_a_write_that_was_authorised_before_the_deletion_is_refused(db_yard):
    alice, bob = shared(db_yard)
    vault = bob.context.vault(VAULT)
    head = vault.head()
    alice("delete_vault", vault=VAULT)
    with pytest.raises(NotFound):
        vault.apply(ChangeSet((Change("late.md", None, b"x"),), "write_note", "late"))
    assert vault.head() == head


def test_every_acknowledged_write_is_there_after_a_restore(db_yard):
    alice, bob = shared(db_yard)
    acknowledged, started = [], threading.Event()

    def write(writer):
        with suppress(NotFound):
            for number in range(500):
                acknowledged.append(bob("write_note", vault=VAULT, path=f"{writer}-{number}.md", content="x")["commit"])
                started.set()

    threads = [threading.Thread(target=write, args=(writer,)) for writer in "abc"]
    repository = db_yard.storage(VAULT).repository
    for thread in threads:
        thread.start()
    assert started.wait(60)
    alice("delete_vault", vault=VAULT)
    head = repository.head()
    for thread in threads:
        thread.join()
    alice("restore_vault", id=VAULT)
    assert repository.head() == head and len(alice.items("list_notes", vault=VAULT)) == len(acknowledged) + 1


def test_its_mirror_and_webhooks_wait_until_it_is_restored(yard):
    yard.configure(mirror_private_hosts=True, webhook_allow_private=True)
    alice, _ = shared(yard)
    yard.shell("set_mirror", vault=VAULT, url=str(yard.folder / "copy.git"))
    with listening(lambda _: (204, {}, b"")) as url:
        yard.shell("add_webhook", vault=VAULT, url=url)
    alice.put("queued.md", "x", vault=VAULT)

    def work():
        with yard.services.database.read() as connection:
            return len(mirrors.every(connection)), len(webhooks.with_work(connection, yard.clock()))

    alice("delete_vault", vault=VAULT)
    assert work() == (0, 0)
    alice("restore_vault", id=VAULT)
    assert work() == (1, 1)


def test_its_schedules_and_hooks_wait_until_it_is_restored(yard, later):
    files = {"schedules/brief.yaml": "prompt: Brief me.\ncron: 0 9 * * *\n", "hooks/hooks.yaml": GUARD}
    agent_of(yard, files, VAULT)
    alice, agent = yard.human(), yard.agent(vaults=[VAULT, "alice/personal"], toolsets=["all"])
    assert agent("claim_job")["job"] is None and "Guarded" in agent.refused("capture", text="x")["error"]
    alice("delete_vault", vault=VAULT)
    later(days=2)
    assert agent.refused("claim_job")["code"] == agent.refused("capture", text="x")["code"] == 404
    assert agent("capture", vault="alice/personal", text="x")["path"]
    alice("restore_vault", id=VAULT)
    assert agent("claim_job")["job"]["prompt"] == "Brief me."
    assert "Guarded" in agent.refused("capture", text="x")["error"]


def test_its_vectors_answer_no_search_and_are_erased_with_it(yard):
    model = tiny_embedder(yard.folder / "model", ["otter"], {})
    yard.configure(semantic="startup", semantic_model=model, rerank_seconds=0)
    alice, _ = shared(yard)
    index, vault_id = semantic_index_of(yard.services), yard.storage(VAULT).id
    index.round(lambda: False)
    assert index.file(vault_id).file.exists() and alice("search", vault=VAULT, query="otter")["semantic"]
    alice("delete_vault", vault=VAULT)
    assert alice.items("search_vaults", query="otter") == []
    alice("erase_vault", id=vault_id)
    index.round(lambda: False)
    assert not list(yard.data.rglob(f"*{vault_id}*")) and not list(yard.settings.cache_folder.rglob(f"*{vault_id}*"))


def test_asking_for_its_files_while_it_is_deleted_leaves_no_name_behind(yard):
    alice, bob = shared(yard)
    server = yard.serve()
    browser, agent = signed_in(yard, server, "carol"), yard.agent("bob", vaults=[VAULT])
    alice("grant", vault=VAULT, to="carol", role="writer")
    alice("write_task", vault=VAULT, title=SECRET, assignee="carol", due="2020-01-01")
    watcher = watching(server, browser, f"/v/{VAULT}/notes/{PATH}", "note", vault=VAULT, path=PATH)
    assert SECRET in browser.get("/").text
    alice("delete_vault", vault=VAULT)
    assert watcher.next() == 4404 and SECRET not in browser.get("/").text and VAULT not in browser.get("/").text
    for page in ("notes", "edit", "presence"):
        assert browser.get(f"/v/{VAULT}/{page}/{PATH}").status_code == 404
    assert server.http(bob).put(f"/api/v1/vaults/{VAULT}/notes/{PATH}", json={"content": "x"}).status_code == 404
    rpc(server.http(), agent.secret, "tools/call", name="read_note", arguments={"path": PATH})
    alice("erase_vault", id=VAULT)
    yard.cleanup.close()
    assert SECRET not in str(records(yard)) and holding(yard.data) == []


@pytest.mark.parametrize("how", ["after 30 days", "at once"])
def test_erasing_leaves_only_audit_rows_that_name_no_file(db_yard, later, how):
    yard = db_yard
    alice, bob = shared(yard)
    agent = yard.agent("bob", vaults=[VAULT], toolsets=["all"])
    alice.put("kept.md", "Kept.")
    agent("move_note", path=PATH, to=f"{SECRET}/{PATH}", baseHash=agent("read_note", path=PATH)["hash"])
    agent("remember", topic=SECRET, content=SECRET)
    agent("search", query=SECRET)
    agent("create_upload_link", name=f"{SECRET}.txt")
    record(agent, SECRET)
    alice.put("leak.md", "purge-this-text", vault=VAULT)
    target = {"vault": VAULT, "text": "purge-this-text"}
    alice("purge_history", **target, confirm=alice("purge_history", **target)["confirm"])
    yard.shell("set_vault_settings", vault=VAULT, settings={"paranoid": True})
    agent("write_note", path=f"held {PATH}", content=SECRET)
    vault_id = alice("delete_vault", vault=VAULT)["id"]
    if how == "at once":
        alice("erase_vault", id=vault_id)
    else:
        later(days=30)
        assert alice.refused("restore_vault", id=vault_id)["code"] == 404
        run_jobs(yard)
    assert holding(yard.data) == [] and not list(yard.data.rglob(f"*{vault_id}*"))
    tables = records(yard)
    assert SECRET not in str(tables)
    # A token keeps the id, or it would no longer be narrowed.
    assert {name for name, rows in tables.items() if vault_id in str(rows)} == {"audit", "tokens"}
    assert agent.items("list_vaults") == [] and bob.items("list_vaults")
    assert yard.shell.items("list_audit", action="move_note")[0]["user"] == "bob"
    assert alice.items("list_audit", vault="alice/personal", action="write_note")[0]["paths"] == ["kept.md"]
    for table in ("audit", "audit_files"):
        with pytest.raises(Exception) as raised:
            yard.sql(f"DELETE FROM {table}")
        assert "append-only" in f"{raised.value} {raised.value.__cause__}"


def test_an_erasure_that_was_called_off_takes_nothing(yard):
    alice, _ = shared(yard)
    vault_id = alice("delete_vault", vault=VAULT)["id"]
    deletion_markers(yard.services).mkdir()
    (deletion_markers(yard.services) / vault_id).touch()
    run_jobs(yard)
    alice("restore_vault", id=vault_id)
    assert SECRET in alice.text(PATH, vault=VAULT)


def test_a_restored_vault_whose_folder_goes_missing_keeps_its_audit_trail(yard):
    alice, _ = shared(yard)
    alice("restore_vault", id=alice("delete_vault", vault=VAULT)["id"])
    yard.checkout(VAULT).rename(yard.folder / "unmounted")
    yard.services.part(LocalCopies).clear_deleted()
    assert yard.shell.items("list_audit", action="write_note")[0]["paths"] == [PATH]


def test_a_backup_holds_it_as_deleted_and_doctor_finds_nothing_wrong(yard):
    alice, _ = shared(yard)
    gone = alice("delete_vault", vault=VAULT)
    assert "1 deleted" in str(found := list(checks.repositories(yard.services))) and len(found) == 1
    copy = restored(yard, archive_of(yard))
    assert copy.shell.items("list_deleted_vaults") == [gone]
    copy.shell("restore_vault", id=VAULT)
    assert SECRET in copy.shell.text(PATH, vault=VAULT)


def test_a_vault_whose_folder_is_lost_can_be_deleted_and_erased(yard):
    alice, _ = shared(yard)
    shutil.rmtree(yard.checkout(VAULT))
    yard.configure()
    alice("erase_vault", id=alice("delete_vault", vault=VAULT)["id"])
    assert "2 sound" in str(list(checks.repositories(yard.services)))


def test_a_memory_store_deleted_as_a_vault_is_unmounted_and_can_be_restored(yard, person):
    store = MemoryStore(person, files={"/a.md": "A fact."})
    token = person("create_token", toolsets=["stores"])["id"]
    person("set_mounts", id=token, mounts=[{"store": store.id}])
    name = store.vault
    person("delete_vault", vault=name)
    assert person.refused("get_memory_store", store=store.id)["code"] == 404
    assert person("list_memory_stores")["data"] == person("list_mounts", id=token)["mounts"] == []
    person("restore_vault", id=name)
    assert len(person("list_mounts", id=token)["mounts"]) == 1


def test_a_deleted_stores_idempotency_key_makes_a_new_one(person):
    first = person("create_memory_store", name="a", idempotency_key="k")["id"]
    person("delete_vault", vault=next(each["name"] for each in person.items("list_vaults") if not each["default"]))
    assert person("create_memory_store", name="a", idempotency_key="k")["id"] != first


def test_the_command_changes_nothing_without_yes(yard):
    shared(yard)
    refused = yard.cli("vault", "delete", VAULT, stdin="y\n", check=False)
    assert refused.returncode and "--yes" in refused.stderr and yard.shell("get_vault", vault=VAULT)
    assert f"keepyard vault restore {VAULT}" in yard.cli("vault", "delete", VAULT, "--yes").stderr
    assert VAULT in yard.cli("vault", "deleted").stdout
    yard.cli("vault", "restore", VAULT, "--as", "old")
    yard.shell("delete_vault", vault="alice/old")
    yard.cli("vault", "erase", "alice/old", "--yes")
    assert yard.shell.items("list_deleted_vaults") == []
