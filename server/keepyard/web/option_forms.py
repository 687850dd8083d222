"""A vault's or a user's settings, as a form and back."""

import json
from typing import Any

from keepyard.operations.admin.preferences import Setting
from keepyard.operations.hosting.quotas import QUOTA
from keepyard.web.page import Visit


def as_fields(settings: list[Setting]) -> list[dict[str, Any]]:
    return [{"setting": each, "is_flag": isinstance(each.value, bool), "text": _text(each)} for each in settings]


def _text(setting: Setting) -> str:
    """As a person would type it, wherever that reads back as the same value."""
    value = setting.value
    if value in (None, [], {}):
        return ""
    if setting.name == QUOTA.name and isinstance(value, int) and value and value % (1 << 20) == 0:
        return f"{value >> 30} GiB" if value % (1 << 30) == 0 else f"{value >> 20} MiB"
    if isinstance(value, list) and not any("," in str(item) for item in value):
        return ", ".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def changed_values(visit: Visit) -> dict[str, str]:
    """Only what the person altered, so that saving never undoes someone else's change to another setting."""
    shown = {key.removeprefix("was."): values[-1] for key, values in visit.fields.items() if key.startswith("was.")}
    return {name: visit.field(name) for name, was in shown.items() if name in visit.fields and visit.field(name) != was}
