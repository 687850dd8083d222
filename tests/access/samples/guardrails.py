from datetime import timedelta

from keepyard.db import results
from keepyard.db.schema import new_id
from support.walk import SECRET, VAULT, Request


def held(scene):
    return {"id": scene.agent("write_note", path=f"rules/{scene.fresh()}.md", content=SECRET)["id"]}


def agents_token(scene):
    return {"id": scene.agent.context.caller.token.id}


def standing(scene):
    other = scene.yard.agent(vaults=[VAULT])
    scene.owner("deny", id=other("write_note", path=f"rules/{scene.fresh()}.md", content="x")["id"], minutes=5)
    return {"id": scene.owner.items("list_standing_decisions", vault=VAULT)[0]["id"]}


def webhook(scene):
    return {"id": scene.owner("add_webhook", vault=VAULT, url="https://hooks.invalid/", events=["commit"])["id"]}


def stored(scene):
    context, handle = scene.agent.context, new_id("res")
    with context.database.write() as connection:
        results.add(connection, handle, context.caller.token.id, [], context.now() + timedelta(hours=1), SECRET)
    return {"handle": handle}


SAMPLES = {
    **dict.fromkeys(("check_approval", "get_approval", "approve", "deny"), held),
    **dict.fromkeys(("remove_webhook", "ping_webhook", "list_webhook_deliveries"), webhook),
    "list_approvals": {},
    "propose_changes": lambda scene: {
        "summary": "x",
        "changes": [{"path": f"drafts/{scene.fresh()}.md", "content": "x"}],
    },
    "get_token_policy": agents_token,
    "set_token_policy": lambda scene: agents_token(scene) | {"policy": "permissive"},
    "list_standing_decisions": {},
    "end_standing_decision": standing,
    "add_webhook": {"url": "https://hooks.invalid/"},
    "list_webhooks": {},
    "read_result": stored,
}

PAGE = f"/v/{VAULT}/guardrails"
REQUESTS = [
    Request("GET", lambda scene: f"/approvals/{held(scene)['id']}", "writer", "session"),
    Request("POST", lambda scene: f"/approvals/{held(scene)['id']}", "writer", "session", {"answer": "approve"}),
    Request("GET", PAGE, "admin", "session"),
    Request("POST", PAGE, "admin", "session", {"preset": "permissive"}),
    Request("POST", f"{PAGE}/token", "admin", "session", {"id": "tok_0", "policy": "permissive"}),
    Request("POST", f"{PAGE}/end", "writer", "session", {"id": "dec_0"}),
    Request("GET", f"{PAGE}/webhooks", "admin", "session"),
    Request("POST", f"{PAGE}/webhooks", "admin", "session", {"url": "https://hooks.invalid/", "event": "commit"}),
    *(Request("POST", f"{PAGE}/webhooks/{verb}", "admin", "session", {"id": "whk_0"}) for verb in ("ping", "remove")),
]
