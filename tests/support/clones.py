"""Clones of a served vault, worked on with stock git."""

from support.programs import git


def git_url(server, client, vault="alice/personal"):
    return f"{server.url.replace('//', f'//me:{client.secret}@')}/git/{vault}.git"


class Clone:
    def __init__(self, yard, server, client, vault="alice/personal", *options):
        self.root = yard.folder / f"clone-{len(list(yard.folder.glob('clone-*')))}"
        git(yard.folder, "clone", *options, git_url(server, client, vault), self.root)

    def git(self, *arguments, check=True):
        return git(self.root, *arguments, check=check)

    def commit(self, files, *options):
        """Write these files, or delete those given as None, and commit. Returns the commit."""
        for path, content in files.items():
            file = self.root / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all", "--force")
        self.git("commit", "-m", "a change", *options)
        return self.git("rev-parse", "HEAD")

    def push(self, *arguments):
        self.git("push", "origin", *(arguments or ["HEAD"]))

    def refused(self, *arguments):
        """What git printed about a push that must fail. The clone is then put back as the server has it."""
        output = self.git("push", "origin", *(arguments or ["HEAD"]), check=False)
        assert "rejected" in output or "fatal" in output, output
        self.git("reset", "--hard", "origin/main")
        return output
