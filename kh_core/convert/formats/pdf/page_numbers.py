"""Printed page numbers, which would otherwise land in the middle of sentences that cross a page."""

import re
from collections import Counter

_NUMBER = re.compile(r"[#* -]*(?:page )?(\d{1,5})(?: (?:of|/) \d{1,5})?[* -]*", re.IGNORECASE)


def without_page_numbers(pages: dict[int, str]) -> dict[int, str]:
    """A lone number on a page's first or last line goes only if it counts with the pages: a total or a year stays."""
    lines = {page: text.split("\n") for page, text in pages.items()}
    offsets = {
        (page, edge): int(found[1]) - page
        for page in pages
        for edge in (0, -1)
        if len(lines[page]) > 1 and (found := _NUMBER.fullmatch(lines[page][edge]))
    }
    seen = Counter(offsets.values())
    for (page, edge), offset in offsets.items():
        if offset == 0 or seen[offset] > 2:
            lines[page][edge] = ""
    return {page: "\n".join(kept).strip() for page, kept in lines.items()}
