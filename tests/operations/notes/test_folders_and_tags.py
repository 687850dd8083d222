"""Moving and deleting a folder, and renaming a tag: one commit, one undo and one approval each."""

import json
import shutil
import tracemalloc
from contextlib import suppress

import pytest

from keepyard.durable import file_lock
from keepyard.errors import Conflict
from keepyard.index.locking import lock_of
from keepyard.vault import failpoints, upkeep
from support.agents import agent_of
from support.crashing import crash
from support.folders import paths_below
from support.programs import git

FILES = {
    "work/Plan.md": "See [[Notes]] and [up](../Home.md). ![](chart.png)\n",
    "work/deep/Notes.md": "---\naliases: [Jottings]\n---\nText.\n",
    "work/chart.png": b"\x89PNG",
    "Home.md": "[[work/Plan]], [[Jottings]] and [chart](work/chart.png).\n",
    "workshop/Other.md": "[[Home]]\n",
}


@pytest.fixture
def agent(yard):
    return yard.imported(FILES)


def on_disk(yard):
    root = yard.checkout("alice/imported")
    found = {str(file.relative_to(root)): file for file in paths_below(root, with_git=False) if file.name[0] != "."}
    return {path: file.is_file() and file.read_bytes() for path, file in found.items()}


def test_move_note_takes_a_folder(yard, agent):
    before = on_disk(yard)
    moved = agent("move_note", path="Work", to="archive/2026")
    assert (moved["path"], moved["moved"], moved["updated"]) == ("archive/2026", 3, ["Home.md", "archive/2026/Plan.md"])
    assert agent.text("Home.md") == "[[archive/2026/Plan]], [[Jottings]] and [chart](archive/2026/chart.png).\n"
    assert agent.text("archive/2026/Plan.md") == "See [[Notes]] and [up](../../Home.md). ![](chart.png)\n"
    assert [hit["path"] for hit in agent.items("search", query="jottings path:archive")] == [
        "archive/2026/deep/Notes.md"
    ]
    assert "work" not in on_disk(yard) and on_disk(yard)["archive/2026/chart.png"] == b"\x89PNG"
    agent("undo", commit=moved["commit"])
    assert on_disk(yard) == before
    assert agent("move_note", path="work", to="workshop/")["path"] == "workshop/work"
    assert agent.refused("move_note", path="workshop", to="x", baseHash="0" * 64)["reason"] == "stale_hash"


def test_a_folder_is_deleted_only_as_it_was_last_seen(yard, agent):
    refusal = agent.refused("delete_note", path="work")
    assert refusal["reason"] == "hash_required" and "hash" not in refusal
    for path in ("work/deep/Notes.md", "work/new.txt"):
        seen = agent("list_notes", folder="work")["hash"]
        (yard.checkout("alice/imported") / path).write_text("A person's. [[Plan]]")
        refusal = agent.refused("delete_note", path="work", baseHash=seen)
        assert refusal["reason"] == "stale_hash" and "hash" not in refusal
    before, listed = on_disk(yard), agent("list_notes", folder="work")
    deleted = agent("delete_note", path="work/", baseHash=listed["hash"])
    assert (deleted["deleted"], listed["otherFiles"], deleted["brokenCount"]) == (4, 2, 2)
    assert deleted["brokenLinks"] == [{"path": "Home.md", "to": to} for to in ("work/Plan.md", "work/chart.png")]
    assert on_disk(yard).keys() == {"Home.md", "workshop", "workshop/Other.md"}
    agent("undo", commit=deleted["commit"])
    assert on_disk(yard) == before


def test_deleting_a_note_says_which_links_it_breaks(agent):
    deleted = agent("delete_note", path="Home.md", baseHash=agent("read_note", path="Home.md")["hash"])
    assert [each["path"] for each in deleted["brokenLinks"]] == ["work/Plan.md", "workshop/Other.md"]


def test_each_waits_for_one_approval_and_keeps_to_a_tokens_folders(yard, agent):
    person, vault = yard.human(vaults=["alice/imported"]), "alice/imported"
    agent.put("workshop/Tagged.md", "#a")
    narrow = yard.agent(vaults=[vault], folders=["work/deep"])
    seen = agent("list_notes", folder="work")["hash"]
    assert narrow.refused("delete_note", path="work", baseHash=seen)["code"] == 403
    assert narrow.refused("rename_tag", tag="a", to="b")["code"] == 403
    yard.shell("set_vault_settings", vault=vault, settings={"paranoid": True})
    for name, given in [("move_note", {"path": "workshop", "to": "shop"}), ("rename_tag", {"tag": "a", "to": "b"})]:
        person("approve", id=agent(name, **given)["id"])
    person("approve", id=agent("delete_note", path="work", baseHash=seen)["id"])
    assert agent.items("list_notes") == ["Home.md", "shop/Other.md", "shop/Tagged.md"]
    assert agent.text("shop/Tagged.md") == "#b"


def test_a_rule_about_paths_sees_each_file_of_a_folder_or_a_tag(yard):
    rules = [{"match": {"effect": "change", "args": {key: "a/settled/*"}}, "action": "block"} for key in ("path", "to")]
    hooks = {"hooks/hooks.yaml": json.dumps({"hooks": {"pre_tool_use": rules}})}
    agent = agent_of(yard, hooks | {"a/settled/One.md": "#x/y", "b/settled/Two.md": "#z"})
    for name, given in [
        ("move_note", {"path": "a", "to": "c"}),
        ("move_note", {"path": "/A/Settled", "to": "c"}),
        ("move_note", {"path": "b/settled", "to": "a/"}),
        ("move_folder", {"path": "b", "to": "/a"}),
        ("delete_note", {"path": "a", "baseHash": agent("list_notes", folder="a")["hash"]}),
        ("rename_tag", {"tag": "#X", "to": "w"}),
        ("apply_batch", {"changes": [{"op": "append", "path": "a/settled/One.md", "text": "More."}]}),
    ]:
        assert agent.refused(name, **given)["reason"] == "blocked_by_hook"
    agent("rename_tag", tag="z", to="w")
    assert agent("move_note", path="b", to="c")["moved"] == 1


@pytest.mark.parametrize("guarded", [{"a/CLAUDE.md": "#x"}, {"a/Pin.md": "---\npinned: true\n---\n#x"}])
def test_instructions_and_pins_in_a_folder_or_under_a_tag_need_approval(yard, guarded):
    agent = yard.imported(guarded | {"a/Other.md": "#x", "b/Rule.md": ""})
    before, seen = on_disk(yard), agent("list_notes", folder="a")["hash"]
    assert agent("move_note", path="a", to="c")["status"] == "pending"
    assert agent("move_note", path="b", to="rules")["status"] == "pending"
    assert agent("delete_note", path="a", baseHash=seen)["status"] == "pending"
    assert agent("rename_tag", tag="x", to="y")["status"] == "pending"
    assert on_disk(yard) == before


def test_a_folder_moves_neither_into_nor_out_of_a_tokens_folders(yard, agent):
    narrow = yard.agent(vaults=["alice/imported"], folders=["work/deep"])
    for path, to in (("work/deep", "work/shallow"), ("workshop", "work/deep/shop"), ("work", "play")):
        assert narrow.refused("move_note", path=path, to=to)["code"] == 403


def assert_in_order(yard, agent):
    """Git and the checkout agree, and the index answers as a new one does."""

    def answers():
        notes = agent.items("list_notes")
        return (
            [agent("get_backlinks", path=each) for each in notes],
            agent("query_notes"),
            agent("search", query="text"),
        )

    upkeep.tidy(yard.storage("alice/imported"), settle=0)
    assert git(yard.checkout("alice/imported"), "status", "--porcelain") == ""
    updated = answers()
    shutil.rmtree(yard.settings.cache_folder)
    assert answers() == updated


def test_a_crash_at_any_step_of_a_folder_move_recovers(yard, agent):
    folder, count = "work", len(on_disk(yard))
    for step in ("journal", "branch", "file", "checkout", "audit", "cleared"):
        assert crash(agent, step, "move_note", path=folder, to=step)
        agent.put("workshop/Other.md", step)
        folder = folder if step == "journal" else step
        assert on_disk(yard)[f"{folder}/chart.png"] == b"\x89PNG" and len(on_disk(yard)) == count
        assert f"[[{folder}/Plan]]" in agent.text("Home.md")
    assert_in_order(yard, agent)
    assert not yard.sql("SELECT id FROM audit WHERE action = 'outside_edit'")


@pytest.mark.parametrize("step", ["outside", "branch", "file"])
@pytest.mark.parametrize("path", ["work/deep/Notes.md", "play/deep/Notes.md", "Home.md"])
def test_what_is_saved_on_disk_during_a_folder_move_is_kept(yard, agent, monkeypatch, step, path):
    file, waiting = yard.checkout("alice/imported") / path, [step]

    def save(passed):
        if passed in waiting:
            waiting.clear()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("By hand.")

    monkeypatch.setattr(failpoints, "passed", save)
    with suppress(Conflict):
        agent("move_note", path="work", to="play")
    assert_in_order(yard, agent)
    assert not waiting and "By hand." in map(agent.text, agent.items("list_notes"))


def test_a_folder_changes_its_case_or_moves_up_into_its_parent_and_back(yard):
    agent = yard.imported(
        {"a/a/x.md": "same", "a/a/a/x.md": "same", "a/a/y.md": "[[a/a/a/x]] text", "a/z.md": "[y](a/y.md)"}
    )
    before = on_disk(yard)
    for path, to in (("a", "A"), ("a/a", "a"), ("a", "")):
        moved = agent("move_note", path=path, to=to)
        assert len(agent.items("list_notes")) == 4
        assert_in_order(yard, agent)
        agent("undo", commit=moved["commit"])
        assert on_disk(yard) == before


def test_a_folder_of_large_files_moves_in_little_memory(yard):
    agent = yard.imported({f"films/{number}.mp4": bytes([number]) * (1 << 20) for number in range(40)})
    tracemalloc.start()
    try:
        assert agent("move_note", path="films", to="movies")["moved"] == 40
        assert tracemalloc.get_traced_memory()[1] < 15 << 20
    finally:
        tracemalloc.stop()
    git(yard.checkout("alice/imported"), "fsck", "--full")


TAGGED = [
    ("#Old, #old/sub #older #bold #x/old.", "#new, #new/sub #older #bold #x/old."),
    (
        "#old `#old` [[a#old]] [b](c#old) x.org/#old\n```\n#old\n```",
        "#new `#old` [[a#old]] [b](c#old) x.org/#old\n```\n#old\n```",
    ),
    ("---\ntags: [old, b] # old one\nkind: old\n---\nold", "---\ntags: [new, b] # old one\nkind: old\n---\nold"),
    (
        "\ufeff---\r\nTags:\r\n- b\r\n- '#OLD/a'\r\nx: old\r\n---\r\n",
        "\ufeff---\r\nTags:\r\n- b\r\n- '#new/a'\r\nx: old\r\n---\r\n",
    ),
    ('---\ntag: "#b #old"\n---\né 😀 #old', '---\ntag: "#b #new"\n---\né 😀 #new'),
    ("---\ntitle: a: b: [\ntags: b, old\n---\n", "---\ntitle: a: b: [\ntags: b, new\n---\n"),
]


def test_a_tag_is_renamed_wherever_it_is_one_and_the_notes_keep_their_author(yard):
    agent = yard.imported({f"{number}.md": old.encode() for number, (old, _) in enumerate(TAGGED)})
    renamed = agent("rename_tag", tag="#OLD", to="new")
    assert [agent.text(path) for path in renamed["updated"]] == [new for _, new in TAGGED]
    assert agent("search", query="tag:new by:human")["total"] == len(TAGGED)
    assert agent.refused("rename_tag", tag="old", to="x")["code"] == 404
    assert agent.refused("rename_tag", tag="new", to="two words")["code"] == 400
    agent("undo", commit=renamed["commit"])
    assert [agent.text(path) for path in renamed["updated"]] == [old for old, _ in TAGGED]


def test_a_write_does_not_wait_for_a_large_move_to_be_indexed(yard):
    agent = yard.imported({f"old/{number}.md": f"otter{number}" for number in range(101)})
    agent("move_note", path="old", to="new")
    with file_lock(lock_of(yard.storage("alice/imported").index.file)):
        agent("write_note", path="Next.md", content="otter7")
    assert {hit["path"] for hit in agent.items("search", query="otter7", exact=True)} >= {"Next.md", "new/7.md"}
