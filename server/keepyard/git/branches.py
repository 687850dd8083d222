"""A repository's branches other than the one that is checked out."""

import pygit2

from keepyard.git.repository import Repository

_HEADS = "refs/heads/"


def branches(repository: Repository) -> dict[str, str]:
    """Each branch's commit, by its short name."""
    names = sorted(name for name in repository.raw.references if name.startswith(_HEADS))
    return {name.removeprefix(_HEADS): str(repository.raw.references[name].peel(pygit2.Commit).id) for name in names}
