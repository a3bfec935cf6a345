"""A page that is saved with its pictures as one MIME message, as browsers, Word and Confluence's export do."""

from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.html.reader import read_html
from kh_core.convert.formats.mail.messages import message_draft, parsed, text_in
from kh_core.convert.formats.office.left_out import LeftOut, Tally, reasons
from kh_core.convert.result import Draft


def read_mhtml(data: bytes, settings: Conversion) -> Draft:
    """A workbook has a page for each sheet. The message's own subject and date are those of the export."""
    message = parsed(data)
    parts = list(message.walk())
    pages = [read_html(text_in(part, settings).encode()) for part in parts if part.get_content_type() == "text/html"]
    if not pages:
        return message_draft(message, "eml", settings)
    tally = Tally({LeftOut.PICTURES: sum(part.get_content_maintype() == "image" for part in parts)})
    texts = [part for page in pages for part in page.parts]
    return Draft(texts, "mhtml", pages[0].title, pages[0].date, left_out=reasons(tally))
