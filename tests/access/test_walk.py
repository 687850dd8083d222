"""Every operation and route, as every kind of caller. tests/support/walk.py says how a feature joins in."""

import json
import os
import re
import runpy
from base64 import b64encode
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

import pytest
from argon2 import PasswordHasher
from jsonschema import Draft202012Validator
from sqlalchemy import event

from keepyard.access import outbound, passwords
from keepyard.api.reference import description
from keepyard.api.route import PREFIX, ROUTES
from keepyard.db import engine
from keepyard.db.vaults import Role
from keepyard.errors import KeepyardError
from keepyard.http.requests import HANDLERS
from keepyard.operations.common.operation import Effect, catalogue
from keepyard.wiring import WIRING
from support.inline import InlineServer
from support.oauth import PASSWORD, App, csrf_in, rpc, signed_in
from support.programs import git
from support.walk import NOTE, SECRET, VAULT, Request, Scene
from support.yard import Client, Yard

FILES = [runpy.run_path(str(file)) for file in sorted(Path(__file__).with_name("samples").glob("*.py"))]
SAMPLES = {name: sample for file in FILES for name, sample in file.get("SAMPLES", {}).items()}
REQUESTS = [request for file in FILES for request in file.get("REQUESTS", ())]
SHELL_ONLY = {name for file in FILES for name in file.get("SHELL_ONLY", ())}
HIDDEN, ABSENT = VAULT.partition("/")[2], "nowhere"
AN_ID = re.compile(r"'[a-z]+_[0-9a-f]{16}")
"""Names a record that a sample made for alice."""


@dataclass
class Caller:
    name: str
    client: Client
    role: Role | None
    """On the vault, as far as the token reaches it."""
    read_only: bool = False
    narrowed: bool = False
    agent: bool = False
    toolset: str | None = None
    folder: bool = False

    def barred(self, operation):
        """Whether the token may not run the operation anywhere."""
        toolset = operation.toolset or ("core" if operation.role and not operation.human_only else None)
        return (
            (self.agent and operation.human_only)
            or (self.read_only and operation.effect is not Effect.READ)
            or (self.narrowed and operation.effect is Effect.MANAGE)
            or bool(self.toolset and toolset and toolset != self.toolset)
        )

    def refusal(self, operation):
        """The status that a call on the vault must fail with, if any."""
        if self.barred(operation):
            return 403
        if operation.role and self.role is None:
            return 404
        if operation.role is Role.WRITER and self.read_only:
            return 403
        return 403 if operation.role and self.role < operation.role else None

    @property
    def may_change(self):
        return bool(self.role and self.role > Role.READER and not self.read_only and not self.folder)


class World:
    def __init__(self, yard, patch):
        self.yard = yard
        yard.user("alice", admin=True, password=PASSWORD)
        yard.user("stranger", admin=True, password=PASSWORD)
        for name in ("reader", "writer", "extra", "outsider"):
            yard.user(name, password=PASSWORD)
        yard.shell("add_team", name="crew", admin="alice")
        yard.shell("create_vault", name=VAULT)
        for role in ("reader", "writer"):
            yard.shell("grant", vault=VAULT, to=role, role=role)
        self.scene = Scene(yard, yard.human(), yard.agent(vaults=[VAULT], toolsets=["all"]))
        self.scene.agent.put(NOTE, f"---\ntags: [{SECRET}]\n---\n# {SECRET}\n\nA plan. [[{SECRET}]]\n- [ ] {SECRET}\n")
        self.callers = [
            Caller("a stranger who is a server admin", yard.human("stranger"), None),
            Caller("a stranger's agent", yard.agent("stranger"), None, agent=True),
            Caller("a reader", yard.human("reader"), Role.READER),
            Caller("a writer", yard.human("writer"), Role.WRITER),
            Caller("a stranger", yard.human("outsider"), None),
            Caller("another vault's token", yard.human(vaults=["alice/personal"]), None, narrowed=True),
            Caller("a read-only token", yard.human(readOnly=True), Role.ADMIN, read_only=True, narrowed=True),
            Caller("a folder's token", yard.human(folders=["elsewhere"]), Role.ADMIN, narrowed=True, folder=True),
            Caller("a toolset's token", yard.agent(toolsets=["chatgpt"]), Role.ADMIN, agent=True, toolset="chatgpt"),
        ]
        self.lapsed = [yard.human(label=label).secret for label in ("expired", "revoked")]
        yard.sql("UPDATE tokens SET expires_at = created_at WHERE label = 'expired'")
        yard.sql("UPDATE tokens SET revoked_at = created_at WHERE label = 'revoked'")
        # Ending all of a person's sign-ins is among what is tried, and these callers are needed afterwards.
        cast = tuple(row[0] for row in yard.sql("SELECT id FROM tokens"))
        yard.sql(
            f"CREATE TRIGGER keep_callers BEFORE UPDATE OF revoked_at ON tokens WHEN old.id IN {cast} "
            "BEGIN SELECT RAISE(IGNORE); END"
        )
        self.server = yard.cleanup.enter_context(InlineServer(yard, patch))
        self.http = self.server.http()
        self.checkout = yard.checkout(VAULT)
        self.repository = yard.storage(VAULT).repository

    def arguments(self, operation):
        sample = SAMPLES[operation.name]
        given = sample(self.scene) if callable(sample) else sample
        return ({"vault": VAULT} if "vault" in operation.arguments.model_fields else {}) | given

    def assert_unchanged(self, head, where):
        if self.repository.head() != head:
            changed = git(self.checkout, "diff", "--name-only", head, "HEAD").splitlines()
            assert all(path.startswith("elsewhere/") for path in changed), f"{where} changed {changed}"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    def resolve_nothing(*_):
        raise OSError

    def without_syncing(*arguments, opened=engine._sqlite):
        made = opened(*arguments)
        event.listen(made, "connect", lambda connection, _: connection.execute("PRAGMA synchronous=OFF"))
        return made

    yard = Yard(tmp_path_factory.mktemp("walk"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outbound, "system_resolver", resolve_nothing)
        # Every refusal is audited durably, and neither that nor the cost of a hash decides who may do what.
        patch.setattr(engine, "_sqlite", without_syncing)
        patch.setattr(os, "fsync", lambda _: None)
        patch.setattr(passwords, "PasswordHasher", partial(PasswordHasher, 1, 8, 1))
        yield World(yard, patch)
        yard.close()


def attempt(client, operation, arguments):
    try:
        return 200, str(client(operation.name, **arguments))
    except KeepyardError as error:
        return error.code, str(error.body())


def elsewhere(value):
    """The same arguments or URL, about a vault that does not exist."""
    if isinstance(value, dict):
        return {name: elsewhere(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [elsewhere(inner) for inner in value]
    return value.replace(HIDDEN, ABSENT) if isinstance(value, str) else value


def assert_reveals_nothing(ask, asked, where):
    """The answer holds nothing of the vault, and is the one that a vault which does not exist would get."""
    status, text = ask(asked)
    assert status != 500 and (SECRET not in text or (status >= 400 and SECRET in str(asked))), (
        f"{where}: {status} {text[:300]}"
    )
    if HIDDEN in str(asked):
        assert (status, elsewhere(text)) == ask(elsewhere(asked)), where
    else:
        assert HIDDEN not in text, f"{where}: {status} {text[:300]}"
    return status


def test_every_operation_has_a_sample():
    uncovered = sorted(catalogue(WIRING).keys() - SAMPLES.keys())
    assert not uncovered, f"add samples to a file in tests/access/samples for {' '.join(uncovered)}"


@pytest.mark.parametrize("name", sorted(SAMPLES))
def test_an_operation_serves_only_those_who_may_call_it(world, name):
    operation = catalogue(WIRING)[name]
    arguments = world.arguments(operation)
    rows = [row for row in WIRING[ROUTES] if row.operation is operation]
    for caller in sorted(world.callers, key=lambda each: each.refusal(operation) is None):
        where, head, expected = f"{name} as {caller.name}", world.repository.head(), caller.refusal(operation)
        asks = [lambda given, client=caller.client: attempt(client, operation, given)]
        if caller.role is None or expected:
            asks += [lambda given, row=row, who=caller: rest(world, row, who.client.secret, given) for row in rows]
        for ask in asks:
            status = assert_reveals_nothing(ask, arguments, where) if caller.role is None else ask(arguments)[0]
            if expected or name in SHELL_ONLY:
                assert status == (expected or 403), where
            elif caller.name in ("a stranger", "a stranger's agent") and AN_ID.search(str(arguments)):
                assert status in (403, 404), where
            elif caller.role and operation.role and not caller.folder:
                assert status not in (401, 500) and (status == 200 or operation.effect is not Effect.READ), where
        if caller.role is None and operation.effect is Effect.READ and "vault" in arguments:
            assert_reveals_nothing(asks[0], {key: arguments[key] for key in arguments.keys() - {"vault"}}, where)
        if expected or not caller.may_change:
            world.assert_unchanged(head, where)
    for row in rows:
        assert {rest(world, row, secret, arguments)[0] for secret in (None, *world.lapsed)} == {401}, row.path
    # The refusals above mean something only if the sample works for someone.
    entitled = [world.yard.shell] if name in SHELL_ONLY else [world.scene.owner, world.scene.agent]
    if operation.role is Role.WRITER and name not in SHELL_ONLY:
        entitled = [world.callers[3].client, world.scene.agent]
    answers = []
    for client in entitled:
        answers.append(attempt(client, operation, world.arguments(operation)))
        # No name resolves here, so an operation that contacts a host gets as far as looking it up.
        if answers[-1][0] == 200 or "cannot be found" in answers[-1][1]:
            return
    pytest.fail(f"the sample of {name} works for no one: {answers}")


def rest(world, row, secret, arguments):
    reply = sent_to(world, row, secret, arguments)
    return reply.status_code, reply.text


def sent_to(world, row, secret, arguments):
    given = dict(arguments)
    path = row.path
    if path.startswith("/vaults/{owner}/{name}"):
        path = path.replace("{owner}/{name}", given.pop("vault"), 1)
    path = re.sub(r"\{(\w+)\}", lambda found: quote(str(given.pop(found[1], "x"))), path)
    headers = {"Authorization": f"Bearer {secret}"} if secret else {}
    sent = {"json" if row.has_body else "params": given}
    if "data" in given:
        sent = {"content": given.pop("data"), "params": given}
    return world.http.request(row.method, PREFIX + path, headers=headers, **sent)


def test_a_token_lists_only_the_tools_that_it_may_call_and_cannot_call_the_others(world):
    tools = [operation for operation in catalogue(WIRING).values() if operation.toolset]
    for caller in world.callers:
        allowed = {
            each.tool_name for each in tools if not caller.barred(each) and each.toolset == (caller.toolset or "core")
        }
        listed = rpc(world.http, caller.client.secret, "tools/list")
        assert {tool["name"] for tool in listed.json()["result"]["tools"]} == allowed, caller.name
        for name in {each.tool_name for each in tools} - allowed if caller.role is Role.ADMIN else ():
            result = rpc(world.http, caller.client.secret, "tools/call", name=name, arguments={}).json()["result"]
            assert result["isError"] and json.loads(result["content"][0]["text"])["code"] == 403, (caller.name, name)
        for method in ("tools/list", "prompts/list", "resources/list") if caller.role is None else ():
            assert not re.search(f"{SECRET}|{HIDDEN}", rpc(world.http, caller.client.secret, method).text)
    assert {rpc(world.http, secret).status_code for secret in (None, *world.lapsed)} == {401}


def other_routes():
    """The method and path pattern of each route that is not a row of the REST table."""
    handlers = WIRING[HANDLERS]
    return sorted((method, path) for each in handlers for path in each.paths for method in each.http_methods)


def made_up(pattern):
    values = {"owner": "alice", "name": HIDDEN, "path": NOTE}
    return re.sub(r"\{(\w+):\w+\}", lambda found: values.get(found[1], "x"), pattern)


def test_every_other_route_serves_only_those_who_may_call_it(world):
    urls = [(request, request.url(world.scene) if callable(request.url) else request.url) for request in REQUESTS]
    for method, pattern in other_routes():
        matcher = re.sub(r"\{\w+:(\w+)\}", lambda found: ".+" if found[1] == "path" else "[^/]+", pattern)
        if not any(each.method == method and re.fullmatch(matcher, url.partition("?")[0]) for each, url in urls):
            needs = "reader" if HIDDEN in made_up(pattern) else "user"
            urls.append((Request(method, pattern, needs, "session"), made_up(pattern)))
    people = {name: signed_in(world.yard, world.server, name) for name in ("stranger", "reader", "writer")}
    forms = {name: csrf_in(browser.get(App(world.server).url())) for name, browser in people.items()}
    in_person = dict(zip(people, (world.callers[0], *world.callers[2:4]), strict=True))

    def send(request, url, secret=None, person=None):
        body = request.body
        if request.auth == "session":
            options = {"data": (body or {}) | {"csrf": forms.get(person, "")}} if request.method == "POST" else {}
        else:
            options = {"content": body} if isinstance(body, bytes) else {"json": body}
        basic = f"Basic {b64encode(f'x:{secret}'.encode()).decode()}"
        given = {"bearer": {"Authorization": f"Bearer {secret}"}, "basic": {"Authorization": basic}}
        headers = request.headers | (given.get(request.auth, {"X-Api-Key": secret}) if secret else {})
        reply = people.get(person, world.http).request(request.method, url, headers=headers, **options)
        turned_away = reply.headers.get("location", "").startswith("/login")
        random = r'req_\w+|nonce="[^"]*"|name="once" value="[0-9a-f]{32}"'
        return 401 if turned_away else reply.status_code, re.sub(random, "", reply.text)

    def walk(request, url):
        where = f"{request.method} {url}"
        if request.needs == "nothing":
            assert_reveals_nothing(lambda at: send(request, at), url, where)
            return
        assert {send(request, url, secret)[0] for secret in (None, *world.lapsed)} == {401}, where
        for person, caller in (
            in_person.items() if request.auth == "session" else ((None, each) for each in world.callers)
        ):
            head, secret = world.repository.head(), None if person else caller.client.secret

            def ask(at, secret=secret, person=person):
                return send(request, at, secret, person)

            status = assert_reveals_nothing(ask, url, where) if caller.role is None else ask(url)[0]
            assert status != 500, f"{where} as {caller.name}"
            if request.needs != "user":
                needed = Role[request.needs.upper()]
                if caller.role is None or caller.role < needed or (caller.read_only and needed is Role.WRITER):
                    assert status in (403, 404), f"{where} as {caller.name}"
            if not caller.may_change:
                world.assert_unchanged(head, f"{where} as {caller.name}")

    failures = []
    for request, url in urls:
        try:
            walk(request, url)
        except AssertionError as failure:
            failures.append(str(failure).partition("\n")[0])
    assert not failures, "\n".join(failures)


def assert_as_documented(row, reply):
    document, where = description(WIRING), f"{row.method} {row.path}: {reply.status_code} {reply.text[:300]}"
    documented = document["paths"][PREFIX + row.path][row.method.lower()]["responses"]
    described = documented.get(str(reply.status_code), documented["default"] if reply.is_error else None)
    assert described, where
    kind = reply.headers["content-type"].partition(";")[0]
    assert {kind, "*/*"} & described["content"].keys(), where
    if kind == "application/json":
        schema = described["content"][kind]["schema"] | {"components": document["components"]}
        Draft202012Validator(schema).validate(reply.json())


def test_every_route_answers_as_its_description_says(world):
    yard, statuses = world.yard, set()
    for row in WIRING[ROUTES]:
        operation = row.operation
        if operation.name in SHELL_ONLY:
            continue
        if not operation.human_only and operation.effect is not Effect.READ:
            arguments, watched = world.arguments(operation), yard.agent(toolsets=["all"])
            yard.shell("set_vault_settings", vault=VAULT, settings={"paranoid": True})
            try:
                assert_as_documented(row, reply := sent_to(world, row, watched.secret, arguments))
            finally:
                yard.shell("set_vault_settings", vault=VAULT, settings={"paranoid": None})
            statuses.add(reply.status_code)
        assert_as_documented(row, reply := sent_to(world, row, world.scene.owner.secret, world.arguments(operation)))
        statuses.add(reply.status_code)
    assert {200, 201, 202} <= statuses
