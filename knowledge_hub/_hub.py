"""The hub that `connect` gives. Each method is one of the operations that the commands and the server call too."""

import datetime as dt
import warnings
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from kh_app.commands.common import open_hub
from kh_app.server import messages
from kh_core.base.document import Document
from kh_core.base.errors import UsageError
from kh_core.db.knowledge.answers import AnswerHit
from kh_core.db.knowledge.export import Changes
from kh_core.db.knowledge.reading import Version
from kh_core.db.knowledge.reviews import Due
from kh_core.operations.export import exporting
from kh_core.operations.session import Session
from kh_core.search.history import Difference
from kh_core.search.library import Feedback, Heading, Hit, Library
from kh_core.search.options import QueryOptions, QuestionOptions
from knowledge_hub._checks import checked

if TYPE_CHECKING:
    from kh_core.operations.correcting import Corrected
    from kh_core.operations.pushing import Deleted, Put
    from kh_core.operations.reviews import Reviewed
    from kh_core.operations.status import Status
    from kh_core.operations.syncing import Synced
    from knowledge_hub._http import Reads

Record = messages.Record


class HubWarning(UserWarning):
    """A call gave its result, but something needs attention."""


def _warn(notice: str | None) -> None:
    if notice:
        warnings.warn(notice, HubWarning, stacklevel=4)


class Answers(list[AnswerHit]):
    """The promoted pairs that ask the same thing as a question, best first."""

    def __init__(self, answers: Iterable[AnswerHit], related: list[AnswerHit], passages: list[Hit]) -> None:
        super().__init__(answers)
        self.related = related
        """Near pairs that ask something else."""
        self.passages = passages
        """The corpus's best passages, if there is no answer."""


class SearchOptions(QueryOptions, total=False):
    """What a search takes beside its query, as over HTTP."""

    dataset: str | None


@checked
def connect(home: str | PathLike[str] | None = None, *, token: str | None = None) -> "Hub":
    """Opens the hub in the folder `home`, or the one that `kh` would find. Raises UsageError if there is none.

    With the URL of a `kh serve` as `home`, it reads and writes over HTTP, as the holder of `token`.
    """
    if isinstance(home, str) and "://" in home:
        from knowledge_hub._remote import RemoteHub

        return RemoteHub(home, token)
    if token is not None:
        raise UsageError("`token` goes with a server's URL, which starts with https:// or http://.")
    return Hub(None if home is None else Path(home).expanduser())


class Hub:
    """One hub, which threads may share. It connects when first used, and reads with the reader's role alone.

    Every method raises UsageError for a wrong argument or setting, and HubError if a server or a service fails.
    A read that names no `dataset` uses `default`. `allowed` limits a read to some workspaces, as a token does.
    """

    def __init__(self, home: Path | None = None) -> None:
        self._library = Library(home, for_readers=True)
        self._reads: Library | Reads = self._library
        self.home = self._library.home
        self._session = Session(self.home)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Hub({str(self.home)!r})"

    def close(self) -> None:
        """Closes the calling thread's connections. Embedded servers stay up until `kh down`."""
        self._library.close()
        self._session.close()

    @checked
    def put(self, source: str, documents: Iterable[Document] | Document, *, dataset: str | None = None) -> "Put":
        """Adds or replaces documents in a push source. They are safe on return, and served after its next sync.

        It stores all that it can, and then raises Refused if any was invalid, too large or withdrawn.
        """
        from kh_core.operations import pushing

        with self._session.writing() as hub:
            given = [documents] if isinstance(documents, Document) else documents
            return pushing.put(hub, pushing.push_source(hub, source, dataset), given)

    @checked
    def add_url(self, source: str, url: str, workspaces: Sequence[str] = (), *, dataset: str | None = None) -> "Put":
        """Adds a page to a push source, for its next sync to fetch. A known one only gains the workspaces."""
        from kh_core.operations import pushing

        with self._session.writing() as hub:
            return pushing.add_url(hub, pushing.push_source(hub, source, dataset), url, workspaces)

    @checked
    def delete(self, source: str, keys: Iterable[str], *, dataset: str | None = None) -> "Deleted":
        """Hides documents of a push source now, for its next sync to remove. An unknown key is no error."""
        from kh_core.operations import pushing

        with self._session.writing() as hub:
            return pushing.delete(hub, pushing.push_source(hub, source, dataset), keys)

    @checked
    def ingest(
        self, source: str | None = None, *, dataset: str | None = None, retry_failed: bool = False
    ) -> "list[Synced]":
        """Syncs one source or all of them, as `kh ingest` does, and gives each one's `state` and counts.

        A source that fails or is held stops no other, and is reported with a HubWarning.
        """
        from kh_app.launch import in_this_process
        from kh_core.operations import syncing

        with open_hub(writing=True, home=self.home) as hub:
            done = syncing.ingest(
                hub, in_this_process(hub, "python"), syncing.chosen(hub, dataset, source), retry_failed
            )
        for result in done.sources:
            _warn(result.attention())
        return done.sources

    @checked
    def status(self, *, dataset: str | None = None) -> "Status":
        """Gives the sources, open runs, generations and faults, as `kh status` does."""
        from kh_core.operations.status import status

        with open_hub(home=self.home) as hub:
            return status(hub, dataset and hub.choose_dataset(dataset))

    @checked
    def search(
        self, query: str, *, allowed: Sequence[str] | None = None, **options: Unpack[SearchOptions]
    ) -> list[Hit]:
        """Finds passages, best first. A HubWarning gives any notice, as of an unknown name or a weak match."""
        asked = messages.Search.model_validate({"query": query, **options})
        answer = self._reads.search(asked.as_query(), asked.dataset, allowed)
        _warn(answer.notice)
        return answer.hits

    @checked
    def feedback(
        self,
        citation: str,
        useful: bool,
        *,
        query: str | None = None,
        dataset: str | None = None,
        allowed: Sequence[str] | None = None,
    ) -> Feedback:
        """Marks a hit as useful or wrong for a query, by default the last one that gave it. It needs `search.log`."""
        mark = messages.Mark.model_validate({"citation": citation, "useful": useful, "query": query})
        return self._reads.feedback(mark.citation, mark.useful, mark.query, dataset, allowed)

    @checked
    def search_answers(
        self,
        question: str,
        *,
        dataset: str | None = None,
        allowed: Sequence[str] | None = None,
        **options: Unpack[QuestionOptions],
    ) -> Answers:
        """Finds the promoted answers that ask the same thing, best first."""
        asked = messages.AnswerSearch.model_validate({"query": question, **options})
        found = self._reads.answers(asked.as_question(), dataset, allowed)
        _warn(found.notice)
        return Answers(found.answers, found.related, found.passages)

    @checked
    def document(
        self,
        id: int,
        *,
        section: str | int | None = None,
        pages: str | int | None = None,
        version: int | None = None,
        at: str | dt.date | None = None,
        dataset: str | None = None,
        allowed: Sequence[str] | None = None,
    ) -> Record | None:
        """Gives a record by the `id` of a hit, or None if there is none that may be seen.

        With the `section` of a hit or a heading, or `pages` such as "3-5", its Markdown is that part alone. With a
        `version` of its history, or a day or a time as `at`, it is that version's, if that may be seen.
        """
        part = messages.Part.model_validate({"section": section, "pages": pages})
        found = self._reads.document(id, dataset, allowed, part.section, part.pages, version, at)
        return None if found is None else Record.model_validate(found)

    @checked
    def history(
        self, id: int, *, dataset: str | None = None, allowed: Sequence[str] | None = None
    ) -> list[Version] | None:
        """Lists the versions of a record that may be seen, oldest first, or gives None if the record may not be."""
        return self._reads.versions(id, dataset, allowed)

    @checked
    def diff(
        self, id: int, old: int, new: int, *, dataset: str | None = None, allowed: Sequence[str] | None = None
    ) -> Difference | None:
        """Compares two versions of a record, or gives None unless both may be seen."""
        return self._reads.difference(id, old, new, dataset, allowed)

    @checked
    def correct(
        self,
        id: int,
        markdown: str | None = None,
        *,
        title: str | None = None,
        date: str | dt.date | None = None,
        by: str | None = None,
        dataset: str | None = None,
    ) -> "Corrected":
        """Serves this Markdown, title or date in place of a record's own, until its original changes."""
        from kh_core.operations import correcting, lookup

        with self._session.writing() as hub:
            return correcting.correct(hub, lookup.find(hub, int(id), dataset), markdown, title, date, by)

    @checked
    def undo_correction(self, id: int, *, by: str | None = None, dataset: str | None = None) -> "Corrected":
        """Serves what a record's original gives again, or discards a correction that has lapsed."""
        from kh_core.operations import correcting, lookup

        with self._session.writing() as hub:
            return correcting.undo(hub, lookup.find(hub, int(id), dataset), by)

    @checked
    def reviews(
        self,
        *,
        state: str = "overdue",
        owner: str | None = None,
        source: str | None = None,
        limit: int | None = None,
        dataset: str | None = None,
    ) -> list[Due]:
        """Lists the records that are overdue, or in another `state`, by owner and then by date, as `kh review` does."""
        from kh_core.operations import reviews

        with self._session.writing() as hub:
            return reviews.listing(hub, dataset, state=state, owner=owner, source=source, limit=limit)

    @checked
    def mark_reviewed(
        self, id: int, *, by: str | None = None, seen: int | None = None, dataset: str | None = None
    ) -> "Reviewed":
        """Marks a record as reviewed. With the `seen` that `reviews` gave, it refuses if the text has changed since."""
        from kh_core.operations import reviews

        with self._session.writing() as hub:
            return reviews.mark_reviewed(hub, int(id), dataset, by=by, seen=seen)

    @checked
    def outline(
        self, id: int, *, dataset: str | None = None, allowed: Sequence[str] | None = None
    ) -> list[Heading] | None:
        """Lists a record's headings, or gives None if there is no record that may be seen."""
        return self._reads.outline(id, dataset, allowed)

    @checked
    def resolve(
        self, citation: str, *, dataset: str | None = None, allowed: Sequence[str] | None = None
    ) -> messages.Resolution:
        """Says whether the passage that a hit cited is found, has changed or is gone."""
        return messages.Resolution.model_validate(self._reads.resolve(citation, dataset, allowed))

    @checked
    def changes(
        self,
        since: str | None = None,
        *,
        limit: int | None = None,
        dataset: str | None = None,
        allowed: Sequence[str] | None = None,
    ) -> Changes:
        """Gives the records that were added, changed or removed since a cursor, and the next cursor."""
        return self._reads.changes(since, dataset, allowed, limit)

    @checked
    def export(
        self,
        file: str | PathLike[str],
        *,
        since: str | None = None,
        records: bool = False,
        vectors: bool = False,
        dataset: str | None = None,
        allowed: Sequence[str] | None = None,
    ) -> exporting.Exported:
        """Writes the served chunks or records to a .jsonl or .parquet file, as `kh export` does."""
        selection = exporting.Selection(dataset=dataset, allowed=allowed, since=since, records=records, vectors=vectors)
        return exporting.export(self._library, Path(file).expanduser(), selection)
