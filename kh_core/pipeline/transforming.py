"""Takes documents through a dataset's transforms, so that nothing of them is stored in the clear before those have run.

A listing seals each changed document's labels, with any payload, under a key that neither server holds. The extraction
opens them, converts, transforms, and stores what is left.
"""

import hmac
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from kh_core.base.errors import DocumentError, NothingToRead
from kh_core.base.keys import shown_key
from kh_core.convert.labels import Labels
from kh_core.convert.transforms import MARKER, Transforms
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.records import content
from kh_core.sources.reader import Extraction, Reader

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    from kh_core.convert.converter import Converter

_NONCE = 12


def _cipher(reader: Reader) -> "AESGCM":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(hmac.digest(reader.hub.id_key, b"sealed input", "sha256"))


def seal(reader: Reader, workspaces: list[str], labels: Labels, payload: bytes | None) -> bytes:
    nonce, header = os.urandom(_NONCE), json.dumps([workspaces, labels.to_json()]).encode()
    return nonce + _cipher(reader).encrypt(nonce, header + b"\n" + (payload or b""), None)


def _unseal(reader: Reader, sealed: bytes) -> tuple[list[str], Labels, bytes | None]:
    header, _, payload = _cipher(reader).decrypt(sealed[:_NONCE], sealed[_NONCE:], None).partition(b"\n")
    workspaces, labels = json.loads(header)
    return workspaces, Labels.from_json(labels), payload or None


def extract(
    reader: Reader, documents: Sequence[PendingDocument], converter: "Converter"
) -> Iterator[tuple[PendingDocument, Extraction | DocumentError]]:
    """Converts and transforms. A document that was listed under other transforms waits for the next listing."""
    if (transforms := reader.transforms) is None:
        yield from reader.extract([document for document in documents if MARKER not in document.converter], converter)
        return
    opened: dict[int, tuple[PendingDocument, list[str], Labels]] = {}
    plain: list[PendingDocument] = []
    for document in documents:
        if document.payload and transforms.tag in document.converter:
            workspaces, labels, payload = _unseal(reader, document.payload)
            opened[document.id] = document, workspaces, labels
            plain.append(document._replace(converter=document.converter.partition(MARKER)[0], payload=payload))
    for read, result in reader.extract(plain, converter):
        document, workspaces, labels = opened[read.id]
        if isinstance(result, DocumentError):
            yield document, _without_quotation(result)
            continue
        try:
            yield document, _transformed(reader, transforms, document, workspaces, labels, result)
        except DocumentError as error:
            yield document, error


def _transformed(
    reader: Reader,
    transforms: Transforms,
    document: PendingDocument,
    workspaces: list[str],
    labels: Labels,
    read: Extraction,
) -> Extraction:
    suffix = document.converter[document.converter.index(MARKER) :]
    if read.converter.endswith(suffix):  # it is a stored text, and these very transforms made it
        return read
    new_labels, converted = transforms.apply(shown_key(document.key), workspaces, labels, read.converted)
    if reader.is_url(document.key):
        if new_labels.url not in (None, labels.url):
            raise DocumentError("a transform changed the url, which for this document is its key")
        new_labels = new_labels._replace(url=labels.url)
    whole = content.text_hash(read.body_hash(document.key), read.converted.front_matter)
    original = read.converted.own_hash or whole
    key = read.converter.partition(MARKER)[0] + suffix
    pages = content.member_pages(reader.marker, read.converted)
    return replace(read, converter=key, converted=converted, labels=new_labels, original=original, member_pages=pages)


def _without_quotation(error: DocumentError) -> DocumentError:
    """Cuts a converter's reason short of its details, which may quote what no transform has seen."""
    if type(error) not in (DocumentError, NothingToRead):
        return error
    return type(error)(re.split(r" \(|; ", error.reason)[0], error.transient)
