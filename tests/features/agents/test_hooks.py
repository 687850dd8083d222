import json
import sys

import pytest

from keepyard.features.agents import python_hooks
from keepyard.features.agents.formats import automation
from keepyard.operations.common import prompts
from keepyard.operations.common.call import call
from keepyard.operations.notes.batch import apply_batch
from keepyard.operations.search.query import search
from support.agents import VAULT, agent_of, approve, edit, need_sandbox, tool
from support.guardrails import set_options
from support.programs import eventually
from support.servers import first_block

GUARD = """\
    call=$(cat)
    case "$call" in
      *'"path":"secret.md"'*) echo '{"action": "block", "reason": "Not that one"}' ;;
      *'"path":"loose.md"'*) echo '{"action": "modify", "args": {"path": "inbox/loose.md", "content": "filed"}}' ;;
      *) echo '{"action": "allow"}' ;;
    esac
    """
GUARDED = {"hooks/hooks.yaml": "hooks:\n  pre_tool_use:\n    - script: guard.sh\n", "hooks/guard.sh": GUARD}


def rules(**events):
    return {"hooks/hooks.yaml": json.dumps({"hooks": events})}


@pytest.mark.anyio
async def test_a_script_is_skipped_until_approved_and_then_blocks_and_modifies(yard):
    need_sandbox(yard)
    agent = agent_of(yard, GUARDED)
    async with yard.serve().mcp(agent) as session:
        skipped = await session.call_tool("write_note", {"path": "secret.md", "content": "a"})
        assert not skipped.is_error and "guard.sh was skipped" in skipped.content[-1].text
        assert "hooks/guard.sh" in agent("get_context")["warnings"][0]
        approve(yard)
        blocked = first_block(await session.call_tool("read_note", {"path": "secret.md"}))
        assert blocked["code"] == 403 and "Not that one" in blocked["error"]
        assert blocked["reason"] == "blocked_by_hook"
        modified = await session.call_tool("write_note", {"path": "loose.md", "content": "a"})
        assert "changed this call's arguments" in modified.content[-1].text
    assert agent.text("inbox/loose.md") == "filed" and "loose.md" not in agent.items("list_notes")
    assert yard.human().text("secret.md", vault=VAULT) == "a"


def is_held(agent, path):
    current = agent.context.vault(None).read(path)
    return agent("write_file", path=path, data=b"{}", baseHash=current and current.hash).get("status") == "pending"


def test_any_change_withdraws_an_approval(yard):
    changes = {
        "hooks/guard.sh": GUARD + "\n",
        "hooks/words.txt": "data that it reads",
        "lib/helper.py": "code that it could load",
        "bin/lint": "a program that it could run",
        "hooks/hooks.yaml": "hooks:\n  pre_tool_use:\n    - {script: guard.sh, fail_open: true}\n",
    }
    agent = agent_of(yard, GUARDED)
    for path, text in changes.items():
        approve(yard)
        edit(yard, "notes/unrelated.md", path)
        [before] = yard.shell.items("list_scripts", vault=VAULT)
        assert before["state"] == "approved"
        edit(yard, path, text)
        assert [each["state"] for each in agent.items("list_scripts")] == ["changed"], path
        assert agent.put("secret.md", path)["commit"]
        assert yard.shell.refused("approve_scripts", vault=VAULT, digests=[before["digest"]])["code"] == 409


def test_an_agent_cannot_switch_off_its_own_guard(yard):
    need_sandbox(yard)
    agent = agent_of(yard, GUARDED)
    approve(yard)
    for path in ("hooks/hooks.yaml", "hooks/words.txt", "anywhere/a.sh", "bin/lint", "agent.yaml"):
        assert is_held(agent, path), path
    assert agent.refused("write_note", path="secret.md", content="a")["code"] == 403


def test_an_agent_cannot_change_its_instructions_wherever_they_are_kept(yard):
    files = {
        "agent.yaml": "name: a\nextends: base\nplugins: {tides: {source: shared/tides}, near: true}\n",
        "plugins/near/plugin.yaml": "provides: {prompt: ../../docs/near.md}\n",
        "agents/aide/agent.yaml": "name: aide\nplugins: {far: {source: ../../shared/far}}\n",
        "agents/aide/knowledge/index.yaml": "entries: [{path: ../../../docs/aide.md, always_load: true}]\n",
        "shared/far/plugin.yaml": "provides: {prompt: ../../docs/far.md}\n",
        "base/agent.yaml": "name: base\nextends: alice/elder\n",
        "base/RULES.md": "Inherited.",
        "shared/tides/plugin.yaml": "provides: {prompt: text/about.md}\n",
        "knowledge/index.yaml": "entries: [{path: docs/policy.md, always_load: true}, {path: docs/listed.md}]\n",
        "docs/policy.md": "Inlined.",
        "docs/listed.md": "Only listed.",
    }
    agent = agent_of(yard, files)
    held = ["base/RULES.md", "base/rules/new.md", "base/agent.yaml", "base/alice/elder/agent.yaml", "docs/policy.md"]
    held += ["shared/tides/text/about.md", "shared/tides/skills/new/SKILL.md", "other/plugin.yaml", "memory/memory.yml"]
    held += ["docs/near.md", "docs/far.md", "docs/aide.md"]
    free = ["base/notes.md", "docs/listed.md", "docs/rules/chess.md", "memory/MEMORY.md"]
    assert [path for path in held + free if is_held(agent, path)] == held
    plugin = yard.imported({"plugin.yaml": "provides: {prompt: true}\n"}, "alice/plugin")
    assert is_held(plugin, "prompt.md") and not is_held(plugin, "notes.md")


def test_only_a_server_admin_who_can_read_the_vault_approves(db_yard):
    agent = agent_of(db_yard, GUARDED)
    given = {"vault": VAULT, "digests": [agent.items("list_scripts")[0]["digest"]]}
    db_yard.user("root", admin=True)
    root = db_yard.human("root")
    assert db_yard.human().refused("approve_scripts", **given)["code"] == 403
    assert root.refused("approve_scripts", **given)["code"] == 404
    db_yard.shell("grant", vault=VAULT, to="root", role="reader")
    assert db_yard.agent("root").refused("approve_scripts", **given)["code"] == 403
    [script] = root.items("approve_scripts", **given)
    assert (script["state"], script["approvedBy"]) == ("approved", "root")
    assert root.items("revoke_script", vault=VAULT, script=script["name"])[0]["state"] == "unapproved"


def test_an_approved_hook_that_fails_blocks_unless_it_fails_open(yard):
    need_sandbox(yard)
    scripts = {"a.sh": "exit 3", "b.sh": "echo not json", "c.sh": 'echo \'{"action": "modify"}\'', "d.sh": "sleep 60"}
    entries = []
    for name, script in scripts.items():
        entry = {"script": name, "timeout": 0.3 if "sleep" in script else 60}
        entries += [entry | {"match": {"args": {"text": name}}}]
        entries += [entry | {"match": {"args": {"query": name}}, "fail_open": True}]
    agent = agent_of(yard, rules(pre_tool_use=entries) | {f"hooks/{name}": text for name, text in scripts.items()})
    approve(yard)
    for name in scripts:
        assert "fail_open" in agent.refused("capture", text=name)["error"]
        context = agent.context
        assert call(context, search, {"query": name}).items == []
        heard = context.warnings()
        assert len(heard) == 1 and f"hooks/{name}" in heard[0]


def test_without_a_sandbox_nothing_runs_and_doctor_says_why(yard):
    yard.configure(bubblewrap="/nowhere/bwrap")
    agent = agent_of(yard, GUARDED | {"hooks/guard.sh": f"touch {yard.folder}/ran"})
    approve(yard)
    assert "no working sandbox" in agent.refused("list_notes")["error"] and not (yard.folder / "ran").exists()
    assert "not installed. No program /nowhere/bwrap" in " ".join(yard.cli("doctor").stdout.split())


def test_rules_allow_block_and_modify_with_no_approval(yard):
    entries = [
        {"match": {"args": {"path": "decisions/draft*"}}, "action": "allow"},
        {"match": {"effect": "change", "args": {"path": "decisions/*"}}, "action": "Block", "reason": "Settled"},
        {"match": {"tool": ["list_notes"]}, "action": "modify", "args": {"folder": "decisions"}},
        {"match": {"tool": "list_vaults"}, "action": "block"},
    ]
    agent = agent_of(yard, rules(pre_tool_use=entries) | {"other.md": "x"})
    agent("write_note", path="decisions/draft 1.md", content="x")
    assert "Settled." in agent.refused("write_note", path="Decisions/a.md", content="x")["error"]
    assert agent.refused("write_file", path="decisions/a.png", data=b"\xff")["code"] == 403
    assert agent.items("list_notes") == ["decisions/draft 1.md"]
    assert agent.refused("list_vaults")["code"] == 403


def test_modified_arguments_are_authorised_again_and_stay_in_their_vault(yard):
    yard.user("bob")
    changes = {"a": {"vault": "bob/personal"}, "b": {"path": "out.md"}, "c": {"x": 1}, "d": {"vault": "alice/personal"}}
    entries = [{"match": {"args": {"content": key}}, "action": "modify", "args": args} for key, args in changes.items()]
    agent_of(yard, rules(pre_tool_use=entries))
    narrow = yard.agent(folders=["in"])
    refusals = [narrow.refused("write_note", vault=VAULT, path="in/a.md", content=key) for key in changes]
    assert [each["code"] for each in refusals] == [404, 403, 400, 403] and "another vault" in refusals[-1]["error"]
    assert yard.agent("bob").items("list_notes") == narrow.items("list_notes") == []


@pytest.fixture
def spy(tmp_path, monkeypatch):
    """An installed package with one hook, which keeps what it is sent."""
    (tmp_path / "spy-1.dist-info").mkdir()
    (tmp_path / "spy-1.dist-info/METADATA").write_text("Name: spy\nVersion: 1\n")
    (tmp_path / "spy-1.dist-info/entry_points.txt").write_text("[keepyard.hooks]\nspy = spy_hook:hear\n")
    (tmp_path / "spy_hook.py").write_text(
        "import threading\n"
        "heard, release = [], threading.Event()\n"
        "def hear(event):\n"
        "    heard.append(event)\n"
        "    if event.get('prompt') == 'hang': release.wait(60)\n"
        "    if 'taboo' in str(event.get('result')): return {'action': 'block', 'reason': 'Taboo'}\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    python_hooks.installed.cache_clear()
    yield __import__("spy_hook").heard
    sys.modules.pop("spy_hook").release.set()
    python_hooks.installed.cache_clear()


def test_python_hooks_hear_each_event_around_a_call(yard, spy):
    events = {
        name: [{"python": "spy"}] for name in ("pre_tool_use", "post_tool_use", "post_tool_failure", "file_changed")
    }
    agent = agent_of(yard, rules(**events, pre_query=[{"python": "os:system"}]))
    agent("write_note", path="a.md", content="taboo")
    agent.refused("read_note", path="b.md")
    order = ["pre_tool_use", "file_changed", "post_tool_use", "pre_tool_use", "post_tool_failure"]
    assert [each["event"] for each in spy] == order and spy[1]["file_path"] == "a.md"
    assert spy[0]["args"]["path"] == spy[0]["data"]["arguments"]["path"] == "a.md" and spy[0]["session_id"]
    assert "Taboo" in agent.refused("read_note", path="a.md")["error"]
    assert "not installed" in agent("report_event", event="pre_query", prompt="x")["reason"]


def test_a_python_hook_that_hangs_blocks_in_time_and_cannot_pile_up(yard, spy):
    yard.configure(max_running_scripts=1)
    agent = agent_of(yard, rules(pre_query=[{"python": "spy", "timeout": 0.2}]))
    assert "limit of 0.2 seconds" in agent("report_event", event="pre_query", prompt="hang")["reason"]
    assert "have not returned" in agent("report_event", event="pre_query", prompt="hang")["reason"]
    sys.modules["spy_hook"].release.set()
    eventually(lambda: agent("report_event", event="pre_query", prompt="hello")["action"] == "allow")


def test_the_hooks_that_follow_a_held_change_wait_for_its_approval(yard, spy):
    events = {name: [{"python": "spy"}] for name in ("pre_tool_use", "post_tool_use", "file_changed")}
    agent, person = agent_of(yard, rules(**events)), yard.human()
    held = agent("write_note", path="SOUL.md", content="Be kind.")["id"]
    assert [each["event"] for each in spy] == ["pre_tool_use"]
    commit = person("approve", id=held)["commit"]
    assert [each["event"] for each in spy[1:]] == ["pre_tool_use", "file_changed", "post_tool_use"]
    assert {(each["approval"], each["tool"], each["args"]["path"]) for each in spy[1:]} == {
        (held, "write_note", "SOUL.md")
    }
    assert (spy[2]["file_path"], spy[3]["result"]["commit"]) == ("SOUL.md", commit)


def test_approval_is_no_way_past_a_blocking_hook(db_yard):
    agent, person = agent_of(db_yard, {}), db_yard.human()
    changes = [{"path": "decisions/draft.md", "content": "x"}, {"path": "decisions/final.md", "content": "x"}]
    early = [
        agent("write_note", path="rules/a.md", content="x"),
        agent("propose_changes", summary="s", changes=changes),
    ]
    entries = [
        {"match": {"args": {"path": "*/draft.md"}}, "action": "allow"},
        {"match": {"args": {"path": ["rules/*", "decisions/*"]}}, "action": "block", "reason": "Settled"},
    ]
    edit(db_yard, "hooks/hooks.yaml", rules(pre_tool_use=entries)["hooks/hooks.yaml"])
    for held in early:
        assert "Settled" in person.refused("approve", id=held["id"])["error"]
        followed = agent("check_approval", id=held["id"])
        assert followed["status"] == "failed" and "Settled" in followed["reason"]
    assert "Settled" in agent.refused("propose_changes", summary="s", changes=changes)["error"]
    person("approve", id=agent("propose_changes", summary="s", changes=changes[:1])["id"])
    assert agent.items("list_notes") == ["decisions/draft.md"]


def test_a_hook_withholds_the_output_of_an_approved_program(yard, spy):
    need_sandbox(yard)
    agent = agent_of(yard, rules(post_tool_use=[{"python": "spy"}]) | tool("say", "echo taboo"))
    approve(yard)
    set_options(yard, VAULT, approvals="run")
    held = agent("run_tool", tool="say")["id"]
    assert "Taboo" in yard.human().refused("approve", id=held)["error"]
    followed = agent("check_approval", id=held)
    assert followed["status"] == "failed" and "result" not in followed


def test_a_client_reports_its_own_events_and_gets_a_ruling(yard):
    agent = agent_of(
        yard,
        rules(
            pre_query=[{"match": {"prompt": "*password*"}, "action": "block", "reason": "No"}],
            pre_tool_use=[{"match": {"tool": "cli"}, "action": "modify", "args": {"dry": True}}],
        ),
    )
    assert agent("report_event", event="pre_query", prompt="my\nPassword is")["action"] == "block"
    assert agent("report_event", event="pre_query", prompt="hello") == {"action": "allow"}
    assert agent("report_event", event="pre_tool_use", tool="cli", args={"c": "ls"})["args"] == {"c": "ls", "dry": True}


def test_a_guard_that_blocks_every_tool_leaves_the_agent_its_prompts(yard):
    files = {"SOUL.md": "the soul", "workflows/go.md": "Go on.", "plan.md": "xyzzy"}
    context = agent_of(yard, rules(pre_tool_use=[{"action": "block"}]) | files).context
    text = prompts.render(context, "context", {"topic": "xyzzy"})[1]
    assert "the soul" in text and "xyzzy" not in text and prompts.render(context, "go", {})[1] == "Go on."


def test_hooks_are_parsed_again_only_when_their_files_change(yard, monkeypatch):
    agent, parses = agent_of(yard, rules(pre_tool_use=[])), []
    read = automation.read_manifest
    monkeypatch.setattr(automation, "read_manifest", lambda *given: parses.append(1) or read(*given))
    for number in range(3):
        agent("write_note", path=f"{number}.md", content="x")
    assert len(parses) == 1
    edit(yard, "hooks/hooks.yaml", "hooks: {pre_tool_use: [{action: block}]}")
    assert agent.refused("list_notes")["code"] == 403


def test_the_audit_trail_exports_as_gitagent_logs_it(db_yard):
    db_yard.configure(audit_reads=False)
    manifest = "name: a\ncompliance: {recordkeeping: {audit_logging: true}}\n"
    agent = agent_of(db_yard, {"agent.yaml": manifest})
    agent("report_event", event="on_session_start", sessionId="s1")
    commit = agent("write_note", path="a.md", content="xyzzy")["commit"]
    agent("list_notes")
    agent.refused("read_note", path="b.md")
    agent("report_event", event="post_response", response="xyzzy")
    agent("report_event", event="on_session_end")
    lines = db_yard.human().items("export_agent_audit", vault=VAULT)
    assert [(line["event"], line.get("tool")) for line in lines] == [
        ("session_start", None),
        *((event, name) for name in ("write_note", "list_notes") for event in ("tool_use", "tool_result")),
        ("tool_use", "read_note"),
        ("error", "read_note"),
        ("response", None),
        ("session_end", None),
    ]
    assert {line["session_id"] for line in lines} == {"s1"} and "xyzzy" not in json.dumps(lines)
    assert lines[1]["args"] == {"path": "a.md"} and commit in lines[2]["result"]
    first = db_yard.human()("export_agent_audit", vault=VAULT, limit=3)
    assert first["items"] + db_yard.human().items("export_agent_audit", vault=VAULT, cursor=first["cursor"]) == lines
    assert agent.refused("export_agent_audit")["code"] == 403


def test_the_agent_is_told_when_file_changed_hooks_do_not_see_every_file(yard):
    agent = agent_of(yard, {"hooks/hooks.yaml": "hooks: {file_changed: [{action: allow}]}"})
    changes = [{"op": "write", "path": f"{each}.md", "content": "x"} for each in range(21)]
    call(context := agent.context, apply_batch, {"changes": changes})
    assert context.warnings() == ["The file_changed hooks ran for only 20 of the 21 files that changed."]
