"""Large files wait for room in a worker's memory, and take none while they cross the network."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from keepyard.http import downloads, room
from support.programs import eventually

FILES = "/api/v1/vaults/alice/personal/files"
DATA = os.urandom(3 << 20)


@pytest.fixture
def http(yard):
    yard.configure(max_attachment_size=len(DATA))
    return yard.serve().http(yard.human())


@pytest.fixture
def space(http, monkeypatch):
    """The room of the server, which has space for one copy of DATA."""
    made, make = [], room.Room.__init__
    monkeypatch.setattr(room.Room, "__init__", lambda self, services: made.append(self) or make(self, services))
    assert http.put(f"{FILES}/big.bin", content=DATA).status_code == 200
    eventually(lambda: made[0].taken == 0)
    return made[0]


def test_large_files_wait_their_turn_and_small_ones_do_not(http, space, monkeypatch):
    monkeypatch.setattr(room, "MOST_WAITING", 2)
    with ThreadPoolExecutor() as pool:
        with space.held(len(DATA)):
            up = pool.submit(http.put, f"{FILES}/second.bin", content=DATA)
            down = pool.submit(http.get, f"{FILES}/big.bin")
            eventually(lambda: space.waiting == 2)
            assert http.put(f"{FILES}/small.bin", content=b"small").status_code == 200
            assert http.get(f"{FILES}/small.bin").content == b"small"
            for refusal in (http.put(f"{FILES}/third.bin", content=DATA), http.get(f"{FILES}/big.bin")):
                assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "10")
        assert up.result().status_code == 200 and down.result().content == DATA
    assert http.put(f"{FILES}/big.bin", content=DATA[::-1]).status_code == 409
    eventually(lambda: space.taken == 0)


def test_no_one_waits_for_room_for_ever(http, space, monkeypatch):
    monkeypatch.setattr(room, "LONGEST_WAIT", 0)
    with space.held(len(DATA)):
        assert http.put(f"{FILES}/second.bin", content=DATA).status_code == 503
        assert http.get(f"{FILES}/big.bin").status_code == 503
    assert (space.taken, space.waiting) == (0, 0)
    assert http.get(f"{FILES}/big.bin").content == DATA


def test_a_slow_client_holds_up_no_one(http, space):
    stalled, go_on = threading.Event(), threading.Event()

    def slowly():
        yield DATA[:-1]
        stalled.set()
        go_on.wait(60)
        yield DATA[-1:]

    with ThreadPoolExecutor() as pool, http.stream("GET", f"{FILES}/big.bin") as unread:
        slow = pool.submit(http.put, f"{FILES}/slow.bin", content=slowly())
        assert stalled.wait(60) and space.taken == 0
        assert http.put(f"{FILES}/quick.bin", content=DATA).status_code == 200
        go_on.set()
        assert slow.result().json()["hash"] == unread.headers["etag"].strip('"')
        assert unread.read() == DATA and unread.headers["content-length"] == str(len(DATA))


def test_a_download_leaves_no_file_open_even_if_it_is_abandoned(http, space, monkeypatch):
    files = []
    monkeypatch.setattr(downloads, "spool", lambda settings: files.append(room.spool(settings)) or files[-1])
    assert http.get(f"{FILES}/big.bin").content == DATA
    with http.stream("GET", f"{FILES}/big.bin") as abandoned:
        assert abandoned.status_code == 200
    eventually(lambda: [file.closed for file in files] == [True, True])


def test_a_large_file_is_served_whole_or_in_part_even_with_a_full_disk(http, space, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    for spool in (room.spool, full):
        monkeypatch.setattr(downloads, "spool", spool)
        part = http.get(f"{FILES}/big.bin", headers={"Range": "bytes=5-2500000"})
        assert (part.status_code, part.content) == (206, DATA[5:2500001])
        assert http.get(f"{FILES}/big.bin").content == DATA
    assert http.put(f"{FILES}/over.bin", content=iter([DATA, b"!"])).status_code == 413
