"""The API's reference page. It is rendered on the server, so it needs no script and nothing from elsewhere."""

from pathlib import Path
from typing import Any

POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


def render(document: dict[str, Any]) -> str:
    from jinja2 import Environment

    schemas = document["components"]["schemas"]

    def resolved(schema: dict[str, Any]) -> dict[str, Any]:
        return dict(schemas[schema["$ref"].rpartition("/")[2]]) if "$ref" in schema else schema

    def outline(schema: dict[str, Any], depth: int = 0) -> str:
        """A schema in a line, such as `{items: [string], total: integer}`."""
        schema = resolved(schema)
        if "enum" in schema:
            return " | ".join(f'"{choice}"' for choice in schema["enum"])
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return " | ".join(outline(choice, depth) for choice in choices)
        if "items" in schema:
            return f"[{outline(schema['items'], depth)}]"
        if schema.get("properties") and depth < 3:
            fields = (f"{name}: {outline(inner, depth + 1)}" for name, inner in schema["properties"].items())
            return "{" + ", ".join(fields) + "}"
        return str(schema.get("type", "any"))

    groups: dict[str, list[dict[str, Any]]] = {}
    for path, methods in document["paths"].items():
        for method, described in methods.items():
            groups.setdefault(described["tags"][0], []).append(described | {"method": method.upper(), "path": path})
    template = Environment(autoescape=True).from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    return template.render(info=document["info"], groups=dict(sorted(groups.items())), outline=outline)
