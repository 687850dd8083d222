import os
import shutil

import pytest

from support.folders import checked_out
from support.programs import git

FILES = {
    "a.md": b"one\r\ntwo\r\n",
    'sub/odd"name\n.md': "é".encode("utf-16"),
    "sub/pic.png": bytes(range(256)),
    ".gitattributes": b"* text=auto eol=lf\n",
    ".obsidian/app.json": b"{}",
}


def create(yard, source):
    yard.user("alice")
    result = yard.shell("create_vault", name="alice/new", source=str(source))
    root = yard.checkout("alice/new")
    assert git(root, "status", "--porcelain") == ""
    git(root, "fsck", "--strict")
    return result, root


def repository(yard):
    source = yard.folder_of({"a.md": "one\r\n", "gone.md": "", ".gitignore": "private.md\n"})
    (source / "link.md").symlink_to("/etc/hostname")
    git(source, "init", "-b", "trunk")
    git(source, "add", "-A")
    git(source, "commit", "-m", "first")
    git(source, "branch", "side")
    return source


def test_a_folder_is_copied_byte_for_byte_and_left_alone(yard):
    files = FILES | {".gitignore": b"*.md\n", ".obsidian/workspace.json": b"{}"}
    source = yard.folder_of(files)
    result, root = create(yard, source)
    assert result["notes"] == 2
    assert checked_out(source) == files
    assert checked_out(root) == files | {".gitignore": b"*.md\n" + (yard.checkout() / ".gitignore").read_bytes()}
    assert not (source / ".git").exists()
    assert yard.agent().text("a.md", vault="alice/new") == "one\r\ntwo\r\n"
    assert "workspace" not in git(root, "ls-files")


def test_symbolic_links_are_left_out_and_reported(yard):
    source = yard.folder_of({"a.md": ""})
    (source / "link.md").symlink_to(source / "a.md")
    (source / "loop").symlink_to(source)
    result, root = create(yard, source)
    assert set(result["leftOut"]) == {"link.md", "loop"}
    assert sorted(os.listdir(root)) == [".git", ".gitignore", "a.md"]


def test_a_git_url_keeps_its_history(yard):
    _, root = create(yard, f"file://{repository(yard)}")
    assert git(root, "log", "--format=%s").splitlines() == ["human: import files", "first"]
    assert git(root, "diff", "--name-only", "HEAD~") == ".gitignore"
    assert git(root, "branch", "--format=%(refname:short)").split() == ["main", "side"]
    assert (root / "a.md").read_bytes() == b"one\r\n"
    assert not (root / "link.md").is_symlink()
    assert yard.agent().items("list_notes", vault="alice/new") == ["a.md", "gone.md"]


def test_a_checkout_brings_its_uncommitted_work_but_not_what_it_ignores(yard):
    source = repository(yard)
    yard.folder_of({"a.md": "edited", "new.md": "new", "private.md": "mine"})
    (source / "gone.md").unlink()
    result, root = create(yard, source)
    assert git(root, "log", "--format=%s").splitlines() == ["human: import files", "first"]
    assert yard.agent().items("list_notes", vault="alice/new") == ["a.md", "new.md"]
    assert (root / "a.md").read_text() == "edited"
    assert result["leftOut"]["private.md"] == "git ignores it"


def test_a_repository_with_no_commits_imports(yard):
    source = yard.folder_of({"a.md": "one"})
    git(source, "init")
    assert create(yard, source)[0]["notes"] == 1


def test_a_failed_import_leaves_nothing(yard):
    yard.user("alice")
    for source in (yard.folder / "absent", f"file://{yard.folder}/absent", yard.folder):
        assert yard.shell.refused("create_vault", name="alice/new", source=str(source))["code"] == 400
    assert len(os.listdir(yard.data / "vaults")) == len(yard.shell.items("list_vaults")) == 1


@pytest.mark.parametrize("gone_during", ["a.md", "b.md"])
def test_a_file_that_vanishes_during_an_import_is_named_and_the_rest_arrive(yard, monkeypatch, gone_during):
    def copy_file(original, target, **options):
        if str(original).endswith(gone_during):
            (source / "b.md").unlink()
        return usual(original, target, **options)

    yard.user("alice")
    source, usual = yard.folder_of({"a.md": "one", "b.md": "two", "c.md": "three"}), shutil.copyfile
    monkeypatch.setattr(shutil, "copyfile", copy_file)
    result, root = create(yard, source)
    assert result["leftOut"] == {"b.md": "it was moved or deleted during the import"}
    assert git(root, "ls-files", "*.md").split() == ["a.md", "c.md"]
