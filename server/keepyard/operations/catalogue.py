"""The core's operations, a package to a line."""

from keepyard.extensions import Wiring
from keepyard.operations.admin import (
    audit,
    demo,
    grants,
    identities,
    invitations,
    ownership,
    passkeys,
    password_resets,
    passwords,
    preferences,
    sign_ins,
    teams,
    tokens,
    users,
    vaults,
)
from keepyard.operations.browse import folders, links
from keepyard.operations.common.operation import operations_of
from keepyard.operations.files import export, transfer
from keepyard.operations.guardrails import configuring, deciding, promoting, proposing, results, reviewing, webhooks
from keepyard.operations.history import deleted, undo
from keepyard.operations.history import listing as history_listing
from keepyard.operations.hosting import quotas
from keepyard.operations.leaving import deleted_accounts, deleted_vaults, summary
from keepyard.operations.leaving import export as account_export
from keepyard.operations.memory import beliefs, recall, remember, review, session, tending
from keepyard.operations.notes import (
    batch,
    brief,
    capture,
    converting,
    deleting,
    editing,
    listing,
    moving,
    reading,
    reading_many,
    tags,
    tasks,
    ticking,
    writing,
)
from keepyard.operations.purging import purge
from keepyard.operations.search import chatgpt, query, reindexing
from keepyard.operations.syncing import branches, mirrors

CORE_OPERATIONS = Wiring(
    operations_of(deleting, tags),
    operations_of(converting, ticking),
    operations_of(batch, brief, capture, editing, listing, moving, reading, reading_many, tasks, writing),
    operations_of(beliefs, recall, remember, review, session, tending),
    operations_of(chatgpt, query, reindexing),
    operations_of(deleted, history_listing, undo),
    operations_of(export, transfer),
    operations_of(folders, links),
    operations_of(configuring, deciding, promoting, proposing, results, reviewing, webhooks),
    operations_of(branches, mirrors),
    operations_of(purge),
    operations_of(passkeys, sign_ins),
    operations_of(audit, demo, grants, identities, invitations, ownership, preferences, teams, tokens, users, vaults),
    operations_of(password_resets, passwords),
    operations_of(quotas),
    operations_of(account_export, deleted_accounts, deleted_vaults, summary),
)
