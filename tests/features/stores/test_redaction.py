"""Redaction erases for real, and disturbs nothing else."""

from contextlib import closing

import pytest

from support.crashing import crash
from support.meili import Meilisearch, feed
from support.purging import holding
from support.stores import MemoryStore

SECRET = "correcthorsebatterystaple"


@pytest.fixture
def store(yard):
    return MemoryStore(yard.human(), files={"/other.md": "Unrelated."})


def holders(store, text=SECRET):
    """Where the text is still to be found: in git's objects, or in any file of the data and cache folders."""
    files = holding(store.yard.data, text)
    return files + ["git"] * (text.encode() in store.git("cat-file", "--batch-all-objects", "--batch"))


def leaked(store):
    """A version that holds the secret, between two that do not."""
    memory = store("create_memory", path="/keys.md", content="None yet.")["id"]
    version = store("update_memory", memory=memory, content=f"The key is {SECRET}")["memory_version_id"]
    assert store.client.items("search", vault=store.vault, query=SECRET)
    store("update_memory", memory=memory, content="It is in the safe.")
    return version


def but_for(history, version):
    return [each for each in history if each["id"] != version]


def test_a_redacted_secret_is_nowhere_and_every_other_version_still_reads(store):
    version = leaked(store)
    store.git("gc", "-q")
    before, memories = store.history(), store.memories()
    assert holders(store)
    redacted = store("redact_memory_version", version=version)
    assert holders(store) == [] and redacted["content_kept_by"] == []
    assert but_for(store.history(), version) == but_for(before, version) and store.memories() == memories
    assert store("redact_memory_version", version=version) == redacted
    store("create_memory", path="/later", content="")
    assert len(store.history()) == len(before) + 1


@pytest.mark.parametrize("step", ["purge-plan", "purge-records"])
def test_a_redaction_that_is_cut_short_finishes_when_repeated(store, step):
    version = leaked(store)
    before = store.history()
    assert crash(store.client, step, "redact_memory_version", store=store.id, version=version)
    assert but_for(store.history(), version) == but_for(before, version)
    assert store("redact_memory_version", version=version)["redacted_at"]
    assert holders(store) == []


def test_content_that_another_version_shares_goes_with_the_last_of_them(store):
    first = store("create_memory", path="/a", content=SECRET)
    second = store("update_memory", memory=first["id"], path="/b")["memory_version_id"]
    assert store("redact_memory_version", version=first["memory_version_id"])["content_kept_by"] == [second]
    assert store.files()["/b"] == SECRET
    store("delete_memory", memory=first["id"])
    store("redact_memory_version", version=second)
    assert holders(store) == []


def test_a_path_leaves_git_with_its_last_version_but_a_folder_of_that_name_stays(store):
    for path in (f"/{SECRET}", "/reused"):
        store("delete_memory", memory=store("create_memory", path=path, content="")["id"])
    store("create_memory", path="/reused/a", content="Kept.")
    for version in store.history()[1:-1]:
        store("redact_memory_version", version=version["id"])
    assert "git" not in holders(store)
    assert store.files() == {"/other.md": "Unrelated.", "/reused/a": "Kept."} and len(store.history()) == 6


def test_redaction_and_deletion_reach_meilisearch(yard):
    meili = yard.cleanup.enter_context(closing(Meilisearch()))
    meili.serve(yard)
    store = MemoryStore(yard.human(), files={"/kept": "Otters."})
    first = store("create_memory", path="/keys", content=SECRET)
    feed(yard)
    assert SECRET[:20] in meili.documents(yard)
    store("delete_memory", memory=first["id"])
    store("redact_memory_version", version=first["memory_version_id"])
    assert SECRET[:20] not in meili.documents(yard)
    feed(yard)
    assert "otter" in meili.documents(yard).lower()
    store("delete_memory_store")
    feed(yard)
    assert "otter" not in meili.documents(yard).lower()


def purge(store, **target):
    confirm = store.client("purge_history", vault=store.vault, **target)["confirm"]
    store.client("purge_history", vault=store.vault, confirm=confirm, **target)


def test_purging_a_text_keeps_ids_and_mends_hashes(store):
    memory = store("create_memory", path="/keys", content=f"Use {SECRET}.", metadata={"key": SECRET})
    purge(store, text=SECRET)
    after = store.memories()["/keys"]
    assert (after["id"], after["memory_version_id"]) == (memory["id"], memory["memory_version_id"])
    assert after["content"] == store.history()[-1]["content"] == "Use [purged]." and holders(store) == []
    store("update_memory", memory=memory["id"], content="Ask.", expected_content_sha256=after["content_sha256"])


def test_purging_a_path_or_a_current_version_marks_versions_redacted(store):
    store("create_memory", path="/gone/a", content=SECRET)
    purge(store, path="gone")
    purge(store, path="other.md", commit=store.git("rev-parse", "HEAD").decode().strip())
    assert [(each["operation"], each["path"], bool(each["redacted_at"])) for each in store.history()] == [
        ("created", None, True),
        ("created", None, True),
        ("deleted", None, True),
        ("modified", "/other.md", False),
    ]
    assert store.files() == {"/other.md": "[purged]\n"} and holders(store) == []
