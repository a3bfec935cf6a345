"""Word, PowerPoint and Excel files with the parts that their libraries cannot write, and a quick way to read them."""

import io
import zipfile

import docx
from docx.oxml import parse_xml

from kh_core.catalog.conversion import Conversion
from kh_core.convert.formats.office import read_office
from kh_core.convert.quality import accept
from tests.support import documents

SCHEMAS = "http://schemas.openxmlformats.org"
NAMESPACES = (
    f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:a="{SCHEMAS}/drawingml/2006/main" '
    f'xmlns:r="{SCHEMAS}/officeDocument/2006/relationships" xmlns:mc="{SCHEMAS}/markup-compatibility/2006" '
    f'xmlns:c="{SCHEMAS}/drawingml/2006/chart" xmlns:dgm="{SCHEMAS}/drawingml/2006/diagram" '
    f'xmlns:xdr="{SCHEMAS}/drawingml/2006/spreadsheetDrawing" xmlns:p="{SCHEMAS}/presentationml/2006/main" '
    'xmlns:wpc="http://schemas.microsoft.com/office/word/2010/wordprocessingCanvas"'
)
HIDDEN = "hidden sheets, slides or text are not read: unhide them to have them indexed"
SMARTART = (
    f"<dgm:dataModel {NAMESPACES}><dgm:ptLst><dgm:pt><dgm:t><a:p><a:r><a:t>Head</a:t></a:r></a:p>"
    "<a:p><a:r><a:t>gardener</a:t></a:r></a:p></dgm:t></dgm:pt></dgm:ptLst></dgm:dataModel>"
)
SMARTART_FRAME = '<a:graphic><a:graphicData><dgm:relIds r:dm="added"/></a:graphicData></a:graphic>'


def read(kind, data, **settings):
    return accept(read_office(kind, data, Conversion(**settings)))


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if content.startswith('<') else run(content)}</w:p>"


def word(*blocks, numbering="", styles=""):
    document = docx.Document()
    for parent, xml in (
        (document.element.body, "".join(blocks)),
        (document.part.numbering_part.element, numbering),
        (document.styles.element, styles),
    ):
        parent[:] = parse_xml(f"<w:body {NAMESPACES}>{xml}</w:body>")[:]
    return saved(document)


def parts_of(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def with_part(data, owner, kind, name, xml):
    """The file with a new part, to which `owner` refers as "added"."""
    parts = parts_of(data)
    folder, _, file = owner.rpartition("/")
    links = f"{folder}/_rels/{file}.rels"
    link = f'<Relationship Id="added" Type="{SCHEMAS}/officeDocument/2006/relationships/{kind}" Target="/{name}"/>'
    existing = parts.get(
        links, f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships"></Relationships>'.encode()
    )
    parts[links] = existing.replace(b"</Relationships>", f"{link}</Relationships>".encode())
    return documents.zipped({**parts, name: xml})
