"""What an Office file holds that is not read, in the same words whichever reader found it."""

from collections import Counter
from enum import Enum


class LeftOut(Enum):
    HIDDEN = "hidden sheets, slides or text are not read: unhide them to have them indexed"
    PICTURES = "text inside pictures ({}) is not read"
    EMBEDDED = "embedded files ({}) are not read: save them beside the document"
    FORMULAS = "formulas with no saved result ({}) are blank: open the file and save it again"


Tally = Counter[LeftOut]


def reasons(tally: Tally) -> list[str]:
    return [kind.value.format(tally[kind]) for kind in LeftOut if tally[kind]]
