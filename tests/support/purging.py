"""Purging a secret, and looking for what is left of it."""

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
    # In a child, because closing a SQLite file here would drop this process's locks on it.
    found = [
        line
        for pattern in ("".join(f"\\x{byte:02x}" for byte in form) for form in forms)
        for line in subprocess.run(["grep", "-rlaP", pattern, yard.data], capture_output=True).stdout.splitlines()
    ]
    objects = git(yard.checkout(vault), "cat-file", "--batch-all-objects", "--batch").encode("latin-1")
    git(yard.checkout(vault), "fsck", "--strict", "--full")
    return found + ["git objects"] * any(form in objects for form in forms)


def holding(folder, text=SECRET):
    """The files below it that hold the text."""
    return subprocess.run(["grep", "-rlaFe", text, folder], capture_output=True).stdout.splitlines()
