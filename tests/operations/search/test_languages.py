"""Words of any language, and what engineers type, are found alike on both engines."""

from contextlib import closing
from datetime import timedelta

import pytest

from keepyard.formats.marks import Marker
from keepyard.operations.search.query import Search, search
from support.meili import feed
from support.yard import Yard


@pytest.fixture(scope="module", params=["embedded", "meilisearch"])
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def yard(request, engine, tmp_path_factory):
    with closing(Yard(tmp_path_factory.mktemp(engine))) as installation:
        if engine == "meilisearch":
            request.getfixturevalue("meili").serve(installation)
        yield installation


def marked(agent, query):
    hits = search.run(agent.context, agent.context.vault(None), Search(query=query))
    snippet = hits.items[0].snippet
    return [snippet[start:end] for start, end in Marker(hits.stems)(snippet)]


def test_a_word_finds_its_other_forms_in_a_vault_of_many_languages(vault_of):
    notes = {
        "de": "Der Krankenversicherungsbeitrag für die Häuser ist gestiegen.",
        "de2": "Wir zahlen die Steuer auf den Umsatz.",
        "fr": "Nous avons vendu les chevaux et nous finissons la réunion.",
        "es": "Las niñas cantaban canciones en el patio.",
        "pt": "As informações não foram enviadas para os diretores.",
        "pl": "Rozmawialiśmy o nowych książkach, które są w bibliotece.",
        "fi": "Me asumme vanhoissa taloissa, ja se on mukavaa.",
        "id": "Kami akan membeli tiket untuk perjalanan itu.",
        "tr": "İSTANBUL'DA IŞIKLAR ve faturalarımız için bir toplantı.",
        "ru": "Мы обсуждали договоры с новыми поставщиками.",
        "el": "Οι άνθρωποι διαβάζουν.",
        "ar": "ذهبنا إلى المدينة وبالمكتبة قرأنا",
        "he": "דיברנו על זה ובפגישה החלטנו",
        "ko": "서울에서 책을 샀습니다",
        "ja": "会議室を予約しました",
        "th": "วันนี้เราประชุมเรื่องงบประมาณ",
        "mixed": "The deploy is done and the team is happy with it. Die Rechnungen wurden aber noch nicht bezahlt.",
    }
    agent = vault_of({f"{name}.md": text for name, text in notes.items()})
    expected = {"Versicherung": "de", "Beitrag": "de", "Haus": "de", "Umsatzsteuer": "de2", "cheval": "fr"}
    expected |= {"finir": "fr", "cantar": "es", "informação": "pt", "książka": "pl", "ksiazka": "pl", "talon": "fi"}
    expected |= {"beli": "id", "istanbul": "tr", "ışık": "tr", "faturası": "tr", "поставщик": "ru", "ανθρώπων": "el"}
    expected |= {"مكتبة": "ar", "المكتبة": "ar", "פגישה": "he", "הפגישה": "he", "서울은": "ko", "책이": "ko"}
    expected |= {"予約": "ja", "งบประมาณ": "th", "Rechnung": "mixed", "deploying": "mixed"}
    # The space says that the word is whole, so that none is found as the start of a longer one.
    found = {query: "".join(agent.finds(f"{query} ")[:1]).removesuffix(".md") for query in expected}
    assert found == expected
    shown = {"cheval ": ["chevaux"], "поставщик ": ["поставщиками"], "予約": ["予約"], "istanbul ": ["İSTANBUL"]}
    assert {query: marked(agent, query) for query in shown} == shown
    assert agent.finds('"новый поставщик"') == ["ru.md"]
    assert agent.finds("договор -поставщик") == agent.finds('"les finissons"') == []


def test_accents_rank_but_are_not_needed(vault_of):
    agent = vault_of(
        {"1.md": "Tôi bán nhà", "2.md": "Tôi có bạn", "3.md": "Tôi mua bàn", "4.md": "ilik", "5.md": "ılık"}
    )
    assert [agent.finds(word)[0] for word in ("bán", "bạn", "BA\u0300N", "ılık")] == ["1.md", "2.md", "3.md", "5.md"]
    assert sorted(agent.finds("ban")) == ["1.md", "2.md", "3.md"]


def test_english_words_do_not_match_as_another_language_would_have_them(vault_of):
    agent = vault_of({"en.md": "The planet is in the cart.", "de.md": "Wir haben das nicht gewusst."})
    assert agent.finds("plan ") == agent.finds("car ") == []


def test_identifiers_names_in_code_and_emoji_are_told_apart(vault_of):
    notes = {f"ADR-{number}": "This ADR was agreed on 12 May. ADR review at 12." for number in range(20, 60)}
    notes |= {
        "minutes": f"{'We talked at length about nothing. ' * 40}See ADR-12.",
        "camel": "Call `refreshInvoiceCache()` nightly.",
        "snake": "Set purge_ledger_rows to true.",
        "sharp": "We write C# on .NET here.",
        "plus": "We write C++17 here.",
        "vitamin": "Take vitamin C with a net, says example.net.",
        "launch": "Shipped🚀 with 👍🏽 and ❤️",
    }
    agent = vault_of({f"{name}.md": text for name, text in notes.items()})
    assert agent.finds("ADR-12")[0] == agent.finds("What does adr-12 say?")[0] == "minutes.md"
    only = {"invoice cache": "camel", "refreshinvoicecache": "camel", "ledger rows": "snake", "C#": "sharp"}
    only |= {"purgeLedgerRows": "snake", "c++": "plus", "vitamin C ": "vitamin", ".NET": "sharp", "write -C#": "plus"}
    only |= {"🚀": "launch", "👍": "launch", "❤": "launch", '"invoice cache"': "camel"}
    assert {query: agent.finds(query) for query in only} == {query: [f"{name}.md"] for query, name in only.items()}
    assert {"sharp.md", "plus.md"}.isdisjoint(agent.finds("vitamin C"))
    assert agent.finds("shipped -🚀") == agent.finds("🎉") == agent.finds("F#") == []
    shown = {"invoice nightly": ["Invoice", "nightly"], "C# .NET": ["C#", ".NET"], "🚀": ["🚀"], "c++": ["C++"]}
    assert {query: marked(agent, query) for query in shown} == shown


def test_a_time_in_the_query_favours_its_notes(vault_of, yard):
    today = yard.services.clock().date()
    days = {"week": today - timedelta(7), "march": "2021-03-09", "old": "2020-01-05"}
    notes = {f"{name}.md": f"---\ndate: {day}\n---\nWe settled the budget and much else." for name, day in days.items()}
    notes |= {f"2019-01-01 {number}.md": "Last week the budget, the budget. In March 2021." for number in range(40)}
    agent = vault_of(notes)
    agent.put("fresh.md", "A word on the budget and on much else that came up.")
    feed(yard)
    assert (
        agent.finds("budget last week")[0]
        == agent.items("search", query="What happened last week?")[0]["path"]
        == "week.md"
    )
    assert agent.items("search", query="the budget in March 2021")[0]["path"] == "march.md"
    assert agent.finds("budget today")[0] == "fresh.md"


def test_a_filter_on_a_property_that_no_note_has_says_so(vault_of):
    vault_of({"secret.md": "---\ncategory: x\nsalary: 9\n---\n"}, "bob/private")
    agent = vault_of({"a.md": "---\ncategories: [books]\n---\nDune"})
    for query in ("category:books", "has:category", "[category:books] dune", "category:>3"):
        (warning,) = agent("search", query=query, allVaults=True)["warnings"]
        assert "category" in warning and "categories" in warning
    assert "salary" not in agent("search", query="salar:9", allVaults=True)["warnings"][0]
    for query in ("categories:films", "https://example.org/a", "std::vector", "tag:none", "app.py:42 localhost:80"):
        assert "warnings" not in agent("search", query=query)


def test_an_updated_index_knows_the_same_roots_as_a_rebuilt_one(vault_of, yard):
    agent = vault_of(
        {"a.md": "Die Krankenversicherung und die Häuser", "b.md": "Nous avons des chevaux"}, "alice/roots"
    )
    agent.put("b.md", "Das ist eine Hausratversicherung")
    agent.put("c.md", "Faturalarımız için bir toplantı")
    index = yard.storage("alice/roots").index

    def state():
        rows = index.ask(lambda connection: sorted(connection.execute("SELECT root, stem, files FROM forms")))
        return rows, [agent.items("search", query=query) for query in ("Versicherung ", "cheval ", "fatura ")]

    feed(yard)
    updated = state()
    index.discard()
    assert state() == updated and [len(hits) for hits in updated[1]] == [2, 0, 1]
