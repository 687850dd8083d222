"""Meilisearch: one index for an installation, with a document for each file and a cursor for each vault.

A cursor lists the commits that the vault's documents may reflect: one, or more while a feed is under way or after one
was cut short. It lives beside the documents, so wiping or restoring Meilisearch can never leave it ahead of them.
Filters hold only ids and numbers that the server made. Only features that Meilisearch 1.5 and later share are used.
"""

import hashlib
import json
import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from keepyard.errors import Unavailable
from keepyard.formats.languages import stemmed_forms
from keepyard.formats.terms import is_unspaced
from keepyard.index.query_expansion import SHORTEST_CORRECTED

if TYPE_CHECKING:
    from meilisearch import Client

LAYOUT = 4
"""Raise this when documents or settings change. Every vault is then fed again."""

_MOST = 1_000_000
STEMMED = ["nameStems", "stems"]
_SETTINGS = {
    "searchableAttributes": ["names", *STEMMED, "words"],
    "displayedAttributes": ["vault", "path", "cursorOf", "commits", "recipe"],
    "filterableAttributes": ["id", "vault", "tags", "folder", "ends", "forms", "cursorOf"],
    # Proximity is left out: a document's words are not in the order of its text. The last two settle ties.
    "rankingRules": ["words", "typo", "attribute", "exactness", "length:asc", "id:asc"],
    "typoTolerance": {
        "minWordSizeForTypos": {"oneTypo": SHORTEST_CORRECTED, "twoTypos": 9},
        "disableOnAttributes": STEMMED,
    },
    "pagination": {"maxTotalHits": _MOST},
    "faceting": {"maxValuesPerFacet": _MOST},
}
_STEMS_PER_ROOT = 1 << 20
_FEED_TIMEOUT, _TASK_PATIENCE = 20, 900


class MeiliDown(Unavailable):
    """Meilisearch did not answer, or refused."""

    def __init__(self, cause: str) -> None:
        remedy = "Check that it is running, and that KEEPYARD_MEILI_URL and KEEPYARD_MEILI_KEY are right."
        super().__init__(f"Meilisearch is not usable ({cause}).", remedy)
        self.cause = cause

    @property
    def is_blank(self) -> bool:
        """Whether it is up, but lacks our index or its settings."""
        return self.cause in ("index_not_found", "invalid_search_filter", "invalid_search_facets")


@dataclass(frozen=True, slots=True)
class Cursor:
    commits: tuple[str, ...]
    recipe: str


class Scope(NamedTuple):
    """The documents that a search may see."""

    vault_ids: Sequence[str]
    only: Sequence[str] | None = None
    """If given, these documents of those vaults and no others."""
    without: Sequence[str] = ()
    at: datetime | None = None
    """If given, only the notes that hold at this moment, or with `retired` only those that do not."""
    retired: bool = False

    @property
    def filter(self) -> str:
        within = _one_of("vault", self.vault_ids) if self.only is None else _one_of("id", self.only)
        if self.at:
            within += f" AND {'' if self.retired else 'NOT '}ends <= {int(self.at.timestamp())}"
        return f"{within} AND NOT {_one_of('id', self.without)}" if self.without else within


class Answer(NamedTuple):
    cursors: dict[str, Cursor]
    """By vault id."""
    results: list[dict[str, Any]]
    """Meilisearch's reply to each search."""


class Meili:
    def __init__(self, url: str, key: str | None, uid: str, timeout: float) -> None:
        self._url, self._key, self.uid, self._timeout = url, key, uid, timeout

    def search(self, scope: Scope, searches: Sequence[dict[str, Any]]) -> Answer:
        """One request. The cursors are read first, so the documents are never older than they say."""
        common = {"indexUid": self.uid, "filter": scope.filter, "matchingStrategy": "all"}
        asked = [self._cursor_search(scope.vault_ids), *(common | each for each in searches)]
        cursors, *results = self._ask(asked, self._timeout)
        return Answer(_cursors(cursors), results)

    def cursors(self, vault_ids: Sequence[str] | None = None) -> dict[str, Cursor]:
        return _cursors(self._ask([self._cursor_search(vault_ids)], self._timeout)[0])

    def cursor_count(self) -> int:
        return int(self._ask([self._cursor_search(None) | {"limit": 0}], self._timeout)[0]["estimatedTotalHits"])

    def prepare(self, stopped: Callable[[], bool]) -> None:
        """Create the index if need be, and apply its settings."""
        with self._client(_FEED_TIMEOUT) as client:
            task = client.index(self.uid).update_settings(_SETTINGS).task_uid
        self.wait([task], stopped)

    def add(self, documents: list[dict[str, Any]]) -> int:
        """This and the other changes return a task, for `wait`."""
        with self._client(_FEED_TIMEOUT) as client:
            return client.index(self.uid).add_documents(documents, "id").task_uid

    def remove(self, ids: Sequence[str]) -> int:
        return self._remove(_one_of("id", ids))

    def remove_vault(self, vault_id: str) -> int:
        return self._remove(f"{_one_of('vault', [vault_id])} OR {_one_of('cursorOf', [vault_id])}")

    def set_cursor(self, vault_id: str, cursor: Cursor) -> int:
        return self.add([{"id": vault_id, "cursorOf": vault_id, "commits": cursor.commits, "recipe": cursor.recipe}])

    def wait(self, tasks: Sequence[int], stopped: Callable[[], bool]) -> None:
        """Return only if every task succeeded."""
        started = time.monotonic()
        with self._client(_FEED_TIMEOUT) as client:
            for task in tasks:
                while (state := client.get_task(task)).status in ("enqueued", "processing"):
                    if (waited := time.monotonic() - started) > _TASK_PATIENCE or stopped():
                        raise MeiliDown("a task has not finished")
                    time.sleep(min(0.01 + waited / 10, 0.5))
                if state.status != "succeeded":
                    raise MeiliDown(str((state.error or {}).get("code", state.status)))

    def _remove(self, where: str) -> int:
        with self._client(_FEED_TIMEOUT) as client:
            return client.index(self.uid).delete_documents(filter=where).task_uid

    def _cursor_search(self, vault_ids: Sequence[str] | None) -> dict[str, Any]:
        where = "cursorOf EXISTS" if vault_ids is None else _one_of("cursorOf", vault_ids)
        return {"indexUid": self.uid, "filter": where, "limit": _MOST if vault_ids is None else len(vault_ids)}

    def _ask(self, searches: list[dict[str, Any]], timeout: float) -> list[dict[str, Any]]:
        with self._client(timeout) as client:
            # The client's own multi_search always sends a `federation` key, which Meilisearch 1.5 refuses.
            results: list[dict[str, Any]] = client.http.post("multi-search", {"queries": searches})["results"]
        return results

    @contextmanager
    def _client(self, timeout: float) -> Iterator["Client"]:
        """A client changes its own headers as it works, so threads do not share one.

        It connects for each request. On a connection that is kept, a search of Meilisearch takes 40 ms longer.
        """
        from meilisearch import Client
        from meilisearch.errors import MeilisearchError

        try:
            yield Client(self._url, self._key, timeout=timeout)  # type: ignore[arg-type]
        except (MeilisearchError, OSError, ValueError, KeyError, TypeError) as error:
            # Its messages may quote a query or a note, so only the code is kept.
            raise MeiliDown(getattr(error, "code", None) or type(error).__name__) from None


def document_id(vault_id: str, path: str) -> str:
    """A path is not a valid id."""
    return hashlib.blake2s(f"{vault_id}/{path}".encode(errors="replace"), digest_size=12).hexdigest()


def documents(connection: sqlite3.Connection, vault_id: str, paths: Sequence[str]) -> tuple[str, list[dict[str, Any]]]:
    """The commit that the vault's index reflects, and a document for each of these paths that is searchable in it.

    Tags and folders are in hexadecimal, since Meilisearch would count as one those that differ by case or accents.
    """
    rows = connection.execute(
        """SELECT files.path, (SELECT json_group_array(key) FROM titles WHERE file = files.id), spellings.words, forms,
            words.tags || properties || body, names, (SELECT json_group_array(tag) FROM tags WHERE file = files.id),
            (SELECT iif(successor IS NULL, 0 + strftime('%s', ends), 0) FROM standings WHERE file = files.id)
        FROM json_each(?) CROSS JOIN files ON files.path = value
        CROSS JOIN spellings ON file = files.id CROSS JOIN words ON words.rowid = files.id""",
        (json.dumps(paths),),
    )
    found = [
        {
            "id": document_id(vault_id, path),
            "vault": vault_id,
            "path": path,
            "names": [" ".join(map(token, name.split())) for name in json.loads(names)],
            "nameStems": [" ".join(map(token, name.split())) for name in name_stems.split("\n")],
            # Meilisearch prefers a match near the start, so this order stands in for how often a word is used.
            "stems": " ".join(token(each) for each, _ in Counter(stems.split()).most_common()),
            "words": " ".join(word for word in words.split() if token(word) == word),
            "length": len(words),
            "tags": [tag.encode().hex() for tag in json.loads(tags)],
            "folder": path.split("/")[0].encode().hex() if "/" in path else [],
            "ends": ends,
            "forms": [form_number(*each) for each in stemmed_forms(forms.split())],
        }
        for path, names, words, forms, stems, name_stems, tags, ends in rows
    ]
    return connection.execute("SELECT head FROM mark").fetchone()[0], found


def form_number(root: str, stem: str) -> int:
    """A hash in which one root's forms are neighbours, so that a filter can ask for them all. A float holds it."""
    return zlib.crc32(root.encode()) * _STEMS_PER_ROOT + zlib.crc32(stem.encode()) % _STEMS_PER_ROOT


def other_forms(root: str, stem: str) -> str:
    """A filter for the documents that have a word with this root and another stem."""
    own = form_number(root, stem)
    first = own - own % _STEMS_PER_ROOT
    return f"forms {first} TO {own - 1} OR forms {own + 1} TO {first + _STEMS_PER_ROOT - 1}"


def token(word: str) -> str:
    """Meilisearch would cut our character pairs and symbols in its own way, so they go as Latin letters and digits."""
    return word if word.isalnum() and not is_unspaced(word) else f"u{word.encode().hex()}"


def _one_of(attribute: str, ids: Sequence[str]) -> str:
    return f"{attribute} IN {json.dumps(list(ids))}"


def _cursors(result: dict[str, Any]) -> dict[str, Cursor]:
    return {hit["cursorOf"]: Cursor(tuple(hit["commits"]), hit["recipe"]) for hit in result["hits"]}
