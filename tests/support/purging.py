"""Purging a secret, and looking for what is left of it."""

import os
import subprocess

SECRET = "hunter2zebraquartz"


def git(folder, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    done = subprocess.run(["git", "-C", folder, *identity, *arguments], capture_output=True, check=True)
    return done.stdout.decode("latin-1").strip()


def purge(admin, **target):
    return admin("purge_history", **target, confirm=admin("purge_history", **target)["confirm"])


def traces(yard, vault="alice/personal"):
    """Every file of the data and cache folders, and git's objects, that holds the secret."""
    forms = [SECRET.encode(), SECRET.encode("utf-16-le")]
    found = [file for form in forms for file in _files_with(form, yard.data)]
    objects = git(yard.checkout(vault), "cat-file", "--batch-all-objects", "--batch").encode("latin-1")
    git(yard.checkout(vault), "fsck", "--strict", "--full")
    return found + ["git objects"] * any(form in objects for form in forms)


def holding(folder, text=SECRET):
    """The files below it that hold the text."""
    return _files_with(text.encode(), folder)


def _files_with(content, folder):
    """In a child, because closing a SQLite file here would drop this process's locks on it."""
    pattern = "".join(f"\\x{byte:02x}" for byte in content)
    done = subprocess.run(
        ["grep", "-rlaP", pattern, "."], cwd=folder, capture_output=True, env=os.environ | {"LC_ALL": "C"}
    )
    # A server may delete a file during the search.
    assert all(line.endswith(b"No such file or directory") for line in done.stderr.splitlines()), done.stderr
    return done.stdout.splitlines()
