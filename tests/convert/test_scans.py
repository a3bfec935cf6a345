import io
import shutil
from pathlib import Path

import pypdfium2
import pytest

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.pdf import read_pdf
from kh_core.convert.formats.picture import read_picture
from kh_core.convert.markdown import pipe_table
from kh_core.convert.registry import FORMATS
from tests.support import documents
from tests.support.pdfs import drawn, table

GREEK = Path(__file__).parents[1] / "samples" / "awkward-2" / "pdf-scan-greek.pdf"


def picture(pdf, scale, box=None, angle=0):
    image = pypdfium2.PdfDocument(pdf)[0].render(scale=scale).to_pil().crop(box)
    image.rotate(angle, resample=3, fillcolor="white").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.slow
def test_a_table_that_was_scanned_askew_keeps_its_rows_and_columns():
    rows = [
        ["Cargo", "2024", "2023"],
        ["Timber", "1,250", "1,175"],
        ["Grain", "", "3,480"],
        ["Slate", "2,615", "2,090"],
    ]
    scan = picture(drawn(table(rows, rules="across", pitch=16)), 2, (80, 160, 940, 380), angle=2)
    assert read_picture(scan, Conversion()).parts == [(None, pipe_table(rows))]


@pytest.mark.slow
def test_a_page_in_a_script_that_the_model_lacks_is_listed_and_never_served():
    draft = read_pdf(documents.joined(documents.pdf(["Timetable"]), GREEK.read_bytes()), Conversion())
    assert draft.parts == [(1, "Timetable"), (2, "")]
    assert draft.left_out[0].startswith("page 2: OCR cannot read the print")
    with pytest.raises(DocumentError, match=r"conversion\.ocr_model"):
        read_picture(picture(GREEK.read_bytes(), 1.5), Conversion())


@pytest.mark.slow
def test_the_model_that_the_catalog_names_does_the_reading(tmp_path):
    """The packaged model stands in for another script's, with two letters of its alphabet swapped."""
    import rapidocr

    model = shutil.copy(next(Path(rapidocr.__file__).parent.glob("models/*_rec_*.onnx")), tmp_path / "own.onnx")
    model.write_bytes(model.read_bytes().replace(b"\nA\nB\nC\nD\n", b"\nB\nA\nC\nD\n"))
    settings = Conversion(ocr_model="own.onnx").at(tmp_path)
    assert read_pdf(documents.scan("Signed in Bergen"), settings).parts == [(1, "Signed in Aergen")]
    assert FORMATS["pdf"].cache_key(settings) != FORMATS["pdf"].cache_key(Conversion())


def test_a_missing_model_is_not_the_documents_fault(tmp_path):
    with pytest.raises(DocumentError, match="ocr_model is missing") as failure:
        read_pdf(documents.scan("Signed"), Conversion(ocr_model="none.onnx").at(tmp_path))
    assert failure.value.transient
