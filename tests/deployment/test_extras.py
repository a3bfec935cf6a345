"""What needs an extra says how to install it."""

import sys

import pytest

from kh_core.base.buckets import open_bucket
from kh_core.base.errors import DocumentError, HubError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.readers import convert_file
from tests.support import documents

SERVED = {"pdf": "docling-serve", "docling_serve": {"url": "http://127.0.0.1:9"}}


@pytest.mark.parametrize(
    ("kind", "settings", "extra"),
    [("xlsx", {"office": "docling"}, "docling"), ("pdf", SERVED, "docling"), ("pdf", {"pdf": "docling"}, "layout")],
)
def test_a_converter_without_its_extra_names_it_and_is_tried_again(monkeypatch, kind, settings, extra):
    for module in ("office.with_docling", "pdf.layout"):
        monkeypatch.setitem(sys.modules, f"kh_core.convert.formats.{module}", None)
    data = documents.pdf(["Text"]) if kind == "pdf" else documents.xlsx({"North": [["Text"]]})
    with pytest.raises(DocumentError, match=rf'pip install "\.\[{extra}\]"') as failure:
        convert_file(kind, data, Conversion(**settings))
    assert failure.value.transient


def test_an_aws_profile_without_its_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore.exceptions", None)
    monkeypatch.setenv("AWS_PROFILE", "work")
    with pytest.raises(HubError, match=r'pip install "\.\[aws\]"'):
        open_bucket("s3://bucket", {})
