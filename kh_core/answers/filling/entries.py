"""What goes into a field, whatever the format: an answer as plain text, within its limits and among its choices."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from kh_core.convert.formats.forms import wording
from kh_core.convert.formats.forms.fields import Layout

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_RESERVATION = re.compile(
    r"\b(?:but|except|excluding|apart from|other than|only|however|although|though|unless|if|provided|partly|partially"
    r"|some|most|not|no)\b|n['’]t\b",
    re.IGNORECASE,
)
_SPELT_OUT = {"y": "yes", "n": "no", "n/a": "not applicable"}
ONLY_THE_CHOICE = "the field takes only a choice, so the rest of the answer was left out"
FILLED = "it has been filled in already"
NO_PLACE = "the form has no empty place for its answer"


class LeftBlank(Exception):
    """The answer cannot go into its field, for the reason given."""


class Entered(NamedTuple):
    text: str
    place: str
    remark: str | None = None


def plain_text(markdown: str) -> str:
    """An answer's words without their markup. Lists keep their marks, and links their addresses."""
    lines: list[str] = []
    opening = ""
    # The mark of a quotation stays, since ">50" is not 50.
    for token in MarkdownIt("commonmark", {"html": False}).enable("table").disable("blockquote").parse(markdown):
        if token.type == "list_item_open":
            opening = f"{token.info}{token.markup.replace('*', '-')} "
        elif token.type == "list_item_close" and opening:  # "2012." reads as an empty item
            lines.append(opening.rstrip())
            opening = ""
        elif token.type in ("td_close", "th_close", "tr_close"):
            opening = "" if token.type == "tr_close" else " | "
        elif token.content or token.type == "inline":
            text = "".join(_words(token.children)) if token.children else token.content.rstrip()
            lines.append((lines.pop() if opening == " | " else "") + opening + text)
            opening = ""
    return "\n".join(lines).replace("<br>", "\n")


def _words(parts: Sequence[Token]) -> Iterator[str]:
    address, is_sum, before = "", False, ""
    for part in parts:
        if part.type == "link_open":
            address = "" if part.markup == "autolink" else str(part.attrs["href"])
        elif part.type == "link_close" and address != before and address.startswith(("http", "mailto:")):
            yield f" ({address})"
        elif part.type in ("em_open", "em_close"):  # the stars of 2*3*4 are no emphasis
            is_sum = before[-1:].isalnum() if part.type == "em_open" else is_sum
            yield part.markup if is_sum else ""
        else:
            yield {"softbreak": " ", "hardbreak": "\n"}.get(part.type, part.content)
        before = part.content


def writable(text: str) -> str:
    return _NOT_IN_XML.sub("", text)


def check_length(text: str, words: int | None = None, characters: int | None = None) -> None:
    """An answer that is cut may no longer be true, so one that is too long is not written at all."""
    for limit, length, unit in ((words, len(text.split()), "words"), (characters, len(text), "characters")):
        if limit and length > limit:
            raise LeftBlank(f"the answer is too long: it has {length:,} {unit}, and the field's limit is {limit:,}")


def choice_in(text: str, choices: Sequence[str]) -> str:
    """The choice that an answer opens with, as "Yes" in "Yes, since 2022". "Yes, except laptops" has none."""
    for choice in sorted(choices, key=len, reverse=True):
        spellings = "|".join(map(re.escape, (choice, _SPELT_OUT.get(choice.lower(), choice))))
        if found := re.match(rf"(?:{spellings})(?:\s*$|[.,;:!](?!\d)|\s+[-–—(]|\n)", text, re.IGNORECASE):
            rest = text[found.end() :]
            if any(re.fullmatch(rf"\W*{re.escape(other)}\W*", part, re.IGNORECASE) for other in choices
                   for part in re.split(r",| and ", rest)):  # fmt: skip
                raise LeftBlank("the answer names several of the field's choices")
            if choice.lower() not in ("no", "n", "n/a") and _RESERVATION.search(rest):
                raise LeftBlank(f'the answer qualifies its "{choice}", so a person must choose')
            return choice
    raise LeftBlank(f"the answer is none of the field's choices: {' / '.join(choices)}")


def says_more(text: str, choice: str) -> bool:
    return text.rstrip(".! ").lower() not in (choice.lower(), _SPELT_OUT.get(choice.lower()))


def box_for(text: str, label: str) -> re.Match[str] | None:
    """The tick box that has this label in a text. Raises if it or one beside it is ticked."""
    boxes = list(wording.BOX.finditer(text))
    if not boxes or label not in (labels := wording.split_boxes(text)[1]):
        return None
    if any(box[0] in ("☒", "☑", "[x]", "[X]") for box in boxes):
        raise LeftBlank(FILLED)
    return boxes[labels.index(label)]


def column_for(layout: Layout, choice: str | None) -> int | None:
    """The column in which a choice is marked, where each has its own. Raises if one of them is marked."""
    texts = (cell.text for place, cell in layout.row.cells.items() if place in layout.choice_columns.values())
    if any(text and not box_for(text, "") for text in texts):
        raise LeftBlank(FILLED)
    return layout.choice_columns.get(choice or "")


def ticked(box: str) -> str:
    return "[x]" if box.startswith("[") else "☒"
