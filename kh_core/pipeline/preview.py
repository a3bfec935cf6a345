"""A dry run: what a sync would do and cost. It stores nothing."""

from collections import Counter
from typing import NamedTuple

from kh_core.db.knowledge import extraction as extraction_sql
from kh_core.db.knowledge import preview as sql
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.generations import generations, partitions
from kh_core.hub.hub import Hub, SourceRef
from kh_core.pipeline import transforming
from kh_core.pipeline.costing import Cost, Estimator
from kh_core.pipeline.extraction import is_left_out, is_rewritten
from kh_core.pipeline.forecast import Forecast, forecast
from kh_core.pipeline.listing import PAYLOAD_BYTES, survey
from kh_core.records import brake
from kh_core.records.likeness import DepartedTexts
from kh_core.sources.files.reader import is_template
from kh_core.sources.kinds import open_reader
from kh_core.sources.reader import Extraction, Reader


class Preview(NamedTuple):
    counts: Counter[str]
    would_hold: bool
    plan: list[dict[str, str]]
    notes: list[str]
    forecast: Forecast


def preview(hub: Hub, ref: SourceRef) -> Preview:
    with open_reader(hub, ref) as reader:
        reader.dry_run = True
        with survey(hub, reader, lambda: None) as listing:
            sql.gather.run(hub.knowledge, **ref.where)
        counts = listing.counts
        plan = [row._asdict() for row in sql.plan.all(hub.knowledge, removing=bool(counts["missing"]))]
        counts["removed"] = sum(step["change"] == "remove" for step in plan)
        counts["missing"] -= counts["removed"]
        counts["skipped"] = sql.skipped.one(hub.knowledge)
        moves, estimator = _Moves(hub, plan), _estimator(hub, ref.dataset)
        counts.update(_cost(hub, reader, moves, estimator))
        plan = moves.mend(counts)

    settings, today = hub.datasets[ref.dataset].brake, brake.tally(hub, ref)
    gone = counts["missing"] + counts["removed"]
    removals = gone + today.removed_today
    held = (gone or counts["rewritten"]) and brake.holds(
        settings,
        lost=removals + counts["rewritten"] + today.rewritten_today,
        removals=removals if gone else 0,
        size=brake.size_of(today),
        emptied=gone > 0 and sql.present.one(hub.knowledge) == 0,
    )
    over_budget = settings.tokens is not None and counts["tokens"] > settings.tokens
    widens = listing.widenings and listing.widenings.notes()
    embedding = estimator.recipe.chosen(None).embedding
    dimensions = sql.dimensions.first(hub.knowledge, dataset=ref.dataset, space=embedding.space)
    expected = forecast(embedding, Cost(counts["chunks"], counts["to_embed"], counts["tokens"]), dimensions)
    return Preview(counts, bool(held or over_budget or widens), plan, listing.problems + listing.notes, expected)


class _Moves:
    """Finds the planned additions that a sync would take for moves, once it had read them."""

    def __init__(self, hub: Hub, plan: list[dict[str, str]]) -> None:
        self._changes = {step["key"]: step["change"] for step in plan}
        self._texts, self._keys, self._found = DepartedTexts(), dict[int, str](), dict[str, str]()
        for row in sql.departures.all(hub.knowledge) if "add" in self._changes.values() else ():
            self._keys[row.id] = row.key
            self._texts.add(row.id, row.key, _markdown(hub, row.conversion_id))

    def consider(self, key: str, markdown: str) -> None:
        if self._keys and self._changes.get(key) == "add":
            for match in self._texts.matches(key, markdown):
                if match.is_same_document and match.departed in self._keys:
                    self._found[key] = self._keys.pop(match.departed)
                    return

    def mend(self, counts: Counter[str]) -> list[dict[str, str]]:
        """Corrects the counts, and gives the plan."""
        for key, left in self._found.items():
            counts["removed" if self._changes.pop(left, None) == "remove" else "missing"] -= 1
            counts.update(added=-1, moved=1)
            self._changes[key] = "move"
        return [{"key": key, "change": change} for key, change in self._changes.items()]


def _estimator(hub: Hub, dataset: str) -> Estimator:
    recipe = hub.datasets[dataset].recipe
    if partitions.has_records(hub.knowledge, dataset):
        recipe = next((active.recipe for active in generations.of(hub, dataset, "active")), recipe)
    return Estimator(
        recipe,
        hub.model,
        lambda space, hashes: sql.cached.all(hub.knowledge, hashes=hashes, dataset=dataset, space=space),
    )


def _cost(hub: Hub, reader: Reader, moves: _Moves, estimator: Estimator) -> Counter[str]:
    counts, after = Counter[str](), 0
    with hub.services.converter(reader.conversion) as converter:
        while documents := sql.next_documents.all(hub.knowledge, after=after, bytes=PAYLOAD_BYTES):
            after, texts, are_new = documents[-1].id, [], []
            for document, result in transforming.extract(reader, documents, converter):
                if not isinstance(result, Extraction):
                    is_blank = is_left_out(reader, result)
                    counts[("missing" if document.conversion_id else "skipped") if is_blank else "failed"] += 1
                    continue
                if is_template(document):  # it is not embedded, and any text that it had is lost
                    counts["rewritten"] += document.conversion_id is not None
                    continue
                converted = result.converted
                moves.consider(document.key, converted.markdown)
                counts["rewritten"] += _rewrites(hub, document, converted.markdown)
                texts.append(converted)
                are_new.append(document.conversion_id is None)
            for cost, is_new in zip(estimator.costs(texts), are_new, strict=True):
                # An edit writes only the chunks that differ.
                counts.update(
                    chunks=cost.chunks if is_new else cost.to_embed, to_embed=cost.to_embed, tokens=cost.tokens
                )
    return counts


def _rewrites(hub: Hub, document: PendingDocument, markdown: str) -> bool:
    return document.conversion_id is not None and is_rewritten(_markdown(hub, document.conversion_id), markdown)


def _markdown(hub: Hub, conversion: int) -> str:
    return extraction_sql.texts.one(hub.knowledge, conversions=[conversion]).markdown
