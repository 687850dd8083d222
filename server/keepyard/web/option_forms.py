"""A vault's or a user's settings, as a form and back."""

import json
from typing import Any

from keepyard.operations.admin.preferences import Setting
from keepyard.web.page import Visit


def as_fields(settings: list[Setting]) -> list[dict[str, Any]]:
    def text(value: Any) -> str:
        return "" if value in (None, [], {}) else value if isinstance(value, str) else json.dumps(value)

    return [{"setting": each, "is_flag": isinstance(each.value, bool), "text": text(each.value)} for each in settings]


def changed_values(visit: Visit) -> dict[str, str]:
    """Only what the person altered, so that saving never undoes someone else's change to another setting."""
    shown = {key.removeprefix("was."): values[-1] for key, values in visit.fields.items() if key.startswith("was.")}
    return {name: visit.field(name) for name, was in shown.items() if name in visit.fields and visit.field(name) != was}
