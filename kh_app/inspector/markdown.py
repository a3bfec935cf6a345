"""A document's Markdown as HTML that can run nothing and load nothing.

Marks are put in after the text has been parsed, so they never change a table, a list or anything else.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from kh_app.inspector.query_words import WORD

_PIECE = re.compile(rf"{WORD}|\S")
_OPEN, _CLOSE = "<mark>", "</mark>"


def _image(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return f'<span class="image">{escape(tokens[index].content or "image")}</span>'


def _link(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """A relative link would lead to a page of the inspector's, so it leads nowhere."""
    target = str(tokens[index].attrs["href"])
    if target.lower().startswith(("https://", "http://", "mailto:")):
        return f'<a href="{escape(target)}" rel="noopener noreferrer nofollow">'
    return "<a>"


def _text(_: Any, tokens: Sequence[Token], index: int, __: Any, env: dict[str, Any]) -> str:
    token = tokens[index]
    shown = env["marker"].with_words(token.content, token.meta.get("is_in_passage", False))
    return f"<code>{shown}</code>" if token.type == "code_inline" else str(shown)


def _code(_: Any, tokens: Sequence[Token], index: int, __: Any, env: dict[str, Any]) -> str:
    token, marker = tokens[index], env["marker"]
    shown = []
    for number, line in enumerate(token.content.removesuffix("\n").split("\n"), (token.map or [0])[0]):
        number += token.type == "fence"
        text = marker.with_words(line, is_in_passage := marker.reaches(number, number + 1))
        shown.append(f"{_OPEN}{text}{_CLOSE}\n" if is_in_passage else f"{text}\n")
    return f"<pre><code>{''.join(shown)}</code></pre>\n"


# This preset shows HTML as text. Escapes and entities stay tokens of their own, which say how they were written.
_parser = MarkdownIt("js-default").disable("text_join")
_parser.add_render_rule("image", _image)
_parser.add_render_rule("link_open", _link)
for _kind in ("text", "text_special", "code_inline"):
    _parser.add_render_rule(_kind, _text)
for _kind in ("fence", "code_block"):
    _parser.add_render_rule(_kind, _code)
_parser.add_render_rule("table_open", lambda *_: '<div class="table"><table>')
_parser.add_render_rule("table_close", lambda *_: "</table></div>\n")
# Alignment would be an inline style, which the content security policy refuses.
_parser.add_render_rule("th_open", lambda *_: "<th>")
_parser.add_render_rule("td_open", lambda *_: "<td>")


def sanitised(markdown: str, passage: tuple[int, int] | None = None, words: re.Pattern[str] | None = None) -> Markup:
    """`passage` gives the offsets of a stretch to mark. `words` are marked too, or within a passage set in bold."""
    tokens, marker = _parser.parse(markdown), _Marker(markdown, passage, words)
    for token in tokens:
        if token.children and token.map and marker.reaches(*token.map):
            token.children = marker.marked(token.children, *token.map)
    html = _parser.renderer.render(tokens, _parser.options, {"marker": marker})
    if not passage:
        return Markup(html)
    # The page opens at the first block of the passage that has one of the words, or else at its start.
    anchor = max(html.rfind(_OPEN, 0, max(html.find("<b>"), 0)), 0)
    return Markup(html[:anchor] + html[anchor:].replace(_OPEN, '<mark id="passage">', 1))


class _Marker:
    """The parser tells only which lines a block came from, so its words are found in those lines one by one."""

    def __init__(self, markdown: str, passage: tuple[int, int] | None, words: re.Pattern[str] | None) -> None:
        self._markdown, self._passage, self._words = markdown, passage, words
        ends = (line_break.end() for line_break in re.finditer(r"\r\n?|\n", markdown))
        self._line_starts = [0, *ends, len(markdown), len(markdown)]
        self._found_to = 0

    def reaches(self, first_line: int, end_line: int) -> bool:
        start, end = self._passage or (0, 0)
        return self._line_starts[first_line] < end and self._line_starts[end_line] > start

    def with_words(self, text: str, is_in_passage: bool) -> Markup:
        if not self._words or (self._passage and not is_in_passage):
            return escape(text)
        parts = re.split(f"({self._words.pattern})", text)
        word = Markup("<b>{}</b>" if self._passage else "<mark>{}</mark>")
        return Markup().join(word.format(part) if place % 2 else part for place, part in enumerate(parts))

    def marked(self, children: list[Token], first_line: int, end_line: int) -> list[Token]:
        # A row's cells share a line, so each is sought from where the last one ended.
        self._found_to = max(self._found_to, self._line_starts[first_line])
        tokens = [part for child in children for part in self._split(child, self._line_starts[end_line])]
        if not (inside := [place for place, token in enumerate(tokens) if token.meta.get("is_in_passage")]):
            return children
        first, end = inside[0], inside[-1] + 1
        opening, closing = (Token("html_inline", "", 0, content=tag) for tag in (_OPEN, _CLOSE))
        # The mark is broken round a tag whose other end lies outside it.
        crossing, passage = _unpaired(tokens[first:end]), []
        for place, token in enumerate(tokens[first:end]):
            passage += [closing, token, opening] if place in crossing else [token]
        return [*tokens[:first], opening, *passage, closing, *tokens[end:]]

    def _split(self, token: Token, limit: int) -> Iterator[Token]:
        """Cuts a text where the passage starts and ends in it. Code, an image or an escape stays whole."""
        start, end = self._passage or (0, 0)
        inside = []
        for piece in _PIECE.finditer(token.markup if token.type == "text_special" else token.content):
            if (place := self._markdown.find(piece[0], self._found_to, limit)) >= 0:
                self._found_to = place + len(piece[0])
                if place < end and self._found_to > start:
                    inside.append(piece)
        if not inside or token.type != "text":
            yield token.copy(meta={"is_in_passage": bool(inside)})
            return
        text, first, last = token.content, inside[0].start(), inside[-1].end()
        yield token.copy(content=text[:first])
        yield token.copy(content=text[first:last], meta={"is_in_passage": True})
        yield token.copy(content=text[last:])


def _unpaired(tokens: list[Token]) -> set[int]:
    """The places of the tags that these tokens open and do not close, or close and did not open."""
    opened, closed = list[int](), list[int]()
    for place, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(place)
        elif token.nesting < 0 and opened:
            opened.pop()
        elif token.nesting < 0:
            closed.append(place)
    return {*opened, *closed}


def without_heading(passage: str) -> str:
    """A hit is shown under its headings already."""
    return re.sub(r"\A(#+ .*\n+)+", "", passage)
