"""Which generations a dataset has and should have. The platform server decides; the knowledge server follows."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from psycopg.types.json import Jsonb

from kh_core.base import progress
from kh_core.base.errors import UsageError
from kh_core.catalog.recipe import Recipe, differ_only_in_index_version, without_index_version
from kh_core.db.platform import generations as sql
from kh_core.generations import languages, partitions, recipes, windows
from kh_core.hub import stemmers
from kh_core.hub.hub import Hub
from kh_core.runs import queue

LIVE = ("active", "ready", "retired")
COMING = ("waiting", "building", "ready")


@dataclass(frozen=True)
class Generation:
    home: Path
    number: int
    dataset: str
    fingerprint: str
    space: str
    stored_recipe: dict[str, Any]
    state: str
    checks: dict[str, Any] | None
    activated_at: datetime | None
    reason: str | None
    """Why it was requested, if not for a change to the catalog."""

    @cached_property
    def recipe(self) -> Recipe:
        return recipes.from_store(self.home, self.dataset, self.stored_recipe)


def of(hub: Hub, dataset: str | None, *states: str) -> list[Generation]:
    """Oldest first. With no states, all that have not been dropped."""
    found = [Generation(hub.home, *row) for row in sql.generations.all(hub.platform, dataset=dataset)]
    return [generation for generation in found if not states or generation.state in states]


def active(hub: Hub, dataset: str) -> Generation:
    for generation in of(hub, dataset, "active"):
        return generation
    raise UsageError(f"Dataset {dataset} has no generation yet: run `kh ingest` first.")


def numbered(hub: Hub, dataset: str, number: int) -> Generation:
    for generation in of(hub, dataset):
        if generation.number == number:
            return generation
    raise UsageError(f"Dataset {dataset} has no generation {number}: `kh generations` lists them.")


def reconcile(hub: Hub, dataset: str, insist: bool = False) -> None:
    """Requests a generation when the recipe has changed, or with `insist` whenever the active one has another."""
    is_unseen = languages.is_unseen(hub, dataset) and partitions.has_records(hub.knowledge, dataset)
    _follow_recipe(hub, dataset, languages.finding(hub, dataset) if insist or is_unseen else None, insist)
    _create_live(hub, dataset)


def review_languages(hub: Hub, dataset: str, arriving: int | None = None) -> None:
    """Requests a generation if `auto` now stands for something else. Few arriving documents are not worth a look."""
    if arriving is None or languages.could_change(hub, dataset, arriving):
        if finding := languages.finding(hub, dataset):
            _follow_recipe(hub, dataset, finding)
        _create_live(hub, dataset)  # another source's run may just have replaced the first generation


def review_window(hub: Hub, dataset: str) -> None:
    """Requests a generation of smaller chunks if the recipe's server turns out to cut them."""
    if window := windows.measure(hub, dataset):
        progress.say(f"The embedding server of {dataset} reads only {window} tokens, so chunks keep within that.")
        _follow_recipe(hub, dataset, None)
        _create_live(hub, dataset)


def _create_live(hub: Hub, dataset: str) -> None:
    for generation in of(hub, dataset, *LIVE):
        partitions.create(hub.knowledge, generation)


def _follow_recipe(hub: Hub, dataset: str, finding: languages.Finding | None, insist: bool = False) -> None:
    platform, written = hub.platform, hub.datasets[dataset].recipe
    with platform.transaction():
        sql.lock.run(platform, dataset=dataset)
        recipe, reason = written.chosen(languages.recorded(hub, dataset)), None
        if finding and recipe != written.chosen(finding.choice):
            recipe, reason = written.chosen(finding.choice), f"The text of {dataset} is {finding.summary}"
        recipe = windows.fitted(hub, dataset, recipe)
        stored = recipes.to_store(hub.home, dataset, recipe, hub.raw, hub.public_form())
        where = {"dataset": dataset, "fingerprint": recipe.fingerprint, "space": recipe.embedding.space}
        sql.refresh_access.run(platform, recipe=Jsonb(stored), **where)
        requested = sql.requested_recipe.first(platform, **where)
        if insist or (requested != recipe.fingerprint and not _was_rolled_back(hub, dataset, requested, recipe)):
            stemmers.check(hub.knowledge, dataset, recipe.language)
            sql.request_recipe.run(platform, **where)
            _request(hub, dataset, stored, where, reason)
        if finding:
            languages.record(hub, dataset, finding.choice)
    if reason:
        when = ", in a new generation that waits for the night window" if of(hub, dataset, "waiting") else ""
        progress.say(f"{reason}, so it gets {recipe.embedding.model} and {', '.join(recipe.language)} terms{when}.")


def _was_rolled_back(hub: Hub, dataset: str, requested: str | None, recipe: Recipe) -> bool:
    """Says whether an upgrade would only ask again for a recipe that an operator has gone back from."""
    return (
        requested is not None
        and differ_only_in_index_version(requested, recipe.fingerprint)
        and all(generation.fingerprint != requested for generation in of(hub, dataset, "active", *COMING))
    )


def was_gone_back_from(hub: Hub, dataset: str) -> bool:
    """Whether the catalog's recipe was requested, and is now neither served nor coming, as after a rollback."""
    wanted = windows.fitted(hub, dataset, hub.datasets[dataset].recipe.chosen(languages.recorded(hub, dataset)))
    requested = sql.requested_recipe.first(hub.platform, dataset=dataset) or ""
    standing = {without_index_version(generation.fingerprint) for generation in of(hub, dataset, "active", *COMING)}
    recipe = without_index_version(wanted.fingerprint)
    return without_index_version(requested) == recipe and recipe not in standing


def _request(hub: Hub, dataset: str, stored: dict[str, Any], where: dict[str, str], reason: str | None) -> None:
    existing = of(hub, dataset)
    for generation in existing:
        wanted = generation.fingerprint == where["fingerprint"]
        # An active generation that never held anything has nothing to protect. Nor has a first one whose model never
        # answered, as when its name is misspelt: the next sync publishes its words again at once.
        unused = generation.state == "active" and not (
            partitions.has_records(hub.knowledge, dataset) and partitions.has_vectors(hub.knowledge, generation)
        )
        if not wanted and (generation.state in COMING or unused):
            set_state(hub, generation.number, "retired" if generation.activated_at and not unused else "dropped")
    standing = of(hub, dataset)
    same = next((generation for generation in standing if generation.fingerprint == where["fingerprint"]), None)
    first = not any(generation.state == "active" for generation in standing)
    if same is None:
        sql.add.run(hub.platform, recipe=Jsonb(stored), state="active" if first else "waiting", reason=reason, **where)
    elif same.state == "retired":
        set_state(hub, same.number, "active" if first else "ready")
    sql.clear_faults.run(hub.platform)
    note_waiting(hub, dataset)


def unfinished(hub: Hub, dataset: str | None = None) -> list[Generation]:
    """Those that a build has yet to make, to judge, or to activate by itself."""

    def is_unfinished(generation: Generation) -> bool:
        if generation.state != "ready" or generation.checks is None:
            return True
        automatic = hub.datasets[generation.dataset].generations.activation == "automatic"
        return automatic and all(check["passed"] for check in generation.checks.values())

    return [found for found in of(hub, dataset, *COMING) if found.dataset in hub.datasets and is_unfinished(found)]


def note_waiting(hub: Hub, dataset: str) -> None:
    queue.set_waiting(hub, dataset, queue.BUILD, bool(unfinished(hub, dataset)))


def set_state(hub: Hub, number: int, state: str) -> None:
    sql.set_state.run(hub.platform, number=number, state=state)


def record_checks(hub: Hub, number: int, checks: dict[str, Any]) -> bool:
    """Marks a coming generation ready, and says whether it was still coming."""
    return bool(sql.record_checks.run(hub.platform, number=number, checks=Jsonb(checks)))


def switch_to(hub: Hub, generation: Generation) -> None:
    """The one commit at which readers move from one generation to another."""
    with hub.platform.transaction():
        sql.lock.run(hub.platform, dataset=generation.dataset)
        if numbered(hub, generation.dataset, generation.number).state not in LIVE:
            raise UsageError(f"Generation {generation.number} is not built yet: run `kh generations build --now`.")
        for current in of(hub, generation.dataset, "active"):
            set_state(hub, current.number, "retired")
        set_state(hub, generation.number, "active")
        sql.clear_faults.run(hub.platform)
        note_waiting(hub, generation.dataset)


def drop_expired(hub: Hub) -> int:
    """Drops retired generations whose time is up, and finishes any drop that was interrupted."""
    for name, dataset in hub.datasets.items():
        sql.expire.run(hub.platform, dataset=name, keep=dataset.generations.keep_previous)
    sql.clear_faults.run(hub.platform)
    dropped = sql.dropped.all(hub.platform)
    return sum(partitions.drop(hub.knowledge, number) for number in dropped)
