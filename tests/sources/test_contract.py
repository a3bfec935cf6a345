"""The rules that hold for every kind of source. Each place in `places/` is walked through them all, in one test."""

import pkgutil
from contextlib import ExitStack, suppress
from importlib import import_module

import pytest

from kh_core.base.errors import HubError
from kh_core.catalog.sources import KINDS
from kh_core.hub.hub import SourceRef
from kh_core.records import brake
from kh_core.search.library import Query
from tests.sources import places
from tests.support.hub import prose

ANIMALS = ("otter", "heron", "vole", "stoat", "newt", "badger", "wren", "pike")


def _descendants(base):
    return [found for child in base.__subclasses__() for found in (child, *_descendants(child))]


for module in pkgutil.iter_modules(places.__path__):
    import_module(f"{places.__name__}.{module.name}")
PLACES = [place for place in _descendants(places.Place) if hasattr(place, "kind")]


def text(animal, season="summer"):
    """Long enough to pass for an article. All of them hold the word `wildlife`."""
    opening = f"This is a report on the {animal} and other wildlife in {season}."
    return "\n\n".join([opening, *(prose((animal, part), 60) for part in range(2))])


class Walk:
    def __init__(self, hub, place, library):
        self.hub, self.place, self.library = hub, place, library
        hub.catalog["web"] = {"allow_private_hosts": ["127.0.0.0/8"], "host_delay": 0}
        hub.dataset["brake"] = {"at_least": 3}
        hub.sources["docs"] = place.settings
        place.settings["workspaces"] = ["staff", "guests"]

    def sync(self):
        """Syncs once, and gives the documents' texts that were embedded."""
        self.place.settle()
        self.hub.save()
        self.place.reads.clear()
        self.hub.embedder.embedded.clear()
        self.hub.synchronise()
        return [text for text in self.hub.embedder.embedded if "wildlife" in text]

    def found(self, word="wildlife", workspace="staff"):
        """The record that each key with the word in its text belongs to. A search also matches names."""
        hits = self.library.search(Query(word, k=50, mode="keyword", workspaces=workspace and [workspace])).hits
        return {hit.key: hit.id for hit in hits if word in hit.text}

    def keys(self, *names):
        return set(map(self.place.key, names))

    def states(self):
        return {state for (state,) in self.hub.sql("select state from source_documents")}

    def additions_are_found(self):
        for animal in ANIMALS:
            self.place.put(animal, text(animal))
        self.sync()
        assert self.found().keys() == self.keys(*ANIMALS)
        assert self.found("otter").keys() == self.keys("otter")

    def an_unchanged_run_reads_and_writes_no_document(self):
        versions = "select id, xmin::text from source_documents order by id"
        before = self.hub.sql(versions)
        assert not self.sync()
        assert not self.place.reads
        assert self.hub.sql(versions) == before

    def an_edit_keeps_the_number(self):
        before = self.found("otter")
        self.place.put("otter", text("otter", "winter"))
        embedded = self.sync()
        assert self.found("winter") == before
        assert self.place.key("otter") not in self.found("summer")
        assert len(embedded) == 1

    def a_move_embeds_nothing(self):
        (number,) = self.found("heron").values()
        self.place.remove("heron")
        self.place.put("moved", text("heron"))
        assert not self.sync()
        assert list(self.found("heron").values()) == [number]
        if self.place.follows_moves:
            assert self.found("heron").keys() == self.keys("moved")
            assert self.states() == {"indexed"}

    def a_removal_takes_two_listings(self):
        self.place.remove("vole")
        self.sync()
        assert bool(self.found("vole")) == self.place.waits_for_second_listing
        self.sync()
        assert bool(self.found("vole")) != self.place.forgets
        assert self.states() == {"indexed"}

    def an_outage_deletes_nothing_and_does_not_hold_up_narrowing(self):
        before = self.found()
        assert self.found(workspace="guests") == before
        self.place.settings["workspaces"] = ["staff"]
        with self.place.outage():
            for _ in range(2):
                with suppress(HubError):
                    self.sync()
                assert (self.found(), self.found(workspace="guests")) == (before, {})
                assert "missing" not in self.states()
        self.place.settings["workspaces"] = ["staff", "guests"]
        assert not self.sync()
        assert self.found(workspace="guests") == before
        assert self.states() == {"indexed"}

    def a_withdrawn_document_stays_out_under_its_key_and_with_its_content(self):
        (number,) = self.found("stoat").values()
        self.hub.kh("withdraw", f"record:{number}", "--yes")
        self.place.put("stoat", text("stoat", "autumn"))
        self.place.put("copy", text("stoat"))
        assert not self.sync()
        assert not self.found("stoat", workspace=None)
        assert self.hub.sql("select count(*) from conversions where markdown like '%stoat%'") == [(0,)]

    def the_brake_holds_a_large_loss_until_it_is_approved(self):
        """Where nothing is ever missing, the loss is that of a rewrite."""
        lost = ("newt", "badger", "wren", "pike")
        for animal in lost:
            if self.place.forgets and self.place.brakes_removals:
                self.place.remove(animal)
            else:
                self.place.put(animal, text(animal[::-1]))
        for _ in range(2):
            self.sync()
            assert all(map(self.found, lost))
        with self.hub.core() as core:
            assert brake.approve(core, SourceRef("default", "docs"))
        self.sync()
        assert not any(map(self.found, lost))
        assert self.found("otter")


@pytest.mark.parametrize("kind", [pytest.param(place, id=place.__name__, marks=place.marks) for place in PLACES])
@pytest.mark.longer
def test_a_source_keeps_the_contract(kind, hub, library, request):
    with ExitStack() as held:
        walk = Walk(hub, kind(hub, request.getfixturevalue, held), library)
        walk.additions_are_found()
        walk.an_unchanged_run_reads_and_writes_no_document()
        walk.an_edit_keeps_the_number()
        walk.a_move_embeds_nothing()
        walk.a_removal_takes_two_listings()
        walk.an_outage_deletes_nothing_and_does_not_hold_up_narrowing()
        walk.a_withdrawn_document_stays_out_under_its_key_and_with_its_content()
        walk.the_brake_holds_a_large_loss_until_it_is_approved()


def test_every_kind_of_source_is_held_to_the_contract():
    assert {place.kind for place in PLACES} == KINDS.keys()
