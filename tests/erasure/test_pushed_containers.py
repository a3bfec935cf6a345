"""A pushed archive or message has no original to convert again, so a withdrawn file is cut out of its text."""

import random

import pytest

from kh_core.base.document import Document
from kh_core.hub.hub import SourceRef
from kh_core.operations import pushing
from kh_core.search.library import Library
from tests.support.access import note
from tests.support.documents import eml, zipped
from tests.support.traces import archive_of, dumps_of, holding, traces

CV, PAY = note("marchbanks").encode(), f"---\nowner: quillfeather\n---\n{note('salary')}".encode()
CONTAINERS = {
    "first.zip": zipped({"cv.md": CV, "d.md": note("dahlia"), "pay.md": PAY}),
    "last.zip": zipped({"a.md": note("aster"), "b.exe": b"MZ", "cv.md": CV}),
    "nested.zip": zipped({"in.zip": zipped({"cv.md": CV, "m.md": note("mallow")}), "z.md": note("zinnia")}),
    "mail.eml": eml("Application", "A covering letter.", [("cv.md", CV), ("cv.md", note("namesake").encode())]),
    "mail.zip": zipped({"m.eml": eml("Re", "A reply.", [("cv.md", CV)]), "n.md": note("nettle")}),
    "alone.zip": zipped({"cv.md": CV}),
}
KEPT = {
    "first.zip": "dahlia", "last.zip": "aster", "nested.zip": "mallow zinnia", "mail.eml": "covering namesake",
    "mail.zip": "reply nettle",
}  # fmt: skip
LENGTHEN = r"""
from dataclasses import replace

def lengthen(document):
    return replace(document, text=document.text.replace("Note", "A note\n\nof two lines"))
"""


def put(hub, containers):
    with hub.core() as core:
        documents = [Document(key, data=data, workspaces=["hr"]) for key, data in containers.items()]
        pushing.put(core, SourceRef("default", "inbox"), documents)


def check_that_the_rest_is_served(hub):
    for key, words in KEPT.items():
        assert [hub.found(word, "--workspace", "hr") for word in words.split()] == [[key]] * len(words.split())
    assert {key: each["state"] for key, each in hub.documents().items()} == dict.fromkeys(KEPT, "indexed")


@pytest.fixture
def mixed(hub, sources):
    sources(docs={"folder": "docs"}, inbox={"push": True})
    hub.write("cv.md", CV)
    hub.write("pay.md", PAY)
    return hub


@pytest.mark.parametrize(
    "stored", ["today", *(pytest.param(how, marks=pytest.mark.slow) for how in ("by release 2.0.0", "transformed"))]
)
@pytest.mark.longer
def test_a_pushed_container_serves_again_without_the_withdrawn_file(mixed, night, stored):
    hub = mixed
    if stored == "transformed":
        hub.write("ours.py", LENGTHEN, ".")
        hub.dataset["transforms"] = ["ours:lengthen"]
        hub.save()
    put(hub, CONTAINERS)
    hub.synchronise()
    if stored == "by release 2.0.0":
        hub.sql("update conversions set member_pages = null")
    ids = hub.ids()
    assert [hub.json("withdraw", key, "--yes")["push_again"] for key in ("cv.md", "pay.md")] == [[], []]
    secrets = ("marchbanks", "salary", "quillfeather", "pay.md")
    assert (hub.found("marchbanks salary"), holding(dumps_of(hub), *secrets)) == ([], [])
    hub.synchronise()
    check_that_the_rest_is_served(hub)
    assert hub.ids() == {key: ids[key] for key in KEPT}
    assert [row["key"] for row in hub.json("find", "cv.md")] == ["mail.eml"]
    night(hub)
    assert traces(hub, *secrets) == []

    hub.kh("withdraw", "nested.zip", "--yes")
    put(hub, {"again.zip": zipped({"m.md": note("mallow"), "o.md": note("orchid")})})
    hub.synchronise()
    assert (hub.found("mallow zinnia"), hub.found("orchid")) == ([], ["again.zip"])


@pytest.mark.parametrize("is_in_the_nights_copy", [pytest.param(True, marks=pytest.mark.slow), False])
@pytest.mark.longer
def test_a_rebuild_cuts_it_out_of_containers_that_the_archive_holds_whole(mixed, night, is_in_the_nights_copy):
    hub = mixed
    hub.synchronise()
    night(hub)
    put(hub, CONTAINERS)
    hub.synchronise()
    if is_in_the_nights_copy:
        night(hub)
    for key in ("cv.md", "pay.md"):
        hub.kh("withdraw", key, "--yes")
    hub.sql("drop schema kh, kh_generations cascade")
    hub.kh("up")
    assert holding(dumps_of(hub), "marchbanks", "salary") == []
    hub.synchronise()
    check_that_the_rest_is_served(hub)


@pytest.mark.longer
def test_files_that_cannot_be_told_apart_go_together_and_the_receipt_says_so(mixed):
    hub, other = mixed, f"---\nowner: me\n---\n{note('other')}"
    put(hub, {"box.zip": zipped({"a.md": note("aster"), "o.md": other, "p.exe": b"MZ", "pay.md": PAY})})
    hub.synchronise()
    hub.sql("update conversions set member_pages = null")
    ended = hub.kh("withdraw", "pay.md", "--yes")
    assert f"again: record:{hub.ids()['box.zip']}" in ended.err
    hub.synchronise()
    assert (hub.found("aster"), holding(dumps_of(hub), "salary")) == (["box.zip"], [])


@pytest.mark.slow
@pytest.mark.parametrize("has_pages_stored", [True, False])
def test_what_is_left_is_what_a_new_conversion_of_the_original_gives(hub, sources, has_pages_stored):
    generator, words = random.Random(1), [f"word{number}" for number in range(8)]
    sources(docs={"folder": "docs"}, inbox={"push": True})

    def packed(depth, label):
        files = {f"{word}.md": note(word).encode() for word in generator.sample(words, 3)}
        files["a.md"] = note(label).encode()
        if depth:
            kind = generator.choice(["zip", "eml"])
            files[f"{generator.choice('bz')}.{kind}"] = packed(depth - 1, f"{label}x")[kind]
        return {"zip": zipped(files), "eml": eml(label, "A letter.", list(files.items()))}

    containers = {f"{n}.{kind}": packed(2, f"own{n}{kind}")[kind] for n in range(4) for kind in ("zip", "eml")}
    put(hub, containers)
    for word in words[:4]:
        hub.write(f"{word}.md", note(word))
    hub.synchronise()
    if not has_pages_stored:
        hub.sql("update conversions set member_pages = null")
    for word in words[:4]:
        hub.kh("withdraw", f"{word}.md", "--yes")
    hub.synchronise()
    texts = "select key, markdown, pages from source_documents d join conversions c on c.id = conversion_id order by 1"
    cut = hub.sql(texts)

    hub.kh("remove", "inbox", "--yes")
    del hub.sources["inbox"]
    hub.sql("delete from conversions")
    for key, data in containers.items():
        hub.write(key, data)
    hub.synchronise()
    assert cut == hub.sql(texts)


@pytest.mark.longer
def test_a_withdrawn_file_that_was_never_read_leaves_no_name_in_a_container(mixed, night):
    hub, broken = mixed, b"%PDF-1.4 broken"
    hub.write("marchbanks.pdf", broken)
    put(hub, {"box.zip": zipped({"a.md": note("aster"), "marchbanks.pdf": broken})})
    hub.synchronise()
    night(hub)
    with Library(hub.home) as library:
        cursor = library.changes(allowed=["hr"]).cursor
        hub.kh("withdraw", "marchbanks.pdf", "--yes")
        changed = library.changes(cursor, allowed=["hr"]).changed
    hub.synchronise()
    night(hub)
    left = holding(dumps_of(hub) | archive_of(hub), "marchbanks.pdf")
    assert (left, changed, hub.found("aster")) == ([], [hub.ids()["box.zip"]], ["box.zip"])
