"""Meilisearch may lag, die or lose everything, and no search is ever wrong for it."""

import socket
from contextlib import closing

from keepyard.index.meili import Meili, MeiliDown
from keepyard.operations.common.doctor_checks import DOCTOR_CHECKS
from keepyard.operations.search.meili_sync import indexer_of
from keepyard.wiring import WIRING
from support.meili import Meilisearch, feed
from support.programs import eventually
from support.yard import Yard


def found(agent, query, **arguments):
    page = agent("search", query=query, limit=200, **arguments)
    return page["engine"], sorted(hit["path"] for hit in page["items"])


def test_it_can_be_killed_in_the_middle_of_writes_and_wiped_and_catches_up_unaided(yard):
    with closing(Meilisearch()) as meili:
        meili.serve(yard)
        agent, written = yard.agent(), []
        yard.serve()

        def write(count):
            for _ in range(count):
                written.append(f"{len(written):02}.md")
                agent.put(written[-1], "otter")
                assert found(agent, "otter")[1] == written

        def caught_up():
            assert found(agent, "otter")[1] == written
            return agent("search_status")["meilisearch"]["state"] == "ready"

        write(3)
        eventually(caught_up)
        write(3)
        meili.kill()
        write(3)
        assert found(agent, "otter") == ("embedded", written)
        assert agent("search_status")["meilisearch"]["state"] == "down"
        for recover in (meili.start, meili.wipe):
            recover()
            eventually(caught_up)
            assert found(agent, "otter") == ("meilisearch", written)
            assert all(path in meili.documents(yard) for path in written)
        yard.cleanup.close()


def test_a_feed_that_was_cut_short_leaves_nothing_stale(yard, meili, monkeypatch):
    meili.serve(yard)
    agent = yard.imported({"a.md": "otter"})
    feed(yard)
    agent.put("a.md", "heron")
    add = Meili.add

    def add_then_fail(self, documents):
        task = add(self, documents)
        if "path" in documents[0]:
            self.wait([task], lambda: False)
            raise MeiliDown("cut off")
        return task

    with monkeypatch.context() as patch:
        patch.setattr(Meili, "add", add_then_fail)
        feed(yard)
    # Back as it was at the cursor, so only the cursor's second commit shows that Meilisearch has something else.
    agent.put("a.md", "otter")
    assert "heron" in meili.documents(yard)
    assert (found(agent, "otter"), found(agent, "heron")) == (("meilisearch", ["a.md"]), ("meilisearch", []))
    feed(yard)
    assert "heron" not in meili.documents(yard)


def test_what_a_feeder_sends_after_losing_its_turn_does_not_stay(yard, meili, postgres, monkeypatch):
    yard.configure(database_url=postgres.new_database())
    meili.serve(yard)
    agent = yard.imported({"a.md": "otter"})
    feed(yard)
    agent.put("a.md", "heron")
    add, other = Meili.add, yard.cleanup.enter_context(closing(Yard(yard.folder)))
    other.variables = yard.variables

    def overtaken(self, documents):
        if "path" not in documents[0]:
            return add(self, documents)
        monkeypatch.undo()
        yard.services.locks.close()
        agent.put("a.md", "stoat")
        feed(other)
        self.wait([add(self, documents)], lambda: False)
        raise MeiliDown("cut off")

    monkeypatch.setattr(Meili, "add", overtaken)
    feed(yard)
    assert "heron" in meili.documents(yard)
    feed(other)
    assert "heron" not in meili.documents(yard) and found(agent, "stoat") == ("meilisearch", ["a.md"])


def test_one_that_hangs_or_refuses_the_key_gives_way_to_the_embedded_engine(yard, meili, agent):
    agent.put("a.md", "otter")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        yard.configure(meili_url=f"http://127.0.0.1:{silent.getsockname()[1]}", meili_timeout=0.1)
        assert found(agent, "otter") == ("embedded", ["a.md"])
    yard.configure(meili_url=meili.url, meili_key="wrong", meili_timeout=10)
    assert found(agent, "otter") == ("embedded", ["a.md"])
    assert "invalid_api_key" in yard.human().refused("reindex")["error"]


def test_a_purge_has_erased_its_copy_by_the_time_it_returns(yard, meili):
    meili.serve(yard)
    agent, person = yard.imported({"leak.md": "swordfish", "a.md": "otter"}), yard.human()
    feed(yard)
    assert "swordfish" in meili.documents(yard)
    target = {"vault": "alice/imported", "path": "leak.md"}
    person("purge_history", **target, confirm=person("purge_history", **target)["confirm"])
    assert "swordfish" not in meili.documents(yard)
    feed(yard)
    assert found(agent, "otter swordfish") == ("meilisearch", ["a.md"])


def test_a_deleted_vault_is_found_only_once_restored_and_erasing_takes_its_copy(yard, meili):
    meili.serve(yard)
    yard.imported({"leak.md": "otter swordfish"})
    person, agent = yard.human(), yard.agent()
    agent.put("a.md", "otter")
    feed(yard)
    person("delete_vault", vault="alice/imported")
    feed(yard)
    assert found(agent, "otter", allVaults=True)[1] == ["a.md"]
    person("restore_vault", id="alice/imported")
    assert found(agent, "swordfish", vault="imported") == ("meilisearch", ["leak.md"])
    person("erase_vault", id=person("delete_vault", vault="alice/imported")["id"])
    assert "swordfish" not in meili.documents(yard) and "otter" in meili.documents(yard)


def test_among_many_vaults_only_those_that_match_or_lag_are_opened(yard, meili, monkeypatch):
    meili.serve(yard)
    agent = yard.agent()
    for number in range(9):
        yard.shell("create_vault", name=f"alice/v{number}")
        agent.put(f"{number}.md", "otter" if number == 3 else "heron", vault=f"v{number}")
    feed(yard)
    agent.put("late.md", "otter", vault="v5")
    lagging = yard.storage("alice/v5").id
    yard.configure()
    assert found(agent, "otter", allVaults=True) == ("meilisearch", ["3.md", "late.md"])
    assert len(yard.services.vaults.in_use()) == 3
    opened, open_aside = [], yard.services.vaults.open_aside
    monkeypatch.setattr(yard.services.vaults, "open_aside", lambda id: opened.append(id) or open_aside(id))
    feed(yard)
    assert opened == [lagging]


def test_reindex_mends_what_no_cursor_shows(yard, meili):
    meili.serve(yard)
    agent = yard.imported({"a.md": "otter"})
    feed(yard)
    store, client = yard.storage("alice/imported"), indexer_of(yard.services).meili
    client.wait([client.add([{"id": "stray", "vault": store.id, "path": "stray.md"}])], lambda: False)
    assert "Reindexed alice/imported: 1 file." in yard.cli("reindex").stderr
    assert "stray" not in meili.documents(yard)
    assert found(agent, "otter") == ("meilisearch", ["a.md"])


def test_doctor_warns_while_it_is_behind(yard, meili):
    meili.serve(yard)
    yard.imported({"a.md": "otter"})
    for level in ("warning", "ok"):
        assert [finding.level for finding in dict(WIRING[DOCTOR_CHECKS])["meilisearch feed"](yard.services)] == [level]
        feed(yard)
