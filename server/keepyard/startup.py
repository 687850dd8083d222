"""Makes a process start sooner."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """For start-up, which makes objects that last as long as the process: the collector need never look at them.

    A pydantic model that is declared meanwhile is compiled at its first use. Most of the MCP SDK's are never used.
    """
    gc.disable()
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True
    try:
        yield
    finally:
        del BaseModel.model_config["defer_build"]
        gc.freeze()
        gc.enable()
