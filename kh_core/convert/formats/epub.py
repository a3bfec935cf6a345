"""EPUB books, whose chapters are read as any other HTML."""

import posixpath
import re
from urllib.parse import unquote

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.html.reader import read_html
from kh_core.convert.formats.office.left_out import LeftOut, Tally, reasons
from kh_core.convert.formats.office.package import Package
from kh_core.convert.formats.office.properties import with_properties
from kh_core.convert.quality import refuse_partial
from kh_core.convert.result import Draft

_ENCRYPTION = "META-INF/encryption.xml"
_LITERAL = re.compile(rb"<!\[CDATA\[((?:(?!<!\[CDATA\[|</script|</style).)*?)\]\]>", re.DOTALL)


def read_epub(data: bytes, settings: Conversion) -> Draft:
    package = Package(data)
    main = package.xml("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    book = package.xml(main)
    items = {item.get("id"): item for item in book.iterfind("{*}manifest/{*}item")}
    spine = [items[name] for entry in book.iterfind("{*}spine/{*}itemref") if (name := entry.get("idref")) in items]
    paths = (posixpath.join(posixpath.dirname(main), unquote(item.get("href", ""))) for item in spine)
    chapters = [part for path in paths if (part := package.named(path))]
    refuse_partial(len(chapters), len(spine))
    if listing := package.named(_ENCRYPTION):  # it also lists fonts, which many free books disguise
        locked = (
            package.named(unquote(file.get("URI", ""))) for file in package.xml(listing).iter("{*}CipherReference")
        )
        if set(locked) & set(chapters):
            raise DocumentError("the book is copy-protected: get a copy that is not")
    texts = (chapter for chapter in chapters if not chapter.lower().endswith((".jpg", ".jpeg", ".png", ".gif")))
    parts = [part for chapter in texts for part in read_html(_as_html(package.read(chapter)), settings).parts]
    tally = Tally({LeftOut.PICTURES: sum(item.get("media-type", "").startswith("image/") for item in items.values())})
    return with_properties(Draft(parts, "epub", left_out=reasons(tally)), package)


def _as_html(chapter: bytes) -> bytes:
    """A chapter is XML, which shows its CDATA sections, whereas an HTML parser takes them for comments."""
    return _LITERAL.sub(lambda text: text[1].replace(b"&", b"&amp;").replace(b"<", b"&lt;"), chapter)
