"""Tells an agent that searched only its default vault when its other vaults have hits."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from keepyard.access.permissions import Access
from keepyard.errors import KeepyardError
from keepyard.operations.common.as_of import as_of
from keepyard.operations.common.call import Invocation, Proceed
from keepyard.operations.common.services import Context, Notice
from keepyard.operations.common.shapes import Result
from keepyard.operations.memory.scope import feeding
from keepyard.operations.memory.spanning import admitted
from keepyard.operations.search.engine import find
from keepyard.operations.search.exact import search_exactly
from keepyard.operations.search.many_vaults import find_in_many
from keepyard.operations.search.query import Search
from keepyard.paths import vault_folder

_NAMED, _EXACT_HITS = 10, 200


def point_to_other_vaults(invocation: Invocation, proceed: Proceed) -> Result:
    result = proceed(invocation)
    context, vault, asked = invocation.context, invocation.vault, invocation.arguments
    if not (vault and isinstance(asked, Search)) or asked.vault or asked.all_vaults or asked.cursor:
        return result
    if (token := context.caller.token) and len(token.vault_ids or ()) == 1:
        return result
    # The search itself has been answered, and trouble in another vault is no reason to withhold that.
    with suppress(KeepyardError):
        others = [each.access for each in admitted(context, vault, feeding(context), "search", asked)]
        total, counts = _hits(as_of(context, vault, asked.as_of)[0], others, asked) if others else (0, Counter())
        if names := [name for name, _ in (+counts).most_common()]:
            listed = ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
            hits = "1 more hit is" if total == 1 else f"{total} more hits are"
            text = f"This searched only {vault.record.full_name}. {hits} in {listed}. To see them, pass `vault`."
            context.notices.append(Notice(text))
    return result


def _hits(context: Context, others: Sequence[Access], asked: Search) -> tuple[int, Counter[str]]:
    folder = vault_folder(asked.folder)
    if asked.exact or asked.regex:
        hits = search_exactly(context, others, asked.query, folder, range(_EXACT_HITS), is_regex=asked.regex)
        return hits.total, Counter(hit.vault for hit in hits.items)
    results = None if folder else find_in_many(context, others, asked.query, slice(0, 1), facets=True)
    results = results or find(context, others, asked.query, limit=0, folder=folder)
    return results.total, results.vaults
