"""`keepyard backup`, `restore`, `doctor` and `vault usage`."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import IO

import click

from keepyard.access.caller import Caller
from keepyard.cli import root
from keepyard.cli.output import json_option, printable, say, show_rows
from keepyard.db.engine import Database
from keepyard.durable import private_folder, sync_path
from keepyard.errors import Invalid, NotFound
from keepyard.operations.hosting import backup as backing_up
from keepyard.operations.hosting import restore as restoring
from keepyard.operations.hosting.doctor import even_if_exposed, examine
from keepyard.operations.hosting.space import vault_usage
from keepyard.operations.services import Context, Services
from keepyard.settings import Settings

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
_STREAM = Path("-")
_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@contextmanager
def rescuing_shell(settings: Settings) -> Iterator[Context]:
    """The shell's context for copying records out, which works even on a database that is refused as exposed."""
    settings = even_if_exposed(settings)
    if (file := Database.file_of(settings)) and not file.exists():
        # A copy of nothing would look like a good backup.
        raise NotFound(f"There is nothing to copy: {file} does not exist.", "Name the server's folder with --data.")
    with closing(Services(settings)) as services:
        yield Context(services, Caller.shell())


@contextmanager
def private_draft(file: Path) -> Iterator[Path]:
    """An empty 0600 file that takes the place of `file` only if the block ends well."""
    if not file.parent.is_dir():
        raise Invalid(f"There is no folder {file.parent}.", "Create it, or name a file elsewhere.")
    if file.exists() and not file.is_file():
        raise Invalid(f"{file} is not a regular file.", "Name a file.")
    descriptor, name = tempfile.mkstemp(".partial", f".{file.name[:100]}.", file.parent)
    os.close(descriptor)
    draft = Path(name)
    try:
        yield draft
        sync_path(draft)
        draft.replace(file)
        sync_path(file.parent)
    finally:
        draft.unlink(missing_ok=True)


@root.keepyard.command()
@click.argument("file", type=_FILE)
def backup(file: Path) -> None:
    """Write one private archive of all vaults and records, whether or not a server is running.

    FILE is a gzipped tar file, or - for standard output.
    """
    if file == _STREAM and sys.stdout.isatty():
        raise Invalid("The archive would go to the terminal.", "Redirect it. With `docker compose exec`, add -T.")
    with rescuing_shell(root.settings()) as context:
        if file == _STREAM:
            taken = backing_up.back_up(context, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            backing_up.require_harmless(context.services, file)
            private_folder(context.settings.data / "backups")
            with private_draft(file) as draft, open(draft, "wb") as out:
                taken = backing_up.back_up(context, out)
        say(f"Backed up {taken.vaults} vaults and {taken.rows} records.")
        _report_left_out(taken.left_out)
        (context.settings.data / backing_up.LAST_BACKUP).touch(0o600)


@root.keepyard.command()
@click.argument("file", type=_FILE)
@click.option("--check", is_flag=True, help="Only prove that it restores, in a temporary folder.")
def restore(file: Path, check: bool) -> None:
    """Verify a backup, and fill an empty data folder and database from it.

    The database may be of the other kind, which is how to move between SQLite and Postgres. FILE may be - for
    standard input.
    """
    source: IO[bytes]
    with nullcontext(sys.stdin.buffer) if file == _STREAM else open(file, "rb") as source:
        done = restoring.verify(source) if check else restoring.restore(root.settings(), source, frozenset((file,)))
    say(f"{'Verified' if check else 'Restored'} {done.vaults} vaults and {done.rows} records, as of {done.created}.")
    _report_left_out(done.left_out)


def _report_left_out(left_out: dict[str, str]) -> None:
    for name, reason in left_out.items():
        say(f"The archive lacks the files of {printable(name)}: {printable(reason)}.")
    if left_out:
        raise click.ClickException("Everything else is in it. `keepyard doctor` says how to mend a vault.")


@root.keepyard.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the installation, and name the remedy for each fault. Exits 1 on a problem, but 0 on mere warnings."""
    findings = []
    for finding in examine(root.settings()):
        findings.append(finding)
        if not as_json:
            level = click.style(finding.level.ljust(8), fg=_COLOURS[finding.level])
            click.echo(f"{level} {finding.check:<14} {printable(finding.message)}")
            if finding.remedy:
                click.echo(f"{'':23} {printable(finding.remedy)}")
    if as_json:
        show_rows(findings, [], as_json)
    if any(finding.level == "problem" for finding in findings):
        raise SystemExit(1)


@root.vault.command()
@click.argument("names", metavar="[OWNER/NAME]...", nargs=-1)
@json_option
def usage(names: tuple[str, ...], as_json: bool) -> None:
    """Show the bytes in each vault's current files, and its quota."""
    chosen = names or [access.record.full_name for access in root.shell().reachable()]
    show_rows([root.run(vault_usage, vault=name) for name in chosen], ["vault", "bytes", "quota"], as_json)
