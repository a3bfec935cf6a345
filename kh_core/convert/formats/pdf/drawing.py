"""The rules, shading and curves of a page, which show where its tables and charts are."""

from collections.abc import Sequence
from typing import NamedTuple

from liteparse import VectorGraphics, VectorShape

from kh_core.convert.formats.pdf.lines import Piece

THICKEST_RULE = 3.5  # points
_MOST_RULES = 3000  # more make a picture, and their crossings would take long to find
_WHITE = "ffffffff"


class Drawing(NamedTuple):
    across: Sequence[Piece] = ()
    down: Sequence[Piece] = ()
    edges: Sequence[Piece] = ()  # the rules across, and the tops and bottoms of shaded bands
    curves: Sequence[Piece] = ()

    def has_curve(self, box: Piece) -> bool:
        """Whether a curve sweeps through the box, as in a plot. A border with round corners goes around it."""
        return any(
            box.holds(curve) and curve.width > box.width / 3 and box.height / 3 < curve.height < 0.9 * box.height
            for curve in self.curves
        )


def outline(shape: VectorShape) -> Piece:
    left, top, width, height = shape.bbox
    return Piece("", left, top, left + width, top + height)


def drawing_of(graphics: VectorGraphics) -> Drawing:
    """A rule is a stroke or a thin, filled rectangle, unless that is a sliver of a shaded band."""
    filled = [shape for shape in graphics.shapes if shape.fill and not shape.has_curve]
    bands = [shape for shape in filled if min(shape.bbox[2:]) > THICKEST_RULE]
    tints = {shape.fill_color for shape in bands if _is_pale(shape.fill_color)}
    rules = [outline(shape) for shape in filled if shape.fill_color not in tints]
    rules += [
        Piece("", min(line.x1, line.x2), min(line.y1, line.y2), max(line.x1, line.x2), max(line.y1, line.y2))
        for line in graphics.lines
        if line.stroke
    ]
    across = _joined([(r.middle, r.left, r.right) for r in rules if r.height <= THICKEST_RULE < r.width])
    down = [rule for rule in rules if rule.width <= THICKEST_RULE < rule.height]
    curves = [outline(shape) for shape in graphics.shapes if shape.has_curve and shape.stroke]
    if len(across) + len(down) > _MOST_RULES:
        return Drawing(curves=curves)
    shaded = (shape.bbox for shape in filled if shape.fill_color != _WHITE and shape.bbox[3] > THICKEST_RULE)
    sides = _joined([(y, left, left + width) for left, top, width, height in shaded for y in (top, top + height)])
    return Drawing(across, down, sorted([*across, *sides], key=lambda edge: edge.top), curves)


def _is_pale(colour: str | None) -> bool:
    return colour is not None and sum(bytes.fromhex(colour)[1:]) > 500


def _joined(strokes: list[tuple[float, float, float]]) -> list[Piece]:
    """Whole rules from the top down, given each stroke's height and ends. A word processor draws one for each cell."""
    levels: list[tuple[float, list[tuple[float, float]]]] = []
    for y, left, right in sorted(strokes):
        if not levels or y - levels[-1][0] > 1.2:
            levels.append((y, []))
        levels[-1][1].append((left, right))
    whole: list[Piece] = []
    for y, spans in levels:
        start, end = min(spans)
        for left, right in sorted(spans):
            if left - end >= 2:
                whole.append(Piece("", start, y, end, y))
                start = left
            end = max(end, right)
        whole.append(Piece("", start, y, end, y))
    return whole
