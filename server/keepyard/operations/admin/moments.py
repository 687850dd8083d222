"""Times as people give them."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator

_SPAN = re.compile(r"(\d{1,5})([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("must be in a year from 1970 to 9998")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Instant = Annotated[datetime, AfterValidator(_in_utc)]
"""A date or a time, in UTC unless it names a zone."""


def from_now(text: str | None, direction: int = 1) -> datetime | str | None:
    """A span such as `30d` as the time that far ahead, or back. Anything else is left to be read as a date."""
    span = _SPAN.fullmatch(text or "")
    return datetime.now(UTC) + direction * timedelta(**{_UNITS[span[2]]: int(span[1])}) if span else text
