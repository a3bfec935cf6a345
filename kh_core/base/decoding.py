"""Bytes as text, however they were saved."""

from chardetng_py import detect

_CODE_PAGES = {
    936: "gb18030",
    1200: "utf-16-le",
    10000: "mac-roman",
    20127: "us-ascii",
    20866: "koi8-r",
    21866: "koi8-u",
    38598: "iso-8859-8",
    **dict.fromkeys((50220, 50221, 50222), "iso-2022-jp"),
    51932: "euc-jp",
    51949: "euc-kr",
    54936: "gb18030",
    65001: "utf-8",
}


def decode(data: bytes, encoding: str | None = None, is_html: bool = False) -> str:
    """UTF-8, or UTF-16 with its mark. Anything else is as a page declares, or else in `encoding`, or else detected."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        from w3lib.encoding import html_body_declared_encoding, read_bom, to_unicode

        declared = read_bom(data)[0] or (html_body_declared_encoding(data) if is_html else None)
        return to_unicode(data, declared or encoding or encoding_of(data)).removeprefix("\ufeff")


def encoding_of(data: bytes) -> str:
    """The likeliest encoding of text that is not Unicode."""
    # A few signs, such as £, fit any code page, and Western Europe's is by far the most often meant.
    return str(detect(data, tld=b"uk" if len(set(data) - set(range(128))) <= 3 else None))


def code_page(number: int) -> str:
    """Python's name for one of Windows' code pages."""
    return f"iso-8859-{number - 28590}" if 28590 < number < 28606 else _CODE_PAGES.get(number, f"cp{number}")
