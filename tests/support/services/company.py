from kh_app.server.identity.groups import names_of
from kh_core.search.library import Query
from tests.support.hub import prose


class Company:
    """A hub whose one source is a service, and what its people find."""

    def __init__(self, hub, library, sources, server):
        self.hub, self.library, self.server = hub, library, server
        sources(docs=server.settings)
        self.settings = hub.sources["docs"]

    def text(self, word):
        return f"walrus {word} {prose(word)}"

    def sync(self):
        """Gives how many documents' texts were embedded."""
        self.hub.save()
        for seen in (
            self.hub.embedder.embedded,
            getattr(self.server, "reads", []),
            getattr(self.server, "requests", []),
        ):
            seen.clear()
        self.hub.synchronise()
        return sum("walrus" in text for text in self.hub.embedder.embedded)

    def hits(self, user=None):
        allowed = user and self.library.mirrored_workspaces(names_of(self.server.claims(user), None))
        hits = self.library.search(Query("walrus", k=100, mode="keyword"), allowed=allowed).hits
        return {hit.key.removeprefix(getattr(self.server, "prefix", "")): hit for hit in hits}

    def found(self, user=None):
        return sorted(self.hits(user))

    def numbers(self):
        return {key: hit.id for key, hit in self.hits().items()}
