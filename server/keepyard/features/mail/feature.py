"""All that mail adds to the core."""

from pathlib import Path

from keepyard.api.route import ROUTES, Route
from keepyard.extensions import Wiring
from keepyard.features.mail import addresses, approvals, pages, queueing, sending
from keepyard.http.requests import handlers_of
from keepyard.operations.admin.inviting import INVITATION_SENDERS
from keepyard.operations.common.doctor_checks import DOCTOR_CHECKS
from keepyard.operations.common.operation import operations_of
from keepyard.operations.common.options import OPTIONS
from keepyard.web.assets import WEB_FOLDERS
from keepyard.web.html import SLOTS
from keepyard.web.needs import NEEDS
from keepyard.worker.job import JOBS, Job

MAIL = Wiring(
    operations_of(addresses),
    ROUTES(
        Route("POST", "/me/email", addresses.change_email),
        Route("POST", "/me/email/confirm", addresses.confirm_email),
    ),
    handlers_of(pages),
    WEB_FOLDERS(Path(__file__).parent),
    SLOTS(("account", "mail/account.html"), ("forgot password", "mail/login.html")),
    NEEDS(pages.unconfirmed_address),
    OPTIONS(approvals.MAIL_APPROVALS),
    INVITATION_SENDERS(queueing.queue_invitation),
    JOBS(
        Job("send-mail", sending.send_mail, 1),
        Job("announce-approvals", approvals.announce_approvals, 30),
        Job("forget-mail", sending.forget_mail, 3600),
    ),
    DOCTOR_CHECKS(("mail", sending.check_mail)),
)
