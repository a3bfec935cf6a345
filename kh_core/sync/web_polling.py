"""The ticks of the feed and page sensors, and the check on what PullMD makes of pages."""

from kh_core.db.knowledge import web as sql
from kh_core.db.platform import faults as faults_sql
from kh_core.erasure import pullmd_copies
from kh_core.generations.health import Check
from kh_core.hub.hub import Hub
from kh_core.runs import faults, queue
from kh_core.runs.run import Options
from kh_core.sources import source_status
from kh_core.sync import polling

LEAST_QUALITY = 0.6


def watch_feeds(hub: Hub) -> None:
    if any(hub.sources(lambda source: source.enabled and source.sensor == "feed")):
        from kh_core.sources.web.feed_polls import poll_due

        poll_due(hub)
        polling.list_due(hub, "feed")


def watch_pages(hub: Hub) -> None:
    polling.list_due(hub, "page")
    _resume_after_outage(hub)
    pullmd_copies.delete_due(hub, automatic=True)


def _resume_after_outage(hub: Hub) -> None:
    """Pages that waited for PullMD go on when it is back, not at their source's next listing, a day away."""
    from kh_core.sources.web.remote import PULLMD_FAULT

    if not any(fault.key == PULLMD_FAULT and not fault.cleared for fault in faults_sql.faults.all(hub.platform)):
        return
    remote = hub.sources(lambda source: source.enabled and source.sensor in ("feed", "page"))
    waiting = [ref for ref in remote if source_status.has_work(hub, ref, Options(automatic=True))]
    if not waiting:
        faults.clear(hub, PULLMD_FAULT)
    elif _pullmd_works(hub):
        unavailable = queue.unavailable_lanes(queue.open_runs(hub), queue.last_ended(hub))
        for lane in {(ref.dataset, ref.name) for ref in waiting} - unavailable:
            queue.enqueue(hub, *lane, {})


def _pullmd_works(hub: Hub) -> bool:
    if (settings := hub.catalog.web.pullmd) is None:
        return True
    with hub.services.pullmd(settings) as client:
        return client.takes_requests()


def extraction_quality(hub: Hub) -> Check:
    poor = {
        f"{row.dataset}/{row.source}": row.documents
        for row in sql.poor_extractions.all(hub.knowledge, least=LEAST_QUALITY)
    }
    summary = (
        f"PullMD scored pages of {', '.join(poor)} under {LEAST_QUALITY}: `kh documents` shows which."
        if poor
        else "No page has a low score."
    )
    return Check("extraction_quality", not poor, summary, poor)
