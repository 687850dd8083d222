"""Operations as MCP tools: their definitions, and their results."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from mcp.types import CallToolResult, ContentBlock, ImageContent, TextContent, Tool, ToolAnnotations

from keepyard.errors import KeepyardError, NotFound, quoted
from keepyard.extensions import Wiring
from keepyard.formats.text import to_json
from keepyard.operations.common.call import call, refusal_for
from keepyard.operations.common.operation import OPERATIONS, TOOL_SOURCES, Effect, Operation, VaultTool
from keepyard.operations.common.services import Context, Notice
from keepyard.operations.common.shapes import Page, Result

_NOISE = ("title", "additionalProperties", "maxLength", "minimum")
_UNREACHED = 100_000
"""A maximum this high only guards the server, and tells a model nothing."""


@cache
def _by_tool_name(wiring: Wiring) -> dict[str, list[Operation[Any, Any]]]:
    named: dict[str, list[Operation[Any, Any]]] = {}
    for operation in wiring[OPERATIONS]:
        if operation.toolset:
            named.setdefault(operation.tool_name, []).append(operation)
    return named


def _forms(context: Context, name: str) -> list[Operation[Any, Any]]:
    """The first operation of that name that the caller may run, and any that join it."""
    allowed = [each for each in _by_tool_name(context.wiring)[name] if refusal_for(context.caller, each) is None]
    return allowed[:1] + [each for each in allowed[1:] if each.joins_tool]


def offered(context: Context) -> list[Tool]:
    return [definition(*forms) for name in _by_tool_name(context.wiring) if (forms := _forms(context, name))]


def _vault_tools(context: Context) -> dict[str, VaultTool]:
    declared = (tool for source in context.wiring[TOOL_SOURCES] for tool in source(context))
    return {tool.name: tool for tool in declared if tool.name not in _by_tool_name(context.wiring)}


def listing(context: Context) -> list[Tool]:
    """The server's tools, then those that the caller's default vault declares under other names."""
    # A script can change nothing and reach nothing outside its sandbox.
    hints = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    return offered(context) + [
        Tool(name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints)
        for tool in _vault_tools(context).values()
    ]


def use(context: Context, name: str, arguments: dict[str, Any]) -> CallToolResult:
    if name not in _by_tool_name(context.wiring) and (tool := _vault_tools(context).get(name)):
        name, arguments = tool.runner.tool_name, {"tool": name, "input": arguments}
    # A stdio server keeps one context for all its calls.
    notices: list[Notice] = []
    try:
        operation, arguments = _form_for(context, name, arguments)
        result = call(replace(context, tool=operation.name, notices=notices), operation, arguments)
    except KeepyardError as error:
        return failure(error, _worded(notices))
    return success(result, _worded(notices))


def _worded(notices: list[Notice]) -> list[str]:
    warnings = [notice.text for notice in notices if notice.is_warning]
    others = [notice.text for notice in notices if not notice.is_warning]
    return ["Warning: " + " ".join(warnings), *others] if warnings else others


def find(context: Context, name: str) -> Operation[Any, Any]:
    """Where two toolsets use one name, the caller's. `call` refuses one that is not the caller's at all."""
    if same_name := _by_tool_name(context.wiring).get(name):
        return same_name[0] if len(same_name) == 1 else (_forms(context, name) or same_name)[0]
    raise NotFound(f"There is no tool {quoted(name)}.", "List the tools to see what this token offers.")


def _form_for(context: Context, name: str, given: dict[str, Any]) -> tuple[Operation[Any, Any], dict[str, Any]]:
    if len(_by_tool_name(context.wiring).get(name, ())) < 2 or len(forms := _forms(context, name)) < 2:
        return find(context, name), given
    filled = [each for each in forms if all(map(given.get, definition(each).input_schema["required"]))]
    chosen = filled[-1] if filled else forms[0]
    # A model that must fill in every field leaves those of the other forms empty.
    others = _foreign_keys(chosen, *forms)
    return chosen, {key: value for key, value in given.items() if value or key not in others}


@cache
def _foreign_keys(chosen: Operation[Any, Any], *forms: Operation[Any, Any]) -> set[str]:
    keys = {key for each in forms for key in definition(each).input_schema["properties"]}
    return keys - set(definition(chosen).input_schema["properties"])


@cache
def definition(operation: Operation[Any, Any], *other_forms: Operation[Any, Any]) -> Tool:
    """Every character of this costs the agent context on every turn, so it says only what a model needs."""
    schema = operation.arguments.model_json_schema()
    for other in (each.arguments.model_json_schema() for each in other_forms):
        schema["properties"] = other["properties"] | schema["properties"]
        schema["required"] = [key for key in schema["required"] if key in other["required"]]
    schema.pop("description", None)
    if more := operation.arguments.tool_requires:
        schema["required"] = [*schema.get("required", ()), *more]
    hints = ToolAnnotations(read_only_hint=operation.effect is Effect.READ, open_world_hint=False)
    if operation.effect is not Effect.READ:
        hints.destructive_hint = operation.effect not in (Effect.ADD, Effect.OBSERVE)
        hints.idempotent_hint = operation.idempotent
    return Tool(
        name=operation.tool_name,
        description=operation.description,
        input_schema=_lean(schema, schema.get("$defs", {})),
        annotations=hints,
    )


def _lean(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Inline references and drop the null alternatives, both of which some clients reject."""
    schema = dict(schema)
    if reference := schema.pop("$ref", None):
        schema = definitions[reference.rpartition("/")[2]] | schema
    if choices := [_lean(each, definitions) for each in schema.pop("anyOf", []) if each.get("type") != "null"]:
        schema = (choices[0] if len(choices) == 1 else {"anyOf": choices}) | schema
    if "properties" in schema:
        fields = sorted(schema["properties"].items(), key=lambda item: item[0] not in schema.get("required", ()))
        schema["properties"] = {name: _lean(inner, definitions) for name, inner in fields}
    if "items" in schema:
        schema["items"] = _lean(schema["items"], definitions)
    if schema.get("maximum", 0) >= _UNREACHED:
        del schema["maximum"]
    if not schema.get("default"):
        schema.pop("default", None)
    return {key: value for key, value in schema.items() if key not in (*_NOISE, "$defs")}


def success(result: Result, notices: Sequence[str]) -> CallToolResult:
    """Claude Code and Codex show the model only `structuredContent` if there is any, and Gemini CLI only the blocks.

    So each says everything. A picture can only be a block, and so is sent without `structuredContent`.
    """
    wire = result.wire()
    first, extras = wire, {}
    if isinstance(result, Page):
        first, extras = wire["items"], result.extras()
        if result.cursor:
            cut = f"Showing {len(result.items)} of {result.total}."
            notices = [f'{cut} For more, repeat the call with cursor "{result.cursor}".', *notices]
    blocks = _texts(to_json(first), *notices, *([to_json(extras)] if extras else []))
    if pictures := [ImageContent(data=b64encode(data).decode(), mime_type=kind) for kind, data in result.images()]:
        return CallToolResult(content=[*blocks, *pictures])
    return CallToolResult(content=blocks, structured_content=wire | ({"notices": notices} if notices else {}))


def failure(error: KeepyardError, notices: Sequence[str] = ()) -> CallToolResult:
    return CallToolResult(content=_texts(to_json(error.body()), *notices), is_error=True)


def _texts(*texts: str) -> list[ContentBlock]:
    return [TextContent(text=text) for text in texts]
