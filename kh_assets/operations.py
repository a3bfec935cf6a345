"""What an operator can do from the Dagster UI, as jobs with typed config. None takes a document's name."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import dagster as dg
from pydantic import Field

from kh_assets import checks, observations, waits
from kh_assets.naming import GROUP_TAG, Naming
from kh_assets.steps import options_of, redacting_errors, step
from kh_core.control import waiting
from kh_core.control.results import Figures
from kh_core.hub.hub import Hub, SourceRef
from kh_core.operations import answers, curation, rebuilding, removal, syncing, withdrawal
from kh_core.operations.lookup import find, find_source

_WAIT = "wait"
"""Under this key, an operation's figures hold the work that it leaves for the night."""


class InDataset(dg.Config):
    dataset: str | None = Field(default=None, description="Needed only when there are several.")


class OfSource(InDataset):
    source: str


class Approval(OfSource):
    plan: str | None = Field(default=None, description="The plan's code, to approve it only if it is still the same.")


class Removal(OfSource):
    reason: str = Field(description="Kept for good in the catalog's history, so name no document.")


class Drop(dg.Config):
    dataset: str
    reason: str = Field(description="Kept for good in the catalog's history, so name no document.")


class Activation(InDataset):
    number: int | None = Field(default=None, description="By default, the generation that is ready.")
    force: bool = Field(default=False, description="Activate it although a check fails.")


class Withdrawal(dg.Config):
    record: int = Field(description="The record's number, from `kh find` or the inspector.")
    allow_replacement: bool = Field(default=False, description="Other content may later take its key.")


class TwoRecords(dg.Config):
    one: int = Field(description="A record's number, from `kh duplicates`.")
    other: int = Field(description="The other record's number.")


class Confirmation(dg.Config):
    older: int = Field(description="The number of the record that leaves search, from `kh duplicates`.")
    newer: int = Field(description="The number of the record that replaces it.")
    share_workspaces: bool = Field(default=False, description="Also put the newer in the older's workspaces.")


class PairChoice(InDataset):
    pairs: list[int] = Field(default=[], description="The pairs' numbers, from `kh answers` or the inspector.")
    everything: bool = Field(default=False, description="Instead, every candidate and every pair under review.")
    record: int | None = Field(default=None, description="Instead, those of one record.")

    def as_choice(self) -> answers.Choice:
        return answers.Choice(self.pairs, self.everything, self.record, self.dataset)


def approve(hub: Hub, config: Approval) -> Figures:
    """Releases the plan that is held at the brake, and queues the run that carries it out."""
    return {"approved": syncing.approve(hub, None, find_source(hub, config.source, config.dataset), config.plan).plan}


def dry_run(hub: Hub, config: OfSource) -> Figures:
    """Counts what a sync of the source would add, change, remove and spend. It stores nothing."""
    found = syncing.dry_run(hub, find_source(hub, config.source, config.dataset))
    figures = {name: getattr(found, name) for name in (*syncing.COUNTS, "to_embed", "would_hold")}
    return figures | {"forecast": str(found.forecast)}


def reingest(hub: Hub, config: OfSource) -> Figures:
    """Marks a source, if it is enabled, to be fetched and converted again in the night window."""
    ref = find_source(hub, config.source, config.dataset)
    documents = sum(source.waiting for source in syncing.request_reingest(hub, [ref]))
    return {"documents": documents, _WAIT: waiting.in_lane(hub, (ref.dataset, ref.name))}


def remove_source(hub: Hub, config: Removal) -> Figures:
    """Deletes a source and its documents. A record that another source lists stays."""
    ref = find_source(hub, config.source, config.dataset, known_to_catalog=False)
    return asdict(removal.delete(hub, ref, config.reason))


def drop_dataset(hub: Hub, config: Drop) -> Figures:
    """Deletes a dataset with its documents, caches and generations."""
    return asdict(removal.delete(hub, SourceRef(config.dataset, ""), config.reason))


def activate_generation(hub: Hub, config: Activation) -> Figures:
    """Makes a generation that has been built the one that answers."""
    return asdict(rebuilding.activate(hub, config.dataset, config.number, config.force))


def roll_back(hub: Hub, config: InDataset) -> Figures:
    """Goes back to the previous generation, and stays there until the recipe changes."""
    return asdict(rebuilding.roll_back(hub, config.dataset))


def withdraw(hub: Hub, config: Withdrawal) -> Figures:
    """Erases a record with its copies and earlier versions, and keeps it out for good."""
    found = find(hub, config.record)
    receipt = withdrawal.withdraw(hub, found.dataset, found.record, config.allow_replacement)
    return asdict(receipt) | {"date": str(receipt.date)}


def confirm_duplicate(hub: Hub, config: Confirmation) -> Figures:
    """Supersedes the older record: it leaves default search wherever the newer stands in for it."""
    return asdict(curation.confirm(hub, (config.older, config.newer), None, config.newer, config.share_workspaces))


def dismiss_duplicate(hub: Hub, config: TwoRecords) -> Figures:
    """Says that two records are not versions of one another. They are never proposed again."""
    return asdict(curation.dismiss(hub, (config.one, config.other)))


def undo_duplicate(hub: Hub, config: TwoRecords) -> Figures:
    """Takes back a confirmation or a dismissal."""
    return asdict(curation.undo(hub, (config.one, config.other)))


def promote_answers(hub: Hub, config: PairChoice) -> Figures:
    """Approves pairs as they now read, so that a search by question finds them."""
    decided = answers.promote(hub, config.as_choice())
    return {"promoted": len(decided.pairs), "notice": decided.notice}


def dismiss_answers(hub: Hub, config: PairChoice) -> Figures:
    """Turns pairs down. Their records' later versions do not offer those questions again."""
    return {"dismissed": len(answers.dismiss(hub, config.as_choice()).pairs)}


_OPERATIONS: dict[str, tuple[Callable[[Hub, Any], Figures], ...]] = {
    "sources": (approve, dry_run, reingest),
    "erasure": (remove_source, drop_dataset, withdraw),
    "generations": (activate_generation, roll_back),
    "duplicates": (confirm_duplicate, dismiss_duplicate, undo_duplicate),
    "answers": (promote_answers, dismiss_answers),
}


def _job(names: Naming, group: str, work: Callable[[Hub, Any], Figures]) -> dg.JobDefinition:
    """A job with the function's name, description and config. It runs in process, so never queues behind shards."""
    name, settings = work.__name__, work.__annotations__["config"]

    @dg.op(name=names.name(f"{name}_step"), required_resource_keys=names.resource_keys)
    def act(context: dg.OpExecutionContext, config: settings) -> None:  # type: ignore[valid-type]
        place = "", f"@{name}"
        figures = step(context, names, place, lambda run: work(run.hub, config), options_of(context))
        waits.announce(context, figures.pop(_WAIT, None))
        context.add_output_metadata(figures)
        for refresh in (checks.refresh, observations.refresh):
            redacting_errors(names.hub(context), partial(refresh, names, context.instance))

    @dg.job(
        name=names.name(name), description=work.__doc__, tags={GROUP_TAG: group}, executor_def=dg.in_process_executor
    )
    def job() -> None:
        act()

    return job


def operation_jobs(names: Naming) -> list[dg.JobDefinition]:
    return [_job(names, group, work) for group, works in _OPERATIONS.items() for work in works]
