"""Keys as paths, and as they are stored.

Several pushed documents, or several of a service, may have one key. The stored keys then differ in an ending that no
one is shown.
"""

_ENDING = "\x1e\x1f"
"""A key that is given holds no control characters. SQL's `shown_key` has these too."""


def slot_key(key: str, slot: int | str) -> str:
    return f"{key}{_ENDING}{slot}" if slot else key


def shown_key(stored: str) -> str:
    return stored.partition(_ENDING)[0]


def slot_of(stored: str) -> str:
    return stored.partition(_ENDING)[2]


def name_of(key: str) -> str:
    """The last part of its path."""
    return key.rpartition("/")[2]


def lies_under(key: str, path: str) -> bool:
    """Whether a key is that path or lies below it. The empty path is the whole source."""
    return not path or f"{key}/".startswith(f"{path}/")
