"""The counts that ranking rests on."""

import random

from keepyard.index import postings, search


def test_counts_are_the_same_whether_built_at_once_or_write_by_write(yard):
    agent = yard.imported({"a.md": "---\ntags: [Otters]\n---\nOtters bought ½ ⑴ 发布新版", "b.md": "an otter, a heron"})
    agent.put("b.md", f"Buying ÖTTERS नमस्ते {'x' * 60} otter")
    agent.put("c.md", "Yearly yaks")
    index = yard.storage("alice/imported").index

    def counts(connection):
        return {term: tuple(rest) for term, *rest in connection.execute("SELECT * FROM vocabulary")}

    def grades(connection):
        paths = dict(connection.execute("SELECT id, path FROM files"))
        rows = connection.execute("SELECT stem, grades FROM postings")
        return {(stem, paths[file]): grade for stem, row in rows for file, grade in postings.listed(row)}

    updated, graded = index.ask(counts), index.ask(grades)
    index.discard()
    assert (index.ask(counts), index.ask(grades)) == (updated, graded)
    assert (updated["otter"], updated["otters"], updated["buy"]) == ((1, 2, 5), (2, 0, 0), (0, 2, 2))


def test_scoring_only_the_likeliest_notes_finds_the_same_best_ones_as_scoring_all(yard, monkeypatch):
    chance = random.Random(3)

    def note():
        words = [f"w{int(chance.paretovariate(0.4))}x" for _ in range(chance.randrange(20, 600))]
        words += ["tide", *["harbour"] * int(chance.paretovariate(1))]
        chance.shuffle(words)
        return " ".join(words)

    agent = yard.imported({f"{'north' if number % 9 == 0 else 'south'}/{number}.md": note() for number in range(400)})
    queries = ["harbour", "harbour path:north", "harbour -w40x", "w40x", "w90x tide", "w60x w200x harbour w1x"]

    def answers():
        return [(page["total"], page["items"]) for query in queries if (page := agent("search", query=query, limit=5))]

    pooled = answers()
    assert all(total > search.POOL for total, _ in pooled)
    monkeypatch.setattr(search, "POOL", 1000)
    assert pooled == answers()


def test_pages_of_notes_that_all_tie_skip_and_repeat_nothing(yard):
    agent = yard.imported({f"{number:03}.md": "otter" for number in range(1, 260)})
    agent.put("000.md", "otter")
    seen, cursor = [], None
    while cursor or not seen:
        page = agent("search", query="otter", limit=45, cursor=cursor)
        seen, cursor = seen + [hit["path"] for hit in page["items"]], page["cursor"]
    assert sorted(seen) == [f"{number:03}.md" for number in range(260)]
