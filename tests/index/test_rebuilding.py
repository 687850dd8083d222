import random
import shutil

import pytest

from support.programs import git

PATHS = [f"{folder}{name}.md" for folder in ("", "a/", "b/c/") for name in ("One", "Two", "Trés")]
WORDS = [
    "otter",
    "heron",
    "[[One]]",
    "[[c/Two]]",
    "[[Nick]]",
    "[x](../Two.md)",
    "#red",
    "#Blue/dark",
    "发布",
    "\n\n# Nick\n",
]


def answers(agent):
    return {
        "notes": agent("list_notes"),
        "tags": agent("list_tags"),
        "tasks": agent("list_tasks"),
        "links": [agent("get_backlinks", path=path) for path in agent.items("list_notes")],
        "hits": [agent("search", query=query) for query in ("otter", "heron nick", "发布", "tres")],
    }


@pytest.mark.parametrize("seed", range(4))
def test_an_updated_index_equals_a_rebuilt_one(yard, agent, seed):
    chance = random.Random(seed)
    for step in range(40):
        path, text = chance.choice(PATHS), " ".join(chance.choices(WORDS, k=6))
        if chance.random() < 0.3 and path in agent.items("list_notes"):
            agent("delete_note", path=path, baseHash=agent("read_note", path=path)["hash"])
        elif chance.random() < 0.15:
            task = f'{{"id": "t", "title": "{step}", "status": "today", "created": "2026-01-01"}}'
            agent.put(f"tasks/{step % 3}.json", chance.choice([task, "{"]))
        else:
            agent.put(path, chance.choice(["", "---\naliases: [Nick]\ntags: red\n---\n", "---\na: [\n---\n"]) + text)
    updated = answers(agent)
    assert any(page["items"] for page in updated["links"])
    shutil.rmtree(yard.settings.cache_folder)
    assert answers(agent) == updated


def test_a_damaged_index_is_rebuilt_unasked(yard, agent):
    agent.put("a.md", "otter")
    file = yard.storage().index.file
    yard.configure()
    file.write_bytes(b"not a database" * 500)
    assert [hit["path"] for hit in agent.items("search", query="otter")] == ["a.md"]


def test_the_index_follows_a_branch_that_was_moved_back(yard, agent):
    agent.put("kept.md", "otter")
    agent.put("dropped.md", "otter")
    git(yard.checkout(), "add", "-A")
    git(yard.checkout(), "reset", "--hard", "HEAD~")
    assert agent.items("list_notes") == ["kept.md"]


@pytest.mark.parametrize("notes", [1, 300])
def test_links_are_found_by_key_however_the_index_was_built(yard, notes):
    yard.imported({f"n{number}.md": "[[n0]]" for number in range(notes)})
    query = "EXPLAIN QUERY PLAN SELECT file FROM links WHERE link_key = 'n0'"
    plan = yard.storage("alice/imported").index.ask(lambda connection: connection.execute(query).fetchall())
    assert "links_by_key" in plan[0][-1]


def test_a_large_vault_is_indexed_whole(yard):
    agent = yard.imported({f"n{number}.md": "[[n0]]" for number in range(1100)})
    assert agent("get_backlinks", path="n0.md")["total"] == 1099
