"""`keepyard login`, `logout` and `whoami`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import click

from keepyard.client import credential, keychain, profile, storage, transport
from keepyard.client.connect.commands import disconnect_all, disconnect_others, replace_tokens
from keepyard.client.credential import Credential
from keepyard.client.errors import ClientError, Exit, Refused
from keepyard.client.output import json_option, one_line, say, show, show_json
from keepyard.client.profile import Profile
from keepyard.client.server import Server
from keepyard.client.sign_in import sign_in
from keepyard.client.stdin import read_text


@click.command()
@click.argument("url")
@click.option("--code", "by_code", is_flag=True, help="Sign in by a code, even if there is a browser here.")
@click.option("--token-stdin", is_flag=True, help="Read a person's token from standard input instead.")
@click.option("--allow-http", is_flag=True, help="With --token-stdin: send the token and your notes unencrypted.")
def login(url: str, by_code: bool, token_stdin: bool, allow_http: bool) -> None:
    """Sign in to the server at URL.

    It opens your browser, or where there is none shows a code to enter on another device. The credential is kept in
    the system's keyring, or else in a file that only you can read. It replaces any earlier login, and disconnects
    agents from any other server or account.
    """
    url = transport.server_url(url)
    is_exposed = url.startswith("http:") and not transport.is_loopback(urlsplit(url).hostname)
    if is_exposed and not (allow_http and token_stdin):
        remedy = "Use its https URL. On a network that you trust, use --token-stdin with --allow-http."
        raise ClientError(f"{url} is plain http, so others could read your credential.", remedy, Exit.USAGE)
    held = Credential(url, _given_token()) if token_stdin else sign_in(url, by_code)
    user, earlier = _person_behind(held), None
    with storage.locked():
        with suppress(ClientError):
            earlier = credential.load(profile.current().url)
        with _only_reported():
            disconnect_others(url, user)
        credential.save(held)
        profile.save(Profile(url, user))
    # A token that the person gave may be in use elsewhere. A pair from OAuth was only ever here.
    ending = earlier if earlier and earlier.refresh_token else None
    if ending or held.refresh_token:
        with _only_reported():
            replace_tokens(Server(held))
    if ending:
        with suppress(ClientError):
            credential.revoke(ending)
    say(f"Logged in to {url} as {user}. The credential is kept in {keychain.place(credential.NAME)}.")
    say("To give your agents the team's memory, run `keepyard connect`.")


@contextmanager
def _only_reported() -> Iterator[None]:
    """Trouble with an agent's client does not stop the person from logging in or out."""
    try:
        yield
    except ClientError as error:
        error.show()


def _given_token() -> str:
    token = (click.prompt("Token", hide_input=True, err=True) if sys.stdin.isatty() else read_text()).strip()
    if not (token.isascii() and token.isprintable() and len(token.split()) == 1):
        raise ClientError("Standard input does not hold a token.", "Pipe in the token and nothing else.", Exit.USAGE)
    return token


def _person_behind(held: Credential) -> str:
    remedy = (
        f'Create a token for "Myself" at {held.url}/connect, or with `keepyard token create USER --human`. '
        "Or leave out --token-stdin to sign in through the browser."
    )
    try:
        me = transport.exchange(held.url, "GET", "/api/v1/me", None, {"Authorization": f"Bearer {held.token}"}, 20)
    except Refused as refusal:
        if refusal.status != 401:
            raise
        raise ClientError(refusal.cause, remedy, Exit.NOT_LOGGED_IN) from None
    if "token" not in me:
        raise ClientError(f"{held.url} is too old for `keepyard login`.", "Ask its operator to upgrade it.")
    if me["token"]["kind"] != "human":
        raise ClientError("That is an agent's token, and a login needs a person's.", remedy, Exit.NOT_LOGGED_IN)
    return str(me["name"])


@click.command()
def logout() -> None:
    """Disconnect every agent's client, then revoke the login's credential and forget it."""
    with storage.locked():
        with _only_reported():
            disconnect_all()
        found = profile.find()
        if found is None:
            return say("You are not logged in.")
        try:
            credential.revoke(credential.load(found.url))
        except ClientError as error:
            problem = f"The login is gone from this computer, but was not revoked. {error.cause}"
            raise ClientError(problem, f"End it at {found.url}/account/sign-ins.", Exit(error.exit_code)) from None
        finally:
            keychain.forget(credential.NAME)
            profile.forget()
    say(f"Logged out of {found.url}.")


@click.command()
@json_option
def whoami(as_json: bool) -> None:
    """Show who you are logged in as, and where."""
    server = Server.logged_in()
    me, place = server.request("GET", "/me"), keychain.place(credential.NAME)
    token = me["token"]
    if as_json:
        return show_json(
            {"server": server.url, "user": me["name"], "teams": list(me["teams"]), "token": token, "keptIn": place}
        )
    rights = "some of your rights" if token["narrowed"] else "all of your rights"
    show(one_line(f"{me['name']} on {server.url}"))
    show(one_line(f"Teams: {', '.join(me['teams']) or 'none'}"))
    show(one_line(f'Credential: "{token["label"]}" ({token["id"]}), with {rights}, kept in {place}'))
