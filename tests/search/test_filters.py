"""Filtering by metadata and by path, and listing what can be filtered."""

import re
from datetime import date
from itertools import product

import pytest

from kh_core.base.errors import UsageError
from kh_core.search.library import Filters, Query
from tests.support.hub import prose

NONE = "No document that you may see has the"
LONG = prose("long", 900)
FRONT_MATTER = {
    "net/a.md": "product: router\nversion: 2\ntags: [home, wifi]\nreviewed: 2026-03-01\nby: {team: ops}\ndraft: true",
    "net/b.md": "product: router\nversion: 10\ntags: wifi\nreviewed: 2026-03-01T23:30:00Z\nsizes: [1, 9]",
    "net_c.md": f"product: switch\nversion: '3.50'\nreviewed: 2026-03-02T00:30:00+02:00\nnote: {LONG}",
    "d.md": 'product: "o\'clock %s \\\\"\nversion: 3\ntags: []\nreviewed: 2026-02-30\ndraft: false',
}


@pytest.fixture
def described(hub):
    for key, fields in FRONT_MATTER.items():
        hub.write(key, f"---\n{fields}\n---\nwalrus {prose(key)}\n")
    hub.write("e.md", f"walrus {prose('e')}\n")
    hub.synchronise()
    return hub


def letters(found):
    return "".join(sorted(each.key[-4] for each in found))


def test_where_and_path_keep_the_same_documents_in_every_mode_and_in_the_list(described, library):
    cases = [
        ({}, "abcde"),
        ({"product": "router"}, "ab"),
        ({"product": "router", "version": {"gte": 3}}, "b"),
        ({"product": "o'clock %s \\"}, "d"),
        ({"unknown": "router"}, ""),
        ({"version": 3.5}, "c"),
        ({"version": "3"}, "d"),
        ({"version": {"gt": 2, "lt": "10"}}, "cd"),
        ({"sizes": {"gt": 2, "lt": 8}}, ""),
        ({"tags": "wifi"}, "ab"),
        ({"tags": {"in": ["home", "office"]}}, "a"),
        ({"tags": {"in": []}}, ""),
        ({"version": {"in": [2, "10"]}}, "ab"),
        ({"tags": {"not": "home"}}, "bcde"),
        ({"product": {"not": {"in": ["router", "switch"]}, "exists": True}}, "d"),
        ({"tags": {"exists": False}}, "cde"),
        ({"reviewed": "2026-03-01"}, "abc"),
        ({"reviewed": {"lte": date(2026, 3, 1)}}, "abc"),
        ({"reviewed": {"gt": "2026-03-01"}}, ""),
        ({"reviewed": {"gte": "2026-03-01T23:00:00Z"}}, "b"),
        ({"by.team": "ops"}, "a"),
        ({"draft": False}, "d"),
        ({"note": LONG}, "c"),
        ({"note": LONG[:-1]}, ""),
    ]
    for options, expected in [
        *(({"where": where}, expected) for where, expected in cases),
        ({"path": "net/"}, "ab"),
        ({"path": "net_"}, "c"),
        ({"path": "net", "where": {"version": {"lt": 5}}}, "ac"),
    ]:
        for mode in ("hybrid", "vector", "keyword"):
            assert letters(library.search(Query("walrus", mode=mode, **options)).hits) == expected, (options, mode)
        assert letters(library.documents(Filters(**options))) == expected, options

    (hit,) = described.search("walrus", "--where", "version=3.50", "--where", '{"product": "switch"}', "--path", "n")
    assert hit["metadata"]["product"] == "switch"
    call = """select key from kh.search(%s::jsonb, 'walrus', mode => 'keyword', "where" => '{"draft": true}')"""
    ((head,),) = described.sql("select kh.head()::text", server="platform", role="reader")
    assert described.sql(call, head, role="reader") == [("net/a.md",)]

    described.write("net/a.md", f"---\nproduct: modem\n---\nwalrus {prose('net/a.md')}\n")
    described.synchronise()
    assert letters(library.documents(Filters(where={"product": "router"}))) == "b"
    assert letters(library.documents(Filters(where={"product": "modem"}))) == "a"


def test_a_typed_value_matches_what_is_written_so_and_not_what_only_reads_as_that_number(hub):
    for number, version in enumerate(["3.1", "3.10", "'3.1'", "7", "007", "7.0"]):
        hub.write(f"{number}.md", f"---\nversion: {version}\n---\nwalrus {prose(number)}\n")
    hub.synchronise()
    for typed, expected in {"3.1": "02", "3.10": "1", "7": "35", "007": "4"}.items():
        assert hub.found("walrus", "--where", f"version={typed}") == [f"{each}.md" for each in expected]


def test_a_wrong_condition_is_refused_with_its_cause(described, library):
    for where, cause in [
        ({"version": {"$gte": 3}}, r'unknown operator "\$gte"'),
        ({"by": {"team": "ops"}}, 'unknown operator "team"'),
        ({"version": {"gte": "new"}}, "needs a number, or a date"),
        ({"version": {"lt": None}}, "needs a number, or a date"),
        ({"reviewed": {"lt": "2026-02-30"}}, "needs a number, or a date"),
        ({"tags": ["home"]}, '"in"'),
        ({"tags": None}, '"exists"'),
        ({"tags": {}}, "must be compared with"),
        ({"tags": {"in": "home"}}, "needs a list"),
        ({"tags": {"exists": "yes"}}, "needs true or false"),
        ({"version": float("nan")}, "finite numbers"),
        ({"a": {"not": {"not": {"not": {"not": 1}}}}}, "too large"),
        (dict.fromkeys(map(str, range(33)), 1), "too large"),
        (["product"], "must be an object"),
    ]:
        with pytest.raises(UsageError, match=cause):
            library.search(Query("walrus", where=where))
    for options in (["product"], ["version>=3"], ["{product"], ["a=1", "--where", "a=2"]):
        assert "--where" in described.kh("search", "walrus", "--where", *options, status=2).err


def test_the_fields_are_listed_with_their_types_and_common_values(described, library):
    fields = {field.name: field for field in library.fields()}
    assert fields["product"] == ("product", "text", 4, ["router", "o'clock %s \\", "switch"], None, None)
    assert fields["version"] == ("version", "number", 4, ["10", "2", "3", "3.50"], 2, 10)
    assert (fields["tags"].values, fields["note"].values) == (["wifi", "home"], [])
    for field in fields.values():
        for value in field.values:
            assert library.documents(Filters(where={field.name: value})), (field.name, value)

    first = library.documents(Filters(), limit=3)
    assert letters(first + library.documents(Filters(), after=first[-1].cursor)) == "abcde"


def test_a_limited_reader_filters_on_and_lists_only_its_own_copies(hub, library):
    hub.sources["docs"]["workspaces"] = ["sales"]
    hub.sources["minutes"] = {"folder": "minutes", "workspaces": ["board"]}
    hub.save()
    hub.write("plan.md", f"walrus {prose(1)}")
    hub.write("hushed.md", f"walrus {prose(1)}", "minutes")
    hub.synchronise()
    hub.sql("""update source_documents set metadata = '{"deal": "hushed"}' where source = 'minutes'""")

    def found(allowed, **options):
        hits = library.search(Query("walrus", **options), allowed=allowed).hits
        listed = library.documents(Filters(**options), allowed=allowed)
        assert [(hit.key, hit.metadata, hit.workspaces) for hit in hits] == [
            (document.key, document.metadata, document.workspaces) for document in listed
        ]
        return [(hit.key, hit.metadata, hit.workspaces) for hit in hits]

    assert found(None, where={"deal": "hushed"}) == [("hushed.md", {"deal": "hushed"}, ["board", "sales"])]
    assert found(None, where={"deal": "hushed"}, path="plan") == []
    assert found(["sales"], where={"deal": {"exists": True}}) == found(["sales"], path="hushed") == found([]) == []
    assert found(["sales"], where={"deal": {"not": "hushed"}}) == [("plan.md", {}, ["sales"])]
    lists = (library.sources, library.workspaces, library.fields)
    assert [each(allowed=["sales"]) for each in lists] == [[("docs", 1)], [("sales", 1)], []]
    assert [len(each()) for each in lists] == [2, 2, 1]
    assert [each(allowed=[]) for each in lists] == [[], [], []]


def test_an_unknown_name_gets_a_notice_with_the_nearest_one_that_the_reader_may_see(divided_hub, library):
    hub = divided_hub
    hub.sql("""update source_documents set metadata = '{"deal": {"size": 1}}' where source = 'minutes'""")

    def notice(allowed=None, **options):
        return library.search(Query("walrus", mode="keyword", **options), allowed=allowed).notice

    assert notice(workspaces=["sales", "borad"]) == f'{NONE} workspace "borad". The nearest is "board".'
    assert notice(sources=["Minute"]) == f'{NONE} source "Minute". The nearest is "minutes".'
    assert notice(where={"deal_size": {"not": 2}}) == f'{NONE} field "deal_size". The nearest is "deal.size".'
    assert notice(workspaces=["board"], sources=["docs"], where={"deal.size": 5}) is None
    for options, hidden, absent in [
        (lambda name: {"workspaces": [name]}, "board", "boars"),
        (lambda name: {"sources": [name]}, "minutes", "minuets"),
        (lambda name: {"where": {name: 1}}, "deal.size", "deal.side"),
    ]:
        assert notice(["sales"], **options(hidden)).replace(hidden, absent) == notice(["sales"], **options(absent))
        assert hidden not in notice(["sales"], **options(absent))
    assert (
        notice(["/sales"])
        == notice(["/sales"], sources=["docs"])
        == "None of your workspaces (/sales) holds a document."
    )
    assert 'nearest is "sales"' in hub.kh("search", "walrus", "--workspace", "sale").err
    assert 'nearest is "sales"' in hub.kh("answers", "search", "walrus", "--workspace", "sale").err


def test_a_server_that_is_rebuilt_from_the_archive_has_its_fields_and_names_again(described, night):
    night(described)
    described.sql("drop schema kh, kh_generations cascade")
    described.kh("up")
    assert described.found("walrus", "--where", "product=router") == ["net/a.md", "net/b.md"]
    assert described.found("net_c.md") == ["net_c.md"]


def test_a_broad_filter_is_put_to_the_candidates_and_finds_what_a_listed_scope_does(hub, library):
    hub.sources["docs"]["mappings"] = [{"path_prefix": f"{name}/", "workspace_ids": [name]} for name in ("odd", "even")]
    hub.save()
    for number in range(240):
        topic, half = ("walrus", "early") if number < 160 else ("heron", "late")
        text = f"---\nhalf: {half}\nthird: {number % 3}\n---\n{topic} tusk-{number % 2} {prose(number, 8)}\n"
        hub.write(f"{'odd' if number % 2 else 'even'}/{topic}{number}.md", text)
    hub.synchronise()
    narrowings = [
        ({"workspaces": ["odd"]}, lambda number: number % 2),
        ({"where": {"third": {"not": 0}}}, lambda number: number % 3),
        ({"workspaces": ["odd"], "where": {"half": "early"}}, lambda n: n % 2 and n < 160),
        ({"where": {"half": "late"}}, lambda number: number >= 160),
    ]
    asked = [("walrus", "hybrid"), ("walrus", "vector"), ("walrus heron", "keyword"), ("tusk-1", "hybrid")]

    def answers():
        found = []
        for (options, passes), (text, mode) in product(narrowings, asked):
            hits = library.search(Query(text, mode=mode, k=20, **options)).hits
            assert len(hits) == 20
            assert all(passes(int(re.search(r"\d+", hit.key)[0])) for hit in hits)
            found.append([hit.key for hit in hits] if mode == "vector" else len(hits))
        return found

    listed = answers()
    hub.sql("create or replace function most_listed() returns integer language sql as 'select 10'")
    ((share,),) = hub.sql("select broad_share(g, '{odd}', '{}') from generations g")
    assert 0.3 < share < 0.7
    assert answers() == listed
    hub.sql("create or replace function most_listed() returns integer language sql as 'select 29'")
    assert hub.sql("""select broad_share(g, null, '{"where": {"half": "late"}}') from generations g""") == [(None,)]
