"""The kinds of work. The planner, the sensors, the commands and the alerts know of each from this table alone."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

from kh_core.catalog.model import Dataset
from kh_core.db.platform import backfills as backfills_sql
from kh_core.db.platform.runs import EndedRun
from kh_core.generations import generations
from kh_core.hub.features import Features
from kh_core.hub.hub import Hub, SourceRef
from kh_core.runs import backlog, queue, window
from kh_core.runs.run import Options
from kh_core.sources import source_status

_UPKEEP_OVERDUE = timedelta(hours=36)


class Occasion(Enum):
    """Who is asking what is due."""

    DAEMON = auto()
    AFTER_INGEST = auto()
    """`kh ingest`, which does what cannot be left to a daemon that may not exist."""
    MAINTENANCE = auto()
    """`kh maintain`, which does the night's work at any hour."""
    DISPLAY = auto()
    """A screen, which starts nothing."""


class Lane(NamedTuple):
    """Where one run at a time works."""

    dataset: str
    name: str
    partition: str | None = None
    enabled: bool = True


class LaneState(NamedTuple):
    """What a kind of work is told when it is asked what one of its lanes needs."""

    hub: Hub
    lane: Lane
    occasion: Occasion
    has_waiting_run: bool
    last_run: EndedRun | None


class Need(NamedTuple):
    light: bool = False
    """There is work that may run at any hour."""
    heavy: bool = False
    """There is work that waits for the night window."""
    note: str | None = None
    """What `kh ingest` says about it."""
    reason: str | None = None
    """What the heavy work is, for the screens. Routine work has none."""


@dataclass(frozen=True)
class Kind:
    job: str
    group: str
    description: str
    lanes: Callable[[Hub], Iterable[Lane]]
    """Those that exist now. A failed run alerts for as long as its lane is among them and enabled."""
    need: Callable[[LaneState], Need]
    steps: tuple[str, ...] = ()
    """The job's steps that take config."""
    settings: tuple[str, ...] = ()
    """The names in that config: `dataset`, or any of a run's options."""
    start_now: str = "Run `kh maintain`."
    """How to start its heavy work without waiting for the night."""
    is_queued: bool = True
    """Whether a sensor can start its runs from the queue."""


class Task(NamedTuple):
    """One run to launch."""

    kind: Kind
    lane: Lane
    options: Options
    started_at: datetime | None = None
    """When the listing began, if that was made before the run."""

    @property
    def configs(self) -> dict[str, dict[str, object]]:
        known = {"dataset": self.lane.dataset, **asdict(self.options)}
        return {step: {name: known[name] for name in self.kind.settings} for step in self.kind.steps}


def _sources(hub: Hub) -> list[Lane]:
    return [Lane(ref.dataset, ref.name, str(ref), hub.source(ref).enabled) for ref in hub.sources()]


def build_lane(generation: generations.Generation) -> Lane:
    return Lane(generation.dataset, queue.BUILD, f"{generation.dataset}/{generation.number}")


def _build_need(asked: LaneState) -> Need:
    number = str(asked.lane.partition).partition("/")[2]
    why = next((each.reason for each in generations.of(asked.hub, asked.lane.dataset, *generations.COMING)), None)
    why = why or f"The recipe of {asked.lane.dataset} has changed"
    reason = f"{why}, and generation {number} waits for the night window"
    return Need(heavy=True, note=f"{reason}; `kh generations build --now` builds it now.", reason=f"{reason}.")


def _ingest_need(asked: LaneState) -> Need:
    """Its light work is found by listing: see `sync/driver.py`."""
    ref = SourceRef(asked.lane.dataset, asked.lane.name)
    if asked.occasion is Occasion.DISPLAY and backfills_sql.holds_back.one(asked.hub.platform, source=str(ref)):
        return Need(heavy=True, reason=f"A backfill of {ref} waits for the night window.")
    if not asked.has_waiting_run:
        return Need()
    waiting = source_status.of_source(asked.hub, ref)["waiting"]
    left = f"{waiting:,} documents" if waiting else f"{source_status.unembedded(asked.hub, ref):,} chunks to embed"
    return Need(heavy=True, reason=f"A large change or a re-ingest of {ref} waits for the night window ({left}).")


def _health_need(asked: LaneState) -> Need:
    return Need(
        light=asked.occasion is Occasion.DAEMON and queue.health_is_due(asked.hub),
        heavy=asked.occasion is Occasion.MAINTENANCE,
    )


def _upkeep_need(asked: LaneState) -> Need:
    if asked.occasion is Occasion.AFTER_INGEST and queue.since_upkeep(asked.hub) > _UPKEEP_OVERDUE:
        return Need(light=True, note="The night job was overdue, so it was run too.")
    last, opened = asked.last_run, window.last_opening(asked.hub.catalog.night_window, datetime.now(UTC))
    done_tonight = last is not None and last.state == "succeeded" and last.ended_at >= opened
    return Need(heavy=asked.occasion is Occasion.MAINTENANCE or not done_tonight)


def _per_dataset(lane: str, enabled: Callable[[Dataset], object] = lambda _: True) -> Callable[[Hub], list[Lane]]:
    return lambda hub: [Lane(name, lane, enabled=bool(enabled(dataset))) for name, dataset in hub.datasets.items()]


def _backlog_need(asked: LaneState, behind: list[int], command: str) -> Need:
    """The need of work that is behind on these records. A large backlog is heavy, and what changes after it light."""
    by_day = backlog.due_by_day(asked.hub, asked.lane.name, behind)
    waiting = len(behind) - len(by_day)
    note = f"{waiting:,} records wait for the night window, `kh maintain` or `{command}`." if waiting else None
    work = f"{asked.lane.name.lstrip('@')} in {asked.lane.dataset}"
    reason = f"A large backlog of {work} waits for the night window ({waiting:,} records)."
    return Need(bool(by_day), bool(waiting), note, reason)


def _duplicates_need(asked: LaneState) -> Need:
    hub, dataset = asked.hub, asked.lane.dataset
    if asked.occasion is Occasion.AFTER_INGEST and hub.datasets[dataset].duplicates.confirm != "automatic":
        return Need()  # proposals change no search, and `kh duplicates` scans before it lists them
    from kh_core.duplicates import scan

    return _backlog_need(asked, scan.behind(hub, dataset), "kh duplicates")


def _enrichment_need(asked: LaneState) -> Need:
    from kh_core.enrichment import stage

    return _backlog_need(asked, stage.behind(asked.hub, asked.lane.dataset), "kh enrich")


def _answers_need(asked: LaneState) -> Need:
    """An ingest finds its own records' pairs, so this is what is left after an upgrade, a restore or enrichment."""
    from kh_core.answers import stage

    return Need(light=stage.is_behind(asked.hub, asked.lane.dataset))


def _interests_need(asked: LaneState) -> Need:
    """An ingest scores its own records, so this is what follows a rewording, a mark or a new generation."""
    from kh_core.interests import judging, stage

    hub, dataset = asked.hub, asked.lane.dataset
    need = _backlog_need(asked, judging.behind(hub, dataset), "kh maintain")
    note = "The chat model's verdicts on many borderline entries wait for the night window or `kh maintain`."
    return need._replace(light=need.light or stage.is_behind(hub, dataset), note=need.note and note)


INGEST = Kind(
    "ingest",
    "sources",
    "Syncs one source. A backfill over sources fetches and converts everything again, at night.",
    _sources,
    _ingest_need,
    steps=("source_documents",),
    settings=("retry_failed", "now"),
    start_now="Launch `ingest` with `now: true`, or run `kh maintain`.",
)
BUILD = Kind(
    "build_generation",
    "generations",
    "Builds one generation, and activates it if its checks pass.",
    lambda hub: map(build_lane, generations.unfinished(hub)),
    _build_need,
    steps=("generations",),
    settings=("now",),
    start_now="Launch `build_generation` with `now: true`, or run `kh generations build --now`.",
)
DUPLICATES = Kind(
    "find_duplicates",
    "duplicates",
    "Looks new and changed records up among the others.",
    _per_dataset(queue.DUPLICATES),
    _duplicates_need,
    steps=("near_duplicates",),
    settings=("dataset", "automatic"),
    start_now="Launch `find_duplicates`, or run `kh duplicates`.",
)
ENRICHMENT = Kind(
    "enrich",
    "enrichment",
    "Asks the catalog's chat model about new and changed records.",
    _per_dataset(queue.ENRICHMENT, lambda dataset: dataset.enrichment),
    _enrichment_need,
    steps=("classifications", "q_a_extractions", "entity_mentions"),
    settings=("dataset", "automatic", "retry_failed"),
    start_now="Launch `enrich`, or run `kh enrich`.",
)
ANSWERS = Kind(
    "find_answers",
    "answers",
    "Finds the questions and answers in records that are behind, and embeds the promoted questions.",
    _per_dataset(queue.ANSWERS),
    _answers_need,
    steps=("q_a_pairs",),
    settings=("dataset",),
)
INTERESTS = Kind(
    "score_interests",
    "digests",
    "Scores the documents that are behind against the workspaces' interests, and has borderline ones judged.",
    _per_dataset(queue.INTERESTS, lambda dataset: dataset.interests),
    _interests_need,
    steps=("interest_matches",),
    settings=("dataset", "automatic"),
    start_now="Launch `score_interests`, or run `kh maintain`.",
)
DIGESTS = Kind(
    "send_digests",
    "digests",
    "Makes a day's digests, and sends each wherever it has not gone.",
    _per_dataset(queue.DIGESTS, lambda dataset: dataset.interests),
    lambda _: Need(),
    steps=("digests",),
    is_queued=False,  # its schedule asks for its runs, since each is for a day
)
UPKEEP = Kind(
    "night",
    "upkeep",
    "Vacuums, clears unused cache entries, archives, drops old generations and prunes this hub's old runs.",
    lambda _: [Lane("", queue.UPKEEP)],
    _upkeep_need,
)
HEALTH = Kind(
    "health",
    "upkeep",
    "Runs the checks on the whole corpus.",
    lambda _: [Lane("", queue.HEALTH)],
    _health_need,
)

CURATION = (DUPLICATES, ENRICHMENT, ANSWERS, INTERESTS)
"""The work on published records. Each of these kinds' steps is an asset downstream of `search_index`."""
KINDS = (INGEST, BUILD, *CURATION, DIGESTS, UPKEEP, HEALTH)
"""In the order in which a command does them."""


def curation(features: Features) -> list[Kind]:
    """The kinds of curation that are turned on."""
    is_on = {ENRICHMENT: features.enrichment, INTERESTS: features.interests}
    return [kind for kind in CURATION if is_on.get(kind, True)]
