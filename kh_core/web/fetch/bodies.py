"""A response's body: gathered and unpacked within a cap, and read as text."""

import zlib

from kh_core.base.decoding import decode
from kh_core.web.fetch.errors import FetchError


class CappedBody:
    """Never holds more than the cap, however well the body is compressed."""

    def __init__(self, max_mb: int, compressed: bool) -> None:
        self._max_mb = max_mb
        self._room = max_mb * 2**20
        self._pieces: list[bytes] = []
        self._inflater = self._new_inflater() if compressed else None

    @staticmethod
    def _new_inflater() -> "zlib._Decompress":
        return zlib.decompressobj(zlib.MAX_WBITS | 32)  # takes a gzip or a zlib header

    def add(self, data: bytes) -> None:
        if self._inflater is None:
            self._keep(data)
            return
        while data.strip(b"\0") or (data and not self._inflater.eof):
            if self._inflater.eof:  # gzip files may be joined end to end, and padded
                self._inflater = self._new_inflater()
            try:
                self._keep(self._inflater.decompress(data, self._room + 1))
            except zlib.error:
                raise FetchError("the compressed body is damaged", transient=True) from None
            data = self._inflater.unused_data

    def _keep(self, data: bytes) -> None:
        self._room -= len(data)
        if self._room < 0:
            raise FetchError(f"the body is larger than {self._max_mb} MB; raise web.max_body_mb to read it")
        self._pieces.append(data)

    def whole(self) -> bytes:
        if self._inflater and self._pieces and not self._inflater.eof:
            raise FetchError("the compressed body is cut short", transient=True)
        return b"".join(self._pieces)


def unpacked(body: bytes, max_mb: int) -> bytes:
    """The content of a .gz file; any other body as it is."""
    if not body.startswith(b"\x1f\x8b"):
        return body
    capped = CappedBody(max_mb, compressed=True)
    for start in range(0, len(body), 2**16):
        capped.add(body[start : start + 2**16])
    return capped.whole()


def as_text(body: bytes, content_type: str | None = None) -> str:
    """Decodes as a browser would: as its header or its `<meta>` declares, or else as a file."""
    from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding

    is_declared = http_content_type_encoding(content_type) or html_body_declared_encoding(body)
    return html_to_unicode(content_type, body)[1] if is_declared else decode(body)
