"""The OpenAPI document, derived from the route table and the operations' types."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic.json_schema import JsonSchemaMode, models_json_schema

from keepyard import __version__
from keepyard.api.route import PREFIX, VAULT, Route

_ERROR = {
    "type": "object",
    "required": ["error", "code"],
    "properties": {
        "error": {"type": "string", "description": "The cause, and what to do next."},
        "code": {"type": "integer", "description": "The HTTP status."},
        "hash": {"type": ["string", "null"], "description": "In a conflict: the file's hash now."},
        "lastWriter": {"type": ["object", "null"], "description": "In a conflict: who last wrote the file."},
    },
}


def document(routes: Sequence[Route]) -> dict[str, Any]:
    models: list[tuple[Any, JsonSchemaMode]] = [(row.operation.arguments, "validation") for row in routes]
    models += [(row.operation.result, "serialization") for row in routes]
    references, top = models_json_schema(models, ref_template="#/components/schemas/{model}")
    schemas = top["$defs"]
    paths: dict[str, dict[str, Any]] = {}
    seen: set[str] = set()
    for row in routes:
        arguments = schemas[references[row.operation.arguments, "validation"]["$ref"].rpartition("/")[2]]
        described = _describe(row, arguments, references[row.operation.result, "serialization"])
        while described["operationId"] in seen:
            described["operationId"] += f"_{row.method.lower()}"
        seen.add(described["operationId"])
        paths.setdefault(PREFIX + row.path, {})[row.method.lower()] = _merged(described, row.openapi)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Keepyard", "version": __version__},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": schemas | {"Error": _ERROR},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _describe(row: Route, arguments: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    in_vault = row.path.startswith(VAULT)
    located = {"vault", *row.placeholders[2:]} if in_vault else set(row.placeholders)
    rest = {name: schema for name, schema in arguments.get("properties", {}).items() if name not in located}
    required = [name for name in arguments.get("required", []) if name in rest and name not in row.defaults]
    rest |= {name: rest[name] | {"default": value} for name, value in row.defaults.items() if name in rest}
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in row.placeholders
    ]
    described: dict[str, Any] = {
        "operationId": row.operation.name,
        "description": row.operation.description,
        "tags": [row.path.removeprefix(VAULT).strip("/").partition("/")[0] or "vaults"],
        "parameters": parameters,
        "responses": {
            str(row.status): {"description": "Success.", "content": {"application/json": {"schema": result}}},
            "default": {
                "description": "A failure.",
                "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
            },
        },
    }
    if row.has_body:
        body = {"type": "object", "properties": rest, "required": required, "additionalProperties": False}
        described["requestBody"] = {"required": bool(required), "content": {"application/json": {"schema": body}}}
    else:
        parameters += [
            {"name": name, "in": "query", "required": name in required, "schema": schema}
            for name, schema in rest.items()
        ]
    return described


def _merged(base: Any, extra: Any) -> Any:
    """Maps merge and lists join. A None in `extra` removes that key."""
    if isinstance(base, dict) and isinstance(extra, Mapping):
        both = base | {key: _merged(base.get(key), value) for key, value in extra.items()}
        return {key: value for key, value in both.items() if extra.get(key, True) is not None}
    return base + extra if isinstance(base, list) else extra
