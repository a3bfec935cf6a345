"""What documents would cost to embed, for a dry run and a readiness check. Nothing is embedded or stored."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kh_core.base.marks import vector_key
from kh_core.catalog.recipe import Embedding, Recipe
from kh_core.chunk.splitter import split_many
from kh_core.convert.result import Converted
from kh_core.embed.model import Model
from kh_core.generations import languages


class Cost(NamedTuple):
    chunks: int
    to_embed: int
    tokens: int


@dataclass
class Estimator:
    """Counts each text once, however often it recurs, since vectors are cached by their text."""

    recipe: Recipe
    """The first documents decide what `auto` stands for in it, as those of a first ingest would."""
    open_model: Callable[[Embedding], Model]
    cached: Callable[[str, list[bytes]], Collection[bytes]] = field(default=lambda *_: ())
    """Gives those of the hashes that have a stored vector in that space already."""
    _seen: set[bytes] = field(default_factory=set)

    def costs(self, documents: Sequence[Converted]) -> Iterator[Cost]:
        if self.recipe.is_auto and documents:
            self.recipe = self.recipe.chosen(languages.choose([each.markdown for each in documents], ()).choice)
        model = self.open_model(self.recipe.embedding)
        texts = [(document.markdown, document.pages) for document in documents]
        for chunks in split_many(texts, self.recipe.chunking.size, model):
            by_hash = {vector_key(chunk.embed_text): chunk.embed_text for chunk in chunks}
            known = set(self.cached(self.recipe.embedding.space, list(by_hash)))
            new = [text for key, text in by_hash.items() if key not in self._seen and key not in known]
            self._seen.update(by_hash)
            yield Cost(len(chunks), len(new), model.estimate_tokens(new) if new else 0)
