"""Applies the rule to texts that are about to be published, which may be changed copies of restricted ones."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from psycopg.types.json import Jsonb

from kh_core.base.keys import name_of
from kh_core.db.knowledge import widening as sql
from kh_core.db.knowledge.widening import File, Place
from kh_core.db.locks import corpus_lock
from kh_core.pipeline.moves import texts_of
from kh_core.pipeline.widening.holds import Holds, places_by_input, readers_of
from kh_core.pipeline.widening.marked_map import MarkedMap
from kh_core.records.likeness import DepartedTexts, shingles_of, sketch_of
from kh_core.runs.run import Run
from kh_core.sources.former_names import FormerNames
from kh_core.sources.kinds import open_reader

_CANDIDATES, _BYSTANDERS = 16, 10
_LEAST_SHARE = 0.25
_MOST_SHARERS = 64
"""A hash that more texts have is their template's."""


def hold_changed_copies(run: Run) -> None:
    hub, ref = run.hub, run.ref
    marked = MarkedMap(hub, ref)
    if not marked.is_divided:
        return
    files = sql.unpublished.all(hub.knowledge, **ref.where)
    holds = Holds(hub, ref, marked, files)
    exposed = [file for file in files if file.conversion_id and holds.narrower[file.key]]
    if not exposed:
        return
    with open_reader(hub, ref) as reader:
        by_input = places_by_input(hub, ref.dataset, {ref.name, *FormerNames(reader).sources})
    guarded = frozenset[str]().union(*set(holds.narrower.values()))
    known, restricted = defaultdict[int, list[Place]](list), defaultdict[int, list[Place]](list)
    latest = max(exposed, key=lambda file: (file.arrived_at is None, file.arrived_at))
    for place in chain.from_iterable(by_input.values()):
        if place.conversion_id and _came_first(place, latest):
            is_restricted = marked.prefix_of(place.key, place.prefix) in guarded
            if is_restricted:
                restricted[place.conversion_id].append(place)
            if is_restricted or place.key:
                known[place.conversion_id].append(place)
    bystanders = sorted(known.keys() - restricted.keys() - {file.conversion_id for file in files})[-_BYSTANDERS:]
    texts = defaultdict[str, list[list[Place]]](list)  # for each file, the places of each known text that is in it
    if restricted:
        for file, places in chain(_copies(run, exposed, restricted, bystanders), _packed(run, exposed, known)):
            earlier = [place for place in places if _came_first(place, file)]
            if any(marked.prefix_of(place.key, place.prefix) in holds.narrower[file.key] for place in earlier):
                texts[file.key].append(earlier)

    def origins(file: File) -> tuple[set[str], set[str]]:
        """A workspace gains nothing only if it has every one of the texts already."""
        readers = [readers_of(copy for at in text for copy in by_input[at.input_mark]) for text in texts[file.key]]
        prefixes = {marked.prefix_of(place.key, place.prefix) for text in texts[file.key] for place in text}
        return prefixes, set.intersection(*readers) if readers else set()

    with corpus_lock(hub.knowledge, ref.dataset):
        holds.decide(origins)
        holds.store()


def _came_first(place: Place, file: File) -> bool:
    """Of copies that one listing found together, neither was known before the other."""
    return place.arrived_at is None or file.arrived_at is None or place.arrived_at < file.arrived_at


def _packed(run: Run, files: Sequence[File], known: dict[int, list[Place]]) -> Iterator[tuple[File, list[Place]]]:
    """Each file with the places of each text that was packed into it, or taken out of a container to make it."""
    arriving = defaultdict[int | None, list[File]](list)
    for file in files:
        arriving[file.conversion_id].append(file)
    for holders in sql.packed_texts.all(run.hub.knowledge, files=list(arriving), known=list(known)):
        places = [place for holder in holders if holder not in arriving for place in known[holder]]
        yield from ((file, places) for holder in holders for file in arriving.get(holder, ()))


def _copies(
    run: Run, files: Sequence[File], restricted: dict[int, list[Place]], bystanders: Sequence[int]
) -> Iterator[tuple[File, list[Place]]]:
    """Each file with the places of the restricted versions of it, and with those of each such text that it contains.

    What it serves already does not count. A text is read only if the file has much of its sketch.
    """
    by_hash, by_name = defaultdict[int, list[int]](list), defaultdict[str, list[int]](list)
    keys = {number: next((place.key for place in places if place.key), "") for number, places in restricted.items()}
    sketches, templates = _sketches(run, restricted), list(texts_of(run, bystanders))
    for number, sketch in sketches.items():
        by_name[name_of(keys[number])].append(number)
        for value in sketch:
            by_hash[value].append(number)
    for file, markdown in zip(files, texts_of(run, [file.conversion_id or 0 for file in files]), strict=True):
        shingles = shingles_of(markdown)
        sharers = (by_hash[value] for value in shingles & by_hash.keys())
        votes = Counter(number for numbers in sharers if len(numbers) <= _MOST_SHARERS for number in numbers)
        named = dict.fromkeys([*dict(votes.most_common(_CANDIDATES)), *by_name[name_of(file.key)][:_CANDIDATES]])
        candidates = [n for n in named if len(shingles.intersection(sketches[n])) >= _LEAST_SHARE * len(sketches[n])]
        if not candidates:
            continue
        texts = DepartedTexts()
        for number, text in zip(candidates, texts_of(run, candidates), strict=True):
            texts.add(number, keys[number], text)
        for text in templates:
            texts.add_bystander(text)
        served = next(texts_of(run, [file.served_conversion_id])) if file.served_conversion_id else ""
        had = {m.departed for m in texts.matches(file.key, served) if m.is_same_document or m.is_contained}
        matches = [match for match in texts.matches(file.key, markdown) if match.departed not in had]
        yield file, [place for match in matches if match.is_same_document for place in restricted[match.departed]]
        yield from ((file, restricted[m.departed]) for m in matches if m.is_contained and not m.is_same_document)


def _sketches(run: Run, conversions: Collection[int]) -> dict[int, list[int]]:
    """Those of the texts that are still cached. Each is made once, when it is first needed."""
    rows = sql.sketches.all(run.hub.knowledge, conversions=list(conversions))
    lacking = [row.id for row in rows if row.hashes is None]
    made = dict(zip(lacking, map(sketch_of, texts_of(run, lacking)), strict=True))
    if made:
        sketches = Jsonb([{"id": number, "hashes": hashes} for number, hashes in made.items()])
        sql.keep_sketches.run(run.hub.knowledge, sketches=sketches)
    return {row.id: row.hashes for row in rows if row.hashes is not None} | made
