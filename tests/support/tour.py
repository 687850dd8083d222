"""A server on which every page has ordinary content, and a tour of those pages, with their dialogs and menus."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from keepyard.client.credential import CLIENT_ID
from keepyard.operations.common.audit_trail import AuditBuffer
from support.agents import agent_of, skill, tool
from support.browser import PASSWORD
from support.docket import decide, record
from support.documents import pdf
from support.importing import brought, staged, zipped
from support.mail import Mailbox, link_in
from support.oauth import App, signed_in
from support.programs import eventually
from support.stores import MemoryStore

DEMO = "alice/demo"
PLAN = "Projects/Garden plan.md"
WRITTEN = ("litres_needed", "delete_note")
"""Names for programs that people put into these vaults: in a note's code, and in a hook."""
_CARD = {"type": "text", "y": 0, "width": 220, "height": 100}
_FILES = {
    "Harvest.csv": "Crop,Kilos\nBeans,12\n",
    "Leaflet.pdf": pdf("Sow beans in May"),
    "Projects.base": "views:\n  - {type: table, name: Projects, filters: 'file.inFolder(\"Projects\")'}\n",
    "Beds.canvas": json.dumps(
        {
            "nodes": [_CARD | {"id": name, "text": name, "x": x} for name, x in (("Sow", 0), ("Reap", 320))],
            "edges": [{"id": "then", "fromNode": "Sow", "toNode": "Reap"}],
        }
    ),
}
_AGENT = {
    "agent.yaml": "name: otter\ndescription: Looks after the garden’s records.\n",
    "SOUL.md": "Be brief, and say what you are unsure of.",
    "memory/MEMORY.md": "The north bed floods in March.",
    "workflows/review.md": "---\ndescription: Review a note.\n---\nRead it twice.",
    "skills/prune/SKILL.md": skill("prune", "Plan the pruning."),
    "skills/broken/SKILL.md": "---\nname: [\n---\n",
    "schedules/weekly.yaml": "prompt: Sum up the week.\ncron: 0 9 * * 1\n",
    "schedules/once.yaml": "prompt: Count the seeds.\nrunAt: 2020-01-01\n",
    "hooks/hooks.yaml": "hooks: {pre_tool_use: [{match: {tool: delete_note}, action: block, reason: Keep it}]}",
    **tool("count", "echo 7"),
}


@dataclass
class Stop:
    name: str
    address: str
    then: Callable | None = None
    """What a person does on the page, to bring it into the state to look at."""
    by: str | None = "alice"
    status: int = 200

    def visit(self, page):
        assert page.goto(self.address).status == self.status, self.name
        if self.then:
            self.then(page)
        page.wait_for_load_state()
        page.wait_for_function("() => !document.querySelector('[data-tree]:empty')")


def tour(browser):
    """Fill the browser's server. Returns a tab for each visitor, by name, and the stops."""
    yard = browser.yard
    mailbox = Mailbox(yard)
    yard.configure(webhook_allow_private=True)
    tabs = {"alice": browser.person(admin=True), "dana": browser.person("dana"), None: browser.tab()}
    alice = yard.human(label="laptop")
    alice("create_demo_vault")
    scribe = yard.agent(vaults=[DEMO], toolsets=["all"], label="scribe")
    stops = [
        *_notes(alice, scribe),
        *_days_work(alice, scribe),
        *_guardrails(alice, scribe, browser.server),
        *_features(alice, scribe),
        *_accounts(alice, mailbox),
        *_signing_in(alice, browser.server),
    ]
    yard.services.part(AuditBuffer).flush()
    return tabs, stops


def _here(name, rest="", then=None, **options):
    return Stop(name, f"/v/{DEMO}{rest}", then, **options)


def _clicking(*selectors, until=None):
    def click(page):
        for selector in selectors:
            # With the sidebar open, what is not there yet is still loading.
            opener = page.locator("[data-menu][aria-expanded=false]")
            if not page.locator(selector).first.is_visible() and opener.is_visible():
                opener.click()
            page.locator(selector).first.click()
        if until:
            page.locator(until).first.wait_for()

    return click


def _sending(button, fields=()):
    def send(page):
        for label, text in dict(fields).items():
            page.get_by_label(label).first.fill(text)
        with page.expect_navigation():
            page.get_by_role("button", name=button).first.click()

    return send


def _notes(alice, scribe):
    for path, data in _FILES.items():
        alice("write_file", vault=DEMO, path=path, data=data if isinstance(data, bytes) else data.encode())
    scribe("delete_note", path="Old list.md", baseHash=scribe.put("Old list.md", "Twine, labels.")["hash"])
    first = scribe.put("Compost.md", "Turn it every month.\n")["commit"]
    second = scribe.put("Compost.md", "Turn it every week. See the Garden plan.\n")["commit"]

    def clash(page):
        page.locator(".cm-content").fill("Turn it in spring.")
        alice.put("Compost.md", scribe.text("Compost.md").strip() + " Keep it damp.\n", vault=DEMO)
        _sending("Save")(page)

    note = f"/notes/{PLAN}"
    return [
        _here("vault"),
        Stop("new vault", "/v/dana/personal", by="dana"),
        _here("note", note),
        _here("earlier note", f"/notes/Compost.md?asOf={first}"),
        _here("missing note", "/notes/Seed suppliers.md", status=404),
        _here("property form", f"{note}?property=status"),
        _here("note menu", note, _clicking("main .menu > summary")),
        _here("vault menu", note, _clicking("#vault-menu > summary")),
        _here("more menu", note, _clicking("#more-menu > summary")),
        _here("person menu", note, _clicking("#person-menu > summary")),
        _here("file menu", note, _clicking(".tree .actions", until="[role=menu]")),
        _here("move dialog", note, _clicking(".tree .actions", "[role=menu] >> text=Move", until="[role=option]")),
        _here("switcher", note, _clicking("[data-open=quick-open]:visible", until="[role=option]")),
        _here("rename dialog", note, _clicking("main .menu > summary", "[data-open=move]")),
        _here("capture dialog", note, lambda page: page.press("main", "c")),
        _here("editor", f"/edit/{PLAN}", _clicking(until=".cm-content")),
        _here("new note", "/edit", _clicking(until=".cm-content")),
        _here("conflict", "/edit/Compost.md", clash),
        _here("folder", "/folders?folder=Projects"),
        _here("tags", "/tags"),
        _here("search", "/search?q=garden"),
        _here("graph", "/graph", _clicking(until="#graph-status:has-text('notes')")),
        *(_here(f"{path.partition('.')[2]} file", f"/files/{path}") for path in _FILES),
        _here("history", "/history/Compost.md"),
        _here("activity", "/activity"),
        _here("changed notes", "/activity/notes"),
        _here("commit", f"/activity/commit/{second}"),
        _here("undo token", "/activity/token?token=scribe"),
        _here("deleted notes", "/activity/deleted"),
        _here("propose", f"/propose/{PLAN}"),
    ]


def _days_work(alice, scribe):
    scribe("remember", topic="Frost dates", content="The last frost is in early May.", source="[[Garden plan]]")
    scribe("remember", topic="Spring frost", content="The last frost is in early May, mostly.")
    capture = scribe("capture", text="Ask the neighbours about sharing a water butt")["path"]
    task = scribe("write_task", title="Order bean poles", due="2020-01-02", assignee="alice", priority="high")["path"]
    return [
        Stop("home", "/"),
        _here("memory", "/memory"),
        _here("memory note", "/notes/memory/frost-dates.md"),
        _here("review", "/memory/review"),
        _here("inbox", "/inbox"),
        _here("capture", f"/notes/{capture}"),
        _here("capture to note", f"/inbox/note?path={capture}"),
        _here("tasks", "/tasks"),
        _here("card menu", "/tasks", _clicking(".board .menu > summary")),
        _here("task", f"/task/{task}"),
        _here("brief", "/brief"),
    ]


def _guardrails(alice, scribe, server):
    waiting = scribe.put("RULES.md", "Never water at noon.\n")["id"]
    alice("deny", id=(denied := scribe.put("SOUL.md", "Be bold.")["id"]), reason="Not yet.")
    careful = alice.yard.agent(vaults=[DEMO], toolsets=["all"], label="nightly")
    alice("set_token_policy", id=careful.context.caller.token.id, policy="restrictive")
    alice("approve", id=careful("capture", text="Mend the gate")["id"], minutes=60)
    call = careful("execute_recipe", recipeId="pandoc-html", params={"input": PLAN})["id"]
    alice("add_webhook", vault="alice/personal", url=f"{server.url}/healthz", events=["commit"])
    return [
        Stop("approvals", "/approvals"),
        Stop("approval", f"/approvals/{waiting}"),
        Stop("denied approval", f"/approvals/{denied}"),
        Stop("approval of a call", f"/approvals/{call}"),
        _here("guardrails", "/guardrails"),
        Stop("webhooks", "/v/alice/personal/guardrails/webhooks"),
        _here("purge", "/guardrails/purge"),
        _here("purge preview", "/guardrails/purge", _sending("Preview", {"A text": "every month"})),
        _here("settings", "/settings"),
        _here("access", "/settings/access"),
        _here("mirror", "/settings/mirror"),
        _here("vault audit", "/settings/audit?token=scribe"),
    ]


def _features(alice, scribe):
    yard, otter = alice.yard, "/v/alice/otter/agent"
    seen = [record(scribe, text) for text in ("The calendar has no year.", "Two notes name the same bed.")]
    decide(scribe, seen[:1], "Add the year")
    decision = scribe.items("list_adjudications")[0]["id"]
    agent = agent_of(yard, _AGENT, "alice/otter", label="otter")
    agent("complete_job", id=agent("claim_job")["job"]["id"], result="There are 40 packets.")
    upload = alice("upload_attachment", vault=DEMO, name="Soil report.pdf", data=pdf("The soil is acid"))["id"]
    scribe("ingest_triage", path="Harvest.csv", decision="defer")
    brought(alice, b"Brought from elsewhere.\n", "Recipes.md", DEMO)
    pending = staged(alice, zipped({"Roses.md": "# Roses", ".env": "KEY=1"}), "notes.zip", DEMO)["id"]
    store = MemoryStore(alice, "Support", {"/tone.md": "Be kind."}, description="What the help desk’s agent knows.")
    return [
        _here("docket", "/docket"),
        _here("observation", f"/docket/observations/{seen[0]}"),
        _here("decisions", "/docket/decisions"),
        _here("decision", f"/docket/decisions/{decision}"),
        Stop("agent", otter),
        *(Stop(f"agent {tab}", f"{otter}/{tab}") for tab in ("prompt", "skills", "hooks", "schedules", "memory")),
        _here("documents", "/documents"),
        _here("document", f"/documents/{upload}", _clicking(until="text=The soil is acid")),
        Stop("upload link", urlsplit(scribe("create_upload_link")["url"]).path, by=None),
        _here("import", "/import"),
        _here("import preview", f"/import/{pending}"),
        Stop("new store", "/new-store"),
        Stop("store", f"/v/{store.vault}/store?version={store.history()[0]['id']}"),
    ]


def _accounts(alice, mailbox):
    yard = alice.yard
    yard.user("bob")
    alice("add_team", name="crew")
    yard.shell("join_team", team="crew", user="bob")
    alice("join_team", team="crew", user="dana")
    alice("grant", vault=DEMO, to="crew", role="writer")
    alice("create_vault", name="alice/scraps")
    alice("delete_vault", vault="alice/scraps")
    alice("change_email", email="alice@example.org", currentPassword=PASSWORD)

    def confirmations():
        return [link_in(each) for each in mailbox.messages if "/account/email/" in each.get_content()]

    eventually(confirmations)
    wrong = {"Current password": "a wrong guess", "New password": "battery staple"}
    return [
        Stop("vaults", "/vaults"),
        Stop("deleted vaults", "/vaults/deleted"),
        Stop("connect", "/connect"),
        Stop("new token", "/connect", _sending("Create token", {re.compile("^(Name|Label)"): "desk"})),
        Stop("account", "/account"),
        Stop("refused form", "/account", _sending("Change password", wrong)),
        Stop("confirm address", confirmations()[0]),
        Stop("sign-ins", "/account/sign-ins"),
        Stop("your data", "/account/data"),
        Stop("delete account", "/account/delete"),
        Stop("people", "/admin/people"),
        Stop("teams", "/admin/teams"),
        Stop("teams of a member", "/admin/teams", by="dana"),
        Stop("audit", "/admin/audit"),
        Stop("forbidden", "/admin/people", by="dana", status=403),
        Stop("no such vault", "/v/alice/absent", status=404),
    ]


def _signing_in(alice, server):
    yard, app = alice.yard, App(server)
    app.tokens(signed_in(yard, server))
    invitation = urlsplit(alice("create_invitation", team="crew", email="carol@example.org")["url"]).path

    def enter_code(page):
        code = server.http().post("/oauth/device", data={"client_id": CLIENT_ID}).json()["user_code"]
        _sending("Continue", {"The code": code})(page)

    return [
        Stop("sign in", "/login", by=None),
        Stop("wrong password", "/login", _sending("Sign in", {"Name": "erin", "Password": "a guess"}), by=None),
        Stop("forgot", "/forgot", by=None),
        Stop("reset", urlsplit(yard.shell("create_reset_link", name="bob")["url"]).path, by=None),
        Stop("invitation", invitation, by=None),
        Stop("invitation to a user", invitation, by="dana"),
        Stop("spent invitation", "/invite/spent", by=None, status=404),
        Stop("consent", app.url()),
        Stop("unknown app", app.url(client_id="unknown"), status=400),
        Stop("device", "/device"),
        Stop("device consent", "/device", enter_code),
        Stop("goodbye", "/goodbye", by=None),
        Stop("not found", "/nowhere", by=None, status=404),
        Stop("api reference", "/api/v1/docs", by=None),
    ]
