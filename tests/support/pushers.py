"""A model of a push source's callers, for the property test of access."""

from dataclasses import dataclass, field

import pytest

from kh_core.base.document import Document
from kh_core.hub.hub import SourceRef
from kh_core.operations import pushing
from tests.support.documents import eml, zipped
from tests.support.hub import prose


@dataclass(eq=False)
class Pushed:
    key: str
    allowed: list[str] | None = None
    """The limits of its writer."""
    workspaces: list[str] = field(default_factory=list)
    markers: list[str] = field(default_factory=list)
    """Those of the version that was put last. It has none once it is deleted."""
    content: dict = field(default_factory=dict)
    given: dict[str, set[str]] = field(default_factory=dict)
    is_packed: bool = False
    """Its text is in a container too, so it is not edited."""


def text_of(marker):
    return f"{marker} {prose(marker)}\n"


class Pushers:
    """Each of its `do_` methods changes the hub and the model alike."""

    def __init__(self, world, workspaces):
        self.world, self.hub, self.random, self.workspaces = world, world.hub, world.random, workspaces
        self.documents, self.withdrawn, self.barred = [], set(), []

    def call(self, operation, document, argument):
        with self.hub.core() as core:
            return getattr(pushing, operation)(core, SourceRef("default", "inbox"), argument, document.allowed)

    def put(self, document, markers=None, **content):
        """Gives it new workspaces, and a new text if there are `markers`."""
        if markers:
            document.markers, document.content = markers, content or {"text": text_of(markers[0])}
        document.workspaces = document.allowed or self.random.sample(self.workspaces, self.random.choice([1, 2, 2]))
        self.call("put", document, [Document(document.key, workspaces=document.workspaces, **document.content)])
        document.given = {marker: given & set(document.workspaces) for marker, given in document.given.items()}
        document.given |= {marker: set(document.workspaces) for marker in document.markers}
        return document

    def new(self):
        self.documents.append(Pushed(f"p{next(self.world.numbers)}"))
        return self.documents[-1]

    def pick(self, keep=lambda _: True):
        return self.random.choice([each for each in self.documents if each.markers and keep(each)] or [self.do_push()])

    def do_push(self):
        return self.put(self.new(), [self.world.marker()])

    def do_push_under_one_key(self):
        first = self.new()
        self.documents.append(second := Pushed(first.key))
        for document, workspace in zip((first, second), self.random.sample(self.workspaces, 2), strict=True):
            document.allowed = [workspace]
            self.put(document, [self.world.marker()])

    def do_replace(self):
        self.put(self.pick(lambda each: "text" in each.content and not each.is_packed), [self.world.marker()])

    def do_move_to_other_workspaces(self):
        self.put(self.pick())

    def do_delete_pushed(self):
        document = self.pick()
        assert self.call("delete", document, [document.key]).deleted == 1
        document.markers, document.given = [], {}

    def pack(self, markers, text):
        own, ending = [self.world.marker() for _ in range(2)], self.random.choice([".zip", ".eml"])
        inner = zipped({"a.markdown": text_of(own[0]), "m.markdown": text})
        files = {"inner.zip": inner, "z.markdown": text_of(own[1]).encode()}
        body = f"See the files of parcel {len(self.documents)}."  # or it would be the same message as a withdrawn one
        data = zipped(files) if ending == ".zip" else eml("Files", body, list(files.items()))
        self.put(self.new(), own + markers, data=data, name=f"files{ending}")

    def do_pack(self):
        member = self.pick(lambda each: "text" in each.content)
        member.is_packed = True
        self.pack(member.markers, member.content["text"])

    def do_withdraw_pushed(self):
        """A text goes from every container too, but a container's members stay where another record holds them."""
        document = self.pick(lambda each: each.is_packed or self.random.random() < 0.5)
        name = f"key:{document.key}"
        if document.allowed or "data" in document.content:
            self.world.settle()
            hits = self.hub.search(document.markers[0], "--mode", "keyword")
            name = f"record:{next(hit['id'] for hit in hits if hit['key'] == document.key)}"
        self.hub.kh("withdraw", name, "--yes")
        self.withdrawn.update(document.markers[:2] if "data" in document.content else document.given)
        document.markers, document.given = [], {}
        self.barred.append(document)

    def do_withdraw_unsynced(self):
        document = self.do_push()
        assert [row["key"] for row in self.hub.json("find", document.markers[0])] == [document.key]
        self.hub.kh("withdraw", document.key, "--yes")
        self.withdrawn.update(document.markers)
        self.barred.append(document)
        document.markers = []

    def permitted(self, workspace):
        return {m for each in self.documents for m, given in each.given.items() if workspace in given} - self.withdrawn

    def owed(self, workspace):
        return {m for each in self.documents if workspace in each.workspaces for m in each.markers} - self.withdrawn

    def check_keys_stay_barred(self):
        for document in self.barred:
            with pytest.raises(pushing.Refused):
                self.call("put", document, [Document(document.key, "Another text.")])
