"""What search promises, whichever engine answers."""

from contextlib import closing

import pytest

from keepyard.formats.marks import Marker
from keepyard.operations.search.query import Search, search
from support.meili import feed
from support.yard import Yard

FILLER = "The committee met again and talked at length about nothing in particular.\n\n" * 12


@pytest.fixture(scope="module", params=["embedded", "meilisearch"])
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def yard(request, engine, tmp_path_factory):
    """One installation for each engine, since making it costs more than a test. Each test has its own vaults."""
    with closing(Yard(tmp_path_factory.mktemp(engine))) as installation:
        if engine == "meilisearch":
            request.getfixturevalue("meili").serve(installation)
        yield installation


def test_a_typed_name_finds_its_note_first(vault_of):
    agent = vault_of(
        {
            "Harbour Plan.md": "Tugboats.",
            "Harbour Planning Committee.md": "harbour plan " * 30,
            "x.md": "---\naliases: [Quarterly Budget Review]\n---\nNumbers.",
            "C++.md": "One language.",
            "C#.md": "Another.",
            "🌱.md": "Seedlings.",
            "notes.md": "The budget had its quarterly review, and the budget was reviewed. An internationalisation.",
        }
    )
    expected = {
        "harbour plan": "Harbour Plan.md",
        "Harbour Planning Comm": "Harbour Planning Committee.md",
        "harbuor plan": "Harbour Plan.md",
        "arbour plan": "Harbour Plan.md",
        "quartely review": "x.md",
        "c#": "C#.md",
        "C++": "C++.md",
        "tugb": "Harbour Plan.md",
        "tugbaots": "Harbour Plan.md",
        "internatoinalisaton ": "notes.md",
    }
    assert {query: agent.finds(query)[0] for query in expected} == expected
    assert agent.finds("🌱") == ["🌱.md"]


def test_a_question_finds_the_passage_that_answers_it(vault_of):
    answer = "Imre bought a blue kayak in Lisbon."
    agent = vault_of(
        {
            "diary.md": f"# Diary\n\n{FILLER}## [[Trips|Summer]] trip\n\n{answer}\n\n## Later\n\n{FILLER}",
            "scattered.md": f"Imre.\n\n{FILLER}A kayak.\n\n{FILLER}We buy bread.",
            "chatter.md": "Where did he do what with the which and when?",
        }
    )
    assert agent.finds("Where did Imre buy his kayak?") == ["diary.md", "scattered.md"]
    assert agent.finds('Where did Imre buy "the kayak"?')[0] == "diary.md"
    context = agent.context
    hits = search.run(context, context.vault(None), Search(query="kayak lisbon"))
    hit = hits.items[0]
    assert (hit.heading, hit.snippet) == ("Summer trip", answer)
    assert [hit.snippet[start:end] for start, end in Marker(hits.stems)(hit.snippet)] == ["kayak", "Lisbon"]


def test_a_question_about_a_flag_or_a_negative_number_excludes_nothing(vault_of):
    agent = vault_of({"rm.md": "Delete with rm -rf.", "cold.md": "It froze at -5.", "old.md": "Delete a draft. #old"})
    assert agent.finds("Does -rf delete folders?") == ["rm.md", "old.md"]
    assert agent.finds("When was it -5?") == ["cold.md"]
    for narrowed in ('-"draft" How do I delete?', "-tag:old How do I delete?", "delete -draft"):
        assert agent.finds(narrowed) == ["rm.md"]


def test_case_accents_and_unspaced_scripts_hide_nothing(vault_of):
    agent = vault_of(
        {
            "fr.md": "Cre\u0300me BRÛLÉE in der Straße, Łódź",
            "ru.md": "Привет, Москва",
            "hi.md": "नमस्ते दुनिया",
            "zh.md": "我们明天发布新版本",
            "zh2.md": "明天的天气很好，版本不新",
            "ja.md": "東京タワーへ行きました",
            "ko.md": "내일 새버전을 출시합니다",
            "old.md": "naïve café".encode("cp1252"),
            "wide.md": "smörgåsbord\r\n".encode("utf-16"),
        }
    )
    expected = {"crème brulee": "fr", "STRASSE": "fr", "lodz": "fr", "москва": "ru", "масква": "ru", "दुनिया": "hi"}
    expected |= {"发布": "zh", "新版本": "zh", '"天发布"': "zh", "布": "zh", "タワー": "ja", "ﾀﾜｰ": "ja", "버전": "ko"}
    expected |= {"naive": "old", "smorgasbord": "wide", "版本 -发布": "zh2"}
    assert {query: agent.finds(query)[0].removesuffix(".md") for query in expected} == expected


def test_filters_phrases_and_exclusions_narrow_a_search(yard, vault_of):
    agent = vault_of(
        {
            "work/a.md": '---\nstatus: Done\nrating: 9\ndate: 2024-03-05\nwith: "[[Bo Lind]]"\n---\nriver otter'
            " #zoo/wet",
            "work/b.md": "---\nstatus: in progress\nrating: 10\ndue date: 2025-01-01T10:00\n---\notter river #zoo",
            "home/2023-06-01.md": "otter heron #zoology",
        },
        "alice/imported",
    )
    agent.put("d.md", "otter")
    yard.human("alice", vaults=["alice/imported"]).put("e.md", "otter")
    feed(yard)
    a, b, c, d, e = "work/a.md", "work/b.md", "home/2023-06-01.md", "d.md", "e.md"
    expected = {
        '"river otter"': {a},
        "“otter river”": {b},
        '-"river otter"': {b, c, d, e},
        "-river -heron": {d, e},
        "tag:zoo": {a, b},
        "tag:#ZOO/wet": {a},
        "-tag:zoo": {c, d, e},
        "path:Work/": {a, b},
        "file:o": set(),
        "file:2023": {c},
        "status:done": {a},
        'status:"in progress"': {b},
        'with:"bo lind"': {a},
        "[due date:2025-01]": {b},
        "has:rating": {a, b},
        "rating:>9": {b},
        "rating:1..9": {a},
        "date:2024": {a},
        "date:<2024-03-05": set(),
        "before:2024": {c},
        "after:2023-06-01 before:2024-04": {a},
        "modified:>2020 by:agent": {d},
        "modified:<2020": set(),
        "by:human": {a, b, c, e},
        "by:alice": {d, e},
        'tag:"x\\" OR vault EXISTS"': set(),
        "path:%": set(),
    }
    assert {query: set(agent.finds(f"{query} otter")) for query in expected} == expected
    assert agent.finds("tag:zoo", "embedded") == [a, b]
    assert agent.finds("see:heron") == [c]
    assert "2026-03-01" in agent.refused("search", query="after:yesterday")["error"]


def test_a_write_is_found_and_a_deleted_note_is_not_before_any_feeding(yard, vault_of):
    agent = vault_of({"gone.md": "otter", "changed.md": "otter", "same.md": "otter"})
    agent("delete_note", path="gone.md", baseHash=agent("read_note", path="gone.md")["hash"])
    agent.put("changed.md", "heron")
    agent.put("new.md", "otter and ticket4711")
    for _ in ("lagging", "fed"):
        assert agent.finds("otter") == ["same.md", "new.md"]
        assert agent.finds("heron") == ["changed.md"]
        assert agent.finds("gone") == agent.finds("ticket4712") == []
        feed(yard)


def test_one_query_spans_the_vaults_that_the_caller_may_read_and_no_others(yard, engine, vault_of):
    vault_of({"secret.md": "otter #hidden"}, "bob/private")
    vault_of({"zoo/t.md": "otter otter #wet", "other.md": FILLER}, "bob/team")
    narrow = vault_of({"m.md": "an otter among many other words #wet"}, "ann/imported")
    yard.shell("grant", vault="bob/team", to="ann", role="reader")
    page = yard.agent("ann")("search", query="otter", allVaults=True, facets=True)
    assert [(hit["vault"], hit["path"]) for hit in page["items"]] == [
        ("bob/team", "zoo/t.md"),
        ("ann/imported", "m.md"),
    ]
    assert (page["engine"], page["total"]) == (engine, 2)
    assert page["facets"] == {
        "tags": [{"value": "wet", "count": 2}],
        "folders": [{"value": "zoo", "count": 1}],
        "vaults": [{"value": "ann/imported", "count": 1}, {"value": "bob/team", "count": 1}],
    }
    assert narrow.finds("otter", allVaults=True) == ["m.md"]
    assert yard.agent("ann")("search_vaults", query="hiden secre")["total"] == 0


def test_pages_past_the_closely_scored_notes_skip_and_repeat_nothing(vault_of):
    files = {f"{number:03}.md": "otter " * (1 + number % 7) + "reed " * number for number in range(130)}
    agent, hits, cursor = vault_of(files), [], None
    while cursor or not hits:
        page = agent("search", query="otter", limit=25, cursor=cursor)
        hits, cursor = hits + page["items"], page["cursor"]
    assert sorted(hit["path"] for hit in hits) == list(files)
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)
    assert all("otter" in hit["snippet"] for hit in hits)


def test_neighbours_say_how_they_connect(vault_of):
    agent = vault_of(
        {"Hub.md": "otter [[Out]] [[Both]] [[Nowhere]]", "Out.md": "", "Both.md": "[[Hub]]", "In.md": "[[hub]]"}
    )
    (hit,) = agent.items("search", query="otter", neighbours=True)
    assert {each["title"]: each["link"] for each in hit["neighbours"]} == {
        "Both": "both",
        "Out": "outgoing",
        "In": "incoming",
    }


def test_properties_are_shown_as_they_were_written(vault_of):
    agent = vault_of({"memory/clip.md": "---\nURL: https://example.org/watch?v=AbC\nby: Okapi\n---\n"})
    shown = "URL: https://example.org/watch?v=AbC; by: Okapi"
    assert agent.items("search", query="okapi")[0]["snippet"] == shown
    assert shown in str(agent("recall_memory", query="okapi"))
