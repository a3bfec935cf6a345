"""Codes, and the graph on them."""

import numpy as np
import pytest

from kh_core.generations import generations, graphs, health, vacuuming
from kh_core.runs.run import Paused

CHUNKS = 6000


def literal(vector):
    return str(vector.round(4).tolist())


def biased_vectors(count, dimensions, seed=0):
    """Unit vectors in clusters that all lean one way, as many models' do."""
    generator = np.random.default_rng(seed)
    topics = np.random.default_rng(dimensions).standard_normal((41, dimensions))
    vectors = (
        2 * topics[40] + topics[generator.integers(40, size=count)] + generator.normal(0, 0.7, (count, dimensions))
    )
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_the_share_of_bits_in_which_two_codes_differ_is_the_angle_between_their_vectors(hub):
    generator = np.random.default_rng(1)
    with hub.core() as core:
        for dimensions in (100, 384, 769, 3072):
            one = generator.standard_normal(dimensions)
            for other in (one + generator.standard_normal(dimensions) * spread for spread in (0.2, 1, 5)):
                angle = np.arccos(one @ other / np.linalg.norm(one) / np.linalg.norm(other)) / np.pi
                share = "select (a <~> b) / length(a) from code_of(%s::halfvec, null) a, code_of(%s::halfvec, null) b"
                ((found,),) = core.knowledge.execute(share, [literal(one), literal(other)])
                assert found == pytest.approx(angle, abs=0.05)


@pytest.mark.slow
def test_a_graph_that_would_not_fit_in_memory_is_built_in_parts_that_outlast_an_interruption(hub):
    vectors, queries = biased_vectors(CHUNKS, 64), biased_vectors(20, 64, seed=1)
    np.save(hub.home / "vectors.npy", vectors)
    hub.write("model.py", MODEL, ".")
    hub.dataset["recipe"]["embedding"] = {"provider": "python", "model": "model:embed", "batch_size": 1000}
    hub.save()
    for first in range(0, CHUNKS, 100):
        hub.write(f"{first}.md", "".join(f"# Item {n}\n\n{'word ' * 120}\n\n" for n in range(first, first + 100)))
    hub.synchronise()
    assert hub.sql("select centre is not null, parts, refined from graphs") == [(True, 1, False)]

    def recall(knowledge):
        nearest = """select score from generations g,
                     unnest(vector_candidates(g, %s::halfvec, 40, null, 6000, '{}')) limit 10"""
        found = [[score for (score,) in knowledge.execute(nearest, [literal(query)])] for query in queries]
        return np.mean(np.array(found) >= np.sort(queries @ vectors.T)[:, [-10]] - 1e-3)

    def indexes():
        return dict(hub.sql("select relname, oid from pg_class where relname ~ '^chunk_vectors_.*_s(earch|pare)$'"))

    def stop_after_one_part():
        if len(indexes()) > 1:
            raise Paused("It is day.")

    with hub.core() as core:
        generation, notices = generations.active(core, "default"), []
        assert recall(core.knowledge) >= 0.97
        core.knowledge.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        core.knowledge.execute("set maintenance_work_mem = '2MB'")
        with pytest.raises(Paused):
            vacuuming.vacuum(core, generation, stop_after_one_part)
        (begun,) = (oid for name, oid in indexes().items() if name.endswith("spare"))
        assert recall(core.knowledge) >= 0.97

        assert vacuuming.vacuum(core, generation, lambda: None)["indexes_rebuilt"] == 1
        assert len(indexes()) == 3 and begun in indexes().values()
        assert not [notice for notice in notices if "no longer fits" in notice]
        assert not graphs.wants_refining(core.knowledge, generation.number)
        with core.knowledge.transaction():
            scans = "select pg_stat_get_xact_numscans(unnest(%s::oid[]))", [list(indexes().values())]
            before = np.array(core.knowledge.execute(*scans).fetchall())
            assert recall(core.knowledge) >= 0.99
            assert (np.array(core.knowledge.execute(*scans).fetchall()) - before).tolist() == [[len(queries)]] * 3
        assert health.recall_of(core, generation.number) >= 0.99


MODEL = """
import re
from pathlib import Path

import numpy as np

VECTORS = np.load(Path(__file__).with_name("vectors.npy"))


def embed(texts):
    return VECTORS[[int(found[1]) if (found := re.search(r"Item (\\d+)", text)) else 0 for text in texts]]
"""
