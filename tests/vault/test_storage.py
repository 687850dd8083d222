"""The pool of open vaults."""

import threading
from concurrent.futures import ThreadPoolExecutor

from keepyard.git.repository import Repository
from keepyard.vault import storage


def test_the_pool_serves_other_vaults_while_it_opens_one(yard, agent, monkeypatch):
    other, opener, answers = yard.imported({"a.md": "text"}), threading.current_thread(), []

    def slow(root):
        if threading.current_thread() is opener:
            answers.append(pool.submit(other.text, "a.md").result(60))
        return Repository(root)

    yard.services.vaults.close()
    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(storage, "Repository", slow)
        agent("list_notes")
    assert answers == ["text"]


def test_calls_that_open_a_vault_at_the_same_time_share_it(yard, agent, monkeypatch):
    vault_id, both = yard.storage().id, threading.Barrier(2, timeout=60)
    yard.services.vaults.close()
    monkeypatch.setattr(storage, "Repository", lambda root: (both.wait(), Repository(root))[1])
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(yard.services.vaults.get, [vault_id] * 2)
    assert first is second and yard.services.vaults.in_use() == [first]
