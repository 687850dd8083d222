"""Vaults that define an agent."""

import textwrap

from keepyard.operations.common.sandbox import sandbox_of
from support.programs import missing

VAULT = "alice/imported"


def agent_of(yard, files, vault=VAULT, **options):
    """A token with every toolset on a new agent. Text is dedented, and a manifest is added if there is none."""
    files = {path: textwrap.dedent(text) if isinstance(text, str) else text for path, text in files.items()}
    return yard.imported({"agent.yaml": "name: otter\n"} | files, vault, toolsets=["all"], **options)


def edit(yard, path, text, vault=VAULT):
    """Write a file as the vault's owner in person."""
    person = yard.human(vault.partition("/")[0])
    file = person.context.vault(vault).read(path)
    person("write_file", vault=vault, path=path, data=textwrap.dedent(text).encode(), baseHash=file and file.hash)


def approve(yard, vault=VAULT):
    digests = [each["digest"] for each in yard.shell.items("list_scripts", vault=vault)]
    yard.shell("approve_scripts", vault=vault, digests=digests)


def need_sandbox(yard):
    if problem := sandbox_of(yard.services).problem():
        missing(f"a working sandbox, but {problem.cause}. {problem.detail}")


def tool(name, script, extra=""):
    """The two files of a declared tool."""
    definition = f"name: {name}\ndescription: Does {name}.\nimplementation: {{script: {name}.sh, {extra}}}\n"
    return {f"tools/{name}.yaml": definition, f"tools/{name}.sh": script}


def skill(name, description, body="Do it well."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
