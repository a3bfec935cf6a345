"""Text that liteparse reads from a page and then leaves out of its Markdown, such as a table's upper header row."""

from liteparse import ParsedPage, TextItem

from kh_core.base.words import letters_of

_MARGIN = 0.1  # of the page's height


def letters(text: str) -> str:
    return letters_of(text).casefold()


def is_turned(item: TextItem) -> bool:
    return round(item.rotation) % 360 not in (359, 0, 1)


def overlooked(page: ParsedPage, markdown: str) -> tuple[str, str]:
    """What is missing from the body of the page, and what from its top and bottom margins."""
    suspects = [word for word in set(page.text.split()).difference(markdown.split()) if word.strip("-") not in markdown]
    has_turned = any(map(is_turned, page.text_items))
    known = letters(markdown) if suspects or has_turned else ""
    missing = {word for word in suspects if len(letters(word)) > 2 and letters(word) not in known}
    body: list[str] = []
    margins: list[str] = []
    for item in page.text_items if missing or has_turned else ():
        if is_turned(item) and letters(item.text) not in known:  # an axis's label, or the head of a turned page
            body.append(item.text)
        elif not missing.isdisjoint(item.text.split()):
            (body if _MARGIN * page.height < item.y < (1 - _MARGIN) * page.height else margins).append(item.text)
    return " ".join(body), " ".join(margins)
