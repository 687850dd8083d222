"""The tools that a vault declares in `tools/*.yaml`."""

import json
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from pydantic import Field

from keepyard.access.caller import one_line
from keepyard.errors import Forbidden, Invalid, NotFound, Unavailable, quoted
from keepyard.features.agents.formats.automation import DeclaredTool, read_automation
from keepyard.features.agents.formats.reader import as_json
from keepyard.features.agents.script_approvals import standings
from keepyard.features.agents.scripts import ScriptFailed, run_script
from keepyard.features.agents.snapshot import Snapshot
from keepyard.operations.common.call import refusal_for
from keepyard.operations.common.operation import Effect, VaultTool, operation
from keepyard.operations.common.sandbox import sandbox_of
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Result
from keepyard.vault.handle import Vault

if TYPE_CHECKING:
    from jsonschema import ValidationError


class RunTool(InVault):
    tool: str
    input: dict[str, Any] = Field(default_factory=dict)


class ToolOutput(Result):
    bulky = True
    text: str


@operation(Effect.RUN, "Run a tool that a vault declares. Your default vault's are also listed by name.", "agent")
def run_tool(context: Context, vault: Vault, arguments: RunTool) -> ToolOutput:
    snapshot = Snapshot.of(context, vault)
    tools = snapshot.parsed(read_automation).value.tools
    if (tool := tools.get(arguments.tool)) is None:
        remedy = f"It declares: {', '.join(tools) or 'none'}. `keepyard agent check` shows any that are broken."
        raise NotFound(f"This vault has no tool {quoted(arguments.tool)}.", remedy)
    standing = standings(snapshot)[tool.script.name]
    # The approval covers the schema too, and comes first because a `pattern` in it runs in this process.
    if standing.refusal:
        raise Forbidden(f"The tool {tool.name} {standing.refusal}.", "Ask one to run `keepyard agent approve`.")
    given = _validated(tool, arguments.input)
    try:
        printed = run_script(snapshot, standing, given)
    except ScriptFailed as failure:
        if problem := sandbox_of(context.services).problem():
            raise problem.refusal(f"The tool {tool.name}") from None
        raise Invalid(f"The tool {tool.name} {failure}.", "Check your input, or tell the tool's author.") from None
    return ToolOutput(text=_text_of(printed))


def declared_tools(context: Context) -> list[VaultTool]:
    """Those of the caller's default vault, if their token may run any, each with why it cannot run yet."""
    if refusal_for(context.caller, run_tool) is None:
        with suppress(NotFound, Unavailable):
            snapshot = Snapshot.of(context, context.vault(None))
            tools = snapshot.parsed(read_automation).value.tools.values()
            known = standings(snapshot) if tools else {}
            return [_offered(tool, known[tool.script.name].refusal) for tool in tools]
    return []


def _offered(tool: DeclaredTool, refusal: str | None) -> VaultTool:
    description = f"Unavailable: it {refusal}. {tool.description}" if refusal else tool.description
    return VaultTool(tool.name, description, tool.schema, run_tool)


def _validated(tool: DeclaredTool, given: dict[str, Any]) -> dict[str, Any]:
    """The input with the schema's defaults."""
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    properties = tool.schema["properties"].items()
    filled = {key: inner["default"] for key, inner in properties if isinstance(inner, dict) and "default" in inner}
    # With a registry of its own, the validator never fetches the address in a `$ref`.
    validator = Draft202012Validator(tool.schema, registry=Registry())
    try:
        given = _without_nulls(given, validator.iter_errors(given))
        errors = sorted(validator.iter_errors(given), key=lambda error: error.json_path)
    except (Unresolvable, RecursionError):
        raise Invalid(f"The schema of {tool.name} has a `$ref` that leads nowhere.", "Tell its author.") from None
    if errors:
        said = (f"{error.json_path.replace('$', 'input', 1)}: {one_line(error.message, 200)}" for error in errors[:5])
        raise Invalid(f"Bad arguments for {tool.name}: {'; '.join(said)}.", "Follow the tool's input schema.")
    return filled | given


def _without_nulls(given: dict[str, Any], errors: Iterable["ValidationError"]) -> dict[str, Any]:
    """Where the schema has no use for a null, it means absent, as it does for the server's own tools."""
    kept = deepcopy(given)
    for error in errors:
        if error.instance is None and error.path and isinstance(error.path[-1], str):
            holder: Any = kept
            for step in list(error.path)[:-1]:
                holder = holder[step]
            holder.pop(error.path[-1], None)
    return kept


def _text_of(printed: str) -> str:
    with suppress(ValueError, RecursionError):
        answer = as_json(json.loads(printed))
        for key in ("text", "result") if isinstance(answer, dict) else ():
            if (value := answer.get(key)) is not None:
                return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return printed
