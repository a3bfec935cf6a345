"""Checking and mending a generation."""

from psycopg.sql import SQL

from kh_core.db.knowledge.writing import count_terms
from kh_core.db.queries import QueryFile

_file = QueryFile("knowledge/health")

ever_staged = _file.values("ever_staged", int)
sample_vectors = _file.values("sample_vectors", str)
recall = _file.values("recall", float)
no_chunk_without_a_vector = _file.values("no_chunk_without_a_vector", int)
no_orphan = _file.values("no_orphan", int)
drop_strays = _file.statement("drop_strays")
forget_term_counts = _file.statement("forget_term_counts")
count_terms_again = _file.statement("count_terms_again").format(
    counts=count_terms.format(chunks=SQL("chunk_terms_N"), sign=1)
)
sample_texts = _file.values("sample_texts", str)
has_more_records = _file.values("has_more_records", bool)
recount = _file.statement("recount")
