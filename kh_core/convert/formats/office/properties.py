"""The title and date that a file gives for itself."""

from lxml import etree

from kh_core.convert.formats.office.package import Package
from kh_core.convert.metadata import chosen_title, parse_date
from kh_core.convert.result import Draft

_PARTS = ("docProps/core.xml", "meta.xml")


def with_properties(draft: Draft, package: Package) -> Draft:
    """All three families of zipped formats keep Dublin Core properties, each in its own place."""
    name = next((name for name in package.parts() if name in _PARTS or name.endswith(".opf")), None)
    xml = package.read(name) if name else b""
    root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False, recover=True)) if xml.strip() else None
    if root is not None:
        draft.title = chosen_title(root.findtext(".//{*}title"))
        dates = (parse_date(root.findtext(f".//{{*}}{tag}")) for tag in ("modified", "date", "created"))
        draft.date = next(filter(None, dates), None)
    return draft
