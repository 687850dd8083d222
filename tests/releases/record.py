"""Record what this version stores, for every later one to open: `python -m releases.record`, in `tests/`.

It writes a folder named for the version, with a data folder, a backup of it, and what the version answered about it.
The tokens, passwords and keys in there belong to nothing else.
"""

import json
import tarfile
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from keepyard import __version__
from keepyard.db import accounts, results, sign_in, transfer
from keepyard.operations.admin.rates import count_request
from support.backups import archive_of
from support.clones import git_url
from support.docket import decide, record
from support.importing import brought
from support.listener import listening
from support.oauth import PASSWORD, App, csrf_in, signed_in
from support.passkeys import Authenticator
from support.programs import git
from support.stores import MemoryStore, token_id
from support.yard import Yard

HERE = Path(__file__).parent
VAULT, PUBLIC_URL, ISSUER = "crew/wiki", "http://localhost", "https://id.example.org"
PURGED = "open sesame"
FILES = {
    "Otters.md": "---\ntags: [river]\n---\n# Otters\n\nSee [[Café]].\n",
    "Café.md": "\ufeffCrème\r\n",
    "counts.csv": "River;Count\nSpey;12\n",
    ".gitignore": "private.txt\n",
    "agent.yaml": "name: keeper\n",
    "tools/echo.sh": "cat\n",
    "tools/echo.yaml": "name: echo\ndescription: Echoes.\nimplementation: {script: echo.sh}\n",
    "schedules/once.yaml": "prompt: Work.\nrunAt: 2020-01-01T00:00\n",
}


def sign_in_every_way(yard):
    yard.configure(public_url=PUBLIC_URL)
    server = yard.serve()
    person, app = signed_in(yard, server), App(server, origin=PUBLIC_URL)
    kept = {"cookies": dict(person.cookies), "app": app.id, "appTokens": app.tokens(person)}
    assert server.http().post("/login", data={"name": "bob", "password": "a wrong guess"}).is_client_error
    form = {"csrf": csrf_in(person.get("/account")), "once": "1"}
    assert person.post("/account/settings", data=form).status_code == 303
    assert server.http().post("/oauth/device", data={"client_id": "keepyard"}).is_success
    yard.agent().put("News.md", "For the home page.\n")
    assert person.get("/").is_success
    git(yard.folder, "ls-remote", git_url(server, yard.human()))
    passkey = Authenticator(PUBLIC_URL)
    assert passkey.add(person).status_code == 303
    kept["passkey"] = passkey.saved()
    yard.cleanup.close()
    del yard.variables["KEEPYARD_PUBLIC_URL"]
    yard.configure()
    with yard.services.database.write() as connection:
        sign_in.link(connection, ISSUER, "subject-1", accounts.named(connection, "alice").id)
    return kept


def delete_a_vault_and_a_user(yard, owner):
    owner("create_vault", name="alice/old")
    owner.put("Kept.md", "Until it is erased.", vault="alice/old")
    yard.human("dave").put("Kept.md", "Until it is erased.")
    yard.shell("delete_user", user="dave", confirm="dave")
    return {"vault": owner("delete_vault", vault="alice/old")["id"], "user": "dave"}


def fill(yard):
    """Put a row in every table. Returns the secrets and ids that a later version must honour, and what to ask it."""
    yard.user("alice", password=PASSWORD, admin=True)
    yard.user("bob")
    kept = sign_in_every_way(yard)
    owner = yard.human()
    owner("add_team", name="crew")
    owner("join_team", team="crew", user="bob")
    bob = yard.human("bob")
    bob("accept_invitation", id=bob.items("list_received_invitations")[0]["id"])
    yard.shell("create_reset_link", name="bob")
    owner("create_invitation")
    yard.shell("create_vault", name=VAULT, source=str(yard.folder_of(FILES)))
    for reader in ("crew", "bob"):
        yard.shell("grant", vault=VAULT, to=reader, role="reader")
    yard.shell("set_vault_settings", vault=VAULT, settings={"quota": "5MiB"})
    agent, other = (yard.agent(vaults=[VAULT], toolsets=["all"], label=label) for label in ("laptop", "cron"))

    count_request(agent.context)
    agent.put("Keys.md", f"It was {PURGED}.\n")
    kept["commitBeforePurge"] = agent.put("Draft.md", "To be undone.\n")["commit"]
    agent("remember", topic="Tea", content="Green.")
    purge = {"vault": VAULT, "text": PURGED}
    owner("purge_history", **purge, confirm=owner("purge_history", **purge)["confirm"])
    git(yard.checkout(VAULT), "branch", "side")
    (yard.checkout(VAULT) / "private.txt").write_text("Never committed.")

    def hash_of(path):
        return agent("read_note", path=path)["hash"]

    tea = {"path": "memory/tea.md", "baseHash": hash_of("memory/tea.md")}
    owner("keep_memories", vault=VAULT, kind="unused", memories=[tea])
    agent("remember", topic="Coffee", content="Black.", expires="2099-01-01")
    owner("verify_memory", vault=VAULT, path="memory/coffee.md", baseHash=hash_of("memory/coffee.md"))
    owner.put("Ours.md", "Once mine.\n")
    owner("approve", id=owner("propose_changes", to=VAULT, summary="Share", changes=[{"path": "Ours.md"}])["id"])

    kept["approval"] = agent("write_note", path="rules/style.md", content="Be brief.\n")["id"]
    owner("deny", id=other("write_note", path="rules/other.md", content="No.")["id"], minutes=60)
    owner("set_token_policy", id=token_id(other), policy="permissive")
    digests = [each["digest"] for each in owner.items("list_scripts", vault=VAULT)]
    owner("approve_scripts", vault=VAULT, digests=digests)
    agent("complete_job", id=agent("claim_job")["job"]["id"])
    agent("ingest_triage", path="counts.csv", decision="defer")
    brought(owner, b"Brought from elsewhere.\n", "Imported.md", VAULT)
    decide(agent, [record(agent, "Seen twice."), record(agent, "Seen again.")])
    record(agent, "For me alone.", scope_kind="user")
    with yard.services.database.write() as connection:
        results.add(connection, "res_1", token_id(agent), [], yard.clock() + timedelta(hours=1), '["A long result"]')

    store = MemoryStore(owner, files={"/a/b.md": "First"}, metadata={"team": "crew"})
    first = store.memories()["/a/b.md"]
    store("update_memory", memory=first["id"], content="Second", path="/a/c.md")
    store("redact_memory_version", version=first["memory_version_id"])
    mounting, place = store.mounted(instructions="Keep decisions here.")

    kept["deleted"] = delete_a_vault_and_a_user(yard, owner)

    # No server runs from here on, so nothing is sent.
    yard.configure(smtp_url="smtp://localhost")
    owner("create_invitation", team="crew", email="carol@example.org")
    with listening(lambda _: (204, {}, b"")) as url:
        webhook = owner("add_webhook", vault=VAULT, url=url, events=["commit"])
        yard.shell("set_mirror", vault=VAULT, url=f"{url}/wiki.git", username="crew", password=PASSWORD)
        agent.put("Last.md", "Not announced yet.\n")
    kept["webhookSecret"] = webhook["secret"]
    callers = {"owner": owner, "agent": agent, "reader": yard.agent("bob"), "mounting": mounting}
    kept["tokens"] = {name: client.secret for name, client in callers.items()}

    here = {"vault": VAULT}
    managing = ("grants", "approvals", "standing_decisions", "purges", "scripts", "webhooks")
    questions = [
        *(("owner", f"list_{name}", here) for name in managing),
        *(("owner", f"list_{name}", {}) for name in ("teams", "invitations", "memory_stores")),
        *(("owner", name, {"store": store.id, "view": "full"}) for name in ("list_memories", "list_memory_versions")),
        *(("owner", f"list_{name}", {}) for name in ("passkeys", "deleted_vaults")),
        ("agent", "list_beliefs", {}),
        ("owner", "get_token_policy", {"id": token_id(other)}),
        *(("agent", "read_note", {"path": path}) for path in ("Otters.md", "Café.md", "Keys.md")),
        *(("agent", f"list_{name}", {}) for name in ("branches", "job_runs", "triage", "adjudications")),
        *(("agent", name, {}) for name in ("history", "review_observations", "vault_usage")),
        ("agent", "get_backlinks", {"path": "Café.md"}),
        ("agent", "read_result", {"handle": "res_1"}),
        ("reader", "review_observations", here),
        ("mounting", "store_view", {"path": f"{place}/a/c.md"}),
    ]
    kept["answers"] = [[who, name, given, callers[who](name, **given)] for who, name, given in questions]
    return kept


def row_counts(yard):
    return {name: yard.sql(f'SELECT count(*) FROM "{name}"')[0][0] for name in transfer.table_names()}


def _anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def write_release(scratch, folder):
    start, ticks = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC), count()
    with closing(Yard(scratch)) as yard:
        yard.clock = lambda: start + timedelta(milliseconds=next(ticks))
        yard.configure(webhook_allow_private=True)
        kept, backup = fill(yard), archive_of(yard)
        kept |= {"at": yard.clock().isoformat(), "rows": row_counts(yard)}
    assert all(kept["rows"].values()), f"Add a row to {[name for name, rows in kept['rows'].items() if not rows]}."
    folder.mkdir(exist_ok=True)
    (folder / "backup.tar.gz").write_bytes(backup)
    (folder / "known.json").write_text(json.dumps(kept, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
    with tarfile.open(folder / "data.tar.gz", "w:gz") as tar:
        tar.add(yard.data, "data", filter=_anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        write_release(Path(temporary), HERE / __version__)
