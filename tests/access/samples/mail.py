from datetime import timedelta

from keepyard.access.credentials import new_secret, secret_hash
from keepyard.db import account_links
from keepyard.db.account_links import AccountLink
from keepyard.db.schema import new_id
from support.oauth import PASSWORD
from support.walk import Request


def mailed_link(scene):
    context, secret = scene.owner.context, new_secret()
    until = context.now() + timedelta(hours=1)
    link = AccountLink(new_id("lnk"), "confirm", context.user.id, "alice@example.org", until, secret_hash(secret))
    with context.database.write() as connection:
        account_links.add(connection, link, context.now())
    return {"link": secret}


SAMPLES = {
    "change_email": lambda scene: {"email": f"{scene.fresh()}@example.org", "currentPassword": PASSWORD},
    "confirm_email": mailed_link,
}
REQUESTS = [Request(method, "/forgot", "nothing") for method in ("GET", "POST")]
