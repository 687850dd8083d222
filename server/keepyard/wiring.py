"""What a Keepyard is made of. Each extension point gets its items in the order in which they stand here."""

from keepyard.api.routes import REST_API
from keepyard.extensions import Wiring
from keepyard.features.agents.feature import AGENTS
from keepyard.features.bases.feature import BASES
from keepyard.features.docket.feature import DOCKET
from keepyard.features.documents.feature import DOCUMENTS
from keepyard.features.importing.feature import IMPORTING
from keepyard.features.mail.feature import MAIL
from keepyard.features.stores.feature import STORES
from keepyard.githttp import routes as git_routes
from keepyard.http.requests import handlers_of
from keepyard.operations.admin.identities import check_mapped_teams
from keepyard.operations.catalogue import CORE_OPERATIONS
from keepyard.operations.common.audit_trail import record_call
from keepyard.operations.common.call import INTERCEPTORS, OBSERVERS
from keepyard.operations.common.doctor_checks import DOCTOR_CHECKS
from keepyard.operations.common.holders import HOLDERS, mend_records
from keepyard.operations.common.options import OPTIONS
from keepyard.operations.common.prompts import PROMPTS
from keepyard.operations.common.sandbox import check_sandbox
from keepyard.operations.common.time_zones import TIME_ZONE
from keepyard.operations.files import temporary_files
from keepyard.operations.guardrails import holding, lifecycle, loops, policy, recent_calls, results, webhook_delivery
from keepyard.operations.hosting import bundle_check, checks, metrics, quotas
from keepyard.operations.leaving import deleted_accounts, deleted_vaults, export_parts
from keepyard.operations.memory import exclusions, hints, scope
from keepyard.operations.memory import records as memory_records
from keepyard.operations.memory.checks import refuse_cycles, refuse_forgotten
from keepyard.operations.memory.tidying import review_memory
from keepyard.operations.notes.filing import file_inbox
from keepyard.operations.purging import credentials, deleted, names, races, repository
from keepyard.operations.search import meili_sync, reindexing, semantic
from keepyard.operations.syncing.mirrors import check_mirrors
from keepyard.operations.syncing.purging import HOLDER as MIRROR_HOLDER
from keepyard.vault import purge
from keepyard.vault.gate import CHECKS
from keepyard.vault.purge_target import PURGE_RECORDERS
from keepyard.vault.transaction import RECORDERS, RESUMERS
from keepyard.web import forms
from keepyard.web.site import WEB_APP
from keepyard.worker.job import JOBS, Job
from keepyard.worker.jobs import guardrails, indexing, mirrors, outdated_indexes, purges, retention, sweeping, upkeep

FEATURES = (
    DOCKET,
    AGENTS,
    BASES,
    DOCUMENTS,
    IMPORTING,
    MAIL,
    STORES,
)


def wire(*features: Wiring) -> Wiring:
    return Wiring(
        CORE_OPERATIONS,
        REST_API,
        WEB_APP,
        handlers_of(git_routes),
        PROMPTS(file_inbox, review_memory),
        OPTIONS(policy.APPROVALS, policy.PARANOID, policy.TIMEOUT, credentials.REFUSE_CREDENTIALS, quotas.QUOTA),
        OPTIONS(TIME_ZONE),
        OPTIONS(scope.FOLLOWED, scope.MUTED, exclusions.EXCLUDED_FOLDERS, exclusions.EXCLUDE_TEMPLATES),
        export_parts.CORE_PARTS,
        # Long results are shortened outside the features' interceptors, so that a vault's hooks see them whole.
        INTERCEPTORS(loops.guard_loops, races.watch_for_purge, results.externalize),
        CHECKS(quotas.require_room, refuse_cycles, refuse_forgotten),
        *features,
        INTERCEPTORS(hints.point_to_other_vaults),
        # Approvals come last, so that no one is asked about what would be refused anyway.
        INTERCEPTORS(holding.hold_call),
        CHECKS(races.refuse_after_purge, credentials.refuse_purged, credentials.refuse_credentials),
        CHECKS(holding.refuse_hidden, holding.hold_change),
        OBSERVERS(record_call, metrics.count_call),
        RECORDERS(webhook_delivery.commit_landed, lifecycle.record_approval, memory_records.record_commit),
        RESUMERS(purge.resume),
        PURGE_RECORDERS(mend_records),
        HOLDERS(repository.HOLDER, names.HOLDER, lifecycle.HOLDER, results.HOLDER, webhook_delivery.HOLDER),
        HOLDERS(MIRROR_HOLDER, semantic.HOLDER, meili_sync.HOLDER, memory_records.HOLDER, forms.HOLDER),
        JOBS(
            Job("watch", upkeep.watch, 0, everywhere=True),
            Job("sweep", sweeping.sweep, upkeep.PAUSE_SECONDS),
            Job("sweep-backlog", sweeping.clear_backlog, 1, everywhere=True),
            Job("repack", upkeep.repack, upkeep.PAUSE_SECONDS, everywhere=True),
            Job("outdated-indexes", outdated_indexes.rebuild_outdated, 60, everywhere=True),
            Job("index-writes", indexing.index_writes, 0, everywhere=True),
            Job("follow-history", indexing.follow_history, 5, everywhere=True),
            Job("past-indexes", indexing.forget_past_indexes, 300, everywhere=True),
            Job("feed-meilisearch", indexing.feed_meilisearch, 0.5),
            # Vectors live in each machine's own cache folder, so every worker looks after them, taking turns.
            Job("embed-passages", indexing.embed_passages, 0.5, everywhere=True),
            Job("mirrors", mirrors.push_mirrors, 3),
            Job("webhooks", guardrails.send_webhooks, 1),
            Job("timeouts", lambda services, _: lifecycle.sweep(services), 15),
            Job("expired-guardrails", guardrails.forget_expired, 300),
            Job("idle-loop-guards", lambda services, _: recent_calls.forget_idle(services), 300, everywhere=True),
            Job("audit-retention", retention.expire_audit_rows, 3600),
            Job("temporary-files", temporary_files.clear_expired, 300),
            Job("finish-purges", purges.finish_purges, 30),
            Job("follow-purges", purges.follow_purges, 5, everywhere=True),
            Job("erase-deleted-vaults", deleted_vaults.erase_expired, 300),
            Job("forget-deleted-users", deleted_accounts.forget_expired, 300),
            Job("finish-deletions", deleted.finish_deletions, 30),
            Job("follow-deletions", purges.follow_deletions, 5, everywhere=True),
        ),
        DOCTOR_CHECKS(
            ("repositories", checks.repositories),
            ("indexes", checks.indexes),
            ("public URL", checks.public_url),
            ("Meilisearch", checks.meilisearch),
            ("meilisearch feed", reindexing.check_feed),
            ("semantic model", reindexing.check_model),
            ("mirrors", check_mirrors),
            ("provider's groups", check_mapped_teams),
            ("sandbox", check_sandbox),
            ("web app", bundle_check.check_bundle),
        ),
    )


WIRING = wire(*FEATURES)
