"""`keepyard backup`, `restore`, `doctor` and `vault usage`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import IO

import click

from keepyard.console import command
from keepyard.console.command import Command
from keepyard.console.exporting import atomic_private_file, export_context
from keepyard.console.output import json_option, printable, say, show_rows
from keepyard.durable import private_folder
from keepyard.errors import Invalid, counted
from keepyard.operations.hosting import backup as backing_up
from keepyard.operations.hosting import restore as restoring
from keepyard.operations.hosting.doctor import examine
from keepyard.operations.hosting.quotas import vault_usage

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
_STREAM = Path("-")
_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command(cls=Command)
@click.argument("file", type=_FILE)
def backup(file: Path) -> None:
    """Write one private archive of all vaults and records, whether or not a server is running.

    FILE is a gzipped tar file, or - for standard output.
    """
    if file == _STREAM and sys.stdout.isatty():
        raise Invalid("The archive would go to the terminal.", "Redirect it. With `docker compose exec`, add -T.")
    with export_context(command.settings()) as context:
        if file == _STREAM:
            taken = backing_up.back_up(context, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            backing_up.require_harmless(context.services, file)
            private_folder(context.settings.data / "backups")
            with atomic_private_file(file) as draft, open(draft, "wb") as out:
                taken = backing_up.back_up(context, out)
        say(f"Backed up {counted(taken.vaults, 'vault')} and {counted(taken.rows, 'record')}.")
        _report_left_out(taken.left_out)
        (context.settings.data / backing_up.LAST_BACKUP).touch(0o600)


@click.command(cls=Command)
@click.argument("file", type=_FILE)
@click.option("--check", is_flag=True, help="Only prove that it restores, in a temporary folder.")
def restore(file: Path, check: bool) -> None:
    """Verify a backup, and fill an empty data folder and database from it.

    The database may be of the other kind, which is how to move between SQLite and Postgres. FILE may be - for
    standard input.
    """
    source: IO[bytes]
    with nullcontext(sys.stdin.buffer) if file == _STREAM else open(file, "rb") as source:
        done = restoring.verify(source) if check else restoring.restore(command.settings(), source, frozenset((file,)))
    contents = f"{counted(done.vaults, 'vault')} and {counted(done.rows, 'record')}"
    say(f"{'Verified' if check else 'Restored'} {contents}, as of {done.created}.")
    _report_left_out(done.left_out)


def _report_left_out(left_out: dict[str, str]) -> None:
    for name, reason in left_out.items():
        say(f"The archive lacks the files of {printable(name)}: {printable(reason)}.")
    if left_out:
        raise click.ClickException("Everything else is in it. `keepyard doctor` says how to mend a vault.")


@click.command(cls=Command)
@json_option
def doctor(as_json: bool) -> None:
    """Check the installation, and name the remedy for each fault. Exits 1 on a problem, but 0 on mere warnings."""
    findings = []
    for finding in examine(command.settings(), command.wiring()):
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


@click.command(cls=Command)
@click.argument("names", metavar="[OWNER/NAME]...", nargs=-1)
@json_option
def usage(names: tuple[str, ...], as_json: bool) -> None:
    """Show the bytes in each vault's current files, and its quota."""
    chosen = names or [access.record.full_name for access in command.shell().reachable()]
    show_rows([command.run(vault_usage, vault=name) for name in chosen], ["vault", "bytes", "quota"], as_json)
