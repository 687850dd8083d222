import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ByteSize

from keepyard.errors import KeepyardError
from keepyard.operations.admin.vault_removal import remove_vault
from keepyard.operations.common.options import OPTIONS, Option
from keepyard.wiring import WIRING

SHARED = {"vault": "crew/shared"}


def crew(yard):
    """Alice leads the team, and bob is in it."""
    alice, bob = yard.human("alice"), yard.human("bob")
    yard.shell("add_team", name="crew", admin="alice")
    yard.shell("join_team", team="crew", user="bob")
    alice("create_vault", name="crew/shared")
    return alice, bob


def test_members_write_in_a_teams_vaults_and_its_admins_manage_them(db_yard):
    alice, bob = crew(db_yard)
    assert [person("get_vault", **SHARED)["role"] for person in (alice, bob)] == ["admin", "writer"]
    bob.put("a.md", "one", **SHARED)
    assert bob.refused("create_vault", name="crew/other")["code"] == 403
    assert bob.refused("join_team", team="crew", user="bob", role="admin")["code"] == 403
    alice("grant", to="crew", role="reader", **SHARED)
    assert bob.refused("capture", text="x", **SHARED)["code"] == 403
    bob("leave_team", team="crew", user="bob")
    assert bob.refused("read_note", path="a.md", **SHARED)["code"] == 404


def test_a_server_admin_has_no_way_into_a_team_or_an_account(yard):
    crew(yard)
    yard.user("root", admin=True)
    root = yard.human("root")
    ways = {
        "join_team": {"team": "crew", "user": "root"},
        "create_invitation": {"team": "crew"},
        "reset_password": {"name": "alice", "password": "a new password"},
        "update_user": {"name": "alice", "email": "root@example.org"},
        "create_token": {"user": "alice"},
        "create_vault": {"name": "crew/shared"},
    }
    assert {root.refused(name, **arguments)["code"] for name, arguments in ways.items()} == {403}
    assert root.refused("update_user", name="root", disabled=True)["code"] == 409


def test_only_a_server_admin_manages_accounts(yard):
    alice, _ = crew(yard)
    yard.user("root", admin=True)
    calls = {"add_user": {"name": "new"}, "update_user": {"name": "alice", "admin": True}}
    calls |= {"list_users": {}, "create_invitation": {}}
    for client in (alice, yard.agent("root"), yard.human("root", readOnly=True)):
        assert {client.refused(name, **arguments)["code"] for name, arguments in calls.items()} == {403}


def test_no_vault_or_team_loses_its_last_admin(db_yard):
    alice, bob = crew(db_yard)
    assert "the team crew" in alice.refused("leave_team", team="crew", user="alice")["error"]
    assert alice.refused("join_team", team="crew", user="alice", role="member")["code"] == 409
    assert alice.refused("revoke_grant", to="alice")["code"] == 409
    db_yard.shell("add_team", name="club")
    db_yard.shell("create_vault", name="club/notes")
    db_yard.shell("grant", vault="club/notes", to="bob", role="admin")
    assert "club/notes" in bob.refused("revoke_grant", vault="club/notes", to="bob")["error"]
    alice("join_team", team="crew", user="bob", role="admin")

    def leave(person, name):
        try:
            return bool(person("leave_team", team="crew", user=name))
        except KeepyardError:
            return False

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(leave, (alice, bob), ("alice", "bob"))) == [False, True]


def test_a_vault_keeps_its_notes_and_tokens_when_renamed_transferred_or_archived(db_yard):
    alice, bob = crew(db_yard)
    alice("create_vault", name="alice/work")
    agent = db_yard.agent(vaults=["alice/work"])
    agent.put("a.md", "one")
    assert alice.refused("rename_vault", vault="alice/work", to="personal")["code"] == 409
    assert alice.refused("rename_vault", vault="alice/personal", to="old")["code"] == 409
    alice("rename_vault", vault="alice/work", to="Plans")
    assert alice.refused("transfer_vault", vault="alice/plans", to="bob")["code"] == 403
    assert alice("transfer_vault", vault="alice/plans", to="crew")["name"] == "crew/plans"
    alice("grant", vault="crew/plans", to="crew", role="reader")
    assert agent.text("a.md") == bob.text("a.md", vault="crew/plans") == "one"
    alice("archive_vault", vault="crew/plans")
    assert "archived" in agent.refused("capture", text="x")["error"] and agent.text("a.md") == "one"
    assert agent.refused("capture", text="x")["reason"] == "archived"
    alice("archive_vault", vault="crew/plans", archived=False)
    agent.put("a.md", "two")


def test_a_removed_vault_leaves_only_its_audit_rows(db_yard):
    _, bob = crew(db_yard)
    bob.put("a.md", "one", **SHARED)
    context = db_yard.shell.context
    vault = context.vault("crew/shared")
    remove_vault(context, vault.record)
    assert bob.refused("list_notes", **SHARED)["code"] == 404 and not list(db_yard.data.rglob(f"*{vault.record.id}*"))
    assert db_yard.shell.items("list_audit", action="write_note")[0]["vault"] == vault.record.id


@pytest.fixture
def options(monkeypatch):
    declared = [
        Option("tidy", bool, False, "Whether it is tidy.", ("vault", "user")),
        Option("room", ByteSize | None, None, "How much room.", ("vault", "user"), operator_only=True),
        Option("words", list[str], [], "Some words."),
    ]
    monkeypatch.setitem(WIRING.lists, OPTIONS, [*WIRING[OPTIONS], *declared])


def test_settings_are_checked_and_limits_are_the_operators(yard, options):
    alice, bob = crew(yard)

    def values(page):
        return [each["value"] for each in page["items"] if each["name"] in ("room", "tidy", "words")]

    yard.shell("set_vault_settings", settings={"room": "1KiB"}, **SHARED)
    changed = alice("set_vault_settings", settings={"tidy": "true", "words": "a, b"}, **SHARED)
    assert values(changed) == [1024, True, ["a", "b"]]
    for settings, code in (({"tidy": "", "room": ""}, 403), ({"tidy": "maybe"}, 400), ({"tidey": True}, 400)):
        assert alice.refused("set_vault_settings", settings=settings, **SHARED)["code"] == code
    assert values(alice("set_vault_settings", settings={"words": None}, **SHARED)) == [1024, True, []]
    assert values(bob("set_user_settings", settings={"tidy": True})) == [None, True]
    yard.shell("update_user", name="alice", admin=True)
    assert alice.refused("set_user_settings", user="bob", settings={"tidy": False})["code"] == 403
    alice("set_user_settings", user="bob", settings={"room": 5})
    assert values(bob("list_user_settings")) == [5, True]


def test_a_token_cannot_make_a_stronger_one(yard):
    until = (datetime.now(UTC) + timedelta(days=1)).replace(microsecond=0)
    parent = yard.human(expiresAt=until, toolsets=["docket"])
    child = parent("create_token")
    assert (datetime.fromisoformat(child["expiresAt"]), child["toolsets"]) == (until, ["docket"])
    assert parent.refused("create_token", toolsets=["all"])["code"] == 403


def test_removing_access_takes_effect_on_the_next_request_to_any_server(yard):
    alice, bob = crew(yard)
    servers = [yard.serve(), yard.serve()]
    manage, readers = servers[0].http(alice), [server.http(bob) for server in servers]
    for change, status in (
        (lambda: manage.delete("/api/v1/teams/crew/members/bob"), 404),
        (lambda: manage.put("/api/v1/vaults/crew/shared/grants/bob", json={"role": "reader"}), 200),
        (lambda: manage.delete("/api/v1/vaults/crew/shared/grants/bob"), 404),
        (lambda: yard.shell("update_user", name="bob", disabled=True), 401),
    ):
        change()
        assert [http.get("/api/v1/vaults/crew/shared/notes").status_code for http in readers] == [status] * 2


def test_the_commands_manage_a_team(yard, options, monkeypatch):
    from click.testing import CliRunner

    from keepyard.cli.root import root_command

    monkeypatch.setattr("keepyard.logs.configure", lambda _: None)

    def cli(line, code=0, stdin=None):
        done = CliRunner().invoke(root_command(WIRING), line.split(), stdin, yard.variables, catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done.output if code else done.stdout

    for line in (
        *("user add alice", "team add crew", "team join crew alice", "vault create crew/bot --template agent"),
        *("vault rename crew/bot helper", "vault set crew/helper tidy=true", "vault grant crew/helper alice admin"),
        *("vault transfer crew/helper alice", "vault revoke alice/helper crew", "vault archive alice/helper"),
        *("vault unarchive alice/helper", "user set alice tidy=true", "user disable alice", "user enable alice"),
        *("user update alice --admin", "token create alice --expires 2d", "token apps", "team leave crew alice"),
    ):
        cli(line)
    cli("user password alice --password-stdin", stdin="correct horse\r\n")
    assert "KEY=VALUE" in cli("vault set alice/helper tidy", 1) and "tidy" in cli("user settings alice")
    assert list(yard.checkout("alice/helper").glob("*.md"))
    assert cli("vault grants alice/helper").split()[4:] == ["alice", "user", "admin", "admin"]
    assert (
        json.loads(cli("user list --json"))[0]["hasPassword"] and json.loads(cli("token list --json"))[0]["expiresAt"]
    )
    assert "/invite/kyi_" in cli("invite create --team crew --expires 2031-01-01") and cli("team list") == "crew: -\n"
    cli("invite revoke " + json.loads(cli("invite list --json"))[0]["id"])
    assert "transfer_vault" in cli("audit list --vault alice/helper --since 1h")
    assert len(cli("audit export --action join_team --format csv").splitlines()) == 2
