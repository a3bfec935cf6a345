"""Puts a feed's stored entries through its `keep`: first by keyword, and then by interest."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from kh_core.base.errors import HubError
from kh_core.catalog.sources.web import Keep
from kh_core.db.knowledge import feeds as sql
from kh_core.db.knowledge.feeds import UnjudgedEntry
from kh_core.sources.reader import Reader
from kh_core.web.feeds.gate import Gate
from kh_core.web.feeds.markup import spaced_text, teaser_of

if TYPE_CHECKING:
    from kh_core.relevance.sieve import Sieve

_AT_ONCE = 2000
_UNSCORED = "it waits to be scored for keep.interests"


class Keeper:
    """Judges the entries that are new or edited, or all of them if the gate has changed."""

    def __init__(self, reader: Reader, keep: Keep | None) -> None:
        self._reader, self._knowledge = reader, reader.hub.knowledge
        self._gate, self._can_score = keep and Gate(keep), not reader.dry_run
        self._sieve: Sieve | None = None
        if keep and keep.interests:
            from kh_core.relevance import sieve

            self._sieve = sieve.Sieve(reader.hub, reader.ref, reader.checkpoint)
        self._digest = self._gate and self._gate.digest + (self._sieve.digest if self._sieve else "")

    def prepare(self) -> None:
        """Does the embedding, which is slow, before the caller takes a lock."""
        if self._sieve and self._reader.dry_run:
            self._reader.notes.append(
                "A dry run embeds nothing, so it skips the entries that keep.interests would score."
            )
        elif self._sieve:
            try:
                for _, teasers in map(self._by_keyword, self._unjudged()):
                    self._sieve.prepare(teasers)
            except HubError as error:
                self._reader.could_not_list(f"New entries wait, since keep.interests cannot score them. {error}")
                self._can_score = False

    def judge(self) -> None:
        for reasons, teasers in map(self._by_keyword, self._unjudged()):
            if self._sieve and not self._can_score:
                sql.put_off.run(self._knowledge, ids=list(teasers), reason=_UNSCORED, **self._reader.ref.where)
                verdicts: dict[int, str | None] = {**reasons}
            else:
                by_interest = self._sieve.why_left_out(teasers) if self._sieve else {}
                verdicts = {**dict.fromkeys(teasers), **reasons, **by_interest}
            sql.note_verdicts.run(self._knowledge, gate=self._digest, ids=[*verdicts], reasons=[*verdicts.values()])

    def _unjudged(self) -> Iterator[list[UnjudgedEntry]]:
        after, asked = 0, {"gate": self._digest, "limit": _AT_ONCE, **self._reader.ref.where}
        while rows := sql.unjudged.all(self._knowledge, after=after, **asked):
            yield rows
            after = rows[-1].id

    def _by_keyword(self, rows: Sequence[UnjudgedEntry]) -> tuple[dict[int, str], dict[int, str]]:
        """Gives the reasons of the entries that keywords leave out, and the titles and summaries of the others."""
        reasons, teasers = {}, {}
        for row in rows:
            summary = row.summary or (spaced_text(row.html) if self._gate else "")
            if reason := self._gate and self._gate.why_left_out([row.title, summary, *row.categories]):
                reasons[row.id] = reason
            else:
                teasers[row.id] = teaser_of(row.title, summary)
        return reasons, teasers
