"""Settings that every installation has: where data lives, how it is served, and its limits."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, SecretStr


def _split(value: Any) -> Any:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


def _origin(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise ValueError("must look like https://notes.example.org")
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise ValueError("must have no path: give Keepyard a host name of its own")
    default_port = parts.port == {"http": 80, "https": 443}[parts.scheme]
    return f"{parts.scheme}://{parts.netloc.rpartition(':')[0] if default_port else parts.netloc}".lower()


def xdg_folder(variable: str, fallback: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / fallback) / "keepyard"


Words = Annotated[tuple[str, ...], BeforeValidator(_split)]
"""A list, written with commas in a variable."""
Location = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Origin = Annotated[str, AfterValidator(_origin)]
Size = Annotated[ByteSize, Field(gt=0)]
"""Bytes, as a number or with a unit such as `5MiB`."""


class Section(BaseModel):
    """A group of settings. Each field's docstring is its entry in the reference."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True, use_attribute_docstrings=True)


class CoreSettings(Section):
    data: Location = Field(default_factory=lambda: xdg_folder("XDG_STATE_HOME", ".local/state"))
    """The folder for vaults, generated secrets and the SQLite records. Default: `$XDG_STATE_HOME/keepyard`."""
    cache: Location | None = None
    """A folder on this machine for indexes, which are rebuilt if lost. Default: `cache` in the data folder."""
    database_url: SecretStr | None = None
    """A Postgres URL, such as `postgresql://keepyard:password@db/keepyard`. Default: SQLite in the data folder."""
    public_url: Origin | None = None
    """The address at which people and clients reach the server. Set it behind a proxy."""
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(8420, ge=0, le=65535)
    """The port to listen on. 0 picks a free one."""
    workers: int = Field(1, ge=1)
    """How many server processes to run."""
    admin_user: str = "admin"
    """The name of the admin that the first start creates when there are no users."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"
    """The least serious kind of message to log."""
    max_note_size: Size = ByteSize(5 << 20)
    """The largest note or task file that can be written, read as text or indexed."""
    max_frontmatter_size: Size = ByteSize(256 << 10)
    """The largest frontmatter block."""
    max_yaml_depth: int = Field(32, ge=2, le=200)
    """How deeply YAML may nest."""
    max_yaml_expansion: int = Field(100_000, ge=0)
    """How many values and characters the aliases in one YAML document may stand for."""
    max_path_bytes: int = Field(1024, ge=1, le=3072)
    """The longest new path, in bytes of UTF-8."""
    max_attachment_size: Size = ByteSize(200 << 20)
    """The largest file of any other kind."""
    lock_timeout: float = Field(30, gt=0)
    """Seconds that a write waits in its vault's queue, and then for the vault's lock, before it gets a 503."""
    lock_lease: float = Field(15, ge=1, le=3600)
    """With Postgres, the seconds after which a server that is paused or cut off loses its locks to the others."""
    max_lock_waiters: int = Field(64, ge=1)
    """How many of one worker's threads may wait for one vault's lock. More get a 503."""
    open_vaults: int = Field(32, ge=1)
    """How many recently used vaults each worker keeps open."""

    @property
    def cache_folder(self) -> Path:
        return self.cache or self.data / "cache"

    @property
    def base_url(self) -> str:
        """The start of every URL that the server hands out."""
        host = "127.0.0.1" if self.host in ("0.0.0.0", "::") else self.host
        return self.public_url or f"http://{f'[{host}]' if ':' in host else host}:{self.port}"
