"""All that agents defined in a vault add to the core."""

from pathlib import Path

from keepyard.api.route import ROUTES
from keepyard.console.command import COMMANDS
from keepyard.extensions import Wiring
from keepyard.features.agents import (
    audit_log,
    commands,
    events,
    inspection,
    instructions,
    memory,
    pages,
    protection,
    purging,
    routes,
    schedules,
    script_approvals,
    tools,
)
from keepyard.features.agents.assembly import assemble, read_rules
from keepyard.features.agents.hooked_call import describe_held_call, load_held_call
from keepyard.features.agents.interception import guard_vault, with_hooks
from keepyard.features.agents.template import agent_files
from keepyard.http.requests import handlers_of
from keepyard.operations.admin.vaults import VAULT_TEMPLATES
from keepyard.operations.common.call import INTERCEPTORS, OBSERVERS
from keepyard.operations.common.holders import HOLDERS
from keepyard.operations.common.operation import TOOL_SOURCES, operations_of
from keepyard.operations.common.prompts import PROMPT_SOURCES, PROMPTS
from keepyard.operations.guardrails.deciding import HOOK_LOADERS
from keepyard.operations.guardrails.effects import PROTECTORS
from keepyard.operations.guardrails.holding import HOOK_DESCRIBERS
from keepyard.operations.memory.instructions import ASSEMBLERS, RULE_READERS
from keepyard.operations.memory.spanning import GUARDS
from keepyard.web.assets import WEB_FOLDERS
from keepyard.web.navigation import NAV, Nav

AGENTS = Wiring(
    operations_of(audit_log, events, inspection, instructions, memory, schedules, script_approvals, tools),
    ROUTES(*routes.ROUTES),
    handlers_of(pages),
    WEB_FOLDERS(Path(__file__).parent),
    NAV(Nav("Agent", "/agent", "agent", used=pages.has_agent)),
    COMMANDS(commands.agent),
    PROMPTS(instructions.context_prompt, instructions.guide_prompt("skill"), instructions.guide_prompt("workflow")),
    PROMPT_SOURCES(instructions.slash_commands),
    ASSEMBLERS(assemble),
    RULE_READERS(read_rules),
    GUARDS(guard_vault),
    VAULT_TEMPLATES(("agent", agent_files)),
    PROTECTORS(protection.in_an_agent, protection.named_by_a_definition),
    INTERCEPTORS(with_hooks),
    OBSERVERS(audit_log.log_reads),
    HOOK_DESCRIBERS(describe_held_call),
    HOOK_LOADERS(load_held_call),
    TOOL_SOURCES(tools.declared_tools),
    HOLDERS(purging.HOLDER),
)
