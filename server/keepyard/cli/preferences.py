"""What `vault set` and `user set` share."""

from collections.abc import Iterable

from keepyard.errors import Invalid, quoted

SETTING_COLUMNS = ["name", "value", "default", "description"]


def assignments(pairs: Iterable[str]) -> dict[str, str]:
    values = {}
    for pair in pairs:
        key, equals, values[key] = pair.partition("=")
        if not equals:
            raise Invalid(f"{quoted(key)} has no value.", "Write it as KEY=VALUE, such as paranoid=true.")
    return values
