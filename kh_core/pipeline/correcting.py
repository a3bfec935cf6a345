"""Writes corrected records into their generations."""

from collections import Counter

from kh_core.db.knowledge import corrections as sql
from kh_core.db.locks import claim
from kh_core.hub.hub import Hub
from kh_core.pipeline import catching_up
from kh_core.runs.run import Run

_LANE = "@corrections"


def publish(hub: Hub, wait: bool) -> Counter[str]:
    """Does whatever is left to do, by this process or one that was killed. Without `wait`, it leaves that to another.

    If the model fails, the words are published before its error is raised, and each source's next sync embeds them.
    """
    counts = Counter[str]()
    for dataset, ids in sql.unpublished.all(hub.knowledge):
        with claim(hub.knowledge, f"corrections/{dataset}", wait=wait) as claimed:
            if not claimed or dataset not in hub.datasets:
                continue
            done, error = catching_up.keep_words_current(Run(hub, dataset, _LANE))
            sql.note_published.run(hub.knowledge, ids=ids)
            if error:
                raise error
            counts += done
    return counts
