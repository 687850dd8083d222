"""One-time links, by which a file reaches the server without passing through a model's context."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path

from pydantic import Field

from keepyard.access.caller import Caller
from keepyard.access.credentials import new_secret, secret_hash
from keepyard.access.permissions import reach_id
from keepyard.db import tokens
from keepyard.db.schema import new_id
from keepyard.db.vaults import Role
from keepyard.durable import create_once
from keepyard.errors import Forbidden, Invalid, NotFound
from keepyard.features.documents.attachments import Uploaded, take_upload, upload_name
from keepyard.features.documents.leftovers import links_folder
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context, Services
from keepyard.operations.common.shapes import InVault, Result, Timestamp
from keepyard.vault.handle import Vault

_LIFETIME = timedelta(minutes=30)


class CreateUploadLink(InVault):
    name: str | None = Field(None, max_length=1000, description="The file's name, if you know it.")


class UploadLink(Result):
    id: str = Field(description="The id that the file will have.")
    url: str
    expires_at: Timestamp


@dataclass(frozen=True, slots=True)
class _Stored:
    id: str
    user_id: str
    token_id: str
    vault_id: str
    name: str | None
    expires: float


@dataclass(frozen=True, slots=True)
class Link:
    """A link that may still be used, with the rights of the token that asked for it."""

    context: Context
    vault: Vault
    stored: _Stored
    file: Path

    def name(self, offered: str) -> str:
        if not (name := offered or self.stored.name):
            raise Invalid("The file has no name.", "Add ?name=report.pdf to the link.")
        return upload_name(name)

    def use(self, offered: str, data: bytes) -> Uploaded:
        with self._claimed():
            return take_upload(self.context, self.vault, self.name(offered), data, self.stored.id)

    @contextmanager
    def _claimed(self) -> Iterator[None]:
        """Of two uploads at once, one wins. A file that is refused does not use the link up."""
        try:
            claimed = self.file.rename(self.file.with_suffix(".used"))
        except FileNotFoundError:
            raise _spent() from None
        try:
            yield
        except Exception:
            claimed.rename(self.file)
            raise
        claimed.unlink()


@operation(
    Effect.ADD,
    "Get a one-time link for uploading one document or image. Give it to the person to open, or run "
    "`curl -T FILE 'URL?name=FILE'`. Then pass the id to read_attachment. The upload is private and expires "
    "unless you call save_attachment.",
    "documents",
    role=Role.READER,
)
def create_upload_link(context: Context, vault: Vault, arguments: CreateUploadLink) -> UploadLink:
    token = context.caller.token
    if token is None:
        raise Forbidden("An upload link stands for a token.", "Use one, or upload the file in the web app.")
    secret, expires = new_secret("up"), context.now() + _LIFETIME
    name = upload_name(arguments.name) if arguments.name else None
    stored = _Stored(new_id("att"), token.user_id, token.id, vault.record.id, name, expires.timestamp())
    create_once(links_folder(context.settings) / secret_hash(secret), json.dumps(asdict(stored)).encode())
    return UploadLink(id=stored.id, url=f"{context.settings.base_url}/upload/{secret}", expires_at=expires)


def link_for(services: Services, secret: str, request_id: str) -> Link:
    file, now = links_folder(services.settings) / secret_hash(secret), services.clock()
    try:
        stored = _Stored(**json.loads(file.read_bytes()))
    except FileNotFoundError:
        raise _spent() from None
    with services.database.read() as connection:
        for token, user in tokens.find(connection, user_id=stored.user_id, token_id=stored.token_id):
            caller = Caller(user, token, "rest", request_id=request_id)
            ended = token.revoked_at or user.disabled_at or (token.expires_at and token.expires_at <= now)
            access = reach_id(connection, caller, stored.vault_id)
            if access and not ended and stored.expires > now.timestamp():
                context = Context(services, caller)
                return Link(context, context.open(access), stored, file)
    raise _spent()


def remove_links(services: Services, vault_id: str) -> None:
    for file in links_folder(services.settings).glob("[!.]*"):
        with suppress(FileNotFoundError):
            if vault_id.encode() in file.read_bytes():
                file.unlink()


def _spent() -> NotFound:
    return NotFound("This upload link has been used, or has expired.", "Ask for another.")
