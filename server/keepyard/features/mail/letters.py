"""Writes each message just before it is sent, if it still applies. Its link gets a secret only then.

A message is plain text. Of what people write it holds only names of users, teams and vaults, which are plain words.
"""

from collections import Counter
from collections.abc import Callable

from keepyard.access.credentials import new_secret, secret_hash
from keepyard.db import account_links, accounts, invitations
from keepyard.db.engine import Connection
from keepyard.features.mail import approvals
from keepyard.features.mail.db.outbox import Kind, Mail
from keepyard.features.mail.smtp import Letter
from keepyard.operations.admin import password_resets
from keepyard.operations.admin.invitations import link_to, summary_of
from keepyard.operations.admin.inviting import account_of, standing
from keepyard.operations.common.services import Services


def write(services: Services, connection: Connection, mail: Mail) -> Letter | None:
    return _WRITERS[mail.kind](services, connection, mail)


def _invitation(services: Services, connection: Connection, mail: Mail) -> Letter | None:
    settings = services.settings
    found = standing(connection, settings, services.clock(), id=mail.about)
    if not found:
        return None
    if found[0].invitee_id:
        invitee = account_of(connection, found[0].invitee_id)
        if not invitee or invitee.disabled_at or invitee.own_email != mail.recipient:
            return None
        step, url = "Accept or decline here", f"{settings.base_url}/admin/teams"
    else:
        secret = new_secret("kyi")
        invitations.set_mailed(connection, mail.about, secret_hash(secret))
        step, url = "To accept, open this link, which works once", link_to(settings, secret)
    shown = summary_of(connection, found[0])
    who = f"{shown.invited_by} has invited you" if shown.invited_by else "You are invited"
    subject = f"{who} to the team {shown.team} on Keepyard" if shown.team else f"{who} to Keepyard"
    return Letter(
        subject,
        f"{subject}, where people and their agents share notes.\n\n{step}:\n\n{url}\n\n"
        f"The invitation ends on {shown.expires_at:%Y-%m-%d at %H:%M} UTC. If you ignore it, nothing happens.\n",
    )


def _reset(services: Services, connection: Connection, mail: Mail) -> Letter | None:
    link = account_links.with_id(connection, mail.about, services.clock())
    user = link and accounts.with_id(connection, link.user_id)
    if not (link and user and password_resets.may_reset(connection, services.settings, user, mail.recipient)):
        return None
    url = password_resets.hand_out(connection, services.settings, link)
    return Letter(
        "Reset your Keepyard password",
        f"Someone asked to reset the password of the account {user.name}. Choose a new one here:\n\n{url}\n\n"
        "The link works once, within an hour of the request. Whoever has it can take the account, so pass it to no one."
        "\n\nIf you did not ask, ignore this message. Your password stays as it is.\n",
    )


def _confirmation(services: Services, connection: Connection, mail: Mail) -> Letter | None:
    link = account_links.with_id(connection, mail.about, services.clock())
    user = link and accounts.with_id(connection, link.user_id)
    if not user:
        return None
    secret = new_secret("kyl")
    account_links.set_secret(connection, mail.about, secret_hash(secret))
    return Letter(
        "Confirm your address for Keepyard",
        f"To make this the address of the account {user.name}, open this link within a day, signed in as {user.name}:"
        f"\n\n{services.settings.base_url}/account/email/{secret}\n\n"
        "If that account is not yours, ignore this message, and pass the link to no one.\n",
    )


def _address_changed(services: Services, connection: Connection, mail: Mail) -> Letter | None:
    user = accounts.with_id(connection, mail.about)
    if not user:
        return None
    return Letter(
        "Your Keepyard address has changed",
        f"The account {user.name} at {services.settings.base_url} now has another address, so password resets no "
        "longer come here.\n\nIf you did not do this, tell the server's operator at once.\n",
    )


def _approvals(services: Services, connection: Connection, mail: Mail) -> Letter | None:
    user, base = accounts.with_id(connection, mail.about), services.settings.base_url
    if not user or approvals.address_of(user) != mail.recipient:
        return None
    waiting = approvals.to_decide(connection, user, approvals.waiting(connection, services.clock()))
    if not waiting:
        return None
    subject = f"{len(waiting)} requests wait" if len(waiting) > 1 else "A request waits"
    counts = "".join(f"{vault}: {count}\n" for vault, count in sorted(Counter(name for name, _ in waiting).items()))
    return Letter(
        f"{subject} for your approval",
        f"{subject} for your approval on Keepyard:\n\n{counts}\nDecide here:\n\n{base}/approvals\n\n"
        f"To stop these messages, turn off mail about approvals at {base}/account\n",
    )


_WRITERS: dict[Kind, Callable[[Services, Connection, Mail], Letter | None]] = {
    "invitation": _invitation,
    "reset": _reset,
    "confirmation": _confirmation,
    "address_changed": _address_changed,
    "approvals": _approvals,
}
