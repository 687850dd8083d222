"""Recording in tests, where `class` cannot be a keyword argument."""


def record(client, text="Seen.", kind="friction", **arguments):
    scope = {} if arguments.get("scope_kind") == "user" else {"scope_ref": "acme/site"}
    return client("record_observation", observation=text, **{"class": kind}, **scope | arguments)["id"]


def review(client, kind=None, **arguments):
    return client("review_observations", **{"class": kind}, **arguments)


def texts(client, kind=None, **arguments):
    return [row["observation"] for row in review(client, kind, **arguments)["observations"]]


def decide(client, ids, decision="Fix it", **arguments):
    return client("adjudicate", observations=ids, decision=decision, rationale="It keeps happening.", **arguments)


def team(yard, vault="alice/personal", **options):
    """Agents of alice, who owns the vault, and of bob, who may write in it."""
    alice = yard.agent("alice", **options)
    yard.user("bob")
    yard.shell("grant", vault=vault, to="bob", role="writer")
    return alice, yard.agent("bob", vaults=[vault], **options)
