"""Failures and counts in words for a person in a browser, who has no tool to call and no argument to pass."""

import re

from keepyard.errors import KeepyardError, Reason, quoted

_CHANGED = "{} has changed since that page was loaded, so it was left alone. Reload, look, and try again."
_CONFLICTS: dict[Reason, str] = {
    "file_gone": "{} has been moved or deleted since that page was loaded, so nothing was changed.",
    "already_exists": "There is already a file at {}, so nothing was changed. Use another name, or move that file.",
}
_LIMIT_SETTING = re.compile(r" \(max_[a-z_]+\)|(?<=the limit) max_[a-z_]+")
"""The name of the setting behind a limit, which only the server's operator can change."""


def for_person(error: KeepyardError) -> str:
    if error.path:
        return _CONFLICTS.get(error.reason, _CHANGED).format(quoted(error.path))
    return _LIMIT_SETTING.sub("", error.message if error.hint else str(error))
