"""What a questionnaire's words say: whether they ask something, and what limit or choices they set."""

import re

_NUMBER = re.compile(r"^(?:(?:Q|Question) ?[\d.]+[:)]?|[A-Z]?\d+(?:(?:\.\d+)+\.?|[.)])|\(?[a-z]\)) +")
_ORDER = re.compile(
    r"(?:please |briefly |if [^,.]{1,40}, )*(?:describe|explain|provide|list|state|give|outline|detail|confirm|specify"
    r"|summari[sz]e|set out|tell us|demonstrate|identify|indicate|select|attach)\b",
    re.IGNORECASE,
)
BLANK = re.compile(r" ?(?:_{3,}|(?:\\_){3,}|\.{5,}|…{2,})")
_LIMIT = re.compile(
    r"""[(\[]?(?:
          (?:word|character)\ (?:limit|count):?\ (?P<bare>\d[\d,]{0,8})(?:\ (?:words|characters))?
        | \b(?P<trailing>\d[\d,]{0,8})[ -](?:word|character)s?\ (?:max(?:imum)?\.?|limit|or\ (?:fewer|less))
        | (?:\b(?:max(?:imum)?\.?(?:\ of)?|limit|up\ to|no\ more\ than|not\ exceeding|within|in):?\ |(?<=[(\[])|^)
          (?P<capped>\d[\d,]{0,8})\ (?:words|characters)(?:\ or\ (?:fewer|less))?
    )[)\]]?""",
    re.IGNORECASE | re.VERBOSE,
)
BOX = re.compile(r"[☐☒☑□❏○◯]|\[[ xX]?\]")
_YES_OR_NO = re.compile(r"[(\[]?(\b(?:yes|y) ?/ ?(?:no|n)\b(?: ?/ ?(?:n/a|[\w ]{1,20}))*)[)\]]?\.?$", re.IGNORECASE)
_ALTERNATIVES = re.compile(r"(?<=[?:.] )[(\[]([^()\[\]]{1,40}(?: / [^()\[\]]{1,40}){1,12})[)\]]$")


def without_number(text: str) -> str:
    return _NUMBER.sub("", text)


def asks(text: str) -> bool:
    """Whether it is a question, or an order such as "Describe your backups"."""
    return bool(re.search(r"[?？؟](?![\w=])", text) or _ORDER.match(without_number(text)))


def without_blanks(text: str) -> str:
    return BLANK.sub("", text).strip()


def split_limit(text: str) -> tuple[str, dict[str, int]]:
    """The text, less a limit that stands apart from its sentence, and that limit under the name of its kind."""
    if not (found := _LIMIT.search(text)):
        return text, {}
    kind = "character_limit" if "character" in found[0].lower() else "word_limit"
    limit = int((found["bare"] or found["capped"] or found["trailing"]).replace(",", ""))
    before, after = text[: found.start()].rstrip(), text[found.end() :]
    is_bracketed = found[0][0] in "([" and found[0][-1] in ")]"
    stands_apart = is_bracketed or (before[-1:] in ("", ".", "?") and not after.strip(". "))
    return (before + after if is_bracketed else before).strip() if stands_apart else text, {kind: limit}


def split_choices(text: str) -> tuple[str, tuple[str, ...]]:
    """The text before any tick boxes or alternatives, and those."""
    before, *boxed = BOX.split(text)
    if boxed:
        return before.strip(), tuple(filter(None, (without_blanks(choice).strip(" /,;") for choice in boxed)))
    if found := _YES_OR_NO.search(text) or _ALTERNATIVES.search(text):
        return text[: found.start()].strip(), listed_choices(found[1])
    return text, ()


def listed_choices(text: str) -> tuple[str, ...]:
    """The choices in a cell that holds nothing else. The stroke in N/A parts nothing."""
    if BOX.search(text):
        return split_choices(text)[1]
    parts = re.split(r"[;|]" if re.search("[;|]", text) else r",|(?<!\bN)/|/(?!A\b)", text, flags=re.IGNORECASE)
    return tuple(filter(None, map(str.strip, parts)))
