"""Tries every operation that an agent may call, so that a new one cannot act unasked."""

import runpy
from pathlib import Path

from keepyard.errors import KeepyardError
from keepyard.operations.registry import Effect, catalogue
from support.walk import NOTE, SECRET, VAULT, Scene
from support.yard import Client


def test_in_paranoid_mode_no_operation_of_an_agent_acts_unasked(yard):
    files = sorted((Path(__file__).parents[1] / "access" / "samples").glob("*.py"))
    samples = {name: sample for file in files for name, sample in runpy.run_path(str(file)).get("SAMPLES", {}).items()}
    yard.user("alice", admin=True)
    yard.shell("create_vault", name=VAULT)
    scene = Scene(yard, yard.human(), yard.agent(vaults=[VAULT], toolsets=["all"]))
    scene.agent.put(NOTE, f"# {SECRET}\n\nA plan.\n")
    outcomes = {}
    for name, operation in catalogue().items():
        if operation.human_only or operation.effect in (Effect.READ, Effect.OBSERVE):
            continue
        yard.shell("set_user_settings", user="alice", settings={"paranoid": False})
        arguments = samples[name](scene) if callable(samples[name]) else samples[name]
        yard.shell("set_user_settings", user="alice", settings={"paranoid": True})
        # What is neither a tool nor an operation on a vault belongs to the memory-store API.
        agent = Client(yard, scene.agent.secret, "rest" if operation.toolset or operation.role else "stores")
        try:
            outcomes[name] = agent(name, **arguments).get("status")
        except KeepyardError as error:
            outcomes[name] = "refused" if error.code == 403 else str(error)
    assert {name: outcome for name, outcome in outcomes.items() if outcome not in ("pending", "refused")} == {}
    assert list(outcomes.values()).count("pending") > 10
