"""What an action is: a function that reads a form, changes nothing, and proposes a change."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from starlette.datastructures import FormData, UploadFile

from kh_core.base.errors import UsageError
from kh_core.base.marks import stand_in
from kh_core.hub.hub import Hub, SourceRef
from kh_core.search.library import Library


class Form:
    """What a page sent. A field that is absent reads as empty."""

    def __init__(self, data: FormData) -> None:
        self._data = data

    def texts(self, name: str) -> list[str]:
        # A browser ends each line of a text box with CR LF.
        return [value.replace("\r\n", "\n") for value in self._data.getlist(name) if isinstance(value, str)]

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")

    def changed(self, name: str, shown: str) -> str | None:
        """What a field now holds, or None if it is absent or still has the text that it was shown with."""
        texts = self.texts(name)
        return texts[0].strip("\n") if texts and texts[0].strip() != re.sub("\r\n?", "\n", shown).strip() else None

    def names(self, name: str) -> list[str]:
        """Those that are typed with commas between them, in order."""
        return sorted(set(filter(None, map(str.strip, self.text(name).split(",")))))

    def numbers(self, name: str) -> list[int]:
        """At least one."""
        written = self.texts(name)
        if not written or not all(each.isdecimal() and len(each) < 19 for each in written):
            raise UsageError(f"The form's `{name}` must be a number.")
        return list(map(int, written))

    def number(self, name: str) -> int:
        return self.numbers(name)[0]

    def files(self, name: str) -> list[UploadFile]:
        return [value for value in self._data.getlist(name) if isinstance(value, UploadFile) and value.filename]

    def close(self) -> None:
        """Deletes its files' temporary copies."""
        for _, value in self._data.multi_items():
            if isinstance(value, UploadFile):
                value.file.close()


@dataclass(frozen=True)
class Done:
    """What `perform` may give, where the outcome is not just what was proposed."""

    summary: str | None = None
    notice: str | None = None


@dataclass(frozen=True)
class Proposal:
    """A change, as it is put to the curator. It is made afresh when they confirm, and must then be equal."""

    question: str
    """The heading, such as "Approve this change?"."""
    effects: Sequence[str]
    """What will happen, in whole sentences. They may name documents."""
    verb: str
    """The confirming button's text."""
    perform: Callable[[Hub, str], object] = field(compare=False)
    """Calls the operation, given a hub that can write and the curator's name. A `notice` in its result is shown."""
    dataset: str
    summary: str
    """The log's entry, such as "Promoted pair 12". It outlasts an erasure, so it names documents by number alone."""
    records: Sequence[int] = ()
    state: str = ""
    """Stands for all that the decision rests on. The form's `seen` must equal it."""
    also_rests_on: object = None
    """What the page could not know, but must not change before the curator confirms."""
    quoted: Mapping[str, str] = field(default_factory=dict)
    """Texts to show, each under its label."""
    change: tuple[str, str] | None = None
    """A text as it is and as it will be, to show with the differences marked."""
    sync: SourceRef | None = None
    """A source to sync afterwards, in the background."""
    then: str | None = None
    """The page to open afterwards, if not the one that the form was on."""


Action = Callable[[Hub, Library, Form], Proposal]


def state_of(*facts: object) -> str:
    """A short stand-in for some values, for a `Proposal.state` and the `seen` of its button."""
    return stand_in(facts)
