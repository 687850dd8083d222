import os
import threading
from pathlib import Path

import pytest

from keepyard.fencing import Fence
from keepyard.git import packing
from keepyard.index.locking import locked
from keepyard.vault import upkeep
from keepyard.vault.watching import Watcher, fingerprint
from keepyard.worker.jobs import sweeping
from support.folders import open_files
from support.programs import eventually, git, missing


def committed(root, path):
    return git(root, "show", f"HEAD:{path}", check=False)


def need_linux():
    if not Path("/proc/self/fd").exists():
        missing("Linux")


def test_an_edit_in_a_vault_that_no_one_has_opened_is_committed_and_indexed(yard, agent):
    yard.configure(watched_folders=0)
    root = yard.checkout()
    yard.serve()
    (root / "deep/er").mkdir(parents=True)
    (root / "deep/er/a.md").write_text("otter")
    (root / "git~1").write_text("a name that git would refuse to check out")
    eventually(lambda: committed(root, "deep/er/a.md") == "otter")
    assert [hit["path"] for hit in agent.items("search", query="otter")] == ["deep/er/a.md"]
    assert "git~1" not in git(root, "ls-tree", "HEAD")


def test_an_open_vault_is_watched_without_the_sweep(yard, agent):
    need_linux()
    yard.configure(sweep_share=1e-9)
    root = yard.checkout()
    yard.serve().tool(agent, "write_note", path="notes/a.md", content="one")
    eventually(lambda: not upkeep.is_behind(yard.storage()))
    (root / "notes/a.md").rename(root / "notes/b.md")
    eventually(lambda: committed(root, "notes/b.md") == "one", 30)
    assert git(root, "show", "--name-status", "--format=").startswith("R100")


def test_the_watcher_follows_new_folders_within_its_bound(yard, agent):
    need_linux()
    root, watcher = yard.checkout(), Watcher(4)
    assert watcher.add("vault", root, root / ".git")
    for name in ("first", "second"):
        (root / name).mkdir()
        assert watcher.changed(0) == {"vault"}
    (root / "second/a.md").touch()
    assert not watcher.changed(0)
    (root / "first/a.md").touch()
    assert watcher.changed(0) == {"vault"}
    watcher.remove("vault")
    (root / "a.md").touch()
    assert not watcher.changed(0)
    watcher.close()


def test_the_sweep_sees_an_edit_that_keeps_size_and_date_and_nothing_in_a_new_vault(yard):
    yard.imported({"notes/a.md": "one"})
    store = yard.storage("alice/imported")
    file = store.checkout.root / "notes/a.md"
    assert fingerprint(store.checkout.root) == store.mark("swept")
    before = file.stat()
    file.write_text("two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert fingerprint(store.checkout.root) != store.mark("swept")


def test_a_deletion_settles_even_in_a_folder_that_never_does(yard, agent):
    agent.put("old.md", "")
    (yard.checkout() / "old.md").unlink()

    def gone():
        (yard.checkout() / "busy.swp").touch()
        (yard.checkout() / "busy.swp").unlink()
        return upkeep.tidy(yard.storage(), settle=0.5)

    eventually(gone)
    assert agent.items("list_notes") == []


def test_a_served_vault_is_repacked_and_lets_go_of_its_old_packs(yard, agent):
    need_linux()
    git_dir = yard.storage().repository.git_dir
    for number in range(30):
        agent.put(f"{number}.md", "otter")
    yard.configure()
    yard.serve().tool(agent, "read_note", path="0.md")
    eventually(lambda: packing.usage(git_dir).loose == 0)
    assert packing.usage(git_dir).packs == 1

    def deleted_packs():
        return [name for name in map(str, open_files()) if str(git_dir) in name and "deleted" in name]

    eventually(lambda: not deleted_packs())


def test_repacking_waits_while_the_index_is_updated(yard, agent):
    for number in range(30):
        agent.put(f"{number}.md", "otter")
    storage = yard.storage()
    with locked(storage.index.file), pytest.raises(TimeoutError):
        upkeep.repack(storage, threading.Event())
    assert packing.usage(storage.repository.git_dir).loose and upkeep.repack(storage, threading.Event())


@pytest.mark.parametrize("whole_up_to", [0, 1 << 30])
def test_repacking_beside_writes_loses_no_object(yard, agent, monkeypatch, whole_up_to):
    monkeypatch.setattr(packing, "_WHOLE_REPACK_BYTES", whole_up_to)
    repository, done = yard.storage().repository, threading.Event()
    waiting = repository.store_file(b"stored, and in no commit yet")

    def repack():
        packing.repack(repository.root, repository.git_dir, Fence(yard.storage().state), threading.Event())

    thread = threading.Thread(target=lambda: [repack() for _ in iter(done.is_set, True)])
    thread.start()
    try:
        for number in range(25):
            agent.put("a.md", str(number))
    finally:
        done.set()
        thread.join()
    repack()
    assert packing.usage(repository.git_dir).loose == 0 and repository.read(waiting)
    git(repository.root, "fsck", "--strict")


def test_vaults_written_while_no_server_ran_wait_their_turn_but_an_edit_in_one_does_not(yard, agent, monkeypatch):
    yard.configure(sweep_share=1)
    names = [f"alice/v{number}" for number in range(4)]
    for name in names:
        yard.shell("create_vault", name=name)
        agent.put("a.md", "One.", vault=name)
    roots, tidied, tidy = [yard.checkout(name) for name in names], [], upkeep.tidy
    monkeypatch.setattr(upkeep, "tidy", lambda storage: tidied.append(storage.checkout.root) or tidy(storage, 0))
    stop = threading.Event()

    def written_later(file, text):
        """File times move in steps."""
        mark = (file.parent / ".git/keepyard/known.mark").stat().st_mtime_ns
        eventually(lambda: file.write_text(text) and file.stat().st_ctime_ns > mark)

    written_later(roots[3] / "a.md", "Before the start.")
    sweeping.sweep(yard.services, stop)
    assert tidied == []
    written_later(roots[2] / "a.md", "After it.")
    sweeping.sweep(yard.services, stop)
    assert tidied == [roots[2]] and committed(roots[2], "a.md") == "After it."
    sweeping.clear_backlog(yard.services, stop)
    assert tidied[1] == roots[3] and committed(roots[3], "a.md") == "Before the start."
    assert [git(root, "--no-optional-locks", "status", "--porcelain") for root in roots] == [""] * 4

    sweeping.sweep(yard.services, stop)
    tidied.clear()
    sweeping.sweep(yard.services, stop)
    sweeping.clear_backlog(yard.services, stop)
    assert tidied == []


def test_a_broken_vault_keeps_the_sweep_from_no_other(yard, agent):
    yard.configure(watched_folders=0, sweep_share=1)
    yard.shell("create_vault", name="alice/whole")
    root = yard.checkout("alice/whole")
    (yard.checkout() / ".git").rename(yard.folder / "lost")
    yard.serve()
    (root / "a.md").write_text("otter")
    eventually(lambda: committed(root, "a.md") == "otter")
