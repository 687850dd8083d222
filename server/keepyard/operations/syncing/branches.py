"""Branches that were pushed beside the main one."""

from typing import Literal

from pydantic import Field

from keepyard.errors import Conflict, Invalid, NotFound, quoted
from keepyard.git import refs
from keepyard.git.refs import BRANCHES
from keepyard.git.setup import MAIN
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Limit, Page, Result, Timestamp, page_of
from keepyard.paths import is_unicode
from keepyard.vault import merging, pushing
from keepyard.vault.handle import Vault


class ListBranches(InVault):
    limit: Limit = 100
    cursor: str | None = None


class Branch(Result):
    name: str
    commit: str
    main: bool
    ahead: int = Field(description="How many of its commits the main branch lacks.")
    behind: int
    subject: str = Field(description="Of its last commit, as its maker stated it.")
    at: Timestamp | None


class OneBranch(InVault):
    branch: str


class MergeBranch(OneBranch):
    commit: str | None = Field(None, description="The branch's commit as you reviewed it. A 409 if it has moved.")


class MergedFile(Result):
    path: str
    change: Literal["added", "changed", "deleted"]


class MergePreview(Result):
    branch: str
    commit: str
    files: list[MergedFile]
    conflicts: list[str]


class MergedBranch(Result):
    commit: str
    changed: bool = Field(description="False if the branch was merged already.")


class DeletedBranch(Result):
    ok: bool
    commit: str = Field(description="Where the branch was.")


@operation(Effect.READ, "List a vault's branches.")
def list_branches(context: Context, vault: Vault, arguments: ListBranches) -> Page[Branch]:
    repository = vault.storage.repository
    main, head = pushing.main_branch(repository).removeprefix(BRANCHES), repository.head()
    found = sorted(refs.branches(repository).items(), key=lambda item: item[0] != main)
    page = page_of(found, arguments.cursor, arguments.limit)
    items = []
    for name, commit in page.items:
        ahead, behind = refs.ahead_and_behind(repository, commit, head) if head and commit != head else (0, 0)
        subject, at = refs.tip(repository, commit)
        items.append(
            Branch(
                name=name, commit=commit, main=name == main, ahead=ahead, behind=behind, subject=subject[:200], at=at
            )
        )
    return Page(items=items, total=page.total, cursor=page.cursor)


@operation(Effect.READ, "Show which files merging a branch would change, and which would conflict.")
def preview_merge(context: Context, vault: Vault, arguments: OneBranch) -> MergePreview:
    commit = _tip(vault, arguments.branch)
    tried = merging.preview_merge(vault.storage, vault.head() or commit, commit)
    files = [
        MergedFile(path=path, change="deleted" if not after else "changed" if before else "added")
        for path, before, after in tried.deltas
        if is_unicode(path)
    ]
    return MergePreview(branch=arguments.branch, commit=commit, files=files, conflicts=tried.conflicts)


@operation(
    Effect.CHANGE,
    "Merge a branch into the main one, as one commit. A conflict is a 409 that lists the files and changes nothing.",
    idempotent=True,
)
def merge_branch(context: Context, vault: Vault, arguments: MergeBranch) -> MergedBranch:
    pushing.require_pushable(vault)
    with vault.writing() as writing:
        commit = _tip(vault, arguments.branch)
        if arguments.commit and arguments.commit.strip().lower() != commit:
            raise Conflict("The branch is not at that commit.", "Review it again.", commit=commit)
        landed = merging.merge(writing, arguments.branch, commit)
    return MergedBranch(commit=landed.commit, changed=landed.changed)


@operation(Effect.CHANGE, "Delete a branch. An agent may delete only one that is merged.")
def delete_branch(context: Context, vault: Vault, arguments: OneBranch) -> DeletedBranch:
    pushing.require_pushable(vault)
    with vault.writing() as writing:
        commit = _tip(vault, arguments.branch)
        update = pushing.Update(BRANCHES + arguments.branch, commit, None)
        pushing.check_move(vault, vault.storage.repository, update)
        pushing.move_others(writing, [update])
    return DeletedBranch(ok=True, commit=commit)


def _tip(vault: Vault, branch: str) -> str:
    repository = vault.storage.repository
    if BRANCHES + branch in (pushing.main_branch(repository), MAIN):
        raise Invalid(f"{quoted(branch)} is the main branch.", "Name another.")
    if commit := refs.listing(repository).get(BRANCHES + branch):
        return commit
    raise NotFound(f"There is no branch {quoted(branch)}.", "Push it first, or list the branches.")
