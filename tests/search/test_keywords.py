"""Keywords as people type them."""

from kh_core.search.library import Query
from tests.support.hub import prose

BOTH = ("keyword", "hybrid")


def keys(library, text, mode="keyword", allowed=None, **options):
    return [hit.key for hit in library.search(Query(text, mode=mode, **options), allowed=allowed).hits]


def fill(hub, texts):
    for key, text in texts.items():
        hub.write(key, text)
    hub.write_pages(8)
    hub.synchronise()


def test_accents_identifiers_and_acronyms_are_found_however_they_are_typed(hub, library):
    cases = {
        "The crème brûlée is served in Besançon and Łódź.": ["creme brulee", "Besancon", "LODZ", "bru\u0302le\u0301e"],
        "Smørrebrød on the Hauptstraße.": ["smorrebrod", "hauptstrasse"],
        "A plain cafe in Sao Paulo.": ["café", "São"],
        "Tiếng Việt, Αθήνα, ёлка.": ["tieng viet", "αθηνα", "елка"],
        "Call fetchLedgerRows on the XMLGateway.": ["fetchledgerrows", "ledger", "fetch_ledger_rows", "gateway"],
        "Raise max\\_wal\\_size.": ["maxWalSize", "wal", "maxwalsize"],
        "See ERR-4012.": ["err4012", "4012"],
        "Ask IT about the WHO guidance.": ["IT", "WHO", "what does IT say"],
        "It is not known who rang. THE END, AND SO ON.": ["rang", "AND"],
    }
    fill(hub, {f"case{number}.md": text for number, text in enumerate(cases)})
    expected = {query: [f"case{number}.md"] for number, queries in enumerate(cases.values()) for query in queries}
    expected |= {"it": [], "cafe AND paulo": ["case2.md"], "WHERE IS THE PLAIN CAFE": ["case2.md"]}
    assert {query: keys(library, query) for query in expected} == expected


def test_a_whole_identifier_or_a_quoted_phrase_ranks_ahead_of_its_scattered_words(hub, library):
    cases = {
        "max_wal_size": ("Set db.max_wal_size", "size max wal " * 3),
        "fetchLedgerRows": ("Call fetchLedgerRows()", "rows fetch ledger " * 3),
        "ERR-4012": ("It gives (ERR-4012)", "4012 err " * 3),
        "v2.3.1": ("Fixed in v2.3.1", "v2.31 and v2.1.3 and v2.3.10"),
        "__init__": ("Define `__init__`", "init " * 3),
        '"refund of the fee"': ("A **Refund** of\nthe fee", "fee refund refunds of the fees"),
        "why “creme anglaise” splits": ("La crème anglaise", "anglaise creme splits why"),
        '"to be or not to be"': ("To be, or not to be", "not to be or to be"),
        "\"user's (own) choice": ("", "user's own choice"),
        '"notice period"': ("请看notice period的规定", "period notice. Notices period " * 3),
        '"会議室を予約"': ("東京の会議室を予約します", "予約 会議室を 室を予"),
    }
    texts = {}
    for number, (whole, scattered) in enumerate(cases.values()):
        texts |= {f"{number}whole.md": f"{whole}. {prose(number)}", f"{number}scattered.md": scattered}
    fill(hub, texts)
    for number, (query, (whole, _)) in enumerate(cases.items()):
        for mode in BOTH:
            found = keys(library, query, mode)
            assert found[0] == f"{number}{'whole' if whole else 'scattered'}.md", (query, mode)
            assert f"{number}scattered.md" in found or "not to be" in query
    assert keys(library, "should I raise max_wal_size")[0] == "0whole.md"
    for text in ('"', '""', '" "', '"(" "[a-" "\\"', f'"{"a.b " * 900}"', f"a_{'b' * 3000}", '"***"', "«»“"):
        assert keys(library, text, "hybrid"), text


def test_a_copy_is_found_by_its_name_only_by_readers_who_may_see_it(hub, library):
    hub.sources["docs"]["workspaces"] = ["sales"]
    hub.sources["minutes"] = {"folder": "minutes", "workspaces": ["board"]}
    hub.save()
    shared = f"## One\n\n{prose(1)}\n\n## Two\n\nrevenue {prose(2)}\n"
    hub.write("old/Kookaburra-Q3-reports.md", shared, "minutes")
    fill(
        hub,
        {
            "summary.md": shared,
            "Zürich_SitePlan.txt": prose(3),
            "IT.md": prose(5),
            "a.md": f"---\ntitle: Wombat\n---\n{prose(4)}",
        },
    )
    assert not [text for text in hub.embedder.texts if "kookaburra" in text.lower() or "Wombat" in text]

    named = "old/Kookaburra-Q3-reports.md"
    for mode in BOTH:
        for query in ("kookaburra", "the Kookaburra report", "Kookaburra-Q3-reports.md"):
            assert keys(library, query, mode)[0] == keys(library, query, mode, ["board"])[0] == named, (query, mode)
        assert keys(library, "zurich site plan", mode)[0] == "Zürich_SitePlan.txt"
        assert keys(library, "IT", mode)[0] == "IT.md"
        assert keys(library, "wombat", mode)[0] == "a.md"
    assert keys(library, "kookaburra", "hybrid", min_similarity=0.9, per_document=1) == [named]
    assert (keys(library, "kookabura", allowed=["board"])[:1], keys(library, "wombta")) == ([named], ["a.md"])
    assert "kookaburra" not in library.search(Query("kookabura", mode="keyword"), allowed=["sales"]).notice
    assert library.search(Query("kookaburra revenue", mode="keyword")).hits[0].headings == ["Two"]
    assert keys(library, "kookaburra", allowed=["sales"]) == keys(library, "txt") == keys(library, "old") == []

    (hub.home / "minutes" / named).rename(hub.home / "minutes" / "Numbat.md")
    hub.synchronise()
    assert (keys(library, "kookaburra"), keys(library, "numbat")) == ([], ["Numbat.md"])


def test_a_file_that_the_query_names_comes_first_however_far_its_text_is(hub, library):
    hub.write("red-kookaburra.md", prose(1))
    for number in range(2, 5):
        hub.write(f"{number}.md", "the " * 9 * (number - 1) + prose(number))
    hub.synchronise()
    hits = library.search(Query("the kookaburra")).hits
    assert (hits[0].key, hits[0].similarity) == ("red-kookaburra.md", min(hit.similarity for hit in hits))


def test_figures_codes_and_pointed_words_are_found_however_they_are_typed(hub, library):
    cases = {
        "The boiler came to £48,750.00.": ["48750", "48.750", "48 750", '"48,750"'],
        "Kjelen kostet 61 320 kroner, oder 7.415 Euro, CHF 9'125.": ["61320", "61,320", "7415", "9125"],
        "Sold 1,23,456 and 88214.": ["123456", "88,214"],
        "Order 47.02.19.063, QRT.0816-45 or 553/7781.": ["470219063", "QRT081645", "47-02-19-063", "5537781"],
        "Fit XB339017.": ["XB-3390-17", "xb 339017"],
        "Revenue in FY2018 and FY16.": ["2018", "2016", "FY2016"],
        "Costs in 2031.": ["FY2031", "FY31", "2031Q2"],
        "יֵשׁ מִגְדָּל, ספר. كَتَبَ والمدرسة за\u0301мок Dach\u00adziegel": [
            "מגדל",
            "סֵפֶר",
            "كتب",
            "المدرسة",
            "замок",
            "Dachziegel",
        ],
        "Written in C#.": ["C#", "c# code", "csharp"],
        "Written in C++20.": ["C++", "c++ code"],
        "Written in C, where pi is 3.14159.": ["C"],
        "Die Haftpflichtversicherung zahlt die Handwerkerrechnung.": ["Versicherung", "Rechnung", "Pflicht"],
    }
    fill(hub, {f"case{number}.md": text for number, text in enumerate(cases)})
    expected = {query: [f"case{number}.md"] for number, queries in enumerate(cases.values()) for query in queries}
    expected |= {"314159": []}
    assert {query: keys(library, query) for query in expected} == expected


def test_a_compound_and_its_parts_find_each_other_after_the_word_itself(hub, library):
    hub.dataset["recipe"]["language"] = ["german", "dutch", "norwegian", "english"]
    hub.save()
    texts = {
        "compound.md": "Die Haftpflichtversicherungen zahlen den Wasserschaden nur mit einer Handwerkerrechnung.",
        "alone.md": "Wir haben die Versicherung gestern bei der Zentrale in Hamburg schriftlich gekündigt.",
        "dutch.md": "De fietsenstalling naast het kantoorgebouw is vandaag voor alle medewerkers gesloten.",
        "norwegian.md": "Alle ansatte kan låne en firmabil når de skal besøke kundene våre på Vestlandet.",
        "english.md": "The report on the cold war was written for all of the people who are in the office.",
    }
    fill(hub, texts)
    expected = {
        "Versicherung": ["alone.md", "compound.md"],
        "Rechnungen": ["compound.md"],
        "Wasser": ["compound.md"],
        "Reiseversicherung": ["alone.md"],
        "stalling": ["dutch.md"],
        "gebouwen": ["dutch.md"],
        "bilen": ["norwegian.md"],
        "cold war": ["english.md"],
        "what was the war": ["english.md"],
        "wer hat die Zentrale": ["alone.md"],
    }
    assert {query: keys(library, query) for query in expected} == expected

    (hub.docs / "compound.md").write_text("Die Haftpflichtversicherung zahlt den Schaden nur mit einem Beleg.")
    hub.synchronise()
    assert hub.sql("select lexeme, chunks from long_words where lexeme ~ '^ha[fn]'") == [("haftpflichtversicher", 1)]
    hub.kh("withdraw", "compound.md", "--yes")
    assert hub.sql("select from long_words where lexeme ~ '^ha[fn]'") == []


def test_a_word_that_matches_nothing_is_searched_as_the_nearest_that_the_reader_may_see(hub, library):
    hub.sources["docs"]["workspaces"] = ["sales"]
    hub.sources["minutes"] = {"folder": "minutes", "workspaces": ["board"]}
    hub.save()
    hub.write("merger.md", "The merger with Marchbanks, a carton maker, and its Kassenbuchprüfung.", "minutes")
    fill(hub, {"terms.md": "The warranty covers accommodation, as the management received a cartoon. Договор."})

    def search(text, allowed=None, **options):
        answer = library.search(Query(text, mode="keyword", **options), allowed=allowed)
        return [hit.key for hit in answer.hits], "".join((answer.notice or "").split('"')[1:2])

    mended = {
        "warrenty": "warranty",
        "Recieved": "received",
        "managemnt": "management",
        "дагавор": "",
        "догавор": "договор",
    }
    mended |= {"acomodation": "accommodation", "warranty": "", "warrenty_id": "", '"warrenty"': "", "WARRENTY": ""}
    assert {word: search(word)[1] for word in mended} == mended
    assert search("what does the warrenty say of parcels and pallets") == (["terms.md"], "")
    assert keys(library, "warrenty", "hybrid", min_similarity=0.9) == ["terms.md"]

    secret = {"Marchbancs": "marchbanks", "buchprüf": "kassenbuchprufung", "Marchbanks": "", "carton": ""}
    assert {word: search(word, ["board"]) for word in secret} == {
        word: (["merger.md"], nearest) for word, nearest in secret.items()
    }
    # The other workspace's carton must not keep the word from being mended, which would show that it is there.
    without = {word: ([], "") for word in secret} | {"carton": (["terms.md"], "cartoon")}
    assert {word: search(word, ["sales"]) for word in secret} == without
    assert {word: search(word, workspaces=["sales"]) for word in secret} == without


def test_a_word_that_is_common_in_another_workspace_is_mended_like_any_other(hub, library):
    hub.sources["docs"]["workspaces"] = ["sales"]
    hub.sources["minutes"] = {"folder": "minutes", "workspaces": ["board"]}
    hub.save()
    hub.write("boxes.md", "".join(f"## {number}\n\ncarton {number}\n\n" for number in range(520)), "minutes")
    fill(hub, {"terms.md": "A cartoon."})
    assert keys(library, "carton", allowed=["sales"]) == ["terms.md"]
    assert set(keys(library, "carton", allowed=["board"]) + keys(library, "cartn", allowed=["board"])) == {"boxes.md"}


def test_names_and_other_scripts_are_read_as_typed_like_any_other_text(hub, library):
    hub.dataset["recipe"]["language"] = ["english", "german"]
    hub.save()
    cases = {
        "C++ style.md": (prose(1), ["C++"]),
        "F#.md": (prose(2), ["F#"]),
        "c.md": (prose(3), ["C"]),
        "מִגְדָּל.md": (prose(4), ["מגדל"]),
        "chinese.md": ("使用C#开发，FY2019财年，请联系IT部门。", ["C#", "2019", "IT", "用C#写"]),
        "digits.md": (
            "कुल ४८,७५० रुपये, المبلغ ٦١٬٣٢٠ ۱۴۰۳ کتیبه",
            ["48750", "४८७५०", "61,320", "٦١٣٢٠", "1403", "كتيبه"],
        ),
        "part.md": ("Fit AB\u20115521\u2011XQ.", ["AB5521XQ"]),
        "german.md": ("Die Mitarbeiterführung und die Kassenprüfung.", ["Fu\u0308hrung", "Kassenpru\u0308funk"]),
    }
    fill(hub, {key: text for key, (text, _) in cases.items()})
    expected = {query: [key] for key, (_, queries) in cases.items() for query in queries} | {"md": []}
    assert {query: keys(library, query) for query in expected} == expected
    ((head,),) = hub.sql("select kh.head()::text", server="platform")
    call = "select key from kh.search(%s, %s, mode => 'keyword')"
    assert hub.sql(call, head, "Fu\u0308hrung", role="reader") == [("german.md",)]
    library.search(Query("Fu\u0308hrung"))
    assert hub.embedder.texts[-1] == "Führung"
