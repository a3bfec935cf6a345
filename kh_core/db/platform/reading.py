"""The reader role's functions on the platform server."""

from typing import Any

from kh_core.db.queries import QueryFile

_file = QueryFile("platform/reading", prepared=True)

head = _file.values("head", dict[str, Any])
identity = _file.values("identity", dict[str, Any])
