"""What is overdue or has expired: as a list, as a check, and in words."""

from collections import Counter, defaultdict

from kh_core.base.times import written
from kh_core.db.knowledge import reviews as sql
from kh_core.db.knowledge.reviews import Due, Total
from kh_core.generations.health import Check
from kh_core.hub.hub import Hub

STATES = ("overdue", "lapsed", "expired", "unclear", "all")


def of_record(hub: Hub, dataset: str, record: int) -> Due | None:
    """None if no `review` setting covers it."""
    unlimited = dict.fromkeys(("source", "owner", "limit", "offset"))
    return sql.listed.first(hub.knowledge, dataset=dataset, record=record, state="all", **unlimited)


def is_used(hub: Hub) -> bool:
    return any(hub.sources(lambda source: source.review is not None))


def totals(hub: Hub, with_overdue: bool = True) -> list[Total]:
    """It is far quicker without the records that are only overdue."""
    return sql.totals.all(hub.knowledge, with_overdue=with_overdue) if is_used(hub) else []


def no_overdue_review(hub: Hub) -> Check:
    """It reaches Dagster and alerts, so it gives only counts, and names from the catalog."""
    found, by_source = totals(hub), defaultdict[str, Counter[str | None]](Counter)
    for total in found:
        if total.overdue:
            by_source[f"{total.dataset}/{total.source}"][total.owner] += total.overdue
    sentences = [f"{source} has {_by_owner(owners)}." for source, owners in by_source.items()]
    sentences.append("`kh review` lists them." if by_source else "No record is overdue for review.")
    sentences += remarks(found)
    figures = {state: sum(getattr(total, state) for total in found) for state in ("overdue", "expired", "unclear")}
    return Check("no_overdue_review", not by_source, " ".join(sentences), {**figures})


def _by_owner(owners: Counter[str | None]) -> str:
    named = ", ".join(f"{owner or 'others'}: {count:,}" for owner, count in owners.most_common())
    return f"{owners.total():,} overdue for review" + (f" ({named})" if any(owners) else "")


def remarks(found: list[Total]) -> list[str]:
    """What else a curator should know of, beside what is overdue."""
    counts = {
        "Expired, and so out of default search: {:,} (`kh review --state expired`).": sum(t.expired for t in found),
        "With a date that is unclear: {:,} (`kh review --state unclear`).": sum(t.unclear for t in found),
    }
    return [sentence.format(count) for sentence, count in counts.items() if count]


def explained(hub: Hub, dataset: str, record: int) -> list[str]:
    """The sentences that `kh explain` adds."""
    if (due := of_record(hub, dataset, record)) is None:
        return []
    sentences = [f"Its owner is {due.owner}."] if due.owner else []
    if last := sql.last_review.first(hub.knowledge, record=record):
        sentences.append(f"It was marked as reviewed by {last.reviewed_by} at {written(last.reviewed_at)}.")
    if due.state == "expired" and sql.is_left_out.one(hub.knowledge, dataset=dataset, record=record):
        sentences.append(f"It expired on {due.expires}, so default search leaves it out.")
    elif due.due:
        sentences.append(f"Its review {'was' if due.state == 'overdue' else 'is'} due on {due.due}.")
    return sentences + ([f"Its {due.problem}."] if due.problem else [])
