"""Charts, SmartArt and shapes' text, which Word, PowerPoint and Excel store in the same way.

anydoc reads none of them in a workbook. Elsewhere it drops scatter charts, moves a chart's values up past a gap, and
joins the lines of a SmartArt box into one word.
"""

from collections.abc import Iterator

from kh_core.convert.escaping import as_paragraph
from kh_core.convert.formats.office.package import RELATIONSHIP_ID, RELATIONSHIPS, Element, Package, mark_raised
from kh_core.convert.formats.office.writer import joined
from kh_core.convert.markdown import pipe_table

_Column = tuple[str, dict[int, str]]  # a heading, and the values by their position


def graphic_markdown(package: Package, part: str, frame: Element) -> str | None:
    """The chart or SmartArt that a frame shows, if it shows one."""
    for link in frame.iterfind(".//{*}graphicData/*"):
        if link.tag.endswith("}chart") and (target := package.target(part, link.get(RELATIONSHIP_ID))):
            boxes = (
                box for drawn in package.related(target, "chartUserShapes") for box in paragraphs(package.xml(drawn))
            )
            return joined([_chart(package.xml(target)), *map(as_paragraph, boxes)])
        if target := package.target(part, link.get(f"{{{RELATIONSHIPS}}}dm")):
            boxes = (" ".join(paragraphs(point)) for point in package.xml(target).iter("{*}pt"))
            return "\n".join(f"- {box}" for box in boxes if box)
    return None


def paragraphs(shape: Element) -> Iterator[str]:
    for paragraph in shape.iter("{*}p"):
        mark_raised(paragraph, is_raised)
        if text := "".join(piece.text or " " * piece.tag.endswith("}br") for piece in paragraph.iter("{*}t", "{*}br")):
            yield text.strip()


def is_raised(run: Element) -> bool:
    properties = run.find("{*}rPr")
    return properties is not None and properties.get("baseline", "0")[:1] not in "-0"


def _chart(chart: Element) -> str:
    """Its titles, then a table of the values that were last drawn. Series with the same categories share a table."""
    titles = [" ".join(paragraphs(title)) or title.findtext(".//{*}v", "") for title in chart.iter("{*}title")]
    tables: dict[tuple[tuple[int, str], ...], list[_Column]] = {}
    for series in chart.iter("{*}ser"):
        categories = _points(series, "cat") or _points(series, "xVal")
        columns = tables.setdefault(tuple(categories.items()), [("", categories)])
        columns.append((series.findtext("{*}tx//{*}v", ""), _points(series, "val") or _points(series, "yVal")))
        columns.append(("Size", _points(series, "bubbleSize")))
    # Waterfalls, funnels and the other kinds that came with Office 2016 keep their values apart from their series.
    newer = [[("", _values(level)) for level in data.iter("{*}lvl")] for data in chart.iter("{*}data")]
    # A label that has a field is filled in from the values, whereas any other was typed.
    labels = (" ".join(paragraphs(label)) for label in chart.iter("{*}dLbl") if label.find(".//{*}fld") is None)
    return joined([*titles, *map(_table, [*tables.values(), *newer]), *map(as_paragraph, labels)])


def _points(series: Element, name: str) -> dict[int, str]:
    source = series.find(f"{{*}}{name}")
    return {} if source is None else _values(source)


def _values(source: Element) -> dict[int, str]:
    values: dict[int, str] = {}
    for count, point in enumerate(source.iter("{*}pt")):
        position = int(point.get("idx", count))
        # Categories with several levels list the innermost first.
        values[position] = f"{''.join(point.itertext()).strip()} {values.get(position, '')}".strip()
    return values


def _table(columns: list[_Column]) -> str:
    columns = [column for column in columns if column[1]]
    positions = sorted({position for _, values in columns for position in values})
    rows = [[values.get(position, "") for _, values in columns] for position in positions]
    return pipe_table([[heading for heading, _ in columns], *rows]) if rows else ""
