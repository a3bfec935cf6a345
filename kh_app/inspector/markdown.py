"""A document's Markdown as HTML that can run nothing and load nothing."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape


def _image(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return f'<span class="image">{escape(tokens[index].content or "image")}</span>'


def _link(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """A relative link would lead to a page of the inspector's, so it leads nowhere."""
    target = str(tokens[index].attrs["href"])
    if target.lower().startswith(("https://", "http://", "mailto:")):
        return f'<a href="{escape(target)}" rel="noopener noreferrer nofollow">'
    return "<a>"


_parser = MarkdownIt("js-default")  # this preset shows HTML as text
_parser.add_render_rule("image", _image)
_parser.add_render_rule("link_open", _link)
# Alignment would be an inline style, which the content security policy refuses.
_parser.add_render_rule("th_open", lambda *_: "<th>")
_parser.add_render_rule("td_open", lambda *_: "<td>")


def sanitised(markdown: str) -> Markup:
    return Markup(_parser.render(markdown))


def without_heading(passage: str) -> str:
    """A hit is shown under its headings already."""
    return re.sub(r"\A(#+ .*\n+)+", "", passage)
