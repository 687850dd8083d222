"""What must hold in a vault once it is at rest, whatever happened to it."""

from keepyard.vault import upkeep
from support.folders import notes_checked_out
from support.programs import git


def files_in_git(root):
    listing = git(root, "grep", "--no-color", "-z", "-e", "", "HEAD", "--", "*.md", check=False)
    files = {}
    for line in listing.splitlines():
        name, _, text = line.removeprefix("HEAD:").partition("\0")
        files[name] = files.get(name, "") + text + "\n"
    return files


def assert_agreement(yard, client, expected):
    """Git, the checkout and the index hold exactly `expected`, and the audit trail has each commit once."""
    root = yard.checkout()
    upkeep.tidy(yard.storage(), settle=0)
    stored = files_in_git(root)
    assert stored == expected, f"git has {stored}, not {expected}"
    assert notes_checked_out(root) == expected
    assert client.items("list_notes", limit=100_000) == sorted(expected)
    audited = yard.sql("SELECT commit_id FROM audit WHERE commit_id IS NOT NULL AND outcome = 'ok' ORDER BY id DESC")
    assert [commit for (commit,) in audited] == git(root, "rev-list", "HEAD").split()
