from support.docket import decide, record
from support.walk import SECRET, VAULT, Request

PAGE = f"/v/{VAULT}/docket"


def observed(scene):
    return record(scene.agent, SECRET)


def decided(scene):
    return f"{PAGE}/decisions/{decide(scene.agent, [observed(scene)], SECRET)['id']}"


SAMPLES = {
    "record_observation": {"observation": SECRET, "class": "friction", "scope_ref": "acme/site"},
    "review_observations": {},
    "review_undecided": {},
    "observation_timeline": {},
    "read_observation": lambda scene: {"id": observed(scene)},
    "adjudicate": lambda scene: {"observations": [observed(scene)], "decision": "Fix it", "rationale": SECRET},
    "list_adjudications": {},
}

_FORM = {"observations": "an-id", "decision": "Fix it", "rationale": "Often."}
REQUESTS = [
    Request("GET", PAGE, "reader", "session"),
    Request("GET", f"{PAGE}/decisions", "reader", "session"),
    Request("GET", lambda scene: f"{PAGE}/observations/{observed(scene)}", "reader", "session"),
    Request("GET", decided, "reader", "session"),
    Request("POST", PAGE, "writer", "session", _FORM),
    Request("POST", decided, "writer", "session", _FORM),
]
