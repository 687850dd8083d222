"""Receives an upload and has it read in the background, since a large one takes longer than a request may."""

import os
import pickle
import shutil
import sys
import threading
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial

from keepyard.errors import TooLarge, disk_full, size_text
from keepyard.features.importing import reader
from keepyard.features.importing.destination import destination_of
from keepyard.features.importing.shapes import Status
from keepyard.features.importing.staging import Staged
from keepyard.logs import for_caller
from keepyard.operations.common.services import Context, Services
from keepyard.sandbox.bubblewrap import PYTHON_ENVIRONMENT
from keepyard.sandbox.process import Limits, run_limited
from keepyard.settings import Settings
from keepyard.vault.handle import Vault

_MOST_SECONDS = 2 * 3600


def _turns(services: Services) -> threading.Semaphore:
    return threading.Semaphore(services.settings.max_running_documents)


def check_upload_size(settings: Settings, size: int) -> None:
    if size > settings.max_import_size:
        message = f"The upload is larger than {size_text(settings.max_import_size)} (max_import_size)."
        raise TooLarge(message, "Bring it in parts.")


def require_space(settings: Settings, size: int) -> None:
    if shutil.disk_usage(settings.data).free - size < settings.min_free_space:
        raise disk_full()


def start_reading(
    context: Context, vault: Vault, staged: Staged, name: str, folder: str | None, modified: datetime | None
) -> None:
    settings = context.settings

    def read() -> None:
        given = staged, destination_of(context, vault, staged.folder.name), name, folder, modified
        command = [sys.executable, "-P", "-m", reader.__name__, str(os.getpid())]
        limits = Limits(_MOST_SECONDS, int(settings.max_parse_memory), file_size=int(settings.max_import_size))
        done = run_limited(command, limits, stdin=pickle.dumps(given), environment=PYTHON_ENVIRONMENT)
        if done.exceeded or b"MemoryError" in done.stderr:
            cause = done.failure if done.exceeded else "needed more memory than it may have (max_parse_memory)"
            raise TooLarge(f"Reading it {cause}.", "Bring it in parts.")
        if done.failure and staged.upload.exists():
            raise RuntimeError(f"the reader {done.failure}: {done.stderr.decode(errors='replace')}")

    def work(held: ExitStack) -> None:
        # Its folder is gone if it has been discarded or purged meanwhile.
        with held, context.services.part(_turns), suppress(FileNotFoundError):
            try:
                if staged.upload.exists():
                    read()
            except Exception as failure:
                staged.finish(Status(state="failed", error=str(for_caller(failure, context.caller.request_id))))

    with ExitStack() as stack:
        stack.enter_context(staged.busy(context.services.locks))
        staged.report(Status(state="reading"))
        threading.Thread(target=partial(work, stack.pop_all()), name="import", daemon=True).start()
