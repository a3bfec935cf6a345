"""A model of review dates and expiry, for the property test of access. Only `docs` has a `review` setting."""

import random

from kh_core.operations import reviews
from kh_core.search.library import Query

_ORIGINALS = "select record_id, content_hash from source_documents d join conversions c on c.id = d.conversion_id"


class Reviewers:
    def __init__(self, world, workspaces, seed):
        self.world, self.hub, self.workspaces, self.random = world, world.hub, workspaces, random.Random(seed)
        self.marked = set()
        """The content hashes of the texts that have been marked as reviewed."""

    def dates(self):
        """Front matter for a new text."""
        return self.random.choice(["", "review_by: 2020-01-01\n", "review_by: 2020-01-01\n", "expires: 2020-01-01\n"])

    def mark_one(self):
        """One is left, so that there is a flag to check."""
        with self.hub.core() as core:
            if len(overdue := [due.id for due in reviews.listing(core) if due.state == "overdue"]) > 1:
                record = reviews.mark_reviewed(core, self.random.choice(overdue)).id
                self.marked.add(dict(self.hub.sql(_ORIGINALS))[record])

    def check(self, library):
        """A date reaches only the readers of its copy, no mark is lost, and a withdrawn text leaves no owner behind."""
        with self.hub.core() as core:
            listed = reviews.listing(core, state="all")
        assert not {due.owner for due in listed} & self.world.pushers.withdrawn
        overdue = {due.id for due in listed if due.state == "overdue"}
        assert not self.marked & {text for record, text in self.hub.sql(_ORIGINALS) if record in overdue}

        def says(field, record, allowed):
            copies = library.document(record, allowed=allowed)["copies"]
            return [copy["source"] == "docs" and field in copy["metadata"] for copy in copies]

        everything = {"text": " ".join(self.world.ever), "k": 200, "mode": "keyword"}
        for allowed in (None, *([name] for name in self.workspaces)):
            hits = library.search(Query(**everything, include_superseded=True), allowed=allowed).hits
            by_default = {hit.id for hit in library.search(Query(**everything), allowed=allowed).hits}
            for hit in hits:
                asks = says("review_by", hit.id, allowed)
                if asks:  # a link to a record of several copies shows none of them
                    assert hit.review_overdue == (hit.id in overdue and any(asks))
                if hit.id in by_default:
                    assert not all(says("expires", hit.id, None))
                else:
                    assert all(says("expires", hit.id, allowed))
