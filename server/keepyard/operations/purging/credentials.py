"""Keeps agents from storing credentials, and everyone from bringing back what was purged."""

from itertools import chain, takewhile

from keepyard.db import purges
from keepyard.errors import Invalid, quoted
from keepyard.formats.credentials import credentials_in
from keepyard.formats.fingerprints import Fingerprint
from keepyard.operations.common.options import Option
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.gate import Writing, file_at
from keepyard.vault.purge_target import refuse_return

REFUSE_CREDENTIALS = Option(
    "refuse_credentials",
    bool,
    True,
    "Refuse an agent's write that holds a private key, a token or a URL's password.",
    label="Keep secrets out",
)
_BLOCK = 8000
_LONG = 8 * _BLOCK
_REMEDY = "Nothing was written. Leave the secret out, and say where it is kept instead."
_PURGED_REMEDY = "Nothing was written. Take it out, or ask an admin of the vault to lift the purge's block."


def refuse_purged(writing: Writing, changeset: ChangeSet) -> None:
    storage = writing.storage
    if changeset.incoming:
        refuse_return(storage, list(changeset.incoming.tips), changeset.incoming.environment)
    else:
        with storage.database.read() as connection:
            erased = [Fingerprint.load(each) for each in purges.fingerprints(connection, storage.id)]
        contents = (each.content or b"" for each in changeset.arriving)
        pieces = chain([_labels(changeset).encode(errors="replace")], contents)
        if erased and any(text.is_in(piece) for piece in pieces for text in erased):
            raise Invalid("This change holds text that an admin purged from the vault.", _PURGED_REMEDY, "purged_text")


def refuse_credentials(writing: Writing, changeset: ChangeSet) -> None:
    if not (writing.access.caller.is_agent and REFUSE_CREDENTIALS.of(writing.access.record.settings)):
        return
    if found := next(credentials_in(_labels(changeset)), None):
        raise Invalid(
            f"A file's name, or the change's message, looks like {found.kind}.", _REMEDY, "credential_refused"
        )
    known: set[str] | None = None
    for change in changeset.arriving:
        text = _text(writing, change.start(writing.storage.settings.max_note_size))
        if len(text) > _LONG and not changeset.incoming and not any(credentials_in(_edited(writing, change, text))):
            continue
        for found in credentials_in(text):
            known = _already_there(writing, changeset) if known is None else known
            if found.text not in known:
                line = text.count("\n", 0, found.start) + 1
                raise Invalid(
                    f"Line {line} of {quoted(change.path)} looks like {found.kind}.", _REMEDY, "credential_refused"
                )


def _edited(writing: Writing, change: Change, text: str) -> str:
    """The part of a long text that the change alters, with more around it than any credential needs."""
    repository = writing.storage.repository
    before = repository.entry(writing.head, change.path)
    largest = min(2 * (change.size or 0), writing.storage.settings.max_note_size)
    if not (before and before.is_file) or repository.size(before.id) > largest:
        return text
    was = _text(writing, writing.read_blob(before.id))
    blocks = range(0, min(len(was), len(text)) - _BLOCK, _BLOCK)
    top = next((at for at in blocks if text[at : at + _BLOCK] != was[at : at + _BLOCK]), blocks[-1] if blocks else 0)
    below = range(0, min(len(was), len(text)) - top - _BLOCK, _BLOCK)
    same = takewhile(lambda at: text[-at - _BLOCK : -at or None] == was[-at - _BLOCK : -at or None], below)
    return text[max(top - _BLOCK, 0) : len(text) - max(same, default=0)]


def _labels(changeset: ChangeSet) -> str:
    """These are kept in history just as content is."""
    return "\n".join(
        [changeset.summary, *(each.path for each in (*changeset.changes, *changeset.arriving) if each.size is not None)]
    )


def _already_there(writing: Writing, changeset: ChangeSet) -> set[str]:
    """An agent may edit or move a note in which a person keeps a credential."""
    paths = {change.path for change in (*changeset.changes, *changeset.arriving)}
    files = (file_at(writing.storage, writing.head, path) for path in paths)
    return {found.text for file in files if file for found in credentials_in(_text(writing, file.content))}


def _text(writing: Writing, content: bytes | None) -> str:
    """What is too large to be a note is an attachment, and only its start is read."""
    return writing.parsed((content or b"")[: writing.storage.settings.max_note_size]).decoded.text
