from support.oauth import PASSWORD
from support.walk import VAULT, Request


def grantee(scene):
    scene.owner("grant", vault=VAULT, to="extra", role="reader")
    return {"to": "extra"}


def inviting_alice(scene):
    """The admin of a new team."""
    team, host = scene.fresh(), scene.yard.human("extra")
    host("add_team", name=team)
    return team, host


def received(scene):
    team, host = inviting_alice(scene)
    host("join_team", team=team, user="alice")
    return {"id": scene.owner.items("list_received_invitations")[-1]["id"]}


def link(scene):
    team, host = inviting_alice(scene)
    return {"link": host("create_invitation", team=team)["url"]}


SAMPLES = {
    "list_vaults": {},
    "get_vault": {},
    "create_vault": lambda scene: {"name": f"alice/{scene.fresh()}"},
    "rename_vault": {"to": VAULT.partition("/")[2]},
    "transfer_vault": {"to": "alice"},
    "archive_vault": {"archived": False},
    "vault_location": {},
    "list_grants": {},
    "list_access": {},
    "grant": {"to": "extra", "role": "reader"},
    "revoke_grant": grantee,
    "list_vault_settings": {},
    "set_vault_settings": {"settings": {}},
    "list_user_settings": {"user": "alice"},
    "set_user_settings": {"user": "alice", "settings": {}},
    "whoami": {},
    "list_users": {},
    "add_user": lambda scene: {"name": scene.fresh()},
    "update_user": {"name": "extra", "admin": False},
    "change_password": {"currentPassword": PASSWORD, "newPassword": PASSWORD},
    "reset_password": {"name": "extra", "password": PASSWORD},
    "list_teams": {},
    "add_team": lambda scene: {"name": scene.fresh()},
    "adopt_team": {"team": "crew"},
    "join_team": {"team": "crew", "user": "extra"},
    "leave_team": {"team": "crew", "user": "extra"},
    "list_invitations": {},
    "create_invitation": {},
    "revoke_invitation": lambda scene: {"id": scene.owner("create_invitation")["id"]},
    "list_received_invitations": {},
    "accept_invitation": received,
    "decline_invitation": received,
    "accept_invitation_link": link,
    "create_reset_link": {"name": "extra"},
    "list_tokens": {},
    "list_apps": {},
    "create_token": {"vaults": [VAULT]},
    "revoke_token": lambda scene: {"id": scene.owner("create_token")["id"]},
    "list_audit": {},
    "export_audit": {},
}

SHELL_ONLY = ["vault_location", "reset_password", "create_reset_link", "adopt_team"]

_RESOURCE = "/.well-known/oauth-protected-resource"
_PUBLIC = {
    "GET": [
        *("/login", "/login/oidc", "/login/oidc/callback", "/invite/kyi_unknown", "/oauth/authorize"),
        *("/static/any/app.css", "/reset/kyl_unknown"),
        *(_RESOURCE, f"{_RESOURCE}/mcp", f"{_RESOURCE}/mcp/alice", "/.well-known/oauth-authorization-server"),
    ],
    "POST": ["/login", "/login/passkey", "/login/passkey/options", "/logout", "/invite/kyi_unknown"]
    + ["/reset/kyl_unknown"]
    + [f"/oauth/{name}" for name in ("authorize", "register", "token", "device", "revoke")],
}
REQUESTS = [Request(method, url, "nothing") for method, urls in _PUBLIC.items() for url in urls]
