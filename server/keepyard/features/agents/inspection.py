"""What a vault's agent consists of, and what is wrong with it."""

from collections.abc import Callable
from dataclasses import asdict
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from keepyard.errors import quoted
from keepyard.extensions import Wiring
from keepyard.features.agents.definition import load_definition, resolve
from keepyard.features.agents.folders import FolderTree
from keepyard.features.agents.formats.automation import Automation, read_automation
from keepyard.features.agents.formats.library import read_library
from keepyard.features.agents.formats.manifest import MANIFEST, read_manifest, read_sub_agents
from keepyard.features.agents.formats.memory import read_layers
from keepyard.features.agents.formats.reader import YAML, Problem, Reader, Severity, Skip
from keepyard.features.agents.formats.schedules import read_schedules
from keepyard.features.agents.instructions import OnBranch
from keepyard.features.agents.python_hooks import installed
from keepyard.features.agents.script_approvals import State, standings
from keepyard.features.agents.snapshot import Snapshot
from keepyard.git.refs import branches
from keepyard.operations.common.operation import OPERATIONS, Effect, operation
from keepyard.operations.common.sandbox import sandbox_of
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Page, Result, optional, page_of
from keepyard.settings import Settings
from keepyard.vault.handle import Vault

_TEXTS = ("SOUL.md", "RULES.md", "DUTIES.md", "AGENTS.md")


class AgentProblem(Result):
    path: str
    line: int
    severity: Severity
    """After an error, something was left out."""
    message: str


class HookSummary(Result):
    event: str
    kind: Literal["rule", "python", "script"]
    name: str
    description: str
    match: dict[str, Any]
    fail_open: bool
    action: str | None = optional("What a rule does.")
    state: State | None = optional("Whether a script may run.")


class ToolSummary(Result):
    name: str
    description: str
    input_schema: dict[str, Any]
    state: State


class LayerSummary(Result):
    name: str
    path: str
    description: str
    max_lines: int | None
    is_folder: bool


class Agent(Result):
    is_agent: bool
    name: str
    manifest: dict[str, Any]
    """With every key that was written, merged over its parents'."""
    parents: list[str]
    plugins: list[str]
    sub_agents: list[str]
    rules: list[str]
    hooks: list[HookSummary]
    tools: list[ToolSummary]
    layers: list[LayerSummary]
    branches: list[str]


@operation(Effect.READ, "Describe a vault's agent: its manifest, rules, hooks, tools and memory layers.")
def describe_agent(context: Context, vault: Vault, arguments: OnBranch) -> Agent:
    snapshot = Snapshot.of(context, vault, arguments.branch)
    definition, automation = load_definition(snapshot), snapshot.parsed(read_automation).value
    known, reader = standings(snapshot), snapshot.reader()
    hooks = [
        HookSummary(
            event=hook.event,
            kind="script" if hook.script else "python" if hook.python else "rule",
            name=hook.label,
            description=hook.description or (hook.answer or {}).get("reason", ""),
            match=hook.match,
            fail_open=hook.fail_open,
            action=hook.answer["action"] if hook.answer else None,
            state=known[hook.script.name].state if hook.script else None,
        )
        for hook in automation.hooks
    ]
    return Agent(
        is_agent=definition.is_agent,
        name=definition.name,
        manifest=definition.manifest,
        parents=[parent.root.rstrip("/") or parent.vault.record.full_name for parent in definition.parents],
        plugins=[plugin.id for plugin in definition.plugins],
        sub_agents=[agent.name for agent in snapshot.parsed(read_sub_agents).value],
        rules=[*filter(reader.is_file, ["RULES.md"]), *snapshot.parsed(read_library).value.rules],
        hooks=hooks,
        tools=[
            ToolSummary(name=name, description=t.description, input_schema=t.schema, state=known[t.script.name].state)
            for name, t in automation.tools.items()
        ],
        layers=[
            LayerSummary(
                name=x.name, path=x.path, description=x.description, max_lines=x.max_lines, is_folder=bool(x.rotation)
            )
            for x in snapshot.parsed(read_layers).value.declared
        ],
        branches=list(branches(vault.storage.repository)),
    )


@operation(Effect.READ, "Check an agent's files. Each problem has its file and line.", "agent")
def check_agent(context: Context, vault: Vault, arguments: OnBranch) -> Page[AgentProblem]:
    snapshot = Snapshot.of(context, vault, arguments.branch)
    problems = [*snapshot.parsed(_checker(context.wiring)).problems, *load_definition(snapshot).problems]
    for agent in snapshot.parsed(read_sub_agents).value:
        try:
            if agent.elsewhere:
                resolve(snapshot, agent.elsewhere, MANIFEST)
        except Skip as skip:
            problems.append(skip.problem)
    for standing in standings(snapshot).values():
        script = standing.script
        if standing.refusal:
            problems.append(script.written.problem(f"{script.path} is skipped: it {standing.refusal}.", "warning"))
        elif why := sandbox_of(context.services).problem():
            problems.append(script.written.problem(f"{script.path} cannot run, because {why}. {why.advice}"))
    return page_of(_reported(problems), None, None)


def check_folder(folder: Path, settings: Settings, wiring: Wiring) -> list[AgentProblem]:
    """All that can be checked without a server: not other vaults, and not approvals."""
    reader = Reader(FolderTree(folder), settings)
    _check_files(wiring, reader, "")
    return _reported(reader.problems)


@cache
def _checker(wiring: Wiring) -> Callable[[Reader, str], None]:
    """Always the same object, since a snapshot keeps what it has parsed under the function that parsed it."""
    return partial(_check_files, wiring)


def _check_files(wiring: Wiring, reader: Reader, root: str) -> None:
    manifest, library = read_manifest(reader, root), read_library(reader, root)
    for name in _TEXTS:
        reader.text(root + name)
    for name in ("hooks/hooks.yaml", "tools", "schedules") if not manifest.present else ():
        if reader.is_file(root + name) or reader.children(root + name, *YAML):
            reader.problems.append(Problem(root + name, 1, "warning", f"It has no effect without {MANIFEST}."))
    read_layers(reader, root)
    read_schedules(reader, root)
    _check_automation(wiring, reader, read_automation(reader, root))
    skills = [skill.name for skill in library.skills]
    for listed in manifest.skills if not (manifest.extends or manifest.plugins) else []:
        if listed.data not in skills:
            close = get_close_matches(listed.data, skills, 1)
            hint = f" Did you mean {close[0]}?" if close else ""
            reader.problems.append(listed.problem(f"There is no skill {quoted(listed.data)}.{hint}", "warning"))
    folders = [agent.path for agent in read_sub_agents(reader, root)] + [plugin.folder for plugin in manifest.plugins]
    for folder in filter(None, folders):
        read_manifest(reader, f"{folder}/")
        read_library(reader, f"{folder}/")
    for plugin in manifest.plugins:
        if plugin.elsewhere:
            only = f"The plugin {plugin.id} is not in plugins/, so its hooks and tools are not used."
            reader.problems.append(plugin.elsewhere.written.problem(only, "warning"))


def _check_automation(wiring: Wiring, reader: Reader, automation: Automation) -> None:
    own = {each.tool_name for each in wiring[OPERATIONS] if each.toolset}
    for tool in automation.tools.values():
        if tool.name in own:
            clash = f"Keepyard has its own tool {tool.name}, so this one is reached only through run_tool."
            reader.problems.append(tool.script.written.get("name").problem(clash, "warning"))
    for hook in automation.hooks:
        if hook.python and hook.python not in installed():
            absent = f"No installed package provides the hook {quoted(hook.python)}, so it fails each time."
            reader.problems.append(hook.written.problem(absent))
    for script in automation.scripts:
        if script.runtime in ("sh", "bash", "dash") and b"\r\n" in reader.tree.read(script.path)[:4096]:
            reader.problems.append(Problem(script.path, 1, "warning", "A shell cannot read CRLF line ends. Use LF."))


def _reported(problems: list[Problem]) -> list[AgentProblem]:
    return [AgentProblem(**asdict(problem)) for problem in sorted(set(problems))]
