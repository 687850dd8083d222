"""Clones of a served vault, worked on with isomorphic-git as Obsidian's plugin does on a phone."""

import json
import subprocess

from support.programs import ROOT, missing, need

PLUGINS, NEWEST = "isomorphic-git-1.40", "isomorphic-git"
"""The version that the plugin ships, and one that sorts trees as git does."""


class PhoneFailed(AssertionError):
    pass


class Phone:
    def __init__(self, yard, server, client, library=PLUGINS, vault="alice/personal", depth=None):
        if not (ROOT / "tests" / "node_modules" / library).exists():
            missing("the npm packages (run `npm ci` in tests/)")
        self.root = yard.folder / f"phone-{len(list(yard.folder.glob('phone-*')))}"
        command = [need("node"), ROOT / "tests" / "support" / "phone.mjs", library, self.root]
        node = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        self._node = yard.cleanup.enter_context(node)
        yard.cleanup.callback(node.stdin.close)
        self.sign_in(client)
        self._run("clone", url=f"{server.url}/git/{vault}.git", depth=depth)

    def sign_in(self, client):
        self._run("signIn", token=client.secret)

    def commit(self, files, settles=False):
        """Write these files, or delete those given as None, and commit. With `settles`, that ends a conflict."""
        for path, content in files.items():
            file = self.root / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if content is None else file.write_text(content)
        return self._run("commit", paths=list(files), settles=settles)

    def pull(self):
        return self._run("pull")

    def push(self, meanwhile=None, **options):
        """`meanwhile` runs between the server's advertisement and the pack."""
        return self._run("push", meanwhile, pauses=bool(meanwhile), **options)

    def _run(self, command, meanwhile=None, **given):
        print(json.dumps({"command": command, **given}), file=self._node.stdin)
        while "paused" in (reply := json.loads(self._node.stdout.readline())):
            meanwhile()
            print(file=self._node.stdin)
        if "error" in reply:
            raise PhoneFailed(reply["error"])
        return reply["result"]
