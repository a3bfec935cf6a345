"""Text without its links' targets, which would fill the model's window with noise."""

import re
from collections.abc import Callable

_TARGET = r"""\((?:<[^<>\n]*+>|(?:[^()\s]|\([^()\s]*+\))*+)(?: +"[^"\n]*+")?\)"""
# A chunk may start among a link's words, and so lack the opening bracket.
_LINK = re.compile(
    rf"""(?P<code>`[^`\n]++`)
      | (?:!?\[(?P<words>(?:[^\[\]]|\[[^\[\]]*+\](?!\())*+))?\]{_TARGET.replace(" ", "[ ]")}
      | ^\[[^\]^\n]++\]:[ ]++<?(?:\w+:/|\.{{0,2}}/|\#)\S++$""",
    re.MULTILINE | re.VERBOSE,
)


def without_targets(text: str, is_code: Callable[[int], bool] = lambda _: False) -> str:
    """`is_code` says whether an offset of the text is in a block of code, where `a[b](c)` is no link."""
    if "](" not in text and "]: " not in text:
        return text
    shown = _LINK.sub(lambda link: link[0] if link["code"] or is_code(link.start()) else link["words"] or "", text)
    return shown if shown.strip() else text
