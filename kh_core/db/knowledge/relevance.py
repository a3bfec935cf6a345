"""What a score is worked out from. Vectors and weights come in the binary forms of a halfvec and a sparsevec."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Interest(NamedTuple):
    id: int
    workspace: str
    name: str
    about: str
    threshold: float
    sources: list[str]
    feeds: list[str]


class Term(NamedTuple):
    interest_id: int
    term: int
    weight: float


class KnownVector(NamedTuple):
    text_hash: bytes
    embedding: bytes


class Example(NamedTuple):
    interest_id: int
    relevant: bool
    embedding: bytes


class Passage(NamedTuple):
    record_id: int
    chunk_key: int | None
    embedding: bytes
    weights: bytes


class Usual(NamedTuple):
    holders: list[str]
    embedding: bytes
    weights: bytes


class Entry(NamedTuple):
    id: int
    title: str
    summary: str
    html: str


_file = QueryFile("knowledge/relevance")

interests = _file.rows("interests", Interest)
terms = _file.rows("terms", Term)
known_vectors = _file.rows("known_vectors", KnownVector)
keep_vectors = _file.statement("keep_vectors")
examples = _file.rows("examples", Example)
passages = _file.rows("passages", Passage)
usual_chunks = _file.rows("usual_chunks", Usual)
usual_teasers = _file.rows("usual_teasers", Usual)
outdated_teasers = _file.rows("outdated_teasers", Entry)
store_teasers = _file.statement("store_teasers")
marked_articles = _file.values("marked_articles", int)
