"""From a provider's verified claims to an account, and to its teams. A person can also link and unlink."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import count

from keepyard.access.caller import one_line
from keepyard.access.claims import Claims, groups_of, is_within, label_of, verified_email
from keepyard.access.names import checked_name
from keepyard.db import accounts, sign_in, vaults
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.errors import Conflict, Forbidden
from keepyard.logs import log
from keepyard.operations.admin import invitations
from keepyard.operations.admin.authority import is_reserved, require_full_rights, subject
from keepyard.operations.admin.sessions import Visitor, start_session
from keepyard.operations.admin.teams import set_member, store_team
from keepyard.operations.admin.users import AddUser, new_user, store_user
from keepyard.operations.common.doctor_checks import Finding, warning
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context, Services
from keepyard.operations.common.shapes import Arguments, Page, Result, page_of
from keepyard.settings import Settings


class Whose(Arguments):
    user: str | None = None


class Identity(Result):
    issuer: str
    subject: str
    label: str | None


def sign_in_with_claims(visitor: Visitor, claims: Claims, invitation: str | None) -> str:
    """The secret of a new session."""
    _require_domain(visitor, claims, "sign_in", None)
    email = verified_email(claims)
    user = _existing(visitor, claims, email) or _created(visitor, claims, email, invitation)
    if not user.disabled_at:
        _follow(visitor.as_user(user), claims)
    return start_session(visitor, user, "oidc")


def link_with_claims(visitor: Visitor, user: Account, claims: Claims) -> None:
    """For someone who has shown that both accounts are theirs, so no address need be verified or match."""
    _require_domain(visitor, claims, "link_identity", user)
    context = visitor.as_user(user)
    with context.database.write() as connection:
        accounts.serialise(connection)
        holder = sign_in.identified(connection, claims["iss"], str(claims["sub"]))
        if holder and holder.id != user.id:
            remedy = f"Unlink it there, or ask the server's operator to run `keepyard user unlink {holder.name}`."
            raise Conflict(f"That account at the provider already signs in as {holder.name}.", remedy)
        if not holder:
            if sign_in.is_linked(connection, claims["iss"], user.id):
                raise Conflict("You have linked another account at this provider.", "Unlink that one first.")
            _link(context, connection, claims)
    _follow(context, claims)


@operation(Effect.READ, "List the accounts at sign-in providers that are linked to yours.", human_only=True)
def list_identities(context: Context, arguments: Whose) -> Page[Identity]:
    require_full_rights(context)
    with context.database.read() as connection:
        return _identities(connection, subject(context, connection, arguments.user))


@operation(
    Effect.MANAGE,
    "Unlink your accounts at sign-in providers. You leave the teams that follow groups, and other browsers sign out.",
    idempotent=True,
)
def unlink_identities(context: Context, arguments: Whose) -> Page[Identity]:
    with context.database.write() as connection:
        accounts.serialise(connection)
        user = subject(context, connection, arguments.user)
        linked = _identities(connection, user)
        if not linked.items:
            return linked
        if not (context.caller.is_shell or (user.password_hash and context.settings.password_sign_in)):
            raise Conflict("That would leave you with no way to sign in.", "Ask the server's operator.")
        unlink(context, connection, user)
        # Otherwise the address would link the same account again at its next sign-in.
        accounts.change(connection, user.id, email_verified=False)
        sign_in.end_sessions(connection, user.id, but=context.caller.session)
    return linked


def unlink(context: Context, connection: Connection, user: Account) -> bool:
    """False if nothing was linked."""
    if not sign_in.identities_of(connection, user.id):
        return False
    sign_in.unlink(connection, user.id)
    _follow_groups(context, connection, user, set())
    context.audit(connection, "unlink_identities", user=user.name)
    return True


def check_mapped_teams(services: Services) -> Iterator[Finding]:
    with services.database.read() as connection:
        unfit = _unfit(connection, services.settings)
    for name, reason in unfit.items():
        remedy = "Map the group to another name or, if the team's admins agree, run `keepyard team adopt` on it."
        yield warning(f"KEEPYARD_OIDC_TEAMS names {name}, which is {reason}, so that group is ignored.", remedy)


def _identities(connection: Connection, user: Account) -> Page[Identity]:
    rows = sign_in.identities_of(connection, user.id)
    return page_of([Identity(issuer=issuer, subject=name, label=label) for issuer, name, label in rows], None, None)


def _require_domain(visitor: Visitor, claims: Claims, action: str, user: Account | None) -> None:
    domains = visitor.services.settings.oidc_allowed_domains
    if domains and not is_within(claims, domains):
        visitor.record_refusal(action, user, method="oidc", email=verified_email(claims), reason="domain")
        remedy = "Use an account that your organisation manages, or have the provider verify your address."
        raise Forbidden("Only people with a verified address at an allowed domain may sign in.", remedy)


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
    invitation = invitations.opened(visitor, secret).invitation if secret else None
    if not (invitation or visitor.services.settings.oidc_creates_users):
        visitor.record_refusal("sign_in", None, method="oidc", email=email, reason="no account")
        remedy = "Sign in with your password and link it on your account page, or ask a server admin for an invitation."
        raise Forbidden("No account here is linked to that one.", remedy)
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
    settings = visitor.services.settings
    with visitor.services.database.read() as connection:
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(
            name for name in names if not (accounts.named(connection, name) or is_reserved(connection, settings, name))
        )


def _follow(context: Context, claims: Claims) -> None:
    groups = groups_of(claims, context.settings.oidc_groups_claim)
    with context.database.write() as connection:
        accounts.serialise(connection)
        sign_in.set_label(connection, claims["iss"], str(claims["sub"]), label_of(claims))
        if groups is not None:
            _follow_groups(context, connection, context.user, groups)
        elif context.settings.oidc_teams:
            log.warning("the provider did not list a person's groups, so their teams stay", user=context.user.name)


def _follow_groups(context: Context, connection: Connection, user: Account, groups: set[str]) -> None:
    """Join and leave the mapped teams, and touch no other. The last admin of a team or a vault stays."""
    mapped = {group: checked_name(team, "team") for group, team in context.settings.oidc_teams.items()}
    for name, reason in _unfit(connection, context.settings).items():
        log.warning(f"oidc_teams names {reason}, so that group is ignored", name=name)
        mapped = {group: team for group, team in mapped.items() if team != name}
    wanted = {team for group, team in mapped.items() if group in groups}
    held = accounts.teams_of(connection, user.id)
    for name in sorted(wanted - held.keys()):
        team = accounts.named(connection, name) or store_team(context, connection, name)
        set_member(context, connection, team, user, "member")
    for team in accounts.every(connection, "team"):
        if team.name in held and team.name in mapped.values() and team.name not in wanted:
            _leave(context, connection, team, user, held[team.name])


def _unfit(connection: Connection, settings: Settings) -> dict[str, str]:
    """The mapped names that no group may fill, each with what it names instead.

    A member's team would open its vaults to the group, and feed the group's agents, though neither side had agreed.
    """
    found = (accounts.named(connection, checked_name(name, "team")) for name in settings.oidc_teams.values())
    return {
        each.name: "a user" if each.kind == "user" else "a team that a member formed"
        for each in found
        if each and (each.kind == "user" or each.formed_by_member)
    }


def _leave(context: Context, connection: Connection, team: Account, user: Account, role: accounts.TeamRole) -> None:
    before = vaults.administered(connection)
    accounts.set_membership(connection, team.id, user.id, None)
    if before <= vaults.administered(connection):
        set_member(context, connection, team, user, None)
    else:
        accounts.set_membership(connection, team.id, user.id, role)
        log.warning("a last admin stays in a team whose group they have left", user=user.name, team=team.name)
