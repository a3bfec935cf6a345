"""Orders hits again by the scores of a local model, a /rerank endpoint or the user's own function."""

import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import httpx

from kh_core.base.errors import HubError
from kh_core.base.user_code import load_function
from kh_core.catalog.file import Raw, expand
from kh_core.catalog.search import Rerank
from kh_core.db.knowledge.reading import Hit
from kh_core.embed.cross_encoder import CrossEncoder

Scorer = Callable[[str, list[str]], Sequence[Any]]
_TEI_BATCH = 32


class Reranker:
    """Safe to share between threads. Its errors never quote the reranker, whose words may hold the texts."""

    def __init__(self, settings: Rerank, home: Path) -> None:
        self._score = _scorer(settings, home)
        self.candidates = settings.candidates

    @classmethod
    def from_catalog(cls, written: Raw, dataset: str, home: Path) -> Self:
        """Takes a dataset's `search.rerank` as it is written, with its variables unexpanded."""
        try:
            return cls(Rerank.model_validate(expand(written, ("datasets", dataset, "search", "rerank"))), home)
        except ValueError:
            raise HubError("The settings under `search.rerank` are wrong: `kh doctor` says how.") from None

    def reorder(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        """Gives the hits best first, each with the reranker's score."""
        texts = ["\n\n".join(filter(None, [" > ".join(hit.headings), hit.text])) for hit in hits]
        try:
            scores = [float(score) for score in self._score(query, texts)] if texts else []
        except HubError:
            raise
        except Exception as error:  # the user's function may raise anything
            raise HubError(f"The reranker failed ({type(error).__name__}).") from None
        if len(scores) != len(hits) or not all(map(math.isfinite, scores)):
            raise HubError("The reranker did not give one number for each text.")
        scored = [hit._replace(score=score) for hit, score in zip(hits, scores, strict=True)]
        return sorted(scored, key=lambda hit: -hit.score)


def _scorer(settings: Rerank, home: Path) -> Scorer:
    if settings.python:
        return load_function(settings.python, home)
    return (_Endpoint(settings) if settings.base_url else CrossEncoder(settings.model or "", home)).scores


class _Refused(HubError):
    """The service does not take the request in this shape."""


class _Endpoint:
    """A /rerank service. No one request suits them all, as Cohere refuses the fields that the others need.

    So the shapes are tried in turn, and the one that worked is tried first from then on.
    """

    def __init__(self, settings: Rerank) -> None:
        logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each address, which may hold a key
        self._named = {"model": settings.model} if settings.model else {}
        self._url = f"{(settings.base_url or '').rstrip('/').removesuffix('/rerank')}/rerank"
        headers = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
        self._client = httpx.Client(headers=headers, timeout=settings.timeout.total_seconds())
        self._shapes: list[Scorer] = [self._as_cohere, self._as_vllm, self._as_tei]

    def scores(self, query: str, texts: list[str]) -> Sequence[Any]:
        refusals = []
        for shape in (shapes := self._shapes):
            try:
                scores = shape(query, texts)
            except _Refused as refusal:
                refusals.append(refusal)
            else:
                self._shapes = [shape, *(other for other in shapes if other != shape)]
                return scores
        raise refusals[0]

    def _as_cohere(self, query: str, texts: list[str], **more: object) -> list[Any]:
        reply = self._post({**self._named, "query": query, "documents": texts, "top_n": len(texts), **more})
        return _in_order(reply["results"], "relevance_score", len(texts))

    def _as_vllm(self, query: str, texts: list[str]) -> list[Any]:
        """It refuses a pair that is longer than the model's window, unless it is asked to cut it to that."""
        return self._as_cohere(query, texts, truncate_prompt_tokens=-1)

    def _as_tei(self, query: str, texts: list[str]) -> list[Any]:
        batches = (texts[start : start + _TEI_BATCH] for start in range(0, len(texts), _TEI_BATCH))
        return [
            score
            for batch in batches
            for score in _in_order(self._post({"query": query, "texts": batch, "truncate": True}), "score", len(batch))
        ]

    def _post(self, request: dict[str, object]) -> Any:
        reply = self._client.post(self._url, json=request)
        if not reply.is_success:
            kind = _Refused if reply.status_code in (400, 422) else HubError
            raise kind(f"The reranker answered with status {reply.status_code}.")
        return reply.json()


def _in_order(results: list[dict[str, Any]], field: str, texts: int) -> list[Any]:
    by_index = {result["index"]: result[field] for result in results}
    return [by_index[index] for index in range(texts) if index in by_index]
