"""Takes a push across the gate. It is checked in quarantine, and lands whole or not at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO

from keepyard.db import audit
from keepyard.db.vaults import Role
from keepyard.errors import Conflict, Forbidden, Invalid, KeepyardError, quoted
from keepyard.git import ref_writing, refs
from keepyard.git.quarantine import CLONE_AGAIN, quarantine
from keepyard.git.refs import BRANCHES, TAGS
from keepyard.git.repository import Repository
from keepyard.git.setup import MAIN
from keepyard.git.trees import Delta
from keepyard.paths import fold, is_unicode, unportable
from keepyard.vault import failpoints
from keepyard.vault.changes import ChangeSet, Incoming, StoredChange
from keepyard.vault.gate import Writing
from keepyard.vault.handle import Vault
from keepyard.vault.purge_target import refuse_return
from keepyard.vault.push_merging import Joining
from keepyard.vault.push_rules import PushValidator

# Resetting to the upstream itself would, after a fetch, make the next commit revert what others have written since.
_REWRITE = (
    "The commit has to change, not only the file: "
    "`git reset --soft $(git merge-base HEAD '@{upstream}')`, put it right, commit again. "
    f"{CLONE_AGAIN}"
)
_LONGEST_REF = 200


@dataclass(frozen=True, slots=True)
class Update:
    """One ref's move. `old` is None to create it, and `new` is None to delete it."""

    ref: str
    old: str | None
    new: str | None


def require_pushable(vault: Vault) -> None:
    vault.access.require(Role.WRITER)
    kind = vault.storage.kind
    kind.require_wired()
    if kind.instead_of_pushing:
        raise Forbidden(f"A {kind.title} can be cloned, but not changed through git.", kind.instead_of_pushing)


def main_branch(repository: Repository) -> str:
    return repository.branch() or MAIN


def receive(vault: Vault, updates: Sequence[Update], pack: IO[bytes] | None) -> bool:
    """Returns whether the main branch has commits that the pusher lacks.

    The slow checks come before the lock, so that a large push keeps no writer waiting while it is examined.
    """
    require_pushable(vault)
    storage, main = vault.storage, main_branch(vault.storage.repository)
    before = _check_refs(storage.repository, updates, main)
    tips = tuple(update.new for update in updates if update.new)
    tip = next((update.new for update in updates if update.ref == main), None)
    with quarantine(storage.repository, storage.scratch()) as held:
        if pack and tips:
            held.receive(pack, tips, storage.settings.max_attachment_size)
        commits, view = held.new_commits(tips), held.view()
        built_on = {*before.items(), *refs.listing(storage.repository).items()}
        # Commits from before a purge would otherwise be refused for their conflicts, with a remedy that cannot work.
        refuse_return(storage, list(tips), held.environment)
        for update in updates:
            check_move(vault, view, update)
        validator = PushValidator(view, vault.access, storage.settings)
        for commit, parents in commits.items():
            try:
                validator.step(commit, parents)
            except KeepyardError as error:
                raise type(error)(f"Commit {commit[:7]}: {error.message}", f"{error.remedy} {_REWRITE}") from None
        joining = Joining(storage, view, held.environment, validator, tip) if tip else None
        own = joining.own if joining else []
        files = [(path, after.id, partial(view.read, after.id)) for path, _, after in own if after]
        with storage.parsed_ahead(files), vault.writing() as writing:
            now = _check_refs(storage.repository, updates, main)
            # A purge or a deleted branch may have taken away history that this push builds on.
            grown = all(now.get(ref) == was or _holds(storage.repository, now.get(ref), was) for ref, was in built_on)
            if main_branch(storage.repository) != main or (
                not grown and held.new_commits(tips).keys() - commits.keys()
            ):
                raise _moved()
            plan = joining.plan(writing) if joining else None
            deltas = plan.deltas if plan else []
            check_new_paths(writing, deltas)
            changes = tuple(StoredChange(view, delta) for delta in deltas)
            arriving = (*tips, *(plan.blended if plan else ()))
            incoming = Incoming(tuple(commits), validator.versions, arriving, held.environment)
            writing.run_checks(ChangeSet(changes, "push", "push", incoming=incoming))
            held.admit(storage.fence)
            failpoints.passed("admitted")
            if joining and plan:
                detail = {"old": plan.head, "commits": len(commits)} | ({"merged": True} if plan.is_merge else {})
                if not writing.advance(plan.head, joining.commit(writing, plan), "push", detail, deltas):
                    raise _moved()
            move_others(writing, [update for update in updates if update.ref != main])
            return bool(tip) and writing.head != tip


def check_new_paths(writing: Writing, deltas: list[Delta]) -> None:
    """The checkout must be able to take every new file, or its absence there would count as a deletion."""
    writing.check_changeable(delta.path for delta in deltas)
    removed = {delta.path for delta in deltas if delta.after is None}
    for path, before, after in deltas:
        is_new = not before or (not before.is_file and writing.storage.checkout.obstacle(path))
        if after and is_new and writing.storage.checkout.blob(path) != after.id:
            writing.check_vacant(writing.head, path, removed)


def check_move(vault: Vault, view: Repository, update: Update) -> None:
    """Only a person who may write everywhere can take commits off a branch, and no one can off the main one."""
    main, name = main_branch(view), quoted(update.ref.split("/", 2)[2])
    target = update.new and refs.commit_of(view, update.new)
    if update.new and (target is None or (update.ref.startswith(BRANCHES) and target != update.new)):
        raise Invalid(f"{name} would not point to a commit.", "Push only commits, and tags of commits.")
    before = update.old and refs.commit_of(view, update.old)
    if not before or view.reaches(target, before):
        return
    if update.ref == main:
        raise Conflict(
            f"The branch {name} only moves forward: it cannot be rewritten or deleted.",
            "Pull, then push again. To take a change back, commit its revert.",
        )
    caller = vault.access.caller
    if (caller.is_agent or (caller.token and caller.token.folders)) and not view.reaches(view.head(), before):
        raise Forbidden(
            f"This would discard commits on {name} that are not merged.",
            "Use another branch, or a person's token that is not limited to folders.",
        )


def move_others(writing: Writing, updates: Sequence[Update]) -> None:
    """Move refs that are not checked out. Their old values are audited, since no branch may hold those any more."""
    storage = writing.storage
    if check := writing.access.caller.before_write:
        check()
    for update in sorted(updates, key=lambda update: update.new is not None):
        if update.new == update.old:
            continue
        if update.new is None:
            ref_writing.delete(storage.repository, storage.fence, update.ref)
        elif not ref_writing.move(storage.repository, storage.fence, update.ref, update.old, update.new):
            raise _moved()
        action = "push_ref" if update.new else "delete_ref"
        detail = {"ref": update.ref, "from": update.old, "to": update.new}
        with storage.database.write() as connection:
            audit.add(connection, writing.access.caller.event(storage.clock(), action, storage.id, detail=detail))


def _holds(repository: Repository, target: str | None, commit: str) -> bool:
    """Whether both are commits, and the first has the second in its history."""
    are_commits = all(each and refs.commit_of(repository, each) == each for each in (target, commit))
    return are_commits and repository.reaches(target, commit)


def _check_refs(repository: Repository, updates: Sequence[Update], main: str) -> dict[str, str]:
    """Returns the refs as they are. The main branch may have moved on from where the pusher saw it, and no other."""
    existing = refs.listing(repository)
    if len({update.ref for update in updates}) < len(updates):
        raise Invalid("One ref is pushed twice.", "Give each once.")
    deleted = {update.ref for update in updates if update.new is None}
    taken = {fold(name): name for name in existing if name not in deleted}
    for update in updates:
        if update.ref == MAIN != main:
            raise Conflict("Someone has switched the server's checkout to another branch.", "Ask them to switch back.")
        if update.ref not in existing:
            _check_new_ref(update.ref, taken)
            taken[fold(update.ref)] = update.ref
        now = existing.get(update.ref)
        if now != update.old and not (update.ref == main and update.old and _holds(repository, now, update.old)):
            raise _moved()
    return existing


def _check_new_ref(ref: str, taken: Mapping[str, str]) -> None:
    if not ref.startswith((BRANCHES, TAGS)):
        raise Invalid(f"{quoted(ref)} is neither a branch nor a tag.", "Push only those.")
    name = ref.split("/", 2)[2]
    odd = not is_unicode(ref) or not refs.is_valid(ref) or name.startswith("-") or name.upper() == "HEAD"
    if odd or len(ref.encode()) > _LONGEST_REF or any(map(unportable, name.split("/"))):
        raise Invalid(f"{quoted(name)} cannot be the name of a branch or tag on every system.", "Choose a plainer one.")
    # Each ref is a file in every clone.
    mine = f"{fold(ref)}/"
    for other, spelled in taken.items():
        if mine.startswith(f"{other}/") or other.startswith(mine):
            raise Conflict(f"{quoted(ref)} cannot exist beside {quoted(spelled)}.", "Choose another name.")


def _moved() -> Conflict:
    return Conflict("The vault has changed since you fetched.", "Pull, then push again.")
