"""Tells a model's own tool call from the calls that resources, prompts and other operations make on its behalf."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from keepyard.operations.call import Invocation, call
from keepyard.operations.registry import Operation
from keepyard.operations.services import Context
from keepyard.operations.shapes import Result

_tool: ContextVar[str | None] = ContextVar("tool", default=None)


def call_as_tool(context: Context, operation: Operation[Any, Any], arguments: Mapping[str, Any]) -> Result:
    """Like `call`, but under the loop guard, and a long result may come back as a summary."""
    mark = _tool.set(operation.name)
    try:
        result: Result = call(context, operation, arguments)
        return result
    finally:
        _tool.reset(mark)


def is_tool_call(invocation: Invocation) -> bool:
    return _tool.get() == invocation.operation.name and invocation.context.caller.token is not None


def spans_vaults(invocation: Invocation) -> bool:
    return invocation.vault is None or bool(getattr(invocation.arguments, "all_vaults", False))
