"""A feed entry's teaser, which is its title and its summary, in the form in which it is scored."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from kh_core.base.marks import vector_key
from kh_core.convert.language import stemmer_for
from kh_core.db.knowledge import relevance as sql
from kh_core.db.knowledge import staging as staging_sql
from kh_core.generations.generations import Generation
from kh_core.generations.terms import Vocabulary
from kh_core.hub.hub import Hub
from kh_core.relevance.vectors import Embedder
from kh_core.web.feeds.markup import spaced_text, teaser_of

_LONGEST = 800  # characters, which the default models read whole
_USUAL_TERMS = 70.0  # in a chunk, until a generation has measured that


class Teaser(NamedTuple):
    embedding: bytes
    weights: bytes


def store(
    hub: Hub, generation: Generation, texts: Mapping[int, str], checkpoint: Callable[[], None] = lambda: None
) -> list[Teaser]:
    """Takes texts by their entries' ids, and stores each batch as soon as it is paid for."""
    knowledge, embedder = hub.knowledge, Embedder(hub, generation)
    cut = {article: text[:_LONGEST].strip() or "-" for article, text in texts.items()}
    hashes = {article: vector_key(text) for article, text in cut.items()}
    version, average = staging_sql.weighing.one(knowledge, generation=generation.number)
    bodies = [(text, (), stemmer_for(text, generation.recipe.language)) for text in cut.values()]
    terms = Vocabulary(version).weigh(knowledge, bodies, average or _USUAL_TERMS)
    weights = {article: each.weights for article, each in zip(cut, terms, strict=True)}

    def keep(vectors: dict[bytes, bytes]) -> None:
        articles = [article for article in cut if hashes[article] in vectors]
        sql.store_teasers.run(
            knowledge,
            articles=articles,
            hashes=[hashes[article] for article in articles],
            embeddings=[vectors[hashes[article]] for article in articles],
            weights=[weights[article] for article in articles],
            **embedder.where,
        )

    keep(known := embedder.known(list(hashes.values())))
    for made in embedder.of_documents({key: cut[each] for each, key in hashes.items() if key not in known}):
        keep(made)
        known |= made
        checkpoint()
    return [Teaser(known[hashes[article]], weights[article]) for article in cut]


def renew(hub: Hub, generation: Generation, latest: int) -> None:
    """After a change of model, embeds again those of the kept entries, and each sifted source's latest."""
    asked = {"dataset": generation.dataset, "space": generation.space, "latest": latest}
    if (sifted := hub.datasets[generation.dataset].sifted) and (
        rows := sql.outdated_teasers.all(hub.knowledge, sources=sifted, **asked)
    ):
        store(hub, generation, {row.id: teaser_of(row.title, row.summary or spaced_text(row.html)) for row in rows})
