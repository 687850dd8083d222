"""`keepyard reindex` and `keepyard search`."""

import click

from keepyard.console.command import Command, run, shell
from keepyard.console.output import json_option, progress_display, say, show_rows
from keepyard.errors import counted
from keepyard.operations.search import query as searching
from keepyard.operations.search import reindexing


@click.command(cls=Command)
@click.argument("names", metavar="[OWNER/NAME]...", nargs=-1)
def reindex(names: tuple[str, ...]) -> None:
    """Rebuild the search indexes of these vaults, or of all, from git. A server may keep running."""
    for name in names or [access.record.full_name for access in shell().reachable()]:
        with progress_display() as progress:
            status = run(reindexing.reindex, vault=name, progress=progress)
        shell().services.vaults.close()
        say(f"Reindexed {status.vault}: {counted(status.files, 'file')}.")


@click.command(cls=Command)
@click.argument("name", metavar="OWNER/NAME")
@click.argument("query")
@click.option("--limit", type=int, help="How many hits to show. Default: 20.")
@json_option
def search(name: str, query: str, limit: int | None, as_json: bool) -> None:
    """Search a vault."""
    hits = run(searching.search, vault=name, query=query, limit=limit)
    show_rows(hits.items, ["path", "heading", "snippet"], as_json)
    for warning in hits.warnings or []:
        say(warning)
    say(f"{len(hits.items)} of {hits.total}, by the {hits.engine} engine.")
