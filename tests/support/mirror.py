"""A copy of the corpus that is kept in step by `changes` alone."""


class Mirror:
    def __init__(self, allowed=None):
        self.allowed, self.cursor, self.records = allowed, None, {}

    def read_page(self, library, limit=None):
        page = library.changes(self.cursor, allowed=self.allowed, limit=limit)
        for number in page.removed:
            self.records.pop(number, None)
        self.records |= self.served(library, page.added + page.changed)
        self.cursor = page.cursor
        return page

    def catch_up(self, library, limit=None):
        """Ends the round that is under way, and then takes what was committed during it."""
        for _ in range(2):
            while self.read_page(library, limit).more:
                pass

    def served(self, library, numbers):
        """Those records as the reader gets them now, but for how their ingest is going."""
        documents = {number: library.document(number, allowed=self.allowed) for number in numbers}
        found = {number: document for number, document in documents.items() if document and document["id"] == number}
        for copy in (copy for document in found.values() for copy in document["copies"]):
            del copy["stale"], copy["extraction_method"]
        if len(self.allowed or ()) > 1:  # no workspace sees the order of two workspaces' copies, so none hears of it
            for document in found.values():
                document["copies"].sort(key=lambda copy: (copy["source"], copy["key"]))
        return found
