import random
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kh_core.chunk.blank import is_blank
from kh_core.chunk.outline import Outline
from kh_core.chunk.splitter import split_many

ADDED_FENCE = re.compile(r"\n[^\n]*\n\Z")  # as `chunk_passage` has it in SQL


class ByteWindow:
    def __init__(self, max_tokens=8192):
        self.max_tokens = max_tokens
        self.counted = []

    def count_tokens(self, texts):
        self.counted += texts
        return [len(text.encode()) + 2 for text in texts]


def split(markdown, size=1000, pages=(), max_tokens=8192):
    """Split, and check what must hold for any text."""
    [chunks] = split_many([(markdown, pages)], size, ByteWindow(max_tokens))
    for chunk in chunks:
        passage = markdown[chunk.start : chunk.end]
        assert ADDED_FENCE.sub("", chunk.text).endswith(passage)
        assert passage.strip() and len(chunk.embedded) <= size
        assert "](" in chunk.text or "]: " in chunk.text or chunk.embedded.endswith(passage)
        assert len(chunk.text) <= size or Outline(markdown).table_at(chunk.start)
        assert len(chunk.embed_text.encode()) + 2 <= max_tokens
        assert not any(chunk.start < offset < chunk.end for offset, _ in pages)
        assert chunk.page == next((label for offset, label in reversed(pages) if offset <= chunk.start), None)
    assert all(earlier.end <= later.start for earlier, later in pairwise(chunks))
    outline, edges = Outline(markdown), [0, *(edge for c in chunks for edge in (c.start, c.end)), len(markdown)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if not is_blank(outline, start, end):  # then it is a table's head, and the rows carry every word of it
            carried = "".join(chunk.text + " ".join(chunk.headings) for chunk in chunks if chunk.start >= end)
            assert all(word in carried for word in re.findall(r"\w+", markdown[start:end]))
    return chunks


def paragraph(rng):
    words = ("".join(rng.choices("abcdefghij", k=rng.randint(2, 9))) for _ in range(rng.randint(10, 70)))
    return " ".join(words) + "."


PIECES = [
    "\n",
    "\n\n",
    "\r\n",
    " ",
    "# ",
    "## T\n",
    "```",
    "~~~\n",
    "===",
    "---",
    "| a | b |\n",
    "|-|-|\n",
    "- ",
    "日本語。",
    "<!--",
    "-->",
]
TEXTS = st.lists(st.sampled_from([*PIECES, "word " * 15, "x" * 130, "😀" * 9]) | st.text(max_size=8), max_size=70)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    TEXTS.map("".join), st.integers(100, 300), st.sampled_from([16, 64, 8192]), st.sets(st.integers(0, 900), max_size=4)
)
def test_any_text_is_kept_whole_within_size_window_and_pages(markdown, size, max_tokens, starts):
    split(markdown, size, [(offset, page) for page, offset in enumerate(sorted(starts))], max_tokens)


def test_chunks_carry_their_heading_path_and_do_not_repeat_it():
    chunks = split("Intro\n\n# A\n\n## B ##\n\none\n\n## C#\n\ntwo\n\nD\n===\nthree\n\nE\n---\n\nfour")
    assert [chunk.headings for chunk in chunks] == [(), ("A", "B"), ("A", "C#"), ("D",), ("D", "E")]
    assert [chunk.embed_text for chunk in chunks[1:3]] == ["# A\n\n## B ##\n\none", "A\n\n## C#\n\ntwo"]


@pytest.mark.parametrize(
    "block",
    [
        "```sh\n# note\n```",
        "````\n```\n# note\n```\n````",
        "~~~\nx\n---\n~~~",
        "- ```\n  # note\n  ```",
        "    # indented",
        "#hashtag",
        "- item\n---",
        "text\n\n---",
    ],
)
def test_what_only_looks_like_a_heading_is_none(block):
    assert [chunk.headings for chunk in split(f"# A\n\n{block}\n\n# B\n\ntext")] == [("A",), ("B",)]


def test_windows_line_endings_give_the_same_structure():
    markdown = "# A\n\n```\n# no\n```\n\nB\n---\n\ntext\n"
    assert [chunk.headings for chunk in split(markdown.replace("\n", "\r\n"))] == [("A",), ("A", "B")]


@pytest.mark.parametrize("text", ["word " * 199, "word " * 900, "x" * 3000, "```\n" + "code\n" * 198 + "```"])
@pytest.mark.parametrize("max_tokens", [256, 8192])
def test_a_heading_stays_with_its_text(text, max_tokens):
    first, *rest = split(f"# Title\n\n## Part\n\n{text}", max_tokens=max_tokens)
    assert first.text.removeprefix("# Title\n\n## Part").strip() and first.text.startswith("# Title\n\n## Part\n")
    assert all(chunk.embed_text.startswith("Title > Part\n\n") for chunk in rest)


def test_a_heading_at_the_foot_of_a_page_names_the_next_and_is_not_alone():
    top = "text\n\n# Next\n\n"
    chunks = split(top + "more", pages=[(0, 1), (len(top), 2)])
    assert [(chunk.embed_text, chunk.page) for chunk in chunks] == [("text\n\n# Next", 1), ("Next\n\nmore", 2)]


def test_every_piece_of_a_table_has_its_header_and_whole_rows():
    header = "| Name | Price |\n| --- | ---: |\n"
    chunks = split(header + "".join(f"| item {n} | {n * 7} |\n" for n in range(500)) + "\n" + "After it. " * 200)
    with_rows = [chunk for chunk in chunks if "| item" in chunk.text]
    assert len(with_rows) > 5
    assert all(chunk.text.startswith(header + "| item") and chunk.text.count("Name") == 1 for chunk in with_rows)
    assert "Name" not in chunks[-1].text


@pytest.mark.parametrize(("columns", "max_tokens"), [(12, 256), (60, 8192), (150, 256)])
def test_a_header_too_wide_to_embed_is_still_shown_with_every_piece(columns, max_tokens):
    header = "".join(f"| Column {n} " for n in range(columns)) + "|\n" + "| --- " * columns + "|\n"
    chunks = split(header + ("| cell " * columns + "|\n") * 30, max_tokens=max_tokens)
    assert len(with_rows := [chunk for chunk in chunks if chunk.start >= len(header)]) > 5
    assert all(chunk.text.startswith(header) for chunk in with_rows)


def figures_by_column(chunks):
    """Each figure with the label and the column name that its own passage gives it."""
    found = {}
    for chunk in chunks:
        header, _, *rows = (line.strip("|").split("|") for line in chunk.text.split("\n") if line.startswith("|"))
        assert rows
        for row in rows:
            for name, cell in zip(header[1:], row[1:], strict=False):
                found |= {word: (row[0].strip(), name.strip()) for word in cell.split()}
    return found


@pytest.mark.parametrize(("columns", "words"), [(3, 1), (3, 300), (90, 1), (600, 1)])
@pytest.mark.parametrize("max_tokens", [256, 8192])
def test_a_cut_row_keeps_its_label_and_columns_and_a_header_is_never_alone(columns, words, max_tokens):
    def cell(row, column):
        return " ".join(f"{row}.{column}.{word}" for word in range(words))

    lines = [["Site", *(f"Reading number {column}" for column in range(columns))], ["---"] * (columns + 1)]
    lines += [[f"Weir {row}", *(cell(row, column) for column in range(columns))] for row in range(6)]
    chunks = split("## Sheet\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines), max_tokens=max_tokens)
    assert figures_by_column(chunks) == {
        word: (f"Weir {row}", f"Reading number {column}")
        for row in range(6)
        for column in range(columns)
        for word in cell(row, column).split()
    }
    assert max(len(chunk.text) for chunk in chunks) < 6000


@pytest.mark.parametrize(
    ("above", "below", "caption"),
    [
        ("It rained all year.\n\nCash flows\n\n(in millions)", "", "Cash flows\n\n(in millions)\n\n"),
        ("Table 3. Flows at the weirs.", "", "Table 3. Flows at the weirs.\n\n"),
        ("It rained. " * 90 + "Flows were as follows (in litres):", "", "Flows were as follows (in litres):\n\n"),
        ("It rained all year.", "Table 4: Flows", "Table 4: Flows\n\n"),
        ("It rained all year.", "", ""),
    ],
)
def test_every_piece_of_a_table_has_its_caption_and_every_row_of_its_header(above, below, caption):
    rows = "".join(f"| Weir {n} | 1,{n:03} | 2,{n:03} |\n" for n in range(200))
    chunks = split(f"# Flows\n\n{above}\n\n| | Spring | Autumn |\n|-|-|-|\n| | 2023 | 2024 |\n{rows}\n{below}")
    first, *rest = (chunk for chunk in chunks if "| Weir" in chunk.text)
    assert caption in first.text and len(rest) > 3
    assert all(chunk.embedded.startswith(f"{caption}|  | Spring 2023 | Autumn 2024 |\n| ---") for chunk in rest)


@pytest.mark.parametrize("headings", ["## Harbour Mills\n\n## Accounts", "## " + "Long " * 45 + "Harbour Mills"])
def test_a_heading_above_a_table_is_kept_if_the_rows_do_not_carry_it(headings):
    row = "| " + " | ".join(["some words in a cell " * 7] * 3) + " |\n"
    chunks = split(f"{headings}\n\n{row}| --- | --- | --- |\n{row}", 300)
    assert any("Harbour Mills" in chunk.text for chunk in chunks)


def test_a_links_target_is_served_but_not_embedded():
    text = "Get [the kit](https://a.example/kit_(new).zip), not `a[0](b)`.\n\n```\nc[1](d)\n```"
    (_, chunk) = split(f"# [Kits](https://a.example/)\n\nAll.\n\n## New\n\n{text}")
    assert chunk.text.endswith(text) and chunk.headings == ("Kits", "New")
    assert chunk.embed_text == "Kits\n\n## New\n\nGet the kit, not `a[0](b)`.\n\n```\nc[1](d)\n```"


@pytest.mark.parametrize(("indent", "marks"), [("", "```"), ("", "~~~~"), ("   ", "```")])
@pytest.mark.parametrize("max_tokens", [256, 8192])
def test_every_piece_of_a_code_block_has_its_fences_and_its_indentation(indent, marks, max_tokens):
    lines = [f"{indent}{'    ' * (n % 3)}call({n})" for n in range(400)]
    block = "\n".join([f"{indent}{marks}python", *lines, f"{indent}{marks}"])
    chunks = split(f"Run this:\n\n{block}\n\nThen stop.", max_tokens=max_tokens)
    parts = [re.search(rf"{marks}python\n(.*)\n{indent}{marks}$", c.text, re.DOTALL | re.MULTILINE) for c in chunks]
    assert len(chunks) > 5
    assert [line for part in parts if part for line in part[1].split("\n")] == lines
    assert all(chunk.text.count(marks) in (0, 2) for chunk in chunks)


@pytest.mark.parametrize(
    "markup",
    [
        "<!-- vale off -->",
        "<!--\n# Not a heading\n\n" + "A licence that runs on.\n" * 120 + "-->",
        "{% include copy.html %}\n{: .note }",
        '{{< toc depth="2" >}}',
        "{{ page.summary }}",
        "---",
        "* * *\n\n</div>",
    ],
)
def test_no_chunk_is_only_a_comment_a_template_tag_or_a_rule(markup):
    full = "word " * 197 + "final"
    chunks = split(f"{markup}\n\n# A\n\n{full}\n\n{markup}\n\n# B\n\ntext")
    assert [chunk.headings for chunk in chunks] == [("A",), ("B",)]


@pytest.mark.parametrize("text", ['{% include note.html content="Mind the step" %}', "```\n<!-- code -->\n```"])
def test_markup_that_shows_words_is_a_chunk(text):
    assert split(f"{text}\n\n# A\n\ntext")[0].text == text


def test_a_code_block_that_fits_is_not_cut():
    rng = random.Random(1)
    code = "```\n" + "line one\n\nline two\n" * 30 + "```"
    chunks = split("\n\n".join(f"{paragraph(rng)}\n\n{code}" for _ in range(20)))
    assert sum(chunk.text.count(code) for chunk in chunks) == 20


def test_a_text_of_exactly_the_size_is_one_chunk():
    assert len(split("word " * 199 + "final\n")) == 1


def test_an_edit_leaves_other_sections_alone():
    rng = random.Random(2)
    sections = [f"## S{n}\n\n" + "\n\n".join(paragraph(rng) for _ in range(rng.randint(1, 9))) for n in range(12)]
    before = split("\n\n".join(sections))
    sections[5] += "\n\n" + paragraph(rng)
    after = split("\n\n".join(sections))
    assert [c.embed_text for c in before if c.headings != ("S5",)] == [
        c.embed_text for c in after if c.headings != ("S5",)
    ]


def test_an_inserted_paragraph_changes_few_chunks_and_chunks_are_well_filled():
    rng = random.Random(3)
    paragraphs = [paragraph(rng) for _ in range(300)]
    before = {chunk.text for chunk in split("\n\n".join(paragraphs))}
    changed = []
    for at in range(0, 300, 3):
        edited = "\n\n".join([*paragraphs[:at], paragraph(rng), *paragraphs[at:]])
        changed.append(len({chunk.text for chunk in split(edited)} - before))
    assert sum(changed) / len(changed) < 2
    assert sum(map(len, before)) / len(before) > 650


def test_tokens_are_counted_only_where_they_could_pass_the_window():
    window = ByteWindow(200)
    split_many([("short", ()), ("長い" * 30, ())], 1000, window)
    assert window.counted == ["長い" * 30]


@pytest.mark.parametrize(
    "unit",
    [
        "x",
        "word ",
        "漢字",
        "#",
        "# h\n",
        "`",
        "-",
        " ",
        "\n",
        "a\n---\n",
        "|",
        "|-|\n",
        "```\n",
        "- ",
        "- a\n---\n",
        "<!--\n",
    ],
)
def test_a_long_run_of_anything_is_split(unit):
    assert len(split("start\n" + unit * (200_000 // len(unit)) + "end")) > 1


def test_one_enormous_cell_is_split_under_its_column():
    chunks = split("| Name | Notes |\n|-|-|\n| Weir | " + "word " * 40_000 + "|\n")
    assert len(chunks) > 200 and all("|-|-|\n| Weir | word" in chunk.text for chunk in chunks)


def test_each_document_gets_its_own_list_even_when_blank():
    results = split_many([("", ()), ("a", ()), (" \n", ())], 100, ByteWindow())
    assert [[chunk.text for chunk in chunks] for chunks in results] == [[], ["a"], []]
