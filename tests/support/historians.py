"""A model of corrections and of earlier versions, for the property test of access."""

import json
from collections import defaultdict

from tests.support.history import correct, shown


class Historians:
    def __init__(self, world, workspaces, find_markers):
        self.world, self.hub, self.workspaces, self.find_markers = world, world.hub, workspaces, find_markers
        self.corrections = {}
        """By the last marker of an original, those of its corrected text and title."""
        self.held = defaultdict(set)
        """The markers that each workspace has ever been permitted."""

    def correct_or_undo(self):
        file = self.world.pick(served=True)
        self.world.settle()
        path = self.world.path(file)
        if file.markers[-1] in self.corrections and self.world.random.random() < 0.5:
            self.hub.kh("correct", path, "--undo")
            del self.corrections[file.markers[-1]]
        else:
            text, title = self.world.marker(), self.world.marker()
            correct(self.hub, path, f"{shown(self.hub, path)}\n{text}\n", "--title", title)
            self.corrections[file.markers[-1]] = [*self.corrections.get(file.markers[-1], [])[:-1], text, title]

    def of(self, markers):
        """A correction goes wherever its original does."""
        return {marker for original in markers for marker in self.corrections.get(original, ())}

    def note_held(self):
        for workspace in self.workspaces:
            self.held[workspace] |= self.world.permitted(workspace)

    def check(self, library):
        """An earlier version is shown only with its record, to a workspace that held it, and until it is withdrawn."""
        self.note_held()
        past = self.hub.sql("select record_id, version from earlier_versions")
        numbers = [number for (number,) in self.hub.sql("select id from content_items")]
        for workspace in self.workspaces:
            allowed = [workspace]
            answers = [library.resolve(citation, allowed=allowed) for citation in self.world.citations]
            for number in numbers:
                versions = library.versions(number, allowed=allowed)
                assert (versions is None) == (library.document(number, allowed=allowed) is None)
                asked = {version for record, version in past if record == number}
                asked |= {each.version for each in versions or () if each.served_until}
                read = {version: library.document(number, allowed=allowed, version=version) for version in asked}
                assert {version for version in asked if read[version]} <= {each.version for each in versions or ()}
                answers += [versions, read]
            markers = set(self.find_markers(json.dumps(answers, default=str).lower()))
            assert markers - (self.held[workspace] - self.world.pushers.withdrawn) == set()
