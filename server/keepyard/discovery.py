"""Finds the modules of a package, so that a feature is added as a file and no central list can forget it."""

import gc
import importlib
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType


@cache
def modules_of(package: str) -> tuple[ModuleType, ...]:
    """Import and return every module below `package`, in name order."""
    found = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    return tuple(importlib.import_module(module.name) for module in found)


@contextmanager
def loading() -> Iterator[None]:
    """For start-up, which makes objects that last as long as the process: the collector need never look at them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
