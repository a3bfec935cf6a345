"""WebVTT and SubRip captions, as running text with its speakers."""

import html
import re

from kh_core.catalog.conversion import Conversion
from kh_core.convert.escaping import as_paragraph
from kh_core.convert.formats.text import text_of
from kh_core.convert.result import Draft

_TIMING = re.compile(r"\s*[\d:]+(?:[.,]\d+)?\s*-->\s*\d")
_NOT_SHOWN = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)? ([^<>]*)>")
_BREAK = re.compile(r"<br ?/?>|\\N|(?=<v[. ])")  # a new line or a new speaker
_MARKUP = re.compile(
    r"<rt>[^<>]*|</?(?:[biucv]|ruby|rt|lang|font)(?:[. ][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}", re.IGNORECASE
)


def read_subtitles(data: bytes, settings: Conversion) -> Draft:
    paragraphs: list[list[str]] = [[]]
    speaker = previous = ""
    for line in (piece for whole in _spoken_lines(text_of(data, settings)) for piece in _BREAK.split(whole)):
        voice = _VOICE.search(line)
        words = html.unescape(_MARKUP.sub("", line)).strip()
        if voice and voice[1] != speaker:
            speaker, previous = voice[1], ""
            paragraphs.append([f"{html.unescape(speaker).strip()}:"])
        if words and words != previous:  # rolling captions show each line again in the next cue
            paragraphs[-1].append(previous := words)
    return Draft([(None, as_paragraph(" ".join(paragraph))) for paragraph in paragraphs], "subtitles")


def _spoken_lines(text: str) -> list[str]:
    """The lines that are neither a header or note, nor a cue's timing or the label above it."""
    is_vtt = text.lstrip().startswith("WEBVTT")
    spoken: list[str] = []
    for block in re.split(r"\n\s*\n", text.strip()):
        lines = block.split("\n")
        timings = {number for number, line in enumerate(lines) if _TIMING.match(line)}
        if is_vtt and _NOT_SHOWN.match(block):
            first = min(timings, default=len(lines))
        else:
            first = 1 if 1 in timings and 0 not in timings else 0
        spoken += (
            line
            for number, line in enumerate(lines[first:], first)
            if number not in timings and not (number + 1 in timings and line.strip().isdigit())
        )
    return spoken
