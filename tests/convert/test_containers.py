import io
import zipfile
from functools import partial
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kh_core.base.errors import DocumentError, NothingToRead
from kh_core.catalog.conversion import Conversion
from kh_core.chunk.outline import Outline
from kh_core.convert.readers import convert_file
from kh_core.convert.registry import kind_of
from kh_core.convert.signatures import LOCKED
from tests.support import documents, unruly_converter
from tests.support.documents import zipped


def read(name, data, is_withdrawn=None, **limits):
    return convert_file(kind_of(name), data, Conversion(**limits), is_withdrawn)


def place_of(word, result):
    """The place that a hit on the word would name."""
    at = result.markdown.index(word)
    return next(part.page for part in Outline(result.markdown).sections(result.pages) if part.start <= at < part.end)


def test_each_member_is_read_and_a_hit_names_it(converter):
    mail = documents.eml("Plans", "See the heron.", [("b.txt", b"An otter.")])
    report = documents.pdf(["A badger.", "A stoat."])
    result = converter.convert("A.ZIP", zipped({"docs/": "", "docs/a.pdf": report, "m.eml": mail, "z.md": "A vole."}))
    assert [place_of(word, result) for word in ("badger", "stoat", "heron", "otter", "vole")] == [
        "docs/a.pdf, page 1",
        "docs/a.pdf, page 2",
        "m.eml",
        "m.eml/b.txt",
        "z.md",
    ]
    assert (result.method, result.title, result.metadata) == ("zip", None, {})


def test_members_that_are_not_read_are_listed_with_their_reasons():
    inner = zipped({"c.exe": "MZ", "d.txt": "Text"})
    members = {"a.md": "Text", "b.pdf": "Denied", "bad.zip": inner[:40], "in.zip": inner, "__MACOSX/._a.md": "x"}
    reasons = ["hidden, system", "b.pdf: the content is not", "bad.zip: the file could not", "in.zip: c.exe: .exe"]
    left_out = read("a.zip", zipped(members)).metadata["left_out"]
    assert [line[: len(reason)] for line, reason in zip(left_out, reasons, strict=True)] == reasons


@pytest.mark.parametrize("members", [{}, {"a.exe": "MZ", "b.txt": " "}])
def test_an_archive_with_no_text_has_nothing_to_read(members):
    with pytest.raises(NothingToRead):
        read("a.zip", zipped(members))


def test_an_archive_whose_only_text_is_damaged_fails():
    with pytest.raises(DocumentError, match=r"a\.pdf: the content is not") as caught:
        read("a.zip", zipped({"a.pdf": "Denied", "b.txt": ""}))
    assert not isinstance(caught.value, NothingToRead)


def test_a_locked_archive_is_called_so():
    data = bytearray(zipped({"a.txt": "Text"}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(DocumentError, match=f"^{LOCKED}$"):
        read("a.zip", bytes(data))


def test_the_packer_makes_no_difference():
    clean = read("a.zip", zipped({"d/café.txt": "One", "e.txt": "Two"}))
    for name in ("d/café.txt".encode(), "d\\café.txt".encode("cp437")):
        stand_in = "x" * len(name)
        assert read("a.zip", zipped({"./e.txt": "Two", stand_in: "One"}).replace(stand_in.encode(), name)) == clean


def test_a_members_front_matter_is_in_the_text():
    assert "name: Quokka" in read("a.zip", zipped({"a.md": "---\nname: Quokka\n---\n# Contact"})).markdown


@pytest.mark.parametrize("text", ["```\nopen", "~~~~\n```\n~~~", "```\nshut\n```", "- ```\n  shut\n  ```"])
def test_a_code_block_ends_with_its_member(text):
    markdown = read("a.zip", zipped({"a.md": text, "b.md": "After"})).markdown
    assert MarkdownIt().render(markdown).endswith("<h1>b.md</h1>\n<p>After</p>\n")


def test_a_member_whose_service_is_down_puts_off_the_whole_archive(monkeypatch):
    def unavailable(*_):
        raise DocumentError("no answer", transient=True)

    monkeypatch.setattr("kh_core.convert.formats.pdf.read_pdf", unavailable)
    with pytest.raises(DocumentError) as caught:
        read("a.zip", zipped({"a.md": "Text", "b.pdf": documents.pdf(["Text"])}))
    assert caught.value.transient


@pytest.mark.parametrize(
    ("inner", "limit"),
    [({f"{n}.txt": "Text" for n in range(4)}, {"max_members": 10}), ({"a.txt": " " * 400_000}, {"max_unpacked_mb": 1})],
)
def test_limits_count_every_depth_and_refuse_before_any_member_is_read(inner, limit):
    seen = []
    with pytest.raises(DocumentError, match=f"raise conversion.{next(iter(limit))}"):
        read("a.zip", zipped({"0.txt": "Text"} | {f"{n}.zip": zipped(inner) for n in range(3)}), seen.append, **limit)
    assert seen == []


def test_limits_hold_for_an_archive_inside_a_message_inside_an_archive():
    mail = documents.eml("Many", "Text", [("b.zip", zipped({f"{n}.txt": "Text" for n in range(9)}))])
    with pytest.raises(DocumentError, match="max_members"):
        read("a.zip", zipped({"m.eml": mail}), max_members=10)


def test_what_lies_too_deep_is_left_out():
    data = zipped({"a.txt": "Shallow", "b.zip": zipped({"c.txt": "Middle", "d.zip": zipped({"e.txt": "Deep"})})})
    result = read("a.zip", data, max_depth=2)
    assert "Middle" in result.markdown and "Deep" not in result.markdown
    assert "e.txt: it lies inside more than 2" in result.metadata["left_out"][0]


def test_a_member_that_understates_its_size_is_not_unpacked():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", "Text")
        archive.writestr("b.txt", "long " * 1_000_000)
        archive.getinfo("b.txt").file_size = 10
    result = read("a.zip", file.getvalue())
    assert "long" not in result.markdown and "b.txt" in result.metadata["left_out"][0]


@pytest.mark.parametrize("copy", [b"# Pay\n\nThe bands.\n", b"# Pay\r\n\r\nThe bands.  \r\n"])
def test_a_withdrawn_member_leaves_no_trace_however_it_was_saved(converter, copy):
    is_withdrawn = partial(unruly_converter.has_digest, sha256(b"# Pay\n\nThe bands.\n").digest())
    with_it = zipped({"0-pay.md": copy, "in.zip": zipped({"salaries.txt": copy}), "menu.md": "Soup"})
    result = converter.convert("a.zip", with_it, is_withdrawn)
    assert [word for word in ("pay", "Pay", "salaries", "bands") if word in repr(result)] == []
    assert "Soup" in result.markdown


def test_a_withdrawn_member_that_cannot_be_read_is_not_named():
    is_withdrawn = partial(unruly_converter.has_digest, sha256(b"MZ").digest())
    result = read("a.zip", zipped({"a.md": "Soup", "secret.exe": "MZ"}), is_withdrawn)
    assert result == read("a.zip", zipped({"a.md": "Soup"}))


TREES = st.recursive(
    st.sampled_from(["Café", "# Title\r\n\r\nText", "---\na: b\n---\nText", "```\nopen", ""]),
    lambda children: st.tuples(st.sampled_from(["zip", "eml"]), st.lists(children, min_size=1, max_size=3)),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(TREES)
def test_each_member_at_any_depth_has_its_digests_and_its_span(tree):
    files = {}

    def packed(node):
        name, data = "note.md", isinstance(node, str) and node.encode()
        if not isinstance(node, str):
            inner = [(f"{number}{name}", data) for number, (name, data) in enumerate(map(packed, [*node[1], "Last"]))]
            name, data = f"box.{node[0]}", zipped(dict(inner)) if node[0] == "zip" else documents.eml("S", "B", inner)
        files[sha256(data).digest()] = name, data
        return name, data

    result = read("a.zip", zipped(dict([packed(tree), ("z-note.md", packed("Last")[1])])), max_depth=20)
    assert {member.input_hash for member in result.members} == set(files)
    for member in result.members:
        name, data = files[member.input_hash]
        span = result.markdown[member.start : member.end]
        if member.markdown_hash is None:
            assert span == ""
        else:
            alone = read(name, data, max_depth=20)
            assert (member.markdown_hash, member.front_matter) == (
                sha256(alone.markdown.encode()).digest(),
                alone.front_matter,
            )
            assert span.partition("\n")[0].endswith(name) and span.endswith((alone.markdown, f"{alone.markdown}```\n"))
