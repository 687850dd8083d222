import gc
import threading

from keepyard.git.repository import Repository
from support.folders import open_files
from support.programs import git


def open_packs(root):
    return [file for file in open_files() if file.is_relative_to(root) and file.suffix == ".pack"]


def packed(root):
    git(root, "init")
    git(root, "commit", "--allow-empty", "-m", "first")
    git(root, "repack", "-ad")
    return Repository(root)


def test_old_packs_are_closed_when_their_last_reader_has_done_and_no_sooner(tmp_path):
    repository = packed(tmp_path)
    gc.disable()
    try:
        assert repository.read(repository.head()) and repository.branch()
        in_use = repository.raw
        repository.reopen()
        assert open_packs(tmp_path)
        del in_use
        assert not open_packs(tmp_path)
    finally:
        gc.enable()


def test_reopening_disturbs_no_thread_that_is_inside_libgit2(tmp_path):
    repository, answers = packed(tmp_path), []
    (tmp_path / ".gitattributes").write_text("*.psd filter=lfs\n")
    reader = threading.Thread(target=lambda: answers.extend(repository.is_filtered("a.psd") for _ in range(500)))
    reader.start()
    while reader.is_alive():
        repository.reopen()
    assert answers == [True] * 500
