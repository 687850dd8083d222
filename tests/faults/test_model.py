"""Drives a vault at random, by every route at once, beside a dictionary that says what it should hold."""

import random

from faults.agreement import assert_agreement
from support.clones import Clone, git_url
from support.crashing import crash
from support.programs import git

NAMES = ["ant", "bee", "cat", "dog", "elk", "fox"]
STEPS_BEFORE_COMMIT = ["lock", "objects", "journal"]


class World:
    def __init__(self, yard, seed):
        self.yard, self.chance = yard, random.Random(seed)
        self.agent, self.person = yard.agent(), yard.human()
        self.server = yard.serve()
        self.clone = Clone(yard, self.server, self.person)
        self.notes, self.before, self.count = {}, None, 0

    def line(self):
        self.count += 1
        return f"word{self.count}x [[{self.chance.choice(NAMES)}]]\n"

    def place(self, name=None):
        """A name has one file at most, so the model knows where each link leads."""
        name = name or self.chance.choice(NAMES)
        taken = next((path for path in self.notes if path.endswith(f"{name}.md")), None)
        return taken or self.chance.choice(["", "a/", "a/b/"]) + f"{name}.md"

    def hash(self, path):
        return self.agent("read_note", path=path)["hash"] if path in self.notes else None

    def existing(self):
        if not self.notes:
            self.write()
            self.before = dict(self.notes)
        return self.chance.choice(sorted(self.notes))

    def write(self):
        path, text = self.place(), self.line()
        self.agent("write_note", path=path, content=text, baseHash=self.hash(path))
        self.notes[path] = text

    def stale_write(self):
        assert self.agent.refused("write_note", path=self.existing(), content="x", baseHash="0" * 64)["code"] == 409

    def append(self):
        path, text = self.existing(), f"- {self.line()}"
        self.person("edit_note", path=path, op="replace", find=self.notes[path], text=self.notes[path] + text)
        self.notes[path] += text

    def delete(self):
        path = self.existing()
        self.agent("delete_note", path=path, baseHash=self.hash(path))
        del self.notes[path]

    def move(self):
        path, to = self.existing(), self.place()
        if to in self.notes:
            return
        self.agent("move_note", path=path, to=to, baseHash=self.hash(path))
        self.notes[to] = self.notes.pop(path)
        self.notes = {each: text.replace(f"[[{path[-6:-3]}]]", f"[[{to[-6:-3]}]]") for each, text in self.notes.items()}

    def undo(self):
        self.chance.choice([self.write, self.append, self.delete, self.move, self.push, self.outside_edit])()
        if self.notes != self.before:
            assert_agreement(self.yard, self.agent, self.notes)
            self.person("undo", commit=git(self.yard.checkout(), "rev-parse", "HEAD"))
            self.notes = self.before

    def push(self):
        self.clone.git("pull", "--ff-only")
        path, text = self.place(), self.line()
        self.clone.commit({path: text})
        self.clone.push()
        self.notes[path] = text

    def outside_edit(self):
        path, text = self.place(), self.line()
        file = self.yard.checkout() / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        self.notes[path] = text

    def restart(self):
        self.server.stop()
        path, text, step = (
            self.place(),
            self.line(),
            self.chance.choice([*STEPS_BEFORE_COMMIT, "branch", "file", "audit"]),
        )
        assert crash(self.agent, step, "write_note", path=path, content=text, baseHash=self.hash(path))
        if step not in STEPS_BEFORE_COMMIT:
            self.notes[path] = text
        self.yard.configure()
        self.server = self.yard.serve()
        self.clone.git("remote", "set-url", "origin", git_url(self.server, self.person))

    def check(self):
        assert_agreement(self.yard, self.agent, self.notes)
        for path in self.notes:
            linking = [each for each in sorted(self.notes) if each != path and f"[[{path[-6:-3]}]]" in self.notes[each]]
            assert self.agent.items("get_backlinks", path=path) == linking
        word = f"word{self.chance.randint(1, self.count or 1)}x"
        holding = [path for path, text in self.notes.items() if word in text]
        assert [hit["path"] for hit in self.agent.items("search", query=f'"{word}"')] == holding
        assert self.agent.items("history", limit=1)[0]["commit"] == git(self.yard.checkout(), "rev-parse", "HEAD")


def test_git_the_checkout_the_indexes_and_the_audit_trail_agree_with_a_model(db_yard, request):
    seed = request.config.getoption("--model-seed")
    world = World(db_yard, f"{seed} {request.node.name}")
    often = [world.write, world.append, world.delete, world.move, world.undo, world.outside_edit]
    plan = often * 4 + [world.stale_write, world.push, world.restart] * 2
    for step in world.chance.sample(plan, len(plan)):
        world.before = dict(world.notes)
        print(step.__name__, world.notes)  # Shown on failure.
        step()
        world.check()
    git(db_yard.checkout(), "fsck", "--strict")
