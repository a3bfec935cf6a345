from importlib.util import find_spec
from pathlib import Path

import pytest
from pydantic import ValidationError

from kh_core.base.errors import DocumentError, NothingToRead
from kh_core.catalog.conversion import Conversion
from kh_core.convert.converter import Converter
from kh_core.convert.readers import convert_file
from kh_core.convert.registry import FORMATS, converter_for, extension_for, is_slow, unsupported_reason
from tests.support import documents


def test_an_unsupported_file_is_given_a_remedy():
    assert not unsupported_reason("v1.2/Report.PDF")
    assert "save .pages as .docx" in unsupported_reason("Old.PAGES")
    assert "no extension" in unsupported_reason("v1.2/README")


@pytest.mark.parametrize("change", [{"pdf": "docling"}, {"ocr": False}])
def test_changing_the_pdf_converter_affects_only_pdfs(change):
    names = ["a.pdf", "a.md", "a.docx", "a.html", "a.csv"]
    before, after = Conversion(), Conversion(**change, workers=3, timeout="5s")
    assert [name for name in names if converter_for(name, before) != converter_for(name, after)] == ["a.pdf"]


def test_a_container_is_converted_again_when_a_member_would_be():
    names = ["a.md", "a.csv", "a.pdf", "a.zip", "a.eml"]

    def changed(**change):
        return [n for n in names if converter_for(n, Conversion(**change)) != converter_for(n, Conversion())]

    assert changed(encoding="cp850") == ["a.md", "a.csv", "a.zip", "a.eml"]
    assert changed(ocr=False) == ["a.pdf", "a.zip", "a.eml"]
    assert changed(as_text="*.sql") == ["a.zip", "a.eml"]
    assert changed(workers=3) == []


def test_every_format_names_a_reader_that_exists():
    for entry in FORMATS.values():
        module, _, function = entry.reader.partition(":")
        assert f"def {function}(" in Path(find_spec(module, "kh_core.convert.formats").origin).read_text()


def test_pictures_are_slow_and_text_is_not():
    assert [name for name in ("a.md", "a.pdf", "a.png") if is_slow(converter_for(name, Conversion()))] == ["a.png"]


def test_a_content_type_gives_an_extension():
    assert extension_for("Application/PDF; qs=0.9") == ".pdf"
    assert extension_for("image/gif") is None


def test_docling_serve_cannot_be_chosen_without_its_address():
    with pytest.raises(ValidationError, match="needs docling_serve"):
        Conversion(pdf="docling-serve")


@pytest.mark.parametrize("name", ["a.txt", "a.docx", "a.csv"])
def test_a_file_with_the_wrong_extension_is_read_as_what_it_is(converter, name):
    result = converter.convert(name, documents.pdf(["The quarterly figures"]))
    assert (result.method, result.markdown) == ("liteparse", "The quarterly figures\n")


@pytest.mark.parametrize("junk", [b"\xef\xbb\xbf", b"\r\n", b"<br /><b>Warning</b>: no such index<br />\n" * 10])
def test_a_pdf_is_read_past_what_a_web_server_put_before_it(junk):
    assert convert_file("pdf", junk + documents.pdf(["The figures"]), Conversion()).markdown == "The figures\n"


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        (
            "a.xlsx",
            documents.zipped({"[Content_Types].xml": "", "xl/workbook.bin": "x"}),
            "really a .xlsb file.*save .xlsb as .xlsx",
        ),
        ("a.md", b"GIF89a", "really a .gif file"),
        ("a.xlsx", documents.zipped({"a.txt": "x"}), "really a .zip file"),
        ("a.pdf", b"Access denied", "not that of a pdf file"),
        ("a.pdf", documents.pdf(["Text"])[:200], "damaged or cut short"),
        ("a.docx", documents.zipped({"word/document.xml": "x"})[:50], "may be damaged"),
        ("a.pdf", documents.pdf(["Text"], locked=True), "password-protected"),
        ("a.xlsx", documents.compound_file("EncryptedPackage"), "password-protected"),
        ("a.odt", documents.zipped({"META-INF/manifest.xml": "<manifest:encryption-data/>"}), "password-protected"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_by_name(converter, name, data, reason):
    with pytest.raises(DocumentError, match=reason):
        converter.convert(name, data)


@pytest.mark.parametrize("data", [b"", b" \r\n"])
def test_a_blank_file_of_any_format_has_nothing_to_read(data):
    for kind in FORMATS:
        with pytest.raises(NothingToRead):
            convert_file(kind, data, Conversion())


def test_each_limit_is_refused_with_the_setting_that_raises_it():
    limits = Conversion(max_file_mb=1, max_pages=2, max_unpacked_mb=1)
    with pytest.raises(DocumentError, match="max_file_mb"), Converter(limits) as converter:
        converter.convert("a.md", b"a" * 1_100_000)
    with pytest.raises(DocumentError, match=r"3 pages.*max_pages"):
        convert_file("pdf", documents.pdf(["One", "Two", "Three"]), limits)
    with pytest.raises(DocumentError, match="max_unpacked_mb"):
        convert_file("docx", documents.zipped({"word/document.xml": " " * 3_000_000}), limits)
