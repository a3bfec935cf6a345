"""Other files of the kinds that the awkward samples stand for."""

import io
import struct
import zipfile

import compressed_rtf
import pytest

from kh_core.catalog.conversion import Conversion
from kh_core.convert.readers import convert_file
from kh_core.web.pages.articles import page_draft
from tests.support import documents, office
from tests.support.documents import compound_file, eml, msg_storage

TABLE = "| Item | Price |\n| --- | --- |\n| Tea | 2 |\n"
HTML_TABLE = "<table><tr><td>Item<td>Price<tr><td>Tea<td>2</table>"
GUIDE = r'EQ \* jc2 \* "Font:MS Mincho" \o\ad(\s\up 9(えんそく),遠足)'
ODF = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {
        "office": "office",
        "text": "text",
        "draw": "drawing",
        "style": "style",
        "table": "table",
    }.items()
)


def read(kind, data):
    return convert_file(kind, data.encode() if isinstance(data, str) else data, Conversion()).markdown


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        (
            '<p>At <mjx-container class="MathJax"><mjx-math aria-hidden="true">103</mjx-math><mjx-assistive-mml>'
            "<math><msup><mn>10</mn><mn>3</mn></msup></math></mjx-assistive-mml></mjx-container> Hz",
            "At $10^3$ Hz",
        ),
        (
            '<p>At <span class="MathJax_Preview">40</span><span class="MathJax"><nobr aria-hidden="true">40</nobr>'
            '<span class="MJX_Assistive_MathML"><math><mn>40</mn></math></span></span>'
            '<script type="math/tex">40</script> Hz',
            "At 40 Hz",
        ),
        (
            '<p>At <span><span style="display: none"><math alttext="{\\displaystyle x^{2}}"><mi>x</mi></math></span>'
            '<img aria-hidden="true" alt="{\\displaystyle x^{2}}"></span> Hz',
            "At $x^{2}$ Hz",
        ),
        (
            "<table><tr><th>Plan<th>A<th>B<th>C<th>D<tr><td><svg><title>Star</title></svg> Locker"
            '<td><i class="fa fa-check"></i><td><svg><use href="#icon-cross"/></svg><td><svg><title>Soon</title></svg>'
            '<td><img src="/i/tick.png"></table>',
            "| Plan | A | B | C | D |\n" + "| --- " * 5 + "|\n| Locker | ✓ | ✗ | Soon | ✓ |",
        ),
        (
            '<div><ul role="tablist"><li role="tab">npm<li role="tab">yarn</ul>'
            '<div><div role="tabpanel">Install.</div><div role="tabpanel" hidden><p>Add.</div></div></div>',
            "npm\n\nInstall.\n\nyarn\n\nAdd.",
        ),
        ('<ul><li><img src="times-square.jpg">Walk<li><i class="bi bi-x"></i>Swim</ul>', "- Walk\n- ✗ Swim"),
        ('<p>At <b><math><mn>40</mn></math> hertz</b><i aria-hidden="true"></i>', "At **40 hertz**"),
        ("<p><button>Linux</button><button>Windows</button>", "Linux Windows"),
        ("<p><ruby>灯<rp>(</rp><rt>とう</rt><rp>)</rp>台<rt>だい</rt></ruby>", "灯台"),
        ("<html><head><title/><script src='a.js'/></head><body><p>Kept</p></body></html>", "Kept"),
        ('<base href="https://a.test/x/"><p>Get <a href="kit.zip">it</a>', "Get [it](https://a.test/x/kit.zip)"),
    ],
)
def test_a_page_says_once_in_words_what_it_shows(html, markdown):
    assert read("html", html) == markdown + "\n"


def test_a_long_rule_in_a_cell_is_no_figure():
    rule = "-" * 300_000  # a pattern that backtracks over it would take many minutes
    assert read("csv", f"Item,Price\nTea,2\nCake,{rule}\n").endswith(f"| Cake | {rule} |\n")


@pytest.mark.parametrize("link", ["\uf0c1", "#", "<span>Permalink to this heading</span>", "<i>link</i>"])
def test_a_permalink_is_no_part_of_a_pages_title(link):
    page = f'<main><h1>Looms<a class="headerlink" href="#top">{link}</a></h1><p>They weave the cloth.</p></main>'
    draft = page_draft(page, "https://a.test/")
    assert (draft.title, draft.parts[0][1].partition("\n")[0]) == ("Looms", "# Looms")


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("xls", f"<!-- Export --><meta charset=utf-16>{HTML_TABLE}".encode("utf-16")),
        ("xlsx", f"<style>td {{}}</style>{HTML_TABLE}"),
        ("xls", "Item;Price\nTea;2"),
        ("xls", f"MIME-Version: 1.0\r\nContent-Type: multipart/related; boundary=B\r\n\r\n--B\r\n"
                f"Content-Type: text/html\r\n\r\n{HTML_TABLE}\r\n--B--"),
        ("xls", '<ss:Workbook xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet"><ss:Worksheet ss:Name="A">'
                '<ss:Table><ss:Row><ss:Cell ss:MergeAcross="1"><ss:Data>Item</ss:Data></ss:Cell><ss:Cell>'
                '<ss:Data>Price</ss:Data></ss:Cell></ss:Row><ss:Row><ss:Cell><ss:Data>Tea</ss:Data></ss:Cell>'
                '<ss:Cell ss:Index="3"><ss:Data ss:Type="Number">2.0000000000000004</ss:Data></ss:Cell></ss:Row>'
                "</ss:Table></ss:Worksheet></ss:Workbook>"),
        ("doc", '<?xml version="1.0"?><w:wordDocument xmlns:w="http://schemas.microsoft.com/office/word/2003/wordml" '
                'xmlns:wx="urn:wx"><w:body><wx:sect><w:tbl>'
                + "".join(
                    f"<w:tr>{''.join(f'<w:tc><w:p><w:r><w:t>{cell}</w:t></w:r></w:p></w:tc>' for cell in row)}</w:tr>"
                    for row in (("Item", "Price"), ("Tea", "2"))
                )
                + "</w:tbl></wx:sect></w:body></w:wordDocument>"),
    ],
    ids=["utf-16", "style", "csv", "mhtml", "workbook", "word"],
)  # fmt: skip
def test_an_export_under_an_office_name_is_read_as_what_it_is(kind, data):
    assert read(kind, data).endswith(TABLE)


def test_opendocument_keeps_shapes_comments_and_powers_apart_from_their_neighbours():
    text = f"""<office:document {ODF}><office:automatic-styles>
    <style:style style:name="Up"><style:text-properties style:text-position="super 58%"/></style:style>
    <style:style style:name="Off"><style:text-properties text:display="none"/></style:style>
    </office:automatic-styles><office:body><office:text>
    <draw:frame><draw:text-box><text:p>Poster</text:p></draw:text-box></draw:frame>
    <text:p>Up to 10<text:span text:style-name="Up">6</text:span><text:span text:style-name="Off">secret</text:span
    ><office:annotation><text:p>Check</text:p></office:annotation> <text:ruby><text:ruby-base>灯台</text:ruby-base
    ><text:ruby-text>とうだい</text:ruby-text></text:ruby><draw:custom-shape><text:p>One</text:p><text:p>Two</text:p>
    </draw:custom-shape></text:p></office:text></office:body></office:document>"""
    assert read("flat_xml", text).split("\n\n") == ["Poster", "Up to 10^6 灯台", "One", "Two", "Comment: Check\n"]


def test_an_opendocument_sheet_keeps_its_drawn_shapes_and_lists_a_hidden_sheet():
    cell = "<table:table-row><table:table-cell><text:p>{}</text:p></table:table-cell></table:table-row>".format
    book = f"""<office:document {ODF}><office:automatic-styles>
    <style:style style:name="Off"><style:table-properties table:display="false"/></style:style>
    </office:automatic-styles><office:body><office:spreadsheet><table:table table:name="Menu"><table:shapes>
    <draw:custom-shape><text:p>Sold out</text:p></draw:custom-shape></table:shapes>{cell("Tea")}</table:table>
    <table:table table:name="Pay" table:style-name="Off">{cell("Secret")}</table:table>
    </office:spreadsheet></office:body></office:document>"""
    result = convert_file("flat_xml", book.encode(), Conversion())
    assert result.markdown == "## Menu\n\nTea\n\nSold out\n" and "hidden sheets" in result.metadata["left_out"][0]


@pytest.mark.parametrize(
    "field",
    [
        f"<w:fldSimple w:instr='{GUIDE}'/>",
        '<w:r><w:fldChar w:fldCharType="begin"/></w:r>'
        f"<w:r><w:instrText>{GUIDE[:-5]}</w:instrText></w:r><w:r><w:instrText>{GUIDE[-5:]}</w:instrText></w:r>"
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>',
    ],
)
def test_a_word_under_a_phonetic_guide_is_kept(field):
    assert read("docx", office.word(f"<w:p>{field}<w:r><w:t>です</w:t></w:r></w:p>")) == "遠足です\n"


def test_a_guide_in_rich_text_may_be_in_a_code_page_and_in_many_groups():
    word = "".join(rf"\'{byte:x}" for byte in "遠足".encode("cp932"))
    field = (
        rf"{{\field{{\*\fldinst {{\f0 EQ \\* jc2 \\o\\ad(\\s\\up 9(}}{{\fs10 \'82\'a6}}{{),{word})}}}}{{\fldrslt }}}}"
    )
    assert read("rtf", rf"{{\rtf1\ansi\ansicpg932{{\fonttbl{{\f0\fcharset128 M;}}}}{field}\par}}") == "遠足\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.dat", HTML_TABLE), ("a.xml", documents.zipped({})), ("a.rtf", r"{\rtf1 Tea\par}"), ("a.txt", "Tea")],
)
def test_a_file_that_word_would_merge_in_is_read_in_its_place_or_listed(name, content):
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    parts = office.parts_of(
        office.word(f'<w:altChunk xmlns:r="{links}" r:id="c"/><w:p><w:r><w:t>End</w:t></w:r></w:p>')
    )
    parts[f"word/{name}"] = content
    parts["word/_rels/document.xml.rels"] = (
        '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
        f'<Relationship Id="c" Type="{links}/aFChunk" Target="{name}"/></Relationships>'
    )
    result = convert_file("docx", documents.zipped(parts), Conversion())
    assert result.markdown.endswith("End\n")
    assert "Tea" in result.markdown if isinstance(content, str) else "embedded files" in result.metadata["left_out"][0]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("会議の議事録について", "cp932"),
        ("テストデータ", "cp932"),
        ("회의록 정리 자료", "cp949"),
        ("會議記錄與年度報告", "big5"),
        ("Отчёт за квартал", "cp866"),
        ("Müller Größe", "cp437"),
        ("été", "cp437"),
        ("Søren São", "cp850"),
        ("Müller café", "cp1252"),
    ],
)
def test_an_archives_names_are_read_in_the_code_page_that_packed_them(name, encoding):
    written = name.encode(encoding)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("X" * len(written) + ".txt", "Tea")
    assert read("zip", file.getvalue().replace(b"X" * len(written), written)) == f"# {name}.txt\n\nTea\n"


def test_an_outlook_body_that_wraps_html_in_rich_text_is_read_as_that_html():
    rich = rb"""{\rtf1\ansi\ansicpg1252\fromhtml1 {\*\htmltag64 <p>}\htmlrtf {\b \htmlrtf0 Caf\'e9
{\*\htmltag84 &amp;}\htmlrtf &\htmlrtf0 bar\htmlrtf\par}\htmlrtf0 {\*\htmltag72 </p>}{\*\htmltag96 %b}}"""
    packed = compressed_rtf.compress(rich % HTML_TABLE.encode())
    assert read("msg", compound_file(msg_storage(32, {0x1009: packed}))) == f"Café&bar\n\n{TABLE}"


def test_a_winmail_gives_the_body_once_and_a_damaged_one_costs_only_itself():
    def attribute(level, name, value):
        return struct.pack("<BHHI", level, name, 6, len(value)) + value + b"\0\0"

    def listed(kind, number, value):
        return struct.pack("<IHHII", 1, kind, number, 1, len(value)) + value + bytes(-len(value) % 4)

    winmail = b"\x78\x9f\x3e\x22\0\0" + b"".join([
        attribute(1, 0x9003, listed(0x102, 0x1013, b"<p>See the <b>notes</b>.")),
        attribute(2, 0x9002, bytes(14)),
        attribute(2, 0x8010, b"GROSSE~1.TXT\0"),
        attribute(2, 0x800F, b"Tea"),
        attribute(2, 0x9005, listed(0x1F, 0x3707, "Größe.txt\0".encode("utf-16-le"))),
    ])  # fmt: skip
    markdown = read("eml", eml("Roof", "See the notes.", [("winmail.dat", winmail)]))
    assert markdown.count("See the") == 1 and markdown.endswith("# Größe.txt\n\nTea\n")
    damaged = convert_file("eml", eml("Roof", "See the notes.", [("winmail.dat", winmail[:-20])]), Conversion())
    assert "See the notes." in damaged.markdown and "winmail.dat" in damaged.metadata["left_out"][0]


@pytest.mark.parametrize(
    ("kind", "data", "ending"),
    [
        ("csv", "```csv\nItem,Price\nTea,2\n```\n", TABLE),
        ("csv", "Lot,,Place,\nNo,Name,Town,Street\nA,Tea,Hull,Quay", "| Place Town | Place Street |"),
        ("csv", "About,Values,\nItem,Price,Note\nTea,2,hot", "| About Item | Values Price | Values Note |"),
        ("eml", "Subject: A\nContent-Transfer-Encoding: quoted-printable\n\nThe caf=C3=A9 kett= \nle", "café kettle\n"),
        ("doc", "MIME-Version: 1.0\rContent-Type: text/html\r\r<p>Kettle", "Kettle\n"),
        ("rtf", r"{\rtf1\ansi Café 灯台 ✅\par}", "Café 灯台 ✅\n"),
    ],
)
def test_a_file_as_people_and_scripts_save_it_says_the_same(kind, data, ending):
    assert ending in read(kind, data) and "`" not in read(kind, data)
