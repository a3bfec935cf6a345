import json

import pytest

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.converter import Converter
from kh_core.convert.readers import convert_file
from kh_core.convert.registry import format_for
from tests.support import documents

VTT = """WEBVTT - Site meeting
Kind: captions

NOTE checked
twice

STYLE
::cue { color: red }

a1b2/17-0
00:01.000 --> 00:04.000 align:start
<v Ada>The <b>sluice</b> opens

00:04.000 --> 00:06.000
<v Ada>The sluice opens
<00:05.000><c>at</c> dawn &amp; dusk.</v>

00:06.000 --> 00:07.000
<v.loud Ben>If x < 3.
"""
SRT = """1
00:00:01,000 --> 00:00:04,000
{\\an8}<i>It opened in</i>
1984

2
00:00:04,000 --> 00:00:06,000
NOTE that.
"""
ADOC = """= Pump guide
:product: Aqua 3

// draft
== Fitting {product}

====
Wear gloves.
====

[source,sh]
----
# prime it
== {product}
----

[cols="1,2"]
|===
|Part
|Use

|Seal |Stops leaks
|===
"""


def read(kind, text):
    return convert_file(kind, text.encode(), Conversion())


def test_captions_are_running_text_with_their_speakers():
    assert read("subtitles", VTT).markdown == "Ada: The sluice opens at dawn & dusk.\n\nBen: If x < 3.\n"


@pytest.mark.parametrize("text", [SRT, "\ufeff" + SRT.replace("\n", " \r\n"), SRT.replace("\n\n", "\n")])
def test_subrip_loses_its_numbers_and_timings_and_nothing_else(text):
    assert read("subtitles", text).markdown == "It opened in 1984 NOTE that.\n"


def test_asciidoc_keeps_its_headings_code_and_tables():
    result = read("asciidoc", ADOC)
    assert result.title == "Pump guide"
    assert [line for line in result.markdown.split("\n") if line][2:] == [
        "## Fitting Aqua 3",
        "Wear gloves.",
        *("```sh", "# prime it", "== {product}", "```"),
        *("| Part | Use |", "| --- | --- |", "| Seal | Stops leaks |"),
    ]


def test_a_notebook_gives_prose_code_and_the_text_of_outputs():
    picture = "iVBORw0KGgo" * 40
    outputs = [
        {"output_type": "stream", "text": ["12 rows\n", picture]},
        {"output_type": "display_data", "data": {"image/png": picture, "text/plain": ["<Figure size 640x480>"]}},
        {"output_type": "error", "ename": "KeyError", "evalue": "'tide'", "traceback": ["\x1b[31m..."]},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Tides\n", "Spring and neap."]},
        {"cell_type": "code", "source": "# load\nplot()", "outputs": outputs},
        {"cell_type": "code", "source": [], "outputs": []},
    ]
    result = read("notebook", json.dumps({"cells": cells, "metadata": {"language_info": {"name": "python"}}}))
    assert result.markdown == (
        "# Tides\nSpring and neap.\n\n```python\n# load\nplot()\n```\n\n"
        "```\n12 rows\n```\n\n```\nKeyError: 'tide'\n```\n"
    )
    assert result.metadata["left_out"] == ["text inside pictures (1) is not read"]


def test_a_notebook_with_a_merge_conflict_is_refused_with_its_line():
    with pytest.raises(DocumentError, match="not valid JSON at line 2"):
        read("notebook", '{"cells": [\n<<<<<<< ours\n]}')


def test_files_that_as_text_matches_are_read_as_code_also_in_an_archive():
    code = "---\n# not a heading\n```\n<html>"
    with Converter(Conversion(as_text=["*.sql", "Makefile"], workers=1)) as converter:
        for name in ("db/A.SQL", "Makefile"):
            result = converter.convert(name, code.encode("utf-16"))
            assert (result.markdown, result.title) == (f"````\n{code}\n````\n", None)
        assert "select 1" in converter.convert("a.zip", documents.zipped({"a.sql": "select 1"})).markdown


def test_as_text_leaves_markdown_and_binary_formats_to_their_own_readers():
    names = ["src/a.py", "src/a.html", "src/a.md", "src/a.pdf", "a.html"]
    kinds = [format_for(name, Conversion(as_text="src/**")).kind for name in names]
    assert kinds == ["code", "code", "markdown", "pdf", "html"]
