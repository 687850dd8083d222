"""How often the `search` tool finds the right note, and how fast, on each engine.

cd tests && python -m bench.search_quality DATA_FOLDER [--semantic]

The folder holds `locomo/` (a vault for each conversation, with NAME.questions.json beside it) and `obsidian-hub/`.
"""

import argparse
import json
import random
import re
import string
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import mean

from bench.wire import Wire, percentile, timed
from keepyard.formats.note import parse_note
from keepyard.formats.text import decode
from support.meili import Meilisearch
from support.programs import eventually
from support.yard import Yard

_CJK_RUN = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]{6,}")


def with_typo(text, chance):
    """One letter of a word of five or more is dropped, added, changed, or swapped with the next."""
    word = chance.choice(list(re.finditer("[A-Za-z]{5,}", text)))
    while True:
        at, letter = chance.randrange(word.start(), word.end() - 1), chance.choice(string.ascii_lowercase)
        middle = chance.choice(
            [text[at + 1], letter + text[at : at + 2], letter + text[at + 1], text[at + 1] + text[at]]
        )
        if (mistyped := text[:at] + middle + text[at + 2 :]).lower() != text.lower():
            return mistyped


def known_item_queries(vault, count, seed):
    """For each measure: how far down the note may be, the target, and (query, right paths) pairs."""
    chance = random.Random(seed)
    texts = {str(file.relative_to(vault)): decode(file.read_bytes()).text for file in sorted(vault.rglob("*.md"))}
    texts = {path: text for path, text in texts.items() if "/." not in f"/{path}"}
    titles = {path: parse_note(path, text).title for path, text in texts.items()}
    uses = Counter(title.lower() for title in titles.values())
    unique = [(title, {path}) for path, title in titles.items() if uses[title.lower()] == 1]

    def sample(items):
        return chance.sample(items, min(count, len(items)))

    def two_words(title):
        found = re.findall("[A-Za-z]{5,}", title)
        return " ".join(found[at] for at in sorted(chance.sample(range(len(found)), 2)))

    def having(pattern):
        return sample([item for item in unique if re.search(pattern, item[0])])

    runs = sorted({run for text in texts.values() for run in _CJK_RUN.findall(text)})
    inner = [run[(at := chance.randrange(1, len(run) - 4)) : at + chance.choice((2, 3, 4))] for run in sample(runs)]
    return {
        "exact title, success@1": (1, 1.0, sample(unique)),
        "title prefix, success@1": (
            1,
            0.95,
            [(title[: -(len(title) // 5)], right) for title, right in having(".{10}")],
        ),
        "title with a typo, success@1": (
            1,
            0.98,
            [(with_typo(t, chance), right) for t, right in having("[A-Za-z]{5}")],
        ),
        "two title words with a typo, success@5": (
            5,
            0.90,
            [
                (with_typo(two_words(title), chance), right)
                for title, right in having("[A-Za-z]{5}[^A-Za-z].*[A-Za-z]{5}")
            ],
        ),
        "CJK word inside a sentence, hit@5": (5, 0.99, [(w, {p for p in texts if w in texts[p]}) for w in inner]),
    }


def report(label, value, target, count):
    print(f"  {label:42} {value:.3f}  (target {target:.2f}, {count} queries){'' if value >= target else '  MISSED'}")


def speed(times):
    print(f"  {'time over MCP':42} p50 {percentile(times, 50):.1f} ms, p95 {percentile(times, 95):.1f} ms")


def questions(tool, conversations, targets):
    recalls, ranks, times = [], [], []
    for conversation in conversations:
        for question in json.loads(conversation.with_name(f"{conversation.name}.questions.json").read_bytes()):
            if question["category"] <= 4 and (evidence := set(question["evidence"])):
                hits = timed(times, tool, "search", query=question["text"], limit=10, vault=conversation.name)
                right = [hit["path"] in evidence for hit in hits]
                recalls.append(sum(right[:5]) / len(evidence))
                ranks.append(1 / (right.index(True) + 1) if any(right) else 0)
    report("LoCoMo recall@5", mean(recalls), targets[0], len(recalls))
    report("LoCoMo MRR@10", mean(ranks), targets[1], len(ranks))
    speed(times)


def known_items(tool, vault, measures):
    times = []
    for label, (depth, target, queries) in measures.items():
        found = [
            any(hit["path"] in right for hit in timed(times, tool, "search", query=query, vault=vault)[:depth])
            for query, right in queries
        ]
        report(label, mean(found), target, len(found))
    speed(times)


def serving(yard, agent, vaults, engine):
    """A server that has finished building whatever is configured, and answers with the engine expected."""
    started, server = time.perf_counter(), yard.serve_process()

    def is_ready(name):
        time.sleep(0.3)
        server.http(agent).get(f"/api/v1/vaults/alice/{name}/search?query=a")
        status = agent("search_status", vault=name)
        return {status["meilisearch"]["state"], status["semantic"]["state"]} <= {"off", "ready"}

    for name in vaults:
        eventually(lambda name=name: is_ready(name), 3600)
        assert server.http(agent).get(f"/api/v1/vaults/alice/{name}/search?query=a").json()["engine"] == engine
    print(f"  {'start until built':42} {time.perf_counter() - started:.1f} s")
    return server


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--semantic", action="store_true", help="also measure LoCoMo with the semantic index")
    parser.add_argument(
        "--engines", nargs="+", default=["embedded", "meilisearch"], choices=["embedded", "meilisearch"]
    )
    parser.add_argument("--queries", type=int, default=200, help="how many for each measure on obsidian-hub")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    hub, conversations = options.data / "obsidian-hub", sorted(filter(Path.is_dir, (options.data / "locomo").iterdir()))
    measures = known_item_queries(hub, options.queries, options.seed)
    with tempfile.TemporaryDirectory() as folder, closing(Yard(Path(folder))) as yard, ExitStack() as cleanup:
        yard.configure(rate_limit=0, loop_guard=False)
        agent = yard.agent()
        for vault in (*conversations, hub):
            started = time.perf_counter()
            yard.shell("create_vault", name=f"alice/{vault.name}", source=str(vault))
        print(f"{hub.name}: import until searchable {time.perf_counter() - started:.1f} s")
        names = [conversation.name for conversation in conversations]
        for engine in sorted(options.engines):
            if engine == "meilisearch":
                cleanup.enter_context(closing(Meilisearch(durable=True))).serve(yard)
            print(f"{engine}, keywords only")
            yard.configure(semantic="never")
            with serving(yard, agent, [*names, hub.name], engine) as server:
                questions(Wire(server.url, agent.secret), conversations, (0.86, 0.80))
                known_items(Wire(server.url, agent.secret), hub.name, measures)
            if options.semantic:
                print(f"{engine}, with the semantic index")
                yard.configure(semantic="on-demand")
                with serving(yard, agent, names, engine) as server:
                    questions(Wire(server.url, agent.secret), conversations, (0.88, 0.80))


if __name__ == "__main__":
    main()
