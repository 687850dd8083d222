"""The counts that ranking rests on."""


def test_counts_are_the_same_whether_built_at_once_or_write_by_write(yard):
    agent = yard.imported({"a.md": "---\ntags: [Otters]\n---\nOtters bought ½ ⑴ 发布新版", "b.md": "an otter, a heron"})
    agent.put("b.md", f"Buying ÖTTERS नमस्ते {'x' * 60} otter")
    agent.put("c.md", "Yearly yaks")
    index = yard.store("alice/imported").index

    def counts(connection):
        return {term: tuple(rest) for term, *rest in connection.execute("SELECT * FROM vocabulary")}

    updated = index.ask(counts)
    index.discard()
    assert index.ask(counts) == updated
    assert (updated["otter"], updated["otters"], updated["buy"]) == ((1, 2, 5), (2, 0, 0), (0, 2, 2))
