"""What the first start does, so that a new server is usable at once."""

import secrets
from dataclasses import dataclass

from keepyard.access.caller import Caller
from keepyard.db import accounts
from keepyard.operations.admin.tokens import CreateToken, create_token
from keepyard.operations.admin.users import AddUser, add_user
from keepyard.operations.common.call import call
from keepyard.operations.common.services import Context, Services


@dataclass(frozen=True, slots=True)
class FirstAdmin:
    name: str
    password: str
    token: str


def create_first_admin(services: Services) -> FirstAdmin | None:
    """None if the server already has a user. Of several servers that start together, one creates the admin."""
    with services.locks.held("first start", services.settings.data / "first-start.lock"):
        with services.database.read() as connection:
            if accounts.any_user(connection):
                return None
        context, password = Context(services, Caller.shell()), secrets.token_urlsafe(15)
        user = call(context, add_user, AddUser(name=services.settings.admin_user, admin=True, password=password))
        token = call(context, create_token, CreateToken(user=user.name, label="first token"))
    return FirstAdmin(user.name, password, token.token)
