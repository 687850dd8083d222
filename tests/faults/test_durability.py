import re
import sys

from bench.wire import Wire
from faults.soak import soak
from keepyard.vault import failpoints
from support.programs import eventually, need
from support.purging import SECRET, purge


def test_killing_the_server_under_writes_loses_nothing(db_yard):
    acknowledged, _ = soak(db_yard, kills=5)
    assert acknowledged >= 5


def test_objects_journal_branch_and_audit_are_on_disk_before_the_reply(db_yard):
    """Killing a process cannot reveal a missing fsync, since the kernel still holds its writes. Tracing it can."""
    yard, agent = db_yard, db_yard.agent()
    # This process makes the journal, and the server cannot know whether it lived to flush that.
    agent("list_notes")
    trace = yard.folder / "trace"
    calls = "trace=fsync,fdatasync,rename,renameat,renameat2,link,linkat,write,writev,sendto"
    strace = [need("strace"), "-f", "--seccomp-bpf", "-y", "-s", "600", "-e", calls, "-o", trace]
    server = yard.serve_process(program=(*strace, sys.executable, "-m", "keepyard"))
    commit = Wire(server.url, agent.secret)("write_note", path="deep/a.md", content="one")["commit"]
    lines = eventually(lambda: re.search(f"jsonrpc.*{commit}", text := trace.read_text()) and text).splitlines()
    lines = [line for line in lines if " = -1 " not in line]
    server.kill()

    def places(pattern):
        return [number for number, line in enumerate(lines) if re.search(pattern, line)]

    synced = r"f(?:data)?sync\(\d+<.*"
    [reply] = places(f"(socket:|TCP).*jsonrpc.*{commit}")
    # The first rename of an object fails if its folder is new.
    named = {
        found[1]: (number, found)
        for number, line in enumerate(lines)
        if (found := re.search(r'"([^"]+)", .*"([^"]+/objects/..)/[0-9a-f]{38}"', line))
    }.values()
    assert len(named) == 4, "a blob, two trees and the commit"
    # With Postgres, drafts are in a folder of the lock's holder.
    drafts = r"keepyard/(write\.holders/\w+/)?"
    [journal], [moved] = places(f"{synced}/keepyard/journal>"), places(rf'rename.*{drafts}ref", .*heads/main"')
    for number, found in named:
        assert places(synced + re.escape(found[1]))[0] < number, "an object is whole before it has its name"
        assert any(number < each < journal for each in places(f"{synced}{re.escape(found[2])}>"))
    assert journal < places(f"{synced}{drafts}ref>")[0] < moved
    for folder in (r"\.git", r"\.git/keepyard"):
        assert any(each < moved for each in places(f"{synced}/{folder}>")), "the journal's name is on disk too"
    for file in ("refs/heads", f"{drafts}draft", "/deep"):
        assert any(moved < each < reply for each in places(f"{synced}{file}>")), file
    audited = f"{synced}keepyard.db-wal>" if yard.services.database.file else "sendto.*INSERT INTO audit_files"
    assert any(moved < each < reply for each in places(audited))
    assert not places("tmp_object_git2_"), "libgit2 would hold the interpreter's lock while it flushed"


def test_a_purges_plan_is_on_disk_before_it_is_followed(person, flushes, monkeypatch):
    """A restored vault gets the plan's folder when it is first opened, so that folder's name needs a flush too."""
    person.put("a.md", SECRET)
    monkeypatch.setattr(failpoints, "passed", flushes.append)
    purge(person, text=SECRET)
    start, end = map(flushes.index, ("purge-objects", "purge-plan"))
    assert flushes[start + 1 : end] == ["purge.new", "keepyard", ".git"]
