"""Makes writes wait for a vault at the same time."""

from concurrent.futures import ThreadPoolExecutor

from keepyard.errors import KeepyardError
from keepyard.vault import transaction
from support.programs import eventually


def write(client, path, content="text", **arguments):
    return client, "write_note", {"path": path, "content": content, **arguments}


def append(client, path, text):
    return client, "edit_note", {"path": path, "op": "append", "text": text}


def together(*calls):
    """The result or the error's body of each. All are in line, in this order, before the vault's lock is free."""

    def run(client, operation, arguments):
        try:
            return client(operation, **arguments)
        except KeepyardError as error:
            return error.body()

    storage, running = calls[0][0].yard.storage(), []
    with ThreadPoolExecutor(len(calls)) as pool, transaction.locked(storage):
        for each in calls:
            running.append(pool.submit(run, *each))
            eventually(lambda: len(storage.line) == len(running))
    return [each.result() for each in running]


def three_together(client, folder):
    """For a process of its own."""
    client.yard.configure(lock_timeout=60)
    return together(*(write(client, f"{folder}/{name}.md") for name in "abc"))
