"""Settings come from flags, then `KEEPYARD_*` variables, then a config file. None is needed."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from keepyard.errors import Invalid
from keepyard.settings.access import AccessSettings
from keepyard.settings.agents import AgentsSettings
from keepyard.settings.core import CoreSettings, xdg_folder
from keepyard.settings.documents import DocumentsSettings
from keepyard.settings.guardrails import GuardrailsSettings
from keepyard.settings.mail import MailSettings
from keepyard.settings.operating import OperatingSettings
from keepyard.settings.search import SearchSettings
from keepyard.settings.stores import StoresSettings
from keepyard.settings.syncing import SyncingSettings

PREFIX = "KEEPYARD_"


class Settings(
    DocumentsSettings,
    AgentsSettings,
    GuardrailsSettings,
    StoresSettings,
    MailSettings,
    OperatingSettings,
    SyncingSettings,
    SearchSettings,
    AccessSettings,
    CoreSettings,
):
    """Every section together."""


def load_settings(
    flags: Mapping[str, Any] | None = None, config: Path | None = None, environ: Mapping[str, str] = os.environ
) -> Settings:
    """Merge the three sources. A flag that is None, or a variable that is empty, counts as not given."""
    values = _from_file(config or _config_path(environ)) | _from_variables(environ)
    values |= {name: value for name, value in (flags or {}).items() if value is not None}
    try:
        return Settings(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ")
        if not problem["loc"]:
            raise Invalid(f"The settings do not fit together: {reason}.") from None
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name, Settings.model_fields, 1)
            remedy = f"Did you mean {close[0]}?" if close else "Remove it."
            raise Invalid(f"The config file has an unknown setting, {name}.", remedy) from None
        remedy = f"Correct {PREFIX}{name.upper()}, its flag, or {name} in the config file."
        raise Invalid(f"The setting {name} is wrong: {reason}.", remedy) from None


def _config_path(environ: Mapping[str, str]) -> Path | None:
    if named := environ.get(f"{PREFIX}CONFIG"):
        return Path(named)
    usual = (xdg_folder("XDG_CONFIG_HOME", ".config") / f"config.{suffix}" for suffix in ("toml", "yaml", "yml"))
    return next((path for path in usual if path.is_file()), None)


def _read(path: Path, what: str) -> str:
    try:
        data = path.expanduser().read_bytes()
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise Invalid(f"Cannot read {what} at {path}: {error.strerror}.", "Correct the path or its mode.") from None
    except UnicodeDecodeError:
        raise Invalid(f"Cannot read {what} at {path}: it is not UTF-8.", "Save it as UTF-8.") from None


def _from_file(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    text = _read(path, "the config file")
    try:
        values = (yaml.safe_load(text) or {}) if path.suffix.lower() in (".yaml", ".yml") else tomllib.loads(text)
    except (tomllib.TOMLDecodeError, yaml.YAMLError) as error:
        remedy = "Write it as TOML, or as YAML under a name that ends in .yaml."
        raise Invalid(f"The config file {path} is malformed: {error}.", remedy) from None
    if not isinstance(values, dict):
        raise Invalid(f"The config file {path} is not a list of settings.", "Give each setting a name and a value.")
    return {str(name): value for name, value in values.items()}


def _from_variables(environ: Mapping[str, str]) -> dict[str, Any]:
    values = {}
    for name in Settings.model_fields:
        variable = PREFIX + name.upper()
        if value := environ.get(variable):
            values[name] = value
        elif file := environ.get(f"{variable}_FILE"):
            values[name] = _read(Path(file), f"{variable}_FILE").strip()
    return values
