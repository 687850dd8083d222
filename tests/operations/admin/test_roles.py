"""A role is what the page says it is, and a vault stays its owner's."""

import json

import pytest

from support.oauth import App, csrf_in, signed_in
from support.stores import MemoryStore

SHARED, DIARY = {"vault": "crew/shared"}, {"vault": "ana/diary"}


def cast(yard):
    """Ana leads the team that bob is in. Cal is in none, and is a granted admin of both vaults."""
    ana, bob, cal = map(yard.human, ("ana", "bob", "cal"))
    yard.shell("add_team", name="crew", admin="ana")
    yard.shell("join_team", team="crew", user="bob")
    for vault in (SHARED, DIARY):
        ana("create_vault", name=vault["vault"])
        ana("grant", to="cal", role="admin", **vault)
    return ana, bob, cal


def roles(client, **vault):
    return {each["user"]: each["role"] for each in client.items("list_access", **vault)}


@pytest.mark.parametrize("vault", [SHARED, DIARY], ids=["a team's", "a user's"])
def test_lowering_or_removing_someone_takes_effect_or_names_the_team_in_the_way(db_yard, vault):
    ana, bob, _ = cast(db_yard)
    ana("grant", to="crew", role="writer", **vault)
    ana("grant", to="bob", role="admin", **vault)
    for client in (ana, db_yard.shell):
        lowered = client.refused("grant", to="bob", role="reader", **vault)
        for refusal in (lowered, client.refused("revoke_grant", to="bob", **vault)):
            assert (refusal["code"], refusal["teams"]) == (409, ["crew"]) and "team crew" in refusal["error"]
    assert bob("get_vault", **vault)["role"] == "admin"
    ana("grant", to="crew", role="reader", **vault)
    ana("grant", to="bob", role="reader", **vault)
    assert bob.refused("capture", text="x", **vault)["code"] == 403
    assert ana("leave_team", team="crew", user="bob")["keeps"] == ({"crew/shared": "reader"} if vault is SHARED else {})
    ana("revoke_grant", to="bob", **vault)
    assert bob.refused("list_notes", **vault)["code"] == 404


def test_a_granted_admin_cannot_lower_the_owner(yard):
    ana, bob, cal = cast(yard)
    for vault in (SHARED, DIARY):
        assert cal.refused("grant", to="ana", role="writer", **vault)["code"] == 409
        assert cal.refused("revoke_grant", to="ana", **vault)["code"] == 409
    assert cal.refused("grant", to="crew", role="reader", **SHARED)["code"] == 403
    assert cal.refused("revoke_grant", to="crew", **SHARED)["code"] == 403
    assert [person("get_vault", **SHARED)["role"] for person in (ana, bob)] == ["admin", "writer"]


def test_every_surface_shows_each_persons_role_and_where_it_comes_from(yard):
    server = yard.serve()
    web = signed_in(yard, server, "ana")
    ana, bob, cal = cast(yard)
    ana("grant", to="crew", role="reader", **SHARED)
    ana("grant", to="bob", role="reader", **SHARED)
    ana("grant", to="crew", role="writer", **SHARED)
    listed = server.http(ana).get("/api/v1/vaults/crew/shared/access").json()["items"]
    assert [each["role"] for each in listed] == [each("get_vault", **SHARED)["role"] for each in (ana, bob, cal)]
    assert listed[1]["sources"] == [
        {"kind": "team", "team": "crew", "role": "writer"},
        {"kind": "grant", "role": "reader"},
    ]
    assert ana.items("list_grants", **SHARED)[0]["effectiveRole"] == "writer"
    assert json.loads(yard.cli("vault", "access", "crew/shared", "--json").stdout) == listed
    for text in (yard.cli("vault", "access", "crew/shared").stdout, web.get("/v/crew/shared/settings/access").text):
        assert "writer through the team crew; reader by their own grant" in text and "owning team crew" in text


def test_a_transfer_to_a_team_gives_its_members_nothing_new(db_yard):
    ana, bob, _ = cast(db_yard)
    ana("transfer_vault", to="crew", **DIARY)
    assert bob.refused("list_notes", vault="crew/diary")["code"] == 404
    ana("create_vault", name="ana/plans")
    ana("grant", vault="ana/plans", to="crew", role="reader")
    db_yard.shell("transfer_vault", vault="ana/plans", to="crew")
    assert roles(ana, vault="crew/plans") == {"ana": "admin", "bob": "reader"}


def test_whoever_gave_a_vault_to_their_team_loses_it_on_leaving(yard):
    ana, bob, _ = cast(yard)
    ana("transfer_vault", to="crew", **DIARY)
    ana("join_team", team="crew", user="bob", role="admin")
    bob("leave_team", team="crew", user="ana")
    assert ana.refused("list_notes", vault="crew/diary")["code"] == 404


@pytest.mark.parametrize("vault", [SHARED, DIARY], ids=["a team's", "a user's"])
def test_only_an_owner_gives_a_vault_away_and_the_taker_accepts(db_yard, vault):
    ana, _, cal = cast(db_yard)
    db_yard.shell("add_team", name="club", admin="cal")
    for to in ("cal", "club", "ana"):
        assert cal.refused("transfer_vault", to=to, **vault)["code"] == 403
    assert cal.refused("rename_vault", to="mine", **vault)["code"] == 403
    assert ana.refused("transfer_vault", to="bob", **vault) == ana.refused("transfer_vault", to="nobody", **vault)
    offered = ana("transfer_vault", to="cal", **vault)
    assert (offered["name"], offered["offeredTo"]) == (vault["vault"], "cal")
    assert cal.refused("transfer_vault", to="club", **vault)["code"] == 403
    taken = cal("transfer_vault", to="cal", **vault)
    assert taken["name"].startswith("cal/") and "offeredTo" not in taken


def test_an_offer_reveals_no_vault_of_the_taker(yard):
    ana, _, cal = cast(yard)
    cal("create_vault", name="cal/diary")
    assert ana("transfer_vault", to="cal", **DIARY)["offeredTo"] == "cal"
    assert cal.refused("transfer_vault", to="cal", **DIARY)["code"] == 409


@pytest.mark.parametrize("end", ["withdrawn", "taker revoked", "maker removed", "maker disabled"])
def test_an_offer_ends_with_the_rights_behind_it(yard, end):
    ana, bob, cal = cast(yard)
    ana("join_team", team="crew", user="bob", role="admin")
    ana("transfer_vault", to="cal", **SHARED)
    {
        "withdrawn": lambda: bob("transfer_vault", to="crew", **SHARED),
        "taker revoked": lambda: bob("revoke_grant", to="cal", **SHARED),
        "maker removed": lambda: bob("leave_team", team="crew", user="ana"),
        "maker disabled": lambda: yard.shell("update_user", name="ana", disabled=True),
    }[end]()
    bob("grant", to="cal", role="admin", **SHARED)
    assert cal.refused("transfer_vault", to="cal", **SHARED)["code"] == 403


def test_only_its_owner_deletes_a_memory_store_or_archives_it_for_good(yard):
    ana, _, cal = cast(yard)
    store = MemoryStore(ana)
    ana("grant", vault=store.vault, to="cal", role="admin")
    assert cal.refused("archive_vault", vault=store.vault)["code"] == 403
    for operation in ("archive_memory_store", "delete_memory_store"):
        assert "Only the owner" in cal.refused(operation, store=store.id)["error"]
        ana(operation, store=store.id)


@pytest.mark.parametrize("choice", ["toolsets", "vaults", "folders"])
def test_an_empty_list_never_stands_for_the_default(yard, choice):
    reply = yard.serve().http(yard.human()).post("/api/v1/tokens", json={choice: []})
    assert reply.status_code == 400 and "at least one" in reply.text and len(yard.shell.items("list_tokens")) == 1


def test_an_empty_toolsets_option_is_refused(yard):
    yard.user("ana")
    for command in (("token", "create", "ana"), ("mcp", yard.folder_of({}))):
        assert "No toolset is chosen" in yard.cli(*command, "--toolsets", ",", check=False).stderr


def test_the_token_form_gives_only_what_was_chosen(yard):
    web = signed_in(yard, yard.serve())
    form = {"csrf": csrf_in(web.get("/connect")), "label": "a", "kind": "agent"}
    for faulty in ({}, {"kind": "human"}, {"toolset": "core", "folders": " , "}, {"toolset": "core", "days": "1"}):
        assert web.post("/connect", data=form | faulty).status_code == 400
    assert yard.shell.items("list_tokens") == []
    web.post("/connect", data=form | {"toolset": "core"})
    assert json.loads(yard.sql("SELECT toolsets FROM tokens")[0][0]) == ["core"]


def test_a_default_vault_that_is_not_ticked_gives_no_access(yard):
    server = yard.serve()
    web = signed_in(yard, server)
    yard.shell("create_vault", name="alice/work")
    App(server).tokens(web, reach="some", vaults="alice/work", default="alice/personal")
    assert yard.shell.items("list_apps")[0]["vaults"] == ["alice/work"]
