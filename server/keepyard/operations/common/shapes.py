"""The bases of every operation's input and output. On the wire, field names are camelCase."""

import base64
import binascii
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainSerializer, model_validator
from pydantic.alias_generators import to_camel

from keepyard.errors import Invalid
from keepyard.formats.text import timestamp

T = TypeVar("T")

Timestamp = Annotated[datetime, PlainSerializer(timestamp, return_type=str, when_used="json")]
BaseHash = Annotated[
    str | None,
    AfterValidator(lambda value: (value or "").strip().lower() or None),
    Field(description="The hash that read_note gave."),
]
Limit = Annotated[int, Field(ge=1, le=100_000)]
PAGE_SIZE = 1000
"""How many items a reply lists unless more are asked for."""


class Arguments(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, extra="forbid", frozen=True, defer_build=True
    )
    nullable: ClassVar[tuple[str, ...]] = ()
    """The arguments for which null is a value. For every other, it means absent."""
    tool_requires: ClassVar[tuple[str, ...]] = ()
    """Arguments that a tool's schema requires though parsing does not, as the operation has a better refusal."""

    @property
    def spans_vaults(self) -> bool:
        """Whether the call reads other vaults beside the one that it acts on."""
        return bool(vars(self).get("all_vaults"))

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """A model that must fill in every field sends null for those that it has no use for."""
        if not isinstance(given, dict) or None not in given.values():
            return given
        known = {key for name, field in cls.model_fields.items() for key in (name, field.alias)} - set(cls.nullable)
        return {key: value for key, value in given.items() if value is not None or key not in known}


class InVault(Arguments):
    """The arguments of an operation on one vault."""

    vault: str | None = None


class Explained(InVault):
    """The arguments of a write that can say why it was made. `call` hands the reason to the gate."""

    reason: str | None = Field(None, max_length=300, description="Why, in one line.")


class Result(BaseModel):
    """What an operation returns."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )
    http_status: ClassVar[int | None] = None
    """Set by a result that means something other than its route's usual success."""
    bulky: ClassVar[bool] = False
    """Whether, over MCP, a long one gives way to a summary and a handle for `read_result`."""
    is_divisible: ClassVar[bool] = False
    """Whether `part_from` can tell which vault each part is from, even if the call acted on none in particular."""

    def wire(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def part_from(self, vault: str) -> dict[str, Any]:
        """What this vault's hooks may see. Its admins wrote them, so no item from another vault is in it."""

        def is_foreign(item: Any) -> bool:
            return isinstance(item, dict) and item.get("vault", vault) != vault

        return {
            key: [item for item in value if not is_foreign(item)] if isinstance(value, list) else value
            for key, value in self.model_dump().items()
        }

    def outline(self) -> list[str] | None:
        """Short lines that stand for a long result, the most useful first. None leaves it to a general rule."""
        return None

    def images(self) -> list[tuple[str, bytes]]:
        """Pictures, each with its media type, that MCP sends after the JSON."""
        return []


def optional(description: str | None = None) -> Any:
    """A field of a result that is absent, rather than null, when it has no value."""
    return Field(None, exclude_if=lambda value: value is None, description=description)


class Page(Result, Generic[T]):
    """Part of a list. `cursor` is set when there is more, and is passed back to get it."""

    items: list[T]
    total: int
    cursor: str | None = None

    def extras(self) -> dict[str, Any]:
        """What a model must see besides the items and their count, such as facets. How a search ran is for programs."""
        return self.model_dump(mode="json", exclude={"items", "total", "cursor", "engine", "semantic"})


def make_cursor(position: str | int) -> str:
    return base64.urlsafe_b64encode(f"at:{position}".encode()).decode().rstrip("=")


def read_cursor(cursor: str | None) -> str:
    """The position that `make_cursor` was given, or the empty string for the first page."""
    if not cursor:
        return ""
    try:
        prefix, _, position = base64.urlsafe_b64decode(f"{cursor}===").decode().partition(":")
    except (binascii.Error, ValueError):
        raise bad_cursor() from None
    if prefix != "at":
        raise bad_cursor()
    return position


def read_offset(cursor: str | None) -> int:
    position = read_cursor(cursor) or "0"
    if not (position.isascii() and position.isdigit() and len(position) < 19):
        raise bad_cursor()
    return int(position)


def make_row_cursor(at: datetime, row_id: int) -> str:
    """For rows in order of time. It still leads on if its own row has expired."""
    return make_cursor(f"{at.isoformat()} {row_id}")


def read_row_cursor(cursor: str | None) -> tuple[datetime, int] | None:
    if not cursor:
        return None
    at, _, number = read_cursor(cursor).partition(" ")
    try:
        if at.endswith("+00:00") and len(number) < 19:
            return datetime.fromisoformat(at), int(number)
    except ValueError:
        raise bad_cursor() from None
    raise bad_cursor()


def bad_cursor() -> Invalid:
    return Invalid(
        "That cursor did not come from this list.", hint="Pass it back unchanged, or leave it out to start over."
    )


def page_of(items: Sequence[T], cursor: str | None, limit: int | None) -> Page[T]:
    start = read_offset(cursor)
    end = len(items) if limit is None else start + limit
    return Page(items=list(items[start:end]), total=len(items), cursor=make_cursor(end) if end < len(items) else None)
