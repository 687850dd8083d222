"""The wiring lists all that the source declares, and Keepyard is whole without any one feature."""

import asyncio
import inspect
import pkgutil
import re
import sys
from importlib import import_module

import pytest
from litestar.handlers import HTTPRouteHandler

import keepyard
from keepyard import wiring
from keepyard.http.requests import HANDLERS
from keepyard.operations.admin.vault_removal import remove_vault
from keepyard.operations.common.call import INTERCEPTORS
from keepyard.operations.common.holders import HOLDERS, Holder
from keepyard.operations.common.operation import OPERATIONS, Operation
from keepyard.wiring import FEATURES, STORES, WIRING, wire
from keepyard.worker.job import JOBS
from support.backups import records
from support.clones import Clone
from support.docket import decide, record
from support.oauth import PASSWORD, signed_in
from support.programs import ROOT
from support.stores import MemoryStore
from support.yard import Yard

NAMES = [name for name, value in vars(wiring).items() if any(value is feature for feature in FEATURES)]

# The command line, with the features' lines taken out of wiring.py. A None in sys.modules fails any import of them.
WITHOUT = """
import re, sys, types, keepyard
names = sys.argv.pop(1).split(",")
sys.modules.update({f"keepyard.features.{name.lower()}": None for name in names})
with open(keepyard.__path__[0] + "/wiring.py") as file:
    source = "".join(line for line in file if not re.search(rf"\\b({'|'.join(names)})\\b", line))
module = sys.modules["keepyard.wiring"] = types.ModuleType("keepyard.wiring")
exec(source, vars(module))
from keepyard.cli import main
main()
"""


def without(*names):
    return sys.executable, "-c", WITHOUT, ",".join(names)


def rewire(yard, *features):
    yard.wiring = wire(*features)
    yard.configure()


@pytest.fixture(scope="module")
def declared():
    """Each top-level value of each module, by its dotted name."""
    found = [each.name for each in pkgutil.walk_packages(keepyard.__path__, "keepyard.")]
    modules = [import_module(name) for name in found if not name.endswith("__main__")]
    return {f"{module.__name__}.{name}": value for module in modules for name, value in vars(module).items()}


@pytest.mark.parametrize(("kind", "point"), [(Operation, OPERATIONS), (HTTPRouteHandler, HANDLERS), (Holder, HOLDERS)])
def test_every_operation_page_and_holder_is_wired(declared, kind, point):
    found = {name: id(value) for name, value in declared.items() if isinstance(value, kind)}
    wired = set(map(id, WIRING[point]))
    assert found and [name for name in found if found[name] not in wired] == []


def test_every_job_is_wired(declared):
    functions = {name: value for name, value in declared.items() if inspect.isfunction(value) and "._" not in name}
    jobs = {name: each for name, each in functions.items() if list(each.__annotations__)[:2] == ["services", "stop"]}
    wired = {job.run for job in WIRING[JOBS]}
    assert jobs and [name for name in jobs if jobs[name] not in wired] == []


def test_every_feature_is_wired():
    folders = pkgutil.iter_modules(keepyard.features.__path__)
    assert sorted(each.name.upper() for each in folders) == sorted(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_a_server_that_cannot_import_a_feature_serves_notes(yard, name):
    yard.user("alice", password=PASSWORD)
    agent, server = yard.agent(toolsets=["all"]), yard.serve_process(program=without(name))

    async def tools():
        async with server.mcp(agent) as session:
            return {tool.name for tool in (await session.list_tools()).tools}

    offered = asyncio.run(tools())
    assert "read_note" in offered and offered.isdisjoint(each.tool_name for each in getattr(wiring, name)[OPERATIONS])
    assert "hash" in server.tool(agent, "write_note", path="otters.md", content="Otters hold hands.")
    assert server.tool(agent, "get_context", topic="otters")["items"][0]["path"] == "otters.md"
    read = server.http(agent).get("/api/v1/vaults/alice/personal/notes/otters.md")
    assert read.json()["content"] == "Otters hold hands."
    person = signed_in(yard, server)
    assert "Otters hold hands." in person.get("/v/alice/personal/notes/otters.md").text
    for page in ("", "/search?q=otters", "/memory", "/activity", "/inbox", "/guardrails", "/settings"):
        assert person.get(f"/v/alice/personal{page}").status_code == 200, page
    assert "Traceback" not in server.output and '"error"' not in server.output


def filled_store(yard):
    """A store that has rows in the tables of stores and of the docket."""
    admin = yard.human()
    store = MemoryStore(admin, files={"/a.txt": "A fact."})
    store.mounted()
    decide(admin, [record(admin, vault=store.vault)], vault=store.vault)
    return store


def test_a_backup_and_a_restore_with_no_features_keep_their_rows_and_no_other_programs(db_yard):
    store, archive, copy = filled_store(db_yard), db_yard.folder / "all.tar.gz", Yard(db_yard.folder / "copy")
    db_yard.cleanup.callback(copy.close)
    db_yard.sql("CREATE TABLE another_programs (vault_id TEXT)")
    before = records(db_yard)
    db_yard.cli("backup", archive, program=without(*NAMES))
    copy.cli("restore", archive, program=without(*NAMES))
    after = records(copy)
    assert all(before[table] for table in ("memories", "memory_versions", "mounts", "observations", "adjudicated"))
    assert {table for table in before if before[table] != after[table]} <= {"audit"}
    assert copy.shell("list_vaults")["total"] == 2 and (copy.checkout(store.vault) / "a.txt").read_text() == "A fact."


def test_a_deletion_with_no_features_leaves_only_audit_rows(db_yard):
    store = filled_store(db_yard)
    rewire(db_yard)
    remove_vault(store.client.context, store.client.context.access(store.vault).record)
    left = records(db_yard)
    assert {table for table, rows in left.items() if store.id in str(rows)} == {"audit"}
    assert left["adjudicated"] == []


def test_a_store_is_read_only_without_its_feature_and_whole_when_that_returns(yard):
    admin = yard.human()
    store = MemoryStore(admin, files={"/a.txt": "A fact."})
    versions = store.history()
    rewire(yard, *(feature for feature in FEATURES if feature is not STORES))
    assert admin.text("a.txt", vault=store.vault) == "A fact."
    for operation, given in {
        "write_note": {"path": "b.md", "content": "More."},
        "purge_history": {"path": "a.txt"},
        "archive_vault": {},
    }.items():
        assert "read-only" in admin.refused(operation, vault=store.vault, **given)["error"]
    clone = Clone(yard, yard.serve(), admin, store.vault)
    clone.commit({"b.md": "More."})
    assert "read-only" in clone.refused()
    rewire(yard, *FEATURES)
    assert store.history() == versions and store.files() == {"/a.txt": "A fact."}


def test_a_template_that_is_not_wired_is_refused(yard):
    rewire(yard)
    assert "no agent template" in yard.human().refused("create_vault", name="alice/otter", template="agent")["error"]


def test_the_architecture_page_names_the_interceptors_in_their_order():
    page = (ROOT / "docs/internals/architecture.md").read_text()
    section = page.partition("## What a call passes through")[2].partition("\n## ")[0]
    assert re.findall(r"^\| `(\w+)` \|", section, re.M) == [step.__name__ for step in WIRING[INTERCEPTORS]]
