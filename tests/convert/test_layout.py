from importlib.util import find_spec

import pytest

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.readers import convert_file
from tests.support import documents
from tests.support.docling_serve import DoclingServer

PDF = documents.pdf(["First page", "Second page"])


@pytest.fixture
def server():
    with DoclingServer(api_key="right-key") as running:
        yield running


def convert(server, api_key="right-key", **more):
    service = {"url": server.url, "api_key": api_key}
    return convert_file("pdf", PDF, Conversion(pdf="docling-serve", docling_serve=service, **more))


def test_docling_serve_gives_pages_after_a_busy_spell(server):
    server.busy_for = 1
    result = convert(server, ocr=False)
    assert (result.method, result.markdown) == ("docling_serve", "First page\n\nSecond page\n")
    assert result.pages == [(0, 1), (12, 2)]
    assert [form["do_ocr"] for form in server.forms] == [b"false"]


@pytest.mark.parametrize(
    ("status", "pages", "reason"),
    [("success", 1, "only 1 of 2 pages"), ("partial_success", 2, "only part"), ("failure", 0, "could not convert")],
)
def test_a_partial_conversion_fails(server, status, pages, reason):
    server.status, server.most_pages = status, pages
    with pytest.raises(DocumentError, match=reason) as failure:
        convert(server)
    assert not failure.value.transient


def test_a_refused_key_is_not_the_documents_fault_and_is_not_repeated(server):
    with pytest.raises(DocumentError, match="refused the key") as failure:
        convert(server, "wrong-key")
    assert failure.value.transient
    assert "wrong-key" not in failure.value.reason


def test_an_outage_is_transient(server):
    server.busy_for = 99
    with pytest.raises(DocumentError, match="503") as failure:
        convert(server)
    assert failure.value.transient


def test_a_server_with_artifact_storage_is_asked_for_the_document_itself(server):
    server.targets.append("presigned_url")
    assert convert(server).markdown == "First page\n\nSecond page\n"
    server.targets.remove("inbody")
    with pytest.raises(DocumentError, match="allowed target types") as failure:
        convert(server)
    assert failure.value.transient


@pytest.mark.parametrize("at_result", [False, True])
@pytest.mark.parametrize(("category", "retryable"), [("capacity", True), ("policy", False)])
def test_a_failed_task_is_tried_again_if_the_server_says_that_it_may_pass(server, category, retryable, at_result):
    server.failure = {
        "category": category,
        "message": "The task failed.",
        "retryable": retryable,
        "phase": "execution",
        "details": {},
    }
    server.fails_at_result = at_result
    server.status = "success" if at_result else "failure"
    with pytest.raises(DocumentError, match="could not convert") as failure:
        convert(server)
    assert failure.value.transient == retryable


def test_a_newer_schema_is_read_where_the_document_uses_nothing_new(server):
    server.rewrite = lambda document: {**document, "version": "1.999.0"}
    assert convert(server).markdown == "First page\n\nSecond page\n"


@pytest.mark.parametrize(
    "change",
    [
        lambda document: {"version": "2.0.0"},
        lambda document: {"texts": [{**text, "label": "marginalia"} for text in document["texts"]]},
        lambda document: {"body": {**document["body"], "children": [{"$ref": "#/scores/0"}]}, "scores": [{}]},
    ],
)
def test_a_schema_that_is_too_new_to_read_is_not_the_documents_fault(server, change):
    server.rewrite = lambda document: {**document, "version": "1.999.0", **change(document)}
    with pytest.raises(DocumentError, match="upgrade docling-core") as failure:
        convert(server)
    assert failure.value.transient


@pytest.mark.skipif(find_spec("docling_ibm_models") is not None, reason="the layout extra is installed")
def test_the_layout_pipeline_names_the_extra_that_it_needs():
    with pytest.raises(DocumentError, match=r"pip install .\.\[layout\]"):
        convert_file("pdf", PDF, Conversion(pdf="docling"))


def test_docling_accepts_the_layout_pipelines_options():
    from kh_core.convert.formats.pdf.layout import layout_converter

    options = layout_converter(False).format_to_options["pdf"].pipeline_options
    assert (options.do_ocr, options.do_table_structure, options.enable_remote_services) == (False, True, False)
