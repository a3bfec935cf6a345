"""Building a generation beside the active one, judging it, and switching."""

from collections import Counter
from dataclasses import asdict

from kh_core.base.errors import HubError, UsageError
from kh_core.generations import generations, health
from kh_core.generations.generations import Generation
from kh_core.generations.health import Check
from kh_core.hub.hub import Hub
from kh_core.pipeline import catching_up
from kh_core.runs import faults
from kh_core.runs.run import Run

_JUDGED_TOLERANCE = 0.005


def build(run: Run, number: int) -> Counter[str]:
    """Builds a generation, and activates it if its checks pass and the catalog does not keep that for a person."""
    hub = run.hub
    generation = generations.numbered(hub, run.dataset, number)
    coming = generation.state in generations.COMING
    if coming:
        run.await_night()
    if generation.state == "waiting":
        generations.review_window(hub, run.dataset)  # which may put another in its place
        generation = next(iter(generations.of(hub, run.dataset, *generations.COMING)), generation)
        generations.set_state(hub, generation.number, "building")
    counts = catching_up.make_current(run, generation)
    if coming:
        passed = not _judge(run, generation)
        if passed and hub.datasets[run.dataset].generations.activation == "automatic":
            _switch(run, generation)
    generations.note_waiting(hub, run.dataset)
    return counts


def activate(run: Run, number: int | None, force: bool = False) -> int:
    ready = generations.of(run.hub, run.dataset, "ready")
    if number is None and not ready:
        raise UsageError("No generation is ready: change the recipe and run `kh generations build --now`.")
    generation = ready[0] if number is None else generations.numbered(run.hub, run.dataset, number)
    if generation.state not in generations.LIVE:
        raise UsageError(f"Generation {generation.number} is not built yet: run `kh generations build --now`.")
    catching_up.make_current(run, generation)
    if generation.state == "ready" and not force and (failed := _judge(run, generation)):
        raise HubError(f"Generation {generation.number} was not activated. {failed} Mend that, or use --force.")
    _switch(run, generation)
    return generation.number


def roll_back(run: Run) -> int:
    standby = generations.of(run.hub, run.dataset, "retired", "ready")
    current = generations.active(run.hub, run.dataset).number  # so that a second rollback never goes forward again
    earlier = [generation.number for generation in standby if generation.activated_at and generation.number < current]
    if not earlier:
        raise UsageError("There is no earlier generation to go back to: `kh generations` lists those that there are.")
    return activate(run, max(earlier), force=True)


def _switch(run: Run, generation: Generation) -> None:
    catching_up.catch_up(run, generation)
    generations.switch_to(run.hub, generation)
    catching_up.catch_up(run, generation)  # for a publication that chose the old one a moment ago


def _judge(run: Run, generation: Generation) -> str:
    """Marks the generation ready, and says what keeps it from activation, if anything does."""
    hub = run.hub
    checks = [health.coverage(hub, generation), health.index_recall(hub, [generation]), *_judged(hub, generation)]
    if not generations.record_checks(hub, generation.number, {check.name: asdict(check) for check in checks}):
        activated = generations.active(hub, run.dataset).number == generation.number
        return "" if activated else "It is no longer wanted."
    failed = " ".join(check.summary for check in checks if not check.passed)
    if failed:
        advice = f"{failed} The active one keeps serving; `kh generations activate --force` overrules the checks."
        faults.raise_(
            hub, f"gate/{run.dataset}", f"Generation {generation.number} of {run.dataset} failed a check", advice
        )
    return failed


def _judged(hub: Hub, generation: Generation) -> list[Check]:
    folder = hub.datasets[generation.dataset].generations.judged_queries
    if folder is None:
        return []
    from kh_core.search.evaluation import evaluate

    old, new = (
        evaluate(hub, generation.dataset, hub.home / folder, "hybrid", number).scores["ndcg_at_10"]
        for number in (None, generation.number)
    )
    summary = f"nDCG@10 on the judged queries is {new:.3f}, against {old:.3f} now."
    return [Check("judged_queries", new >= old - _JUDGED_TOLERANCE, summary, {"new": new, "active": old})]
