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
_LABEL_BEFORE = re.compile(r"(?:^|(?<=[?:.)] ))[^?:.()]{1,40}$|\w+$")
_YES_OR_NO_BEFORE = re.compile(r"(?<!\bif )(?<!\bor )(?<!/)\b(?:yes|no|n/a|not applicable):? *$", re.IGNORECASE)
PROMPT = re.compile(
    r"[\[<](?:please )?(?:insert|enter|type|select|choose|your)\b[^\[\]<>]*[\]>]"
    r"|(?:please )?(?:select|choose)(?: one| an item| an option)?\W*|click (?:or tap )?here to enter [\w ]+\.?",
    re.IGNORECASE,
)
"""What a form shows where an answer is to go."""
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


def split_boxes(text: str) -> tuple[str, list[str]]:
    """The text before some tick boxes, and each one's label, which follows it or, as in "Yes ☐ No ☐", leads it."""
    before, *labels = BOX.split(text)
    ends_in_a_box = len(labels) > 1 and re.fullmatch(r"\W*(?:\(.*\))?", labels[-1])
    if first := _YES_OR_NO_BEFORE.search(before) or (ends_in_a_box and _LABEL_BEFORE.search(before.rstrip())):
        before, labels = before[: first.start()], [first[0], *labels[:-1]]
    return before.strip(), [without_blanks(label).strip(" /,;:") for label in labels]


def split_choices(text: str) -> tuple[str, tuple[str, ...]]:
    """The text before any tick boxes or alternatives, and those."""
    if BOX.search(text):
        before, labels = split_boxes(text)
        return before, tuple(filter(None, labels))
    if found := _YES_OR_NO.search(text) or _ALTERNATIVES.search(text):
        return text[: found.start()].strip(), listed_choices(found[1])
    return text, ()


def listed_choices(text: str) -> tuple[str, ...]:
    """The choices in a cell that holds nothing else. The stroke in N/A parts nothing."""
    if BOX.search(text):
        return split_choices(text)[1]
    parts = re.split(r"[;|]" if re.search("[;|]", text) else r",|(?<!\bN)/|/(?!A\b)", text, flags=re.IGNORECASE)
    return tuple(filter(None, map(str.strip, parts)))
