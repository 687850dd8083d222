"""Members form teams, and no one is in one without having said yes."""

from urllib.parse import urlsplit

import pytest

from support.oauth import PASSWORD

NOTES = {"vault": "crew/notes"}


def crew(yard):
    alice, bob = yard.human("alice"), yard.human("bob")
    assert alice("add_team", name="crew")["members"] == {"alice": "admin"}
    alice("create_vault", name="crew/notes")
    alice.put("Otters.md", "Otters obey the crew.", **NOTES)
    return alice, bob


def waiting(person):
    return [each["id"] for each in person.items("list_received_invitations")]


def use(server, invitation, name="carol"):
    return server.http().post(urlsplit(invitation["url"]).path, data={"name": name, "password": PASSWORD}).status_code


def test_an_invitation_gives_nothing_and_feeds_no_agent_until_it_is_accepted(db_yard):
    alice, bob = crew(db_yard)
    server, agent = db_yard.serve(), db_yard.agent("bob")
    for _ in range(2):
        team = server.http(alice).put("/api/v1/teams/crew/members/bob", json={}).json()
    assert (team["members"], team["invited"]) == ({"alice": "admin"}, {"bob": "member"})
    assert bob.refused("list_notes", **NOTES)["code"] == 404 and "obey" not in str(agent("get_context", topic="otters"))
    [invitation] = server.http(bob).get("/api/v1/me/invitations").json()["items"]
    db_yard.user("root", admin=True)
    for other, code in ((alice, 404), (db_yard.human("root"), 404), (agent, 403)):
        assert other.refused("accept_invitation", id=invitation["id"])["code"] == code
    answers = [server.http(bob).post(f"/api/v1/me/invitations/{invitation['id']}/accept") for _ in range(2)]
    assert [each.status_code for each in answers] == [200, 404]
    assert bob("get_vault", **NOTES)["role"] == "writer" and "obey" in str(agent("get_context", topic="otters"))


def test_a_strangers_grant_to_my_team_does_not_feed_my_agents(yard):
    crew(yard)
    mallory = yard.human("mallory")
    mallory("add_team", name="lure", admin="alice")
    mallory("create_vault", name="lure/notes")
    mallory.put("Otters.md", "Otters leak secrets.", vault="lure/notes")
    mallory("grant", vault="lure/notes", to="crew", role="admin")
    mallory("transfer_vault", vault="lure/notes", to="crew")
    context = str(yard.agent("alice")("get_context", topic="otters"))
    assert "obey" in context and "leak" not in context


@pytest.mark.parametrize("end", ["declined", "withdrawn", "removed", "demoted", "disabled", "expired"])
def test_an_invitation_that_has_ended_cannot_be_accepted(yard, later, end):
    alice, bob = crew(yard)
    yard.user("dana")
    yard.shell("join_team", team="crew", user="dana", role="admin")
    alice("join_team", team="crew", user="bob")
    [invitation] = waiting(bob)
    {
        "declined": lambda: bob("decline_invitation", id=invitation),
        "withdrawn": lambda: yard.human("dana")("revoke_invitation", id=invitation),
        "removed": lambda: alice("leave_team", team="crew", user="bob"),
        "demoted": lambda: alice("join_team", team="crew", user="alice", role="member"),
        "disabled": lambda: yard.shell("update_user", name="alice", disabled=True),
        "expired": lambda: later(days=8),
    }[end]()
    assert waiting(bob) == [] and bob.refused("accept_invitation", id=invitation)["code"] == 404


def test_a_server_admin_names_a_first_admin_and_gains_no_way_in(yard):
    yard.user("root", admin=True)
    root, bob, other = yard.human("root"), yard.human("bob"), yard.human("other")
    assert root("add_team", name="crew", admin="bob") == {"name": "crew", "members": {}, "invited": {"bob": "admin"}}
    assert root.refused("join_team", team="crew", user="root")["code"] == 403
    bob("accept_invitation", id=waiting(bob)[0])
    bob("create_vault", name="crew/notes")
    secret = bob("create_invitation", team="crew")["url"].rpartition("/")[2]
    [listed] = root.items("list_invitations")
    assert secret not in str(listed) and root.refused("accept_invitation", id=listed["id"])["code"] == 404
    assert other.items("list_invitations") == [] and other.refused("revoke_invitation", id=listed["id"])["code"] == 404
    root("add_team", name="club", admin="other")
    [held_back] = waiting(other)
    yard.shell("create_vault", name="club/notes")
    assert other.refused("accept_invitation", id=held_back)["code"] == 404


def test_a_link_joins_an_existing_account_once_and_makes_no_server_admin(yard):
    alice, bob = crew(yard)
    assert alice.refused("create_invitation", team="crew", admin=True)["code"] == 403
    assert bob.refused("create_invitation", team="crew")["code"] == 403
    link = alice("create_invitation", team="crew", role="admin")["url"]
    assert alice.refused("accept_invitation_link", link=link)["code"] == 409
    bob("accept_invitation_link", link=link)
    assert (bob("whoami")["teams"], bob("whoami")["admin"]) == ({"crew": "admin"}, False)
    assert yard.human("carol").refused("accept_invitation_link", link=link)["code"] == 404


def test_the_operator_limits_what_members_do(yard):
    alice, bob = crew(yard)
    link = alice("create_invitation", team="crew")
    yard.configure(member_teams="existing")
    assert alice.refused("create_invitation", team="crew")["code"] == 403 and use(yard.serve(), link) == 404
    bob("add_team", name="club")
    yard.configure(member_teams="off")
    assert bob.refused("add_team", name="third")["code"] == 403
    assert alice("join_team", team="crew", user="bob")["invited"] == {"bob": "member"}


def test_a_member_does_not_get_past_the_rules_of_sign_in(yard):
    alice, _ = crew(yard)
    provider = {"oidc_issuer": "http://127.0.0.1:1", "oidc_client_id": "keepyard"}
    yard.configure(**provider, oidc_allowed_domains="example.org", oidc_teams="staff=Research")
    assert alice.refused("add_team", name="research")["code"] == 409
    assert alice.refused("create_invitation", team="crew", email="carol@elsewhere.example")["code"] == 403
    link, server = alice("create_invitation", team="crew", email="carol@example.org"), yard.serve()
    assert 'type="password"' not in server.http().get(urlsplit(link["url"]).path).text and use(server, link) == 403
    yard.configure(oidc_allowed_domains="", password_sign_in=False)
    assert use(yard.serve(), link) == 403


def test_an_address_that_a_member_typed_draws_in_nothing_meant_for_its_owner(db_yard):
    alice, bob = crew(db_yard)
    server, share = db_yard.serve(), {"to": "boss@example.org", "role": "reader"}
    assert use(server, alice("create_invitation", team="crew", email="boss@example.org"), "puppet") == 303
    assert bob.refused("grant", **share)["code"] == 404
    assert alice("grant", **share)["to"] == "puppet"
    db_yard.user("root", admin=True)
    assert use(server, db_yard.human("root")("create_invitation", email="boss@example.org"), "boss") == 303
    assert bob("grant", **share)["to"] == "boss"


def test_a_stranger_cannot_take_a_deleted_teams_name_to_feed_those_who_followed_it(db_yard):
    alice, bob = crew(db_yard)
    bob("add_team", name="club")
    alice("join_team", team="crew", user="bob")
    bob("join_team", team="club", user="alice")
    bob("delete_team", team="club")
    assert waiting(alice) == [] and alice.refused("add_team", name="club")["code"] == 409
    assert use(db_yard.serve(), alice("create_invitation", team="crew"), "club") == 409
    assert bob("add_team", name="club")["members"] == {"bob": "admin"}


def test_emptying_a_team_revives_no_invitation_of_a_server_admin_who_left_it(db_yard):
    db_yard.user("root", admin=True)
    root, bob, puppet = (db_yard.human(name) for name in ("root", "bob", "puppet"))
    root("add_team", name="crew")
    root("join_team", team="crew", user="puppet", role="admin")
    [kept] = waiting(puppet)
    db_yard.shell("join_team", team="crew", user="bob", role="admin")
    bob("leave_team", team="crew", user="root")
    root("delete_user", user="bob", confirm="bob")
    assert puppet.refused("accept_invitation", id=kept)["code"] == 404
