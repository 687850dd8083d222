"""Puts mail in the outbox, within what one person may cause. A request never waits for the mail server."""

from datetime import timedelta

from keepyard.db import accounts
from keepyard.db.engine import Connection
from keepyard.db.invitations import Invitation
from keepyard.db.schema import new_id
from keepyard.features.mail.db import outbox
from keepyard.features.mail.db.outbox import Kind, Mail
from keepyard.features.mail.smtp import is_deliverable
from keepyard.operations.admin.inviting import account_of
from keepyard.operations.common.services import Context, Services

DAY = timedelta(days=1)
RESET_LIFE = timedelta(hours=1)
_TO_ONE_ADDRESS_A_DAY, _OF_APPROVALS_A_DAY = 5, 500
_LIVE_RESETS = 3
"""Counted over a link's life, so a stranger who uses them up has only put links that work in the owner's mailbox."""


def queue(
    services: Services, connection: Connection, kind: Kind, about: str, recipient: str, caused_by: str | None
) -> bool:
    """False if there is no mail server, the address cannot be mailed, or the user has caused enough mail for now."""
    if not services.settings.smtp_url or not is_deliverable(recipient):
        return False
    now = services.clock()
    mail = Mail(new_id("eml"), kind, about, recipient, caused_by, created_at=now, due_at=now)
    accounts.serialise(connection)
    if caused_by and not _is_allowed(services, mail, outbox.caused_since(connection, caused_by, now - DAY)):
        return False
    outbox.add(connection, mail)
    return True


def queue_invitation(context: Context, connection: Connection, invitation: Invitation) -> bool:
    invitee = account_of(connection, invitation.invitee_id)
    address = invitee.own_email if invitee else invitation.email
    if not address:
        return False
    return queue(context.services, connection, "invitation", invitation.id, address, invitation.inviter_id)


def _is_allowed(services: Services, mail: Mail, today: list[Mail]) -> bool:
    alike = [each for each in today if each.kind == mail.kind]
    if mail.kind == "address_changed":
        # Each follows a confirmation, and those are limited.
        return True
    if mail.kind == "reset":
        return sum(each.created_at > mail.created_at - RESET_LIFE for each in alike) < _LIVE_RESETS
    if mail.kind == "approvals":
        return len(alike) < _OF_APPROVALS_A_DAY
    chosen = [each.recipient.lower() for each in today if each.kind in ("invitation", "confirmation")]
    within_day = len(chosen) < services.settings.mail_per_member
    return within_day and chosen.count(mail.recipient.lower()) < _TO_ONE_ADDRESS_A_DAY
