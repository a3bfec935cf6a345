"""Brings a generation level with the records, from stored Markdown. A new one is built the same way."""

from collections import Counter
from collections.abc import Collection

import psycopg

from kh_core.base import progress
from kh_core.base.batches import batches_of
from kh_core.base.errors import HubError
from kh_core.db.knowledge import partitions as partitions_sql
from kh_core.db.locks import corpus_lock
from kh_core.embed.model import EmbeddingError
from kh_core.generations import generations, graphs, partitions, writing
from kh_core.generations.generations import Generation
from kh_core.pipeline import chunking, embedding
from kh_core.runs import faults
from kh_core.runs.run import Options, Paused, Run

_BATCH_CHARACTERS = 8_000_000


def _prepare(run: Run, generation: Generation, conversions: Collection[int]) -> Counter[str]:
    chunking.stage(run, generation, list(conversions))
    # Readers are waiting for the words of an active generation. The syncs of its sources then embed them.
    if not conversions or (generation.state == "active" and run.options.publishes):
        return Counter()
    return embedding.embed(run, generation, (min(conversions), max(conversions)))


def catch_up(run: Run, generation: Generation) -> Counter[str]:
    """Writes the records that are behind until a pass writes none. What is left is what the model refuses."""
    knowledge, number, counts = run.hub.knowledge, generation.number, Counter[str]()
    while lagging := writing.all_behind(knowledge, number, run.dataset):
        written = 0
        with progress.task(f"Generation {number}", len(lagging)) as advance:
            for batch in batches_of(lagging, lambda record: record.characters + 1000, _BATCH_CHARACTERS):
                run.checkpoint()
                if not _still_exists(run, generation):
                    raise Paused(f"Generation {number} is no longer wanted.")
                conversions = {record.conversion_id for record in batch if record.conversion_id is not None}
                chunking.keep_only(run, generation, list(conversions))
                counts += _prepare(run, generation, conversions)
                with knowledge.transaction():
                    writing.wait_for_indexes(knowledge, number)
                    with corpus_lock(knowledge, run.dataset):
                        records = writing.behind(knowledge, number, [record.id for record in batch])
                        unready = writing.unready(knowledge, number, run.lane, records)
                        records = [record for record in records if record.conversion_id not in unready]
                        counts += writing.write(knowledge, number, run.lane, records, run.waits)
                written += len(records)
                advance(len(batch))
        chunking.keep_only(run, generation, [])
        if not written:
            break
    return counts


def _still_exists(run: Run, generation: Generation) -> bool:
    return any(found.number == generation.number for found in generations.of(run.hub, run.dataset))


def index(run: Run, generation: Generation) -> None:
    number = generation.number

    def build(table: str) -> None:
        if table == "chunk_terms":
            partitions.index_terms(run.hub.knowledge, number)
        else:
            partitions.define(run.hub.knowledge, partitions_sql.analyse, number, table)
            graphs.build(run.hub.knowledge, number)

    if missing := partitions.missing_indexes(run.hub.knowledge, number):
        with progress.task("Indexing", None):
            run.in_threads(build, missing, 2, stoppable=False)


def make_current(run: Run, generation: Generation) -> Counter[str]:
    partitions.create(run.hub.knowledge, generation)
    counts = catch_up(run, generation)
    index(run, generation)
    counts += catch_up(run, generation)
    partitions.attach(run.hub.knowledge, generation.number)
    return counts


def keep_live_current(run: Run) -> Counter[str]:
    """Updates every live generation. A standby whose model is out of reach alerts, but holds up nothing."""
    counts = Counter[str]()
    for generation in sorted(
        generations.of(run.hub, run.dataset, *generations.LIVE), key=lambda g: g.state != "active"
    ):
        if generation.state == "active":
            counts += make_current(run, generation)
            continue
        key = f"standby/{run.dataset}/{generation.number}"
        try:
            done = make_current(run, generation)
        except (Paused, psycopg.Error):
            if _still_exists(run, generation):  # else it was dropped meanwhile
                raise
        except HubError as error:
            faults.raise_(
                run.hub, key, f"Generation {generation.number} of {run.dataset} is falling behind", str(error)
            )
            progress.say(f"Generation {generation.number} was not updated. {error}")
        else:
            faults.clear(run.hub, key)
            counts += Counter(embedded=done["embedded"], tokens=done["tokens"])
    return counts


def keep_words_current(run: Run) -> tuple[Counter[str], EmbeddingError | None]:
    """As `keep_live_current`. If the model fails, it gives the error, and leaves the vectors to the next syncs."""
    try:
        return keep_live_current(run), None
    except EmbeddingError as error:
        return keep_live_current(Run(run.hub, run.dataset, run.lane, Options(publishes=True))), error
