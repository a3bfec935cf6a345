"""The change brake. A hold is a mark on each document of the plan, which the database refuses to act against."""

from kh_core.base.errors import UsageError
from kh_core.catalog.model import Brake
from kh_core.db.knowledge import brake as sql
from kh_core.db.knowledge.brake import HeldPlan, Tally
from kh_core.db.locks import corpus_lock
from kh_core.hub.hub import Hub, SourceRef


def holds(settings: Brake, *, lost: int, removals: int, size: int, emptied: bool) -> bool:
    return emptied or removals > settings.at_most or (lost > settings.at_least and lost > settings.share * size)


def tally(hub: Hub, ref: SourceRef) -> Tally:
    return sql.tally.one(hub.knowledge, **ref.where)


def size_of(found: Tally) -> int:
    """What a tally's losses are a share of. It does not grow during a hold, or a wrong disk would release itself."""
    size = found.served + found.removed_today
    return min(size, found.held_size or size)


def apply(hub: Hub, ref: SourceRef) -> bool:
    """Sets or lifts the hold, and says whether that changed anything. The caller holds the corpus lock."""
    settings, found = hub.datasets[ref.dataset].brake, tally(hub, ref)
    where = ref.where
    released = found.token_held and sql.release_tokens.run(hub.knowledge, budget=settings.tokens, **where)
    losing, removals = found.missing or found.rewritten, found.missing + found.removed_today
    held = losing and holds(
        settings,
        lost=removals + found.rewritten + found.rewritten_today,
        removals=removals if found.missing else 0,
        size=size_of(found),
        emptied=found.missing > 0 and found.present == 0,
    )
    if bool(held) != (found.held_size is not None):
        sql.note_held_size.run(hub.knowledge, size=size_of(found) if held else None, **where)
    changed = losing and sql.set_hold.run(hub.knowledge, hold="change" if held else None, **where)
    return bool(changed or released)


def hold_for_tokens(hub: Hub, ref: SourceRef, documents: list[int], budget: int) -> None:
    with corpus_lock(hub.knowledge, ref.dataset):
        sql.hold_for_tokens.run(hub.knowledge, documents=documents, budget=budget, **ref.where)


def held_plans(hub: Hub) -> dict[SourceRef, HeldPlan]:
    known = set(hub.sources())
    plans = {SourceRef(row.dataset, row.source): row for row in sql.held_plans.all(hub.knowledge)}
    return {ref: plan for ref, plan in plans.items() if ref in known}


def describe(plan: HeldPlan) -> str:
    parts = {
        "removals": plan.removals,
        "rewrites": plan.rewrites,
        "documents over the token budget": plan.costly,
        "files that would gain workspaces under a shorter prefix": plan.widenings,
    }
    return ", ".join(f"{count:,} {name}" for name, count in parts.items() if count) + f" (plan {plan.digest})"


def approval_command(hub: Hub, ref: SourceRef) -> str:
    """It names the dataset where another has a source of the same name."""
    is_unique = sum(other.name == ref.name for other in hub.sources()) == 1
    return f"kh approve {ref.name if is_unique else ref}"


def approve(hub: Hub, ref: SourceRef, digest: str | None = None) -> HeldPlan:
    """Approves the documents that are held now, each for the change that it is held for, and nothing later."""
    with corpus_lock(hub.knowledge, ref.dataset):
        plan = held_plans(hub).get(ref)
        if plan is None:
            raise UsageError(f"Nothing of source {ref.name} is held at the brake: `kh status` shows what is.")
        if digest not in (None, plan.digest):
            raise UsageError(f"The held plan is now {describe(plan)}: look at it again before you approve it.")
        sql.approve.run(hub.knowledge, **ref.where)
    return plan
