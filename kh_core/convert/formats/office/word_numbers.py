"""Clause numbers as Word shows them.

Word counts all the lists that share a definition as one, and a list with its own start restarts that count when it is
first used. anydoc counts each list by itself, which gives wrong numbers after "Restart at 1" or "Continue numbering".
"""

import re
from collections import defaultdict

from kh_core.convert.formats.office.package import Element
from kh_core.convert.formats.office.word_styles import Styles, W, value
from kh_core.convert.numerals import numeral

_PLACEHOLDER = re.compile(r"%([1-9])")


class Numbering:
    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._definition_of: dict[str, Element] = {}
        self._levels: dict[str, dict[int, Element]] = {}
        self._starts: dict[str, dict[int, int]] = defaultdict(dict)
        self._used: set[tuple[str, int]] = set()
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)
        definitions = {definition.get(f"{W}abstractNumId"): definition for definition in root.iter(f"{W}abstractNum")}
        by_style = {link: definition for definition in definitions.values() if (link := value(definition, "styleLink"))}
        for instance in root.iter(f"{W}num"):
            if (definition := definitions.get(value(instance, "abstractNumId"))) is not None:
                self._add(instance, by_style.get(value(definition, "numStyleLink") or "", definition))

    def next_label(self, paragraph: Element) -> str:
        """Count the paragraph, and give its number. It has none if it is bulleted or in no list."""
        style = value(paragraph, "pPr/pStyle")
        name = value(paragraph, "pPr/numPr/numId") or self._styles.of_style(style, "pPr/numPr/numId") or ""
        levels = self._levels.get(name, {})
        if not levels or (depth := self._depth(paragraph, style, levels)) not in levels:
            return ""
        counts = self._count(name, depth)
        if value(levels[depth], "numFmt") == "bullet":
            return ""
        is_legal = value(levels[depth], "isLgl") in ("1", "true")

        def number(placeholder: re.Match[str]) -> str:
            shown = int(placeholder[1]) - 1
            form = value(levels.get(shown), "numFmt") or "decimal"
            if form in ("none", "bullet") or shown not in counts:
                return ""
            return numeral(counts[shown], "decimal" if is_legal and form != "decimalZero" else form)

        return _PLACEHOLDER.sub(number, value(levels[depth], "lvlText") or "").strip()

    def _add(self, instance: Element, definition: Element) -> None:
        name = instance.get(f"{W}numId")
        self._definition_of[name] = definition
        self._levels[name] = {
            _depth_of(level): level for level in (*definition.iter(f"{W}lvl"), *instance.iter(f"{W}lvl"))
        }
        for override in instance.iter(f"{W}lvlOverride"):
            if start := value(override, "startOverride") or value(override, "lvl/start"):
                self._starts[name][_depth_of(override)] = int(start)

    def _depth(self, paragraph: Element, style: str | None, levels: dict[int, Element]) -> int:
        if depth := value(paragraph, "pPr/numPr/ilvl"):
            return int(depth)
        depths = {value(level, "pStyle"): depth for depth, level in levels.items()}
        linked = (depths[name] for name in self._styles.lineage(style) if name in depths)
        return next(linked, int(self._styles.of_style(style, "pPr/numPr/ilvl") or 0))

    def _count(self, name: str, depth: int) -> dict[int, int]:
        counts, starts = self._counts[self._definition_of[name]], self._starts[name]
        if depth in starts and (name, depth) not in self._used:
            counts.pop(depth, None)
        for other, level in self._levels[name].items():
            if other > depth:
                if depth < int(value(level, "lvlRestart") or other):
                    counts.pop(other, None)
            elif other not in counts:
                counts[other] = starts.get(other, int(value(level, "start") or 0))
                self._used.add((name, other))
            elif other == depth:
                counts[other] += 1
        return counts


def _depth_of(level: Element) -> int:
    return int(level.get(f"{W}ilvl", 0))
