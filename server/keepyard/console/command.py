"""What every command shares: settings, running an operation, and failing clearly."""

import sys
from pathlib import Path
from typing import Any

import click

from keepyard import logs
from keepyard.access.caller import Caller
from keepyard.errors import Invalid, KeepyardError, Unexpected, expected
from keepyard.extensions import ExtensionPoint, Wiring
from keepyard.operations.common.call import call
from keepyard.operations.common.operation import Operation, R
from keepyard.operations.common.services import Context, Services
from keepyard.settings import Settings, load_settings


def _remember_option(context: click.Context, option: click.Parameter, value: Path | None) -> None:
    if value is not None:
        context.meta[f"keepyard.{option.name}"] = value


def common_options() -> list[click.Option]:
    described = {"--config": "A TOML or YAML file of settings.", "--data": "The data folder."}
    kind = click.Path(path_type=Path)
    return [
        click.Option([name], type=kind, help=text, expose_value=False, callback=_remember_option)
        for name, text in described.items()
    ]


class Command(click.Command):
    """Takes the common options after its name, where people tend to put them."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += common_options()

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (KeepyardError, OSError) as error:
            # Whoever has the shell may see a system error as it is, server paths included.
            cause = error.__cause__ if isinstance(error, Unexpected) and error.__cause__ else error
            raise click.ClickException(str(expected(cause) or cause)) from error


class Group(click.Group):
    command_class = Command
    group_class = type


COMMANDS = ExtensionPoint[click.Command]()
TOKEN_COMMANDS = ExtensionPoint[click.Command]()
"""Those below `keepyard token`."""


def wiring() -> Wiring:
    given: Wiring = click.get_current_context().obj
    return given


def settings(**flags: Any) -> Settings:
    meta = click.get_current_context().meta
    loaded = load_settings({"data": meta.get("keepyard.data"), **flags}, meta.get("keepyard.config"))
    logs.configure(loaded.log_level)
    return loaded


def shell(given: Settings | None = None) -> Context:
    """The context of whoever has the server's shell. The first call opens it, until the command ends."""
    current = click.get_current_context()
    if "keepyard.context" not in current.meta:
        services = Services(given or settings(), wiring())
        current.call_on_close(services.close)
        current.meta["keepyard.context"] = Context(services, Caller.shell())
    context: Context = current.meta["keepyard.context"]
    return context


def run(operation: Operation[Any, R], /, **arguments: Any) -> R:
    """Call an operation as the shell. An argument that is None counts as not given."""
    return call(shell(), operation, {name: value for name, value in arguments.items() if value is not None})


yes_option = click.option("--yes", is_flag=True, help="Go ahead without asking.")


def require_yes(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise Invalid("Nothing was changed, because there is no terminal to ask on.", "Add --yes to go ahead.")
    click.confirm(question, abort=True, err=True)


def words_in(option: str | None) -> list[str] | None:
    """An option such as `a,b` as a list. One that was not given stays None, unlike one that is empty."""
    return None if option is None else option.replace(",", " ").split()


def read_secret(what: str) -> str:
    secret = sys.stdin.readline().rstrip("\r\n").removeprefix("\ufeff")
    if not secret:
        raise Invalid(f"No {what} came on standard input.", f"Pipe the {what} in, on one line.")
    return secret
