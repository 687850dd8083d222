from support.walk import VAULT, Request


def purged(scene):
    target = {"vault": VAULT, "path": scene.note()["path"]}
    return {
        "id": scene.owner("purge_history", **target, confirm=scene.owner("purge_history", **target)["confirm"])["id"]
    }


SAMPLES = {"purge_history": {"text": "nowhere to be found"}, "list_purges": {}, "lift_purge": purged}

PAGE = f"/v/{VAULT}/guardrails/purge"
REQUESTS = [
    Request("GET", PAGE, "admin", "session"),
    Request("POST", PAGE, "admin", "session", {"text": "nowhere to be found"}),
    Request("POST", f"{PAGE}/lift", "admin", "session", {"id": "prg_0"}),
]
