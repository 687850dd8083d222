import pytest

from keepyard.errors import Forbidden
from keepyard.features.stores.kind import STORE
from keepyard.operations.admin.vault_creation import new_vault
from keepyard.vault.gate import CHECKS
from keepyard.wiring import WIRING
from support.clones import Clone
from support.programs import git

API = "/api/v1/vaults/alice/personal"


@pytest.fixture
def server(yard, agent):
    agent.put("plan.md", "one\ntwo\nthree\nfour\nfive\n")
    return yard.serve()


@pytest.fixture
def clone(yard, server, agent):
    """It has pushed the branch `idea/x`, which changes the first line of the plan and adds a note."""
    clone = Clone(yard, server, agent)
    clone.commit({"plan.md": "ONE\ntwo\nthree\nfour\nfive\n", "new.md": "new"})
    clone.push("HEAD:refs/heads/idea/x")
    return clone


def test_a_branch_is_previewed_merged_with_later_work_and_deleted(yard, server, agent, clone):
    http = server.http(agent)
    assert agent.items("list_notes") == ["plan.md"]
    agent.put("plan.md", "one\ntwo\nthree\nfour\nFIVE\n")
    listed = http.get(f"{API}/branches").json()["items"]
    assert [(each["name"], each["ahead"], each["behind"]) for each in listed] == [("main", 0, 0), ("idea/x", 1, 1)]
    preview = http.get(f"{API}/merges", params={"branch": "idea/x"}).json()
    assert preview["files"] == [{"path": "new.md", "change": "added"}, {"path": "plan.md", "change": "changed"}]
    assert http.post(f"{API}/merges", json={"branch": "idea/x", "commit": "0" * 40}).status_code == 409
    merged = http.post(f"{API}/merges", json={"branch": "idea/x", "commit": preview["commit"]}).json()
    assert (yard.checkout() / "plan.md").read_text() == "ONE\ntwo\nthree\nfour\nFIVE\n"
    assert git(yard.checkout(), "rev-parse", "HEAD^2") == preview["commit"]
    assert agent("merge_branch", branch="idea/x") == {"commit": merged["commit"], "changed": False}
    assert http.delete(f"{API}/branches", params={"branch": "idea/x"}).status_code == 200
    assert [agent.refused("merge_branch", branch=name)["code"] for name in ("idea/x", "main", "\0")] == [404, 400, 404]


def test_a_merge_that_would_give_a_property_twice_is_a_conflict(yard, server, agent):
    note = "---\n{}a: 1\nb: 2\nc: 3\n{}---\n"
    agent.put("props.md", note.format("", ""))
    clone = Clone(yard, server, agent)
    clone.commit({"props.md": note.format("owner: ana\n", "")})
    clone.push("HEAD:refs/heads/side")
    agent.put("props.md", note.format("", "owner: bo\n"))
    assert agent.refused("merge_branch", branch="side")["conflicts"] == ["props.md"]


def test_a_conflict_with_an_edit_on_disk_changes_nothing(yard, agent, clone):
    (yard.checkout() / "plan.md").write_text("uno\ntwo\nthree\nfour\nfive\n")
    assert agent.refused("merge_branch", branch="idea/x")["conflicts"] == ["plan.md"]
    assert agent.items("list_notes") == ["plan.md"] and agent.text("plan.md").startswith("uno")


def test_a_merge_crosses_the_gate(yard, agent, clone, monkeypatch):
    assert yard.agent(folders=["drafts"]).refused("merge_branch", branch="idea/x")["code"] == 403
    twin = agent.put("NEW.md", "twin")
    assert "only by case" in agent.refused("merge_branch", branch="idea/x")["error"]
    agent("delete_note", path="NEW.md", baseHash=twin["hash"])

    def rule(writing, changeset):
        raise Forbidden(f"No {[change.path for change in changeset.changes]}.")

    monkeypatch.setitem(WIRING.lists, CHECKS, [rule])
    assert agent.refused("merge_branch", branch="idea/x")["error"] == "No ['new.md', 'plan.md']."


def test_only_a_person_discards_commits_that_are_not_merged(yard, agent, clone):
    clone.git("tag", "-a", "v1", "-m", "first")
    clone.push("v1")
    clone.commit({"new.md": "newer"}, "--amend")
    assert "not merged" in clone.refused("+HEAD:idea/x")
    assert agent.refused("delete_branch", branch="idea/x")["code"] == 403
    assert yard.human()("delete_branch", branch="idea/x")["commit"] == git(yard.checkout(), "rev-parse", "v1^{}")


def test_a_memory_store_can_be_cloned_but_not_pushed_to(yard, server, agent):
    context = yard.human().context
    new_vault(context, context.user, "store", kind=STORE, files={"a.txt": b"one"})
    clone = Clone(yard, server, agent, "alice/store")
    clone.commit({"a.txt": "two"})
    assert "memory store" in clone.refused()
    assert "memory store" in agent.refused("merge_branch", vault="alice/store", branch="x")["error"]
