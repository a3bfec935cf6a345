"""Text without its links' targets, which would fill the model's window with noise."""

import re
from collections.abc import Callable

_TARGET = r"""\((?:<[^<>\n]*+>|(?:[^()\s]|\([^()\s]*+\))*+)(?:[ ]+"[^"\n]*+")?\)"""
_WORDS = r"(?:[^\[\]]|\[[^\[\]]*+\](?!\())*+"
# A chunk may start among a link's words, and so lack the opening bracket. Each kind starts with a plain character,
# which lets the search skip to the next of those.
_LINK = re.compile(
    rf"""`(?P<code>[^`\n]++)`
      | !\[(?P<picture>{_WORDS})\]{_TARGET}
      | \[(?P<words>{_WORDS})\]{_TARGET}
      | \]{_TARGET}
      | \[(?<=^\[)[^\]^\n]++\]:[ ]++<?(?:\w+:/|\.{{0,2}}/|\#)\S++$""",
    re.MULTILINE | re.VERBOSE,
)


def without_targets(text: str, is_code: Callable[[int], bool] = lambda _: False) -> str:
    """`is_code` says whether an offset of the text is in a block of code, where `a[b](c)` is no link."""
    if "](" not in text and "]: " not in text:
        return text

    def words_of(link: re.Match[str]) -> str:
        return link[0] if link["code"] or is_code(link.start()) else link["words"] or link["picture"] or ""

    shown = _LINK.sub(words_of, text)
    return shown if shown.strip() else text
