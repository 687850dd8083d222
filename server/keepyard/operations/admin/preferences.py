"""Showing and changing the settings of one vault or one user, whichever features declared them."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import Field, JsonValue, SecretStr, ValidationError

from keepyard.access.permissions import current
from keepyard.db import accounts, vaults
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.vaults import Role
from keepyard.errors import Forbidden, Invalid, quoted
from keepyard.operations.admin.authority import account_named, is_server_admin, require_full_rights, subject
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.options import OPTIONS, Option
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, InVault, Page, Result, page_of
from keepyard.vault.handle import Vault

_LONGEST = 16_384


class NewValues(Arguments):
    settings: dict[str, JsonValue] = Field(description="Values by name. Null or empty text restores a default.")


class SetVaultSettings(InVault, NewValues):
    pass


class OfUser(Arguments):
    user: str | None = Field(None, description="Default: you.")


class SetUserSettings(OfUser, NewValues):
    pass


class Setting(Result):
    name: str
    label: str = Field(description="What a form calls it.")
    value: JsonValue
    default: JsonValue
    description: str
    operator_only: bool


@operation(Effect.READ, "List a vault's settings.", role=Role.ADMIN, human_only=True)
def list_vault_settings(context: Context, vault: Vault, arguments: InVault) -> Page[Setting]:
    return _listed(context, "vault", vault.record.settings)


@operation(Effect.MANAGE, "Change some of a vault's settings.", idempotent=True)
def set_vault_settings(context: Context, vault: Vault, arguments: SetVaultSettings) -> Page[Setting]:
    changes = _checked(context, "vault", arguments.settings)
    with context.database.write() as connection:
        accounts.serialise(connection)
        stored = _merged(current(connection, vault.access).settings, changes)
        vaults.change(connection, vault.record.id, settings=stored)
        context.audit(connection, "set_vault_settings", vault.record.id, settings=_for_audit(changes))
    return _listed(context, "vault", stored)


@operation(Effect.READ, "List your own settings.", human_only=True)
def list_user_settings(context: Context, arguments: OfUser) -> Page[Setting]:
    require_full_rights(context)
    with context.database.read() as connection:
        return _listed(context, "user", subject(context, connection, arguments.user).settings)


@operation(Effect.MANAGE, "Change your own settings or, as a server admin, a user's limits.", idempotent=True)
def set_user_settings(context: Context, arguments: SetUserSettings) -> Page[Setting]:
    changes = _checked(context, "user", arguments.settings)
    with context.database.write() as connection:
        accounts.serialise(connection)
        user = _whose(context, connection, arguments.user, changes)
        stored = _merged(user.settings, changes)
        accounts.change(connection, user.id, settings=stored)
        context.audit(connection, "set_user_settings", user=user.name, settings=_for_audit(changes))
    own = context.caller.user_id in (None, user.id)
    return page_of([each for each in _listed(context, "user", stored).items if own or each.operator_only], None, None)


def _whose(context: Context, connection: Connection, name: str | None, changes: Mapping[str, Any]) -> Account:
    if not (name and is_server_admin(context) and all(_options(context)[key].operator_only for key in changes)):
        name = subject(context, connection, name).name
    return account_named(connection, name, "user")


def _options(context: Context) -> dict[str, Option[Any]]:
    return {each.name: each for each in context.wiring[OPTIONS]}


def _listed(context: Context, scope: str, stored: Mapping[str, Any]) -> Page[Setting]:
    rows = [
        Setting(
            name=name,
            label=option.label or name.replace("_", " ").capitalize(),
            value=option.adapter.dump_python(option.of(stored), mode="json", warnings=False),
            default=option.adapter.dump_python(option.default, mode="json", warnings=False),
            description=option.description,
            operator_only=option.operator_only,
        )
        for name, option in sorted(_options(context).items())
        if scope in option.scopes
    ]
    return page_of(rows, None, None)


def _checked(context: Context, scope: str, given: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    changes = {}
    for key, value in given.items():
        option = _options(context).get(key.strip().lower().replace("-", "_"))
        if option is None or scope not in option.scopes:
            names = ", ".join(name for name, each in sorted(_options(context).items()) if scope in each.scopes)
            raise Invalid(f"A {scope} has no setting {quoted(key)}.", f"Its settings are: {names or 'none'}.")
        if option.operator_only and not is_server_admin(context):
            raise Forbidden(f"Only a server admin can set {option.name}.", "Ask one.")
        changes[option.name] = None if value in (None, "") else _stored_form(option, value)
    return changes


def _stored_form(option: Option[Any], value: JsonValue) -> JsonValue:
    text = json.dumps(value)
    if len(text) > _LONGEST or "\\u0000" in text:
        raise Invalid(f"The value of {option.name} is too long, or holds a null character.", "Give another.")
    candidates = [value]
    if isinstance(value, str):
        # A list or a map reaches a command line or a form only as text.
        with suppress(ValueError, RecursionError):
            candidates.append(json.loads(value))
        candidates.append([item.strip() for item in value.split(",")])
    reasons = []
    for candidate in candidates:
        try:
            parsed = option.adapter.validate_python(candidate)
        except ValidationError as error:
            reasons.append(error.errors()[0]["msg"].removeprefix("Value error, "))
        else:
            secret = isinstance(parsed, SecretStr)
            form: JsonValue = parsed.get_secret_value() if secret else option.adapter.dump_python(parsed, mode="json")
            return form
    raise Invalid(f"That is not a value of {option.name}: {reasons[0]}.", option.description).about(option.name)


def _merged(stored: Mapping[str, Any], changes: Mapping[str, JsonValue]) -> dict[str, Any]:
    return {name: value for name, value in {**stored, **changes}.items() if value is not None}


def _for_audit(changes: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """Text is left out, because a URL or a key may be a secret."""
    return {name: value if isinstance(value, int | float | None) else "set" for name, value in changes.items()}
