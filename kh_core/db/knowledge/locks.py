"""The corpus lock, claims on work, and statistics."""

from kh_core.db.queries import QueryFile

_file = QueryFile("knowledge/locks")

take_corpus = _file.statement("take_corpus")
share_corpus = _file.statement("share_corpus")
take_vectors = _file.statement("take_vectors")
share_vectors = _file.statement("share_vectors")
try_claim = _file.values("try_claim", int)
await_claim = _file.values("await_claim", int)
release_claim = _file.statement("release_claim")
refresh_statistics = _file.statement("refresh_statistics")
