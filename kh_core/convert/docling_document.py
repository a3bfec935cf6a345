"""Docling's documents as Markdown, page by page."""

from collections import defaultdict
from typing import Any

from docling_core.transforms.serializer.markdown import MarkdownDocSerializer, MarkdownParams
from docling_core.types.doc.common.content_layer import ContentLayer
from docling_core.types.doc.document import DoclingDocument

from kh_core.convert.markdown import raised
from kh_core.convert.result import Place

# Docling's default is the body alone, which drops speaker notes, comments, headers and footers.
VISIBLE = {ContentLayer.BODY, ContentLayer.FURNITURE, ContentLayer.NOTES}


class _Serialiser(MarkdownDocSerializer):
    def serialize_superscript(self, text: str, **kwargs: Any) -> str:
        return raised(text)


def serialiser(document: DoclingDocument) -> MarkdownDocSerializer:
    params = MarkdownParams(
        layers=VISIBLE,
        image_placeholder="",
        escape_html=False,
        escape_underscores=False,
        compact_tables=True,
        include_picture_classification=False,
    )
    return _Serialiser(doc=document, params=params)


def parts_of(document: DoclingDocument, paged: bool) -> list[tuple[Place | None, str]]:
    """One pass over the document: asking Docling for each page in turn walks all of it every time."""
    pages: dict[int, list[str]] = defaultdict(list)
    page = 1
    for part in serialiser(document).get_parts():
        if paged:
            page = next((span.item.prov[0].page_no for span in part.spans if span.item.prov), page)
        if text := part.text.strip("\n"):
            pages[page].append(text)
    return [(number if paged else None, "\n\n".join(texts)) for number, texts in sorted(pages.items())]
