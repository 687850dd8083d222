"""From a provider's verified claims to an account, and to its teams."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from keepyard.access.caller import one_line
from keepyard.access.names import checked_email, checked_name
from keepyard.db import accounts, sign_in, vaults
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.errors import Forbidden, Invalid
from keepyard.logs import log
from keepyard.operations.admin import invitations
from keepyard.operations.admin.sessions import Visitor, start_session
from keepyard.operations.admin.teams import set_member, store_team
from keepyard.operations.admin.users import NO_MAIL, AddUser, new_user, store_user
from keepyard.operations.services import Context

Claims = Mapping[str, Any]


def sign_in_with_claims(visitor: Visitor, claims: Claims, invitation: str | None) -> str:
    """The secret of a new session."""
    settings, email = visitor.services.settings, _verified_email(claims)
    domains = {domain.lower().lstrip("@") for domain in settings.oidc_allowed_domains}
    if domains and not (email and email.isascii() and email.rpartition("@")[2].lower() in domains):
        visitor.record_refusal("sign_in", None, method="oidc", email=email, reason="domain")
        remedy = "Use another account, or have the provider verify your address."
        raise Forbidden("Only people with a verified address at an allowed domain may sign in.", remedy)
    user = _existing(visitor, claims, email) or _created(visitor, claims, email, invitation)
    if settings.oidc_teams and not user.disabled_at:
        _follow_groups(visitor.as_user(user), claims.get(settings.oidc_groups_claim))
    return start_session(visitor, user, "oidc")


def _verified_email(claims: Claims) -> str | None:
    """An address that the provider has not verified is never stored, compared or trusted."""
    email, verified = claims.get("email"), claims.get("email_verified")
    if isinstance(email, str) and (verified is True or verified == "true") and not email.lower().endswith(NO_MAIL):
        with suppress(Invalid):
            return checked_email(email)
    return None


def _existing(visitor: Visitor, claims: Claims, email: str | None) -> Account | None:
    """The account of this subject, or else the only one that has its address and is no other subject's."""
    with visitor.services.database.write() as connection:
        accounts.serialise(connection)
        if user := sign_in.identified(connection, claims["iss"], str(claims["sub"])):
            return user
        same = accounts.with_verified_email(connection, email) if email else []
        if len(same) != 1 or sign_in.is_linked(connection, claims["iss"], same[0].id):
            return None
        _link(visitor.as_user(same[0]), connection, claims)
        return same[0]


def _created(visitor: Visitor, claims: Claims, email: str | None, secret: str | None) -> Account:
    invitation = invitations.opened(visitor, secret) if secret else None
    if not (invitation or visitor.services.settings.oidc_create_users):
        visitor.record_refusal("sign_in", None, method="oidc", email=email, reason="no account")
        raise Forbidden("You have no account here.", "Ask a server admin for an invitation.")
    name = _free_name(visitor, str(claims.get("preferred_username") or email or claims.get("name") or ""))
    wanted = AddUser(name=name, email=email, admin=bool(invitation and invitation.is_admin))
    user = new_user(visitor.services, wanted, email_verified=True)
    context = visitor.as_user(user)

    def also(connection: Connection) -> None:
        _link(context, connection, claims)
        if invitation:
            invitations.redeem(context, connection, invitation)

    store_user(context, user, also)
    return user


def _link(context: Context, connection: Connection, claims: Claims) -> None:
    sign_in.link(connection, claims["iss"], str(claims["sub"]), context.user.id)
    context.audit(connection, "link_identity", issuer=claims["iss"], subject=one_line(str(claims["sub"]), 255))


def _free_name(visitor: Visitor, wish: str) -> str:
    plain = unicodedata.normalize("NFKD", wish.partition("@")[0]).encode("ascii", "ignore").decode().lower()
    stem = re.sub(r"\.git$", "-git", re.sub(r"[^a-z0-9._]+", "-", plain)[:50].strip("._-")) or "user"
    teams = {team.lower() for team in visitor.services.settings.oidc_teams.values()}
    with visitor.services.database.read() as connection:
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(name for name in names if name not in teams and not accounts.named(connection, name))


def _follow_groups(context: Context, claimed: Any) -> None:
    """Join and leave the mapped teams, and touch no other. The last admin of a team or a vault stays."""
    groups = {str(group) for group in claimed} if isinstance(claimed, list) else {str(claimed or "")}
    mapped = {group: checked_name(team, "team") for group, team in context.settings.oidc_teams.items()}
    wanted, user = {team for group, team in mapped.items() if group in groups}, context.user
    with context.database.write() as connection:
        accounts.serialise(connection)
        held = accounts.teams_of(connection, user.id)
        for name in sorted(wanted - held.keys()):
            team = accounts.named(connection, name) or store_team(context, connection, name)
            if team.kind == "team":
                set_member(context, connection, team, user, "member")
            else:
                log.warning("oidc_teams names a user instead of a team", name=name)
        for team in accounts.every(connection, "team"):
            if team.name in held and team.name in mapped.values() and team.name not in wanted:
                _leave(context, connection, team, held[team.name])


def _leave(context: Context, connection: Connection, team: Account, role: accounts.TeamRole) -> None:
    before = vaults.administered(connection)
    accounts.set_membership(connection, team.id, context.user.id, None)
    if before <= vaults.administered(connection):
        set_member(context, connection, team, context.user, None)
    else:
        accounts.set_membership(connection, team.id, context.user.id, role)
        log.warning("a last admin stays in a team whose group they have left", user=context.user.name, team=team.name)
