"""The workspaces that documents have lost, as the triggers noted them."""

from kh_core.db.platform.narrowings import Narrowing
from kh_core.db.queries import QueryFile

_file = QueryFile("knowledge/narrowings")

unshared = _file.rows("unshared", Narrowing)
note_shared = _file.statement("note_shared")
has_shared = _file.values("has_shared", bool)
take_over = _file.statement("take_over")
skip_document_ids = _file.statement("skip_document_ids")
count_on = _file.values("count_on", int)
count_at_least = _file.statement("count_at_least")
