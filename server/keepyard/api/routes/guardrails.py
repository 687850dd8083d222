"""Approvals, policies and webhooks."""

from keepyard.api.route import PAGE, VAULT, Route
from keepyard.operations.guardrails import configuring, deciding, proposing, reviewing, webhooks

WEBHOOK = VAULT + "/webhooks/{id}"

ROUTES = [
    Route("GET", "/approvals", reviewing.list_approvals, defaults=PAGE),
    Route("GET", "/approvals/{id}", reviewing.get_approval),
    Route("POST", "/approvals/{id}/approve", deciding.approve),
    Route("POST", "/approvals/{id}/deny", deciding.deny),
    Route("POST", f"{VAULT}/proposals", proposing.propose_changes, status=202),
    Route("GET", f"{VAULT}/standing-decisions", configuring.list_standing_decisions),
    Route("DELETE", VAULT + "/standing-decisions/{id}", configuring.end_standing_decision),
    Route("GET", "/tokens/{id}/policy", configuring.get_token_policy),
    Route("PUT", "/tokens/{id}/policy", configuring.set_token_policy),
    Route("GET", f"{VAULT}/webhooks", webhooks.list_webhooks),
    Route("POST", f"{VAULT}/webhooks", webhooks.add_webhook, status=201),
    Route("DELETE", WEBHOOK, webhooks.remove_webhook),
    Route("POST", f"{WEBHOOK}/ping", webhooks.ping_webhook),
    Route("GET", f"{WEBHOOK}/deliveries", webhooks.list_webhook_deliveries, defaults=PAGE),
]
