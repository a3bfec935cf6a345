"""Stretches of Markdown that show a reader nothing, and so make no chunk."""

import re

from kh_core.chunk.outline import Outline

# A tag that is given words to show, as in {% include note.html content="Mind the step" %}, is not blank.
_ARGUMENTS = r"""(?:[^{}"']|"[^"\s]*+"|'[^'\s]*+')*+"""
_BLANK = re.compile(
    rf"""(?:\s++
      | <!--.*?-->
      | \{{\{{++{_ARGUMENTS}\}}\}}++ | \{{[%:]{_ARGUMENTS}\}} | \{{\#.*?\#\}} | \{{/\*.*?\*/\}}
      | </?(?:a|br|center|details|div|hr|p|section|span)\b[^<>]*+>
      | (?:[-*_=][ \t]*+){{3,}}+
    )*+""",
    re.DOTALL | re.VERBOSE,
)


def is_blank(outline: Outline, start: int, end: int) -> bool:
    """Whether the stretch holds only comments, template tags, empty HTML and rules. In code, those are text."""
    if fence := outline.fence_at(start):
        if outline.markdown[start : min(end, fence.end)].strip() != fence.marks.strip():
            return False
        start = fence.end
    (_, start), (end, _) = outline.comment_around(start), outline.comment_around(end)
    return start >= end or _BLANK.fullmatch(outline.markdown, start, end) is not None
