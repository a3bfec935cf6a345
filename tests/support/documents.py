"""Small documents of our own, built in memory."""

import io
import struct
import zipfile


def pdf(pages, *, title=None, locked=False, characters=None):
    """One page for each text. `characters` maps a drawn letter to the text that the PDF says it stands for."""
    mapping = "".join(
        f"<{ord(drawn):02x}> <{text.encode('utf-16-be').hex()}>\n" for drawn, text in (characters or {}).items()
    )
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{' '.join(f'{7 + 2 * n} 0 R' for n in range(len(pages)))}] >>",
        f"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica {'/ToUnicode 4 0 R' if characters else ''} >>",
        _stream(
            "/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n"
            f"1 begincodespacerange\n<00> <ff>\nendcodespacerange\n{len(characters or {})} beginbfchar\n{mapping}"
            "endbfchar\nendcmap\nend\nend"
        ),
        f"<< /Title ({title or ''}) /ModDate (D:20240301120000+01'00') >>",
        f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}> >>",
    ]
    for number, text in enumerate(pages):
        lines = " ".join(f"({line}) Tj T*" for line in text.splitlines())
        objects += [
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << /Font << /F 3 0 R >> >> "
            f"/Contents {8 + 2 * number} 0 R >>",
            _stream(f"BT /F 12 Tf 15 TL 72 700 Td {lines} ET"),
        ]
    body, offsets = "%PDF-1.4\n", []
    for number, content in enumerate(objects, 1):
        offsets.append(f"{len(body):010} 00000 n \n")
        body += f"{number} 0 obj\n{content}\nendobj\n"
    lock = f"/Encrypt 6 0 R /ID [<{'33' * 16}> <{'33' * 16}>]" if locked else ""
    return (
        f"{body}xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{''.join(offsets)}"
        f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R /Info 5 0 R {lock} >>\nstartxref\n{len(body)}\n%%EOF\n"
    ).encode()


def _stream(content):
    return f"<< /Length {len(content)} >>\nstream\n{content}\nendstream"


def scan(text):
    """A one-page PDF that holds only a picture of the text."""
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("L", (1200, 300), "white")
    ImageDraw.Draw(image).text((60, 100), text, fill="black", font=ImageFont.load_default(48))
    return _saved(lambda file: image.save(file, "PDF"))


def stamped(scanned, text):
    """The scan with one line of real text laid over its corner."""
    import pypdfium2

    document = pypdfium2.PdfDocument(scanned)
    stamp = pypdfium2.PdfDocument(pdf([text])).page_as_xobject(0, document).as_pageobject()
    stamp.transform(pypdfium2.PdfMatrix().translate(0, -690).scale(2, 2))
    page = document[0]
    page.insert_obj(stamp)
    page.gen_content()
    return _saved(document.save)


def joined(*pdfs):
    import pypdfium2

    whole = pypdfium2.PdfDocument.new()
    for part in pdfs:
        whole.import_pages(pypdfium2.PdfDocument(part))
    return _saved(whole.save)


def docx(heading, paragraph, rows=(), *, title="", footer=""):
    from docx import Document

    document = Document()
    document.core_properties.title = title
    document.add_heading(heading, 1)
    document.add_paragraph(paragraph)
    if footer:
        document.sections[0].footer.paragraphs[0].text = footer
    if rows:
        table = document.add_table(0, len(rows[0]))
        for row in rows:
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.text = text
    return _saved(document.save)


def pptx(slides):
    """Each slide is a title and its speaker's notes."""
    from pptx import Presentation

    deck = Presentation()
    for title, notes in slides:
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
        slide.notes_slide.notes_text_frame.text = notes
    return _saved(deck.save)


def xlsx(sheets, *, hidden=(), comment=None):
    from openpyxl import Workbook
    from openpyxl.comments import Comment

    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    if comment:
        book.worksheets[0]["A1"].comment = Comment(comment, "Finance")
    return _saved(book.save)


def opendocument(kind, *elements):
    from odfdo import Document

    document = Document(kind)
    document.body.clear()
    for element in elements:
        document.body.append(element)
    return _saved(document.save)


def epub(title, chapter):
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
            '<rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
            "book.opf": '<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">'
            f"<metadata><dc:title>{title}</dc:title></metadata>"
            '<manifest><item id="one" href="one.xhtml" media-type="application/xhtml+xml"/></manifest>'
            '<spine><itemref idref="one"/></spine></package>',
            "one.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{chapter}</body></html>',
        }
    )


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else zipfile.ZIP_DEFLATED)
    return file.getvalue()


def compound_file(stream):
    """The container of old and of encrypted Office files, holding one empty stream of that name."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF

    def entry(name, kind, child):
        fields = (name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, free, free, child, end, 0)
        return struct.pack("<64sHBBIII36xIQ", *fields)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10I", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0
    )
    allocation = struct.pack("<II", 0xFFFFFFFD, end)
    directory = entry("Root Entry", 5, 1) + entry(stream, 2, free)
    return header.ljust(512, b"\xff") + allocation.ljust(512, b"\xff") + directory.ljust(512, b"\0")


def _saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()
