"""A large file crosses the network in pieces, and a client that hangs up or stalls leaves nothing behind."""

import gc
import hashlib
import io
import random
import threading
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from keepyard.http import downloads
from keepyard.http.streaming import Download
from support.folders import open_files
from support.programs import eventually
from support.sockets import begun, begun_clone, programs_in, status_of

VAULT = "/api/v1/vaults/alice/personal"
BIG = f"{VAULT}/files/big.bin"
DATA = random.Random(0).randbytes(24 << 20)
TAG = f'"{hashlib.sha256(DATA).hexdigest()}"'


@pytest.fixture
def person(yard):
    yard.configure(max_attachment_size=len(DATA))
    person = yard.human()
    person("write_file", path="big.bin", data=DATA)
    return person


@pytest.fixture
def server(yard, person):
    return yard.serve()


@pytest.fixture
def http(server, person):
    return server.http(person)


@pytest.fixture
def no_collector():
    """A quiet server may not collect garbage for hours, so nothing may be left to that."""
    gc.disable()
    yield
    gc.enable()


@contextmanager
def within_memory(size):
    """The server is a thread of this process, so its allocations are traced too."""
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


def is_open(file):
    return file in open_files()


def test_no_way_of_asking_for_a_file_loads_it_whole(http):
    with within_memory(len(DATA) // 3):
        part = http.get(BIG, headers={"Range": "bytes=20000000-20001023"})
        assert (part.status_code, part.content) == (206, DATA[20_000_000:20_001_024])
        assert http.get(BIG, headers={"If-None-Match": TAG}).status_code == 304
        head = http.head(BIG)
        assert (head.headers["etag"], head.headers["content-length"], head.content) == (TAG, str(len(DATA)), b"")
        for path in (BIG, f"{VAULT}/export"):
            with http.stream("GET", path) as reply:
                assert sum(map(len, reply.iter_bytes())) >= len(DATA)
    assert zipfile.ZipFile(io.BytesIO(http.get(f"{VAULT}/export").content)).read("big.bin") == DATA


def test_a_large_file_is_not_loaded_for_its_hash(http):
    with within_memory(len(DATA) // 3):
        assert http.put(BIG, content=b"blind").status_code == 409
        assert http.delete(BIG, headers={"If-Match": TAG}).status_code == 200


def test_a_download_is_the_committed_file_whatever_happens_to_the_checkout(yard, http):
    file = yard.checkout() / "big.bin"
    # While the lock is held, the edit on disk cannot be committed.
    with yard.storage().lock.held(60):
        with http.stream("GET", BIG) as reply, file.open("r+b") as edited:
            edited.seek(len(DATA) - 100)
            edited.write(b"changed")
            edited.flush()
            assert (reply.read(), reply.headers["etag"]) == (DATA, TAG)
        part = http.get(BIG, headers={"Range": "bytes=5000001-"})
        assert (part.content, part.headers["etag"]) == (DATA[5_000_001:], TAG)
    assert http.get(BIG, headers={"Range": "bytes=-100"}).content.startswith(b"changed")


@pytest.mark.parametrize("path", [BIG, f"{VAULT}/export"])
@pytest.mark.parametrize("ending", ["hangs up", "stalls"])
def test_an_abandoned_download_is_closed(yard, server, person, monkeypatch, no_collector, path, ending):
    if ending == "stalls":
        monkeypatch.setattr("keepyard.http.bodies.STALL_SECONDS", 3)
    connection = begun(server, "GET", path, person)
    assert status_of(connection) == 200
    eventually(lambda: is_open(yard.checkout() / "big.bin"))
    if ending == "hangs up":
        connection.close()
    eventually(lambda: not is_open(yard.checkout() / "big.bin"), 30)


def test_the_rest_of_an_abandoned_export_is_not_made(server, person, monkeypatch):
    def counted(pieces):
        try:
            for piece in pieces:
                sizes.append(len(piece))
                yield piece
        finally:
            closed.set()

    sizes, closed = [], threading.Event()
    monkeypatch.setattr(downloads, "Download", lambda asked, pieces, **rest: Download(asked, counted(pieces), **rest))
    connection = begun(server, "GET", f"{VAULT}/export", person)
    assert status_of(connection) == 200
    connection.close()
    assert closed.wait(60) and sum(sizes) < len(DATA)


@pytest.mark.parametrize("ending", ["hangs up", "stalls"])
def test_an_abandoned_clone_leaves_no_process(yard, server, person, monkeypatch, no_collector, ending):
    if ending == "stalls":
        monkeypatch.setattr("keepyard.http.bodies.STALL_SECONDS", 3)
    clones = [begun_clone(server, person, "alice/personal", yard.storage().repository.head()) for _ in range(3)]
    assert [status_of(clone) for clone in clones] == [200] * 3
    eventually(lambda: programs_in(yard.checkout(), "pack-objects"))
    for clone in clones if ending == "hangs up" else ():
        clone.close()
    eventually(lambda: not programs_in(yard.checkout(), "upload-pack", "pack-objects"), 30)


def test_clones_past_a_persons_share_wait_and_other_peoples_do_not(yard, server, person, monkeypatch):
    monkeypatch.setattr("keepyard.http.streaming.COSTLY_PER_USER", 1)
    other, head = yard.human("bob"), yard.storage().repository.head()
    yard.shell("grant", vault="alice/personal", to="bob", role="reader")
    first = begun_clone(server, person, "alice/personal", head)
    assert status_of(first) == 200
    second, others = (begun_clone(server, each, "alice/personal", head) for each in (person, other))
    assert status_of(others) == 200
    eventually(lambda: len(programs_in(yard.checkout(), "upload-pack")) == 2)
    first.close()
    assert status_of(second) == 200


def test_large_uploads_wait_for_room_and_small_ones_do_not(yard, server, http):
    yard.shell("create_vault", name="alice/other")
    with ThreadPoolExecutor() as pool:
        with yard.storage().lock.held(60):
            first = pool.submit(http.put, f"{VAULT}/files/first.bin", content=DATA)
            eventually(lambda: server.queue.taken["memory"])
            second = pool.submit(http.put, "/api/v1/vaults/alice/other/files/second.bin", content=DATA)
            eventually(lambda: server.queue.waiting == 1)
            assert http.put("/api/v1/vaults/alice/other/files/small.bin", content=b"small").status_code == 200
        assert (first.result().status_code, second.result().status_code) == (200, 200)
    assert http.put(f"{VAULT}/files/over.bin", content=iter([DATA, b"!"])).status_code == 413
    eventually(lambda: not server.queue.taken)


def test_a_slow_upload_holds_up_no_one(http):
    stalled, go_on = threading.Event(), threading.Event()

    def slowly():
        yield DATA[:-1]
        stalled.set()
        go_on.wait(60)
        yield DATA[-1:]

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(http.put, f"{VAULT}/files/slow.bin", content=slowly())
        assert stalled.wait(60)
        assert http.put(f"{VAULT}/files/quick.bin", content=DATA).status_code == 200
        go_on.set()
        assert slow.result().headers["etag"] == TAG
