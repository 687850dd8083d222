import json

import pytest
from mcp.shared.exceptions import MCPError

from support.agents import VAULT, agent_of, edit, skill, tool
from support.browser import assert_accessible

FILES = {
    "SOUL.md": "the soul <script>alert(1)</script>",
    "workflows/review.md": "---\ndescription: Review a note.\n---\nRead it twice.",
    "workflows/context.md": "A workflow with a taken name.",
    "skills/dive/SKILL.md": skill("dive", "Go under water.", "Hold your breath."),
    "schedules/soon.yaml": "prompt: Count the fish.\nrunAt: 2020-01-01\n",
    "hooks/hooks.yaml": "hooks: {pre_tool_use: [{match: {tool: delete_note}, action: block, reason: Keep it}]}",
    "notes/Café #1?.md": "a note",
    **tool("count", "echo 7 # <b>bold</b>"),
}


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_workflows_and_skills_are_prompts_and_notes_are_resources(yard, mode):
    agent = agent_of(yard, FILES)
    yard.agent("bob").put("private.md", "xyzzy")
    async with yard.serve().mcp(agent, mode=mode) as session:

        async def text(prompt, **arguments):
            return (await session.get_prompt(prompt, arguments)).messages[0].content.text

        prompts = {each.name: each.description for each in (await session.list_prompts()).prompts}
        assert prompts["review"] == "Review a note." and {"skill-dive", "workflow-context"} < set(prompts)
        assert await text("review", input="Plan.md") == "Read it twice.\n\nPlan.md"
        assert await text("skill-dive") == await text("skill", name="dive", vault="") == "Hold your breath."
        assert (await text("context")).startswith("# otter\n\nthe soul")
        [note] = [each for each in (await session.list_resources()).resources if each.name.startswith("notes/")]
        assert (await session.read_resource(note.uri)).contents[0].text == "a note"
        with pytest.raises(MCPError, match="no vault"):
            await session.read_resource("keepyard://bob/personal/private.md")
        with pytest.raises(MCPError, match="no vault"):
            await text("context", vault="bob/personal")


def test_the_shell_checks_approves_and_exports(yard):
    agent = agent_of(yard, FILES)
    agent("memory", action="append", content="a fact")
    (yard.checkout(VAULT) / "schedules/new.yaml").write_text("prompt: x\ncron: never\n")
    checked = yard.cli("agent", "check", VAULT, check=False)
    assert checked.returncode == 1 and "schedules/new.yaml:2: error:" in checked.stdout
    unconfirmed = yard.cli("agent", "approve", VAULT, check=False)
    assert unconfirmed.returncode and "echo 7" in unconfirmed.stderr
    [script] = agent.items("list_scripts")
    assert script["state"] == "unapproved"
    yard.cli("agent", "approve", VAULT, script["digest"])
    assert agent.items("list_scripts")[0]["state"] == "approved"
    printed = yard.cli("agent", "audit", VAULT).stdout.splitlines()
    assert json.loads(printed[0])["tool"] == "memory"
    served = yard.serve().http(yard.human()).get(f"/api/v1/vaults/{VAULT}/agent/audit.jsonl?limit=1")
    assert served.text.splitlines() == printed[:2] and 'rel="next"' in served.headers["link"]


def test_the_web_page_shows_an_agent_and_approves_only_what_was_read(yard, browser):
    page = browser.person(admin=True)
    agent = agent_of(yard, FILES)
    agent("memory", action="append", content="the heron is back")
    agent("complete_job", id=agent("claim_job")["job"]["id"], result="Seven fish.")
    page.goto(f"/v/{VAULT}/agent")
    expected = {
        "Identity": "<script>alert(1)</script>",
        "Prompt": "dive: Go under water.",
        "Skills": "Review a note.",
        "Schedules": "Seven fish.",
        "Memory": "the heron is back",
        "Hooks and tools": "<b>bold</b>",
    }
    for tab, text in expected.items():
        page.locator(".tabs").get_by_role("link", name=tab).click()
        page.locator("main ins" if tab == "Memory" else "main").get_by_text(text).wait_for()
    edit(yard, "tools/count.sh", "echo 8")
    page.get_by_role("button", name="Approve this content").click()
    page.get_by_text("changed after this page was loaded").wait_for()
    page.get_by_role("button", name="Approve this content").click()
    page.get_by_role("button", name="Withdraw approval").wait_for()
    assert agent.items("list_scripts")[0]["approvedBy"] == "alice"
    assert_accessible(page)
