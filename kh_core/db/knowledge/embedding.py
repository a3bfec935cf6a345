"""The vector cache, and the staged texts that it lacks."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Staged(NamedTuple):
    conversion_id: int
    chunks: int


class Bucket(NamedTuple):
    bucket: int
    texts: int


class PendingText(NamedTuple):
    text_hash: bytes
    text: str


class RefusedDocument(NamedTuple):
    id: int
    input_hash: bytes


_file = QueryFile("knowledge/embedding")

staged = _file.rows("staged", Staged)
lacks_more_than = _file.values("lacks_more_than", bool)
pending_buckets = _file.rows("pending_buckets", Bucket)
pending_texts = _file.rows("pending_texts", PendingText)
unapproved_texts = _file.values("unapproved_texts", str)
last_withdrawal = _file.values("last_withdrawal", int)
remember_probe = _file.statement("remember_probe")
probe = _file.values("probe", list[float])
copy_vectors = _file.copy("copy_vectors", "bytea text text bytea")
drop_unstaged = _file.statement("drop_unstaged")
count_tokens = _file.statement("count_tokens")
unstage_refused = _file.rows("unstage_refused", RefusedDocument)
