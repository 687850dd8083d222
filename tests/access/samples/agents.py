from contextlib import suppress

from keepyard.errors import Conflict
from support.agents import need_sandbox
from support.walk import VAULT, Request

FILES = {
    "agent.yaml": "name: walker\n",
    "workflows/review.md": "Review it.\n",
    "tools/echo.sh": "cat\n",
    "tools/echo.yaml": "name: echo\ndescription: Echoes.\nimplementation: {script: echo.sh}\n",
}


def put(scene, path, text):
    with suppress(Conflict):
        scene.owner("write_file", vault=VAULT, path=path, data=text.encode())


def defined(scene, **arguments):
    for path, text in FILES.items():
        put(scene, path, text)
    return arguments


def digests(scene):
    defined(scene)
    return {"digests": [each["digest"] for each in scene.owner.items("list_scripts", vault=VAULT)]}


def approved(scene, **arguments):
    scene.yard.shell("approve_scripts", vault=VAULT, **digests(scene))
    return arguments


def runnable(scene):
    need_sandbox(scene.yard)
    return approved(scene, tool="echo")


def claimed(scene):
    defined(scene)
    put(scene, f"schedules/{scene.fresh()}.yaml", "prompt: Work.\nrunAt: 2020-01-01T00:00\n")
    return {"id": scene.agent("claim_job")["job"]["id"]}


SAMPLES = {
    "describe_agent": {},
    "check_agent": {},
    "load_agent": {},
    "list_skills": {},
    "load_skill": {"skill": "write-skill"},
    "read_skill": {"skill": "write-skill"},
    "list_workflows": {},
    "read_workflow": lambda scene: defined(scene, workflow="review"),
    "memory": {"action": "load"},
    "load_memory": {},
    "report_event": {"event": "on_session_start"},
    "run_tool": runnable,
    "list_scripts": {},
    "approve_scripts": digests,
    "revoke_script": lambda scene: approved(scene, script="tool:echo"),
    "list_schedules": {},
    "claim_job": {},
    "renew_job": claimed,
    "complete_job": claimed,
    "list_job_runs": {},
    "export_agent_audit": {},
}

PAGE = f"/v/{VAULT}/agent"
REQUESTS = [
    *(
        Request("GET", PAGE + tab, "reader", "session")
        for tab in ("", "/prompt", "/skills", "/hooks", "/schedules", "/memory")
    ),
    Request("GET", f"{PAGE}/audit.jsonl", "admin", "session"),
    Request("POST", f"{PAGE}/hooks/approve", "admin", "session", {"digest": "0"}),
    Request("POST", f"{PAGE}/hooks/revoke", "admin", "session", {"script": "tool:none"}),
]
