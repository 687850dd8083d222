"""A deleted account leaves its name and its shared work, gives no one a way in, and can be restored by the shell."""

import threading

import pytest
from sqlalchemy import select

from keepyard.db.accounts import accounts
from keepyard.db.schema import metadata
from keepyard.errors import Unauthenticated
from keepyard.features.mail.db import outbox
from keepyard.operations.leaving.deleted_accounts import forget_expired
from keepyard.operations.leaving.deleted_vaults import erase_expired
from keepyard.operations.memory.scope import FOLLOWED
from support.backups import archive_of, records, restored
from support.docket import record, texts
from support.listener import listening
from support.oauth import PASSWORD, App, signed_in
from support.purging import SECRET, holding

EMAIL = "alice@example.org"


class Office:
    """Alice leads the team crew, shares a vault with bob and carol, and keeps another. Root is a server admin."""

    def __init__(self, yard):
        yard.user("root", admin=True, password=PASSWORD)
        yard.user("alice", password=PASSWORD, email=EMAIL)
        self.root, self.alice, self.bob, self.carol = map(yard.human, ("root", "alice", "bob", "carol"))
        yard.shell("add_team", name="crew", admin="alice")
        yard.shell("join_team", team="crew", user="carol")
        for name in ("alice/plans", "crew/wiki"):
            self.alice("create_vault", name=name)
        self.alice("grant", vault="alice/plans", to="bob", role="reader")
        self.alice("grant", vault="alice/plans", to="carol", role="writer")
        self.agent = yard.agent(label="laptop", toolsets=["all"])
        self.agent.put("diary.md", SECRET)
        self.agent.put("plan.md", "otter", vault="alice/plans")
        self.agent.put("guide.md", "A guide.", vault="crew/wiki")

    def leave(self, **arguments):
        return self.alice("delete_user", user="alice", confirm="alice", password=PASSWORD, **arguments)

    def dismiss(self):
        return self.root("delete_user", user="alice", confirm="alice")


def roles(person):
    return {each["name"]: each["role"] for each in person.items("list_vaults")}


def test_a_vault_that_is_handed_over_or_back_still_feeds_the_agents_of_those_who_follow_it(yard):
    def feeding(person):
        return {item["vault"] for item in person("get_context", topic="otter")["items"]}

    office = Office(yard)
    office.bob("set_user_settings", settings={FOLLOWED.name: ["alice/plans"]})
    office.leave()
    assert (feeding(office.bob), feeding(office.carol)) == ({"carol/alice-plans"}, set())
    yard.shell("restore_user", user="alice")
    assert (feeding(office.bob), feeding(office.carol)) == ({"alice/plans"}, set())


def test_the_summary_names_what_is_at_stake_and_changes_nothing(yard):
    office = Office(yard)
    for title, more in (("Ship", {}), ("Shipped", {"status": "done"}), ("Other", {"assignee": "bob"})):
        office.carol("write_task", vault="crew/wiki", title=title, **{"assignee": "Alice"} | more)
    yard.shell("set_mirror", vault="alice/personal", url=str(yard.folder / "copy.git"))
    yard.shell("set_vault_settings", vault="crew/wiki", settings={"paranoid": True})
    office.agent("write_note", vault="crew/wiki", path="held.md", content="x")
    summary = office.alice("preview_user_deletion", user="alice")
    assert summary["vaults"] == [
        {"name": "alice/personal", "others": [], "heir": None},
        {"name": "alice/plans", "others": ["carol", "bob"], "heir": "carol"},
    ]
    assert summary["teams"] == [{"name": "crew", "others": ["carol"], "heir": "carol"}]
    assert summary["tasks"] == [{"vault": "crew/wiki", "title": "Ship", "status": "inbox"}]
    assert [summary[key] for key in ("tokens", "waitingApprovals", "mirrors", "lastAdminOf")] == [2, 1, 1, []]
    assert office.alice("preview_user_deletion", user="alice", heirs={"crew": ""})["lastAdminOf"] == ["crew/wiki"]

    counted = office.root("preview_user_deletion", user="alice")
    assert counted["unseen"] == {"deletedVaults": 1, "stayingVaults": 1, "lastAdminOf": 1, "tasks": 1}
    assert not any(word in str(counted) for word in ("plans", "wiki", "personal", "Ship", "bob", "laptop"))
    assert office.bob.refused("preview_user_deletion", user="alice") == office.bob.refused(
        "preview_user_deletion", user="nobody"
    )


def test_it_takes_the_name_typed_and_proof_that_it_is_the_person(yard):
    office = Office(yard)
    for wrong in ({"confirm": "bob"}, {"password": "guess again"}, {"password": None}, {"heirs": {"crew": "bob"}}):
        given = {"user": "alice", "confirm": "alice", "password": PASSWORD} | wrong
        assert office.alice.refused("delete_user", **given)["code"] in (400, 403)
    given = {"user": "alice", "confirm": "alice", "password": PASSWORD}
    for caller in (office.agent, office.bob, yard.human(vaults=["alice/plans"]), yard.agent("root")):
        assert caller.refused("delete_user", **given)["code"] == 403
    assert "no admin" in office.root.refused("delete_user", user="root", confirm="root", password=PASSWORD)["error"]
    assert "no admin" in yard.shell.refused("delete_user", user="root", confirm="root")["error"]
    assert office.agent.text("diary.md") == SECRET


def test_shared_work_stays_under_the_name_which_no_one_can_take(db_yard):
    office = Office(db_yard)
    record(office.agent, "Seen.", vault="crew/wiki")
    office.agent("remember", vault="crew/wiki", topic="Style", content="Short.")
    asked = ("history", "list_beliefs", "review_observations")
    before = [office.carol(name, vault="crew/wiki") for name in asked]
    office.leave()
    assert [office.carol(name, vault="crew/wiki") for name in asked] == before
    assert all("alice" in str(each) for each in before) and texts(office.carol, vault="crew/wiki") == ["Seen."]
    (row,) = office.carol.items("list_audit", vault="crew/wiki", action="write_note")
    assert (row["user"], row["tokenLabel"]) == ("alice", "laptop")
    assert office.carol("preview_undo_token", vault="crew/wiki", token=row["tokenId"])
    for operation in ("add_user", "add_team"):
        assert office.root.refused(operation, name="alice")["reason"] == "already_exists"
    assert office.root.refused("update_user", name="alice", disabled=False)["code"] == 404
    assert office.carol.refused("grant", vault="crew/wiki", to="alice", role="reader")["code"] == 404
    assert "alice" not in str(office.root("list_users"))


def test_nothing_in_the_schema_refers_to_the_account_but_its_deleted_vaults(db_yard):
    office, server = Office(db_yard), db_yard.serve()
    browser = signed_in(db_yard, server, "alice")
    App(server).tokens(browser)
    ((user_id,),) = db_yard.sql("SELECT id FROM accounts WHERE name = 'alice'")
    db_yard.sql(f"INSERT INTO identities (issuer, subject, user_id) VALUES ('issuer', 'subject', '{user_id}')")
    browser.get("/")
    office.bob("add_team", name="club")
    office.bob("join_team", team="club", user="alice")
    with db_yard.services.database.write() as connection:
        outbox.add(connection, outbox.Mail("sent", "invitation", "inv_1", EMAIL, None, db_yard.clock(), None))
    # A table that the code has never heard of, and one that hangs on it.
    db_yard.sql("CREATE TABLE pets (id TEXT PRIMARY KEY, keeper VARCHAR(32) REFERENCES accounts (id))")
    db_yard.sql("CREATE TABLE toys (pet TEXT REFERENCES pets (id))")
    db_yard.sql(f"INSERT INTO pets VALUES ('hers', '{user_id}'), ('stray', NULL)")
    db_yard.sql("INSERT INTO toys VALUES ('hers'), ('stray')")
    office.leave()
    assert db_yard.sql("SELECT pet FROM toys") == db_yard.sql("SELECT id FROM pets") == [("stray",)]
    keys = [key for table in metadata.sorted_tables for key in table.foreign_keys if key.references(accounts)]
    with db_yard.services.database.read() as connection:
        left = {key.parent.table.name for key in keys if user_id in set(connection.scalars(select(key.parent)))}
    assert left == {"vaults"}
    for table in ("toys", "pets"):
        db_yard.sql(f"DROP TABLE {table}")
    tables = records(db_yard)
    assert {name for name, rows in tables.items() if user_id in str(rows)} == {"accounts", "audit", "vaults"}
    assert EMAIL not in str(tables) and tables["oauth_secrets"] == []
    assert db_yard.sql("SELECT password_hash FROM accounts WHERE name = 'alice'") == [(None,)]
    with pytest.raises(Unauthenticated):
        office.agent("whoami")
    assert browser.get("/account").headers["location"].startswith("/login")
    assert server.http().post("/login", data={"name": "alice", "password": PASSWORD}).status_code == 401


def test_a_shared_vault_is_handed_over_but_does_not_speak_to_its_heirs_agents(yard):
    office = Office(yard)
    office.alice("grant", vault="alice/personal", to="bob", role="reader")
    office.bob("delete_vault", vault="bob/personal")
    narrowed = yard.agent("bob", vaults=["alice/plans"])
    office.leave()
    assert roles(office.bob) == {"bob/alice-personal": "admin", "carol/alice-plans": "reader"}
    assert roles(office.carol)["crew/wiki"] == "admin" and narrowed.text("plan.md") == "otter"
    assert "alice-plans" not in str(yard.agent("carol")("get_context", topic="otter"))


def test_the_person_chooses_who_takes_over_or_that_no_one_does(yard):
    office = Office(yard)
    office.alice("grant", vault="alice/personal", to="bob", role="reader")
    office.leave(heirs={"alice/plans": "bob", "alice/personal": ""})
    assert roles(office.bob) == {"bob/personal": "admin", "bob/alice-plans": "admin"}


def test_no_one_gains_or_loses_a_role_when_a_server_admin_deletes_someone(db_yard):
    yard, office = db_yard, Office(db_yard)
    yard.shell("join_team", team="crew", user="root")
    office.alice("create_vault", name="alice/diary")
    office.alice("grant", vault="alice/personal", to="root", role="reader")
    choosing = office.root.refused("delete_user", user="alice", confirm="alice", heirs={"alice/plans": "root"})
    assert choosing["code"] == 403
    assert office.root("preview_user_deletion", user="alice")["stayingVaults"] == ["alice/personal"]
    people = office.root, office.bob, office.carol
    before = [roles(each) for each in people]
    # Root clears the field, and acts through a second admin.
    office.root("add_user", name="twin", admin=True)
    yard._users.add("twin")
    for name in ("bob", "carol"):
        office.root("update_user", name=name, disabled=True)
    yard.human("twin")("delete_user", user="alice", confirm="alice")
    for name in ("bob", "carol"):
        office.root("update_user", name=name, disabled=False)
    assert [roles(each) for each in people] == before and office.root("whoami")["teams"] == {"crew": "member"}
    assert [each["name"] for each in yard.shell.items("list_deleted_vaults")] == ["alice/diary"]
    assert office.root.items("list_deleted_vaults") == []
    assert office.root.refused("restore_user", user="alice")["code"] == 403
    assert "diary" not in str(office.root("list_audit"))


def test_a_shared_vault_outlasts_its_dismissed_owner_until_the_shell_gives_it_another(yard, later):
    office = Office(yard)
    office.alice("grant", vault="alice/plans", to="carol", role="admin")
    office.alice("grant", vault="alice/personal", to="bob", role="reader")
    office.alice("transfer_vault", vault="alice/plans", to="carol")
    office.dismiss()
    later(days=31)
    erase_expired(yard.services, threading.Event())
    office.carol("grant", vault="alice/plans", to="bob", role="writer")
    assert office.bob.put("more.md", "x", vault="alice/plans")["commit"]
    assert "operator" in office.carol.refused("transfer_vault", vault="alice/plans", to="carol")["error"]
    yard.shell("restore_vault", id=yard.shell("delete_vault", vault="alice/plans")["id"])
    yard.shell("transfer_vault", vault="alice/plans", to="carol")
    yard.shell("rename_vault", vault="alice/personal", to="from-alice")
    yard.shell("transfer_vault", vault="alice/from-alice", to="bob")
    assert (
        office.carol.text("plan.md", vault="carol/plans") == "otter" and roles(office.bob)["bob/from-alice"] == "admin"
    )


def test_a_strangers_vault_cannot_take_a_name_that_its_heirs_agents_use(yard):
    office = Office(yard)
    office.carol("create_vault", name="carol/plans")
    office.carol("delete_vault", vault="carol/plans")
    office.leave()
    assert yard.agent("carol").refused("read_note", vault="carol/plans", path="plan.md")["reason"] == "unknown_vault"


def test_what_they_approved_or_set_up_for_later_ends(yard):
    yard.configure(mirror_private_hosts=True)
    office = Office(yard)
    with listening(lambda _: (404, {}, b"")) as url:
        office.alice("set_mirror", vault="crew/wiki", url=f"{url}/copy.git", username="alice", password="her own")
    yard.shell("set_vault_settings", vault="crew/wiki", settings={"paranoid": True})
    office.agent("write_note", vault="crew/wiki", path="held.md", content="x")
    office.leave()
    assert office.carol.items("list_approvals") == [] and yard.sql("SELECT credentials FROM mirrors") == [(None,)]
    assert "alice" in office.carol("get_mirror", vault="crew/wiki")["problem"]


@pytest.mark.parametrize("how", [Office.leave, Office.dismiss])
def test_the_shell_undoes_a_mistake_even_from_a_backup(db_yard, later, how):
    office = Office(db_yard)
    office.alice("create_vault", name="alice/old")
    office.alice("delete_vault", vault="alice/old")
    office.bob("grant", to="alice", role="writer")
    before = [roles(each) for each in (office.alice, office.bob, office.carol)], db_yard.shell("list_teams")
    how(office)
    assert "keepyard user restore alice" in db_yard.shell.refused("restore_vault", id="alice/personal")["error"]
    assert restored(db_yard, archive_of(db_yard)).shell("restore_user", user="alice")["teams"] == ["crew"]
    later(days=29)
    assert db_yard.shell("restore_user", user="alice")["vaults"] == ["alice/personal", "alice/plans"]
    alice = db_yard.human()
    assert ([roles(each) for each in (alice, office.bob, office.carol)], db_yard.shell("list_teams")) == before
    assert alice.text("diary.md") == SECRET and not alice("whoami")["hasPassword"]
    assert "plans" not in str(office.carol("list_user_settings"))
    assert alice("restore_vault", id="alice/old")["role"] == "admin"
    with pytest.raises(Unauthenticated):
        office.agent("whoami")


def test_after_30_days_only_the_name_is_left(db_yard, later):
    Office(db_yard).dismiss()
    later(days=30)
    assert "30 days" in db_yard.shell.refused("restore_user", user="alice")["error"]
    for job in (erase_expired, forget_expired):
        job(db_yard.services, threading.Event())
    assert holding(db_yard.data) == [] and "diary" not in str(records(db_yard))
    assert db_yard.sql("SELECT name FROM accounts WHERE deleted_at IS NOT NULL AND undo IS NULL") == [("alice",)]


def test_only_an_empty_team_can_be_deleted_and_a_new_one_inherits_nothing(db_yard):
    office = Office(db_yard)
    office.bob("grant", to="crew", role="reader")
    assert office.carol.refused("delete_team", team="crew")["code"] == 403
    assert "members" in office.root.refused("delete_team", team="crew")["error"]
    office.carol("leave_team", team="crew", user="carol")
    office.alice("delete_vault", vault="crew/wiki")
    assert "vaults" in office.alice.refused("delete_team", team="crew")["error"]
    office.alice("erase_vault", id="crew/wiki")
    office.alice("delete_team", team="crew")
    db_yard.shell("add_team", name="crew", admin="carol")
    assert "bob/personal" not in roles(office.carol) | roles(office.alice)


def test_the_command_shows_the_summary_and_needs_yes(yard):
    office = Office(yard)
    refused = yard.cli("user", "delete", "alice", check=False)
    assert refused.returncode and "--yes" in refused.stderr
    assert "Vault alice/plans, also used by carol, bob: goes to carol." in refused.stdout
    yard.cli("user", "delete", "alice", "--heir", "alice/plans=bob", "--yes")
    assert roles(office.bob)["bob/alice-plans"] == "admin"
    assert "alice/personal, alice/plans" in yard.cli("user", "restore", "alice").stderr
