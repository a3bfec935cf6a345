"""The names of files that are no one's documents, in a folder or in an archive."""

import re

HIDDEN, TEMPORARY = "hidden or kept by the system", "a temporary file"
DISCARDED = "a recycle bin or a snapshot"

_TEMPORARY = re.compile(r"^~\$|~$|^#.*#$|\.(tmp|temp|swp|bak|part|partial|crdownload)$", re.IGNORECASE)
_SYSTEM = {"thumbs.db", "desktop.ini", "__macosx", "system volume information", "lost+found", "@eadir", "@tmp"}
# Those whose names begin with a dot, such as .Trash-1000, .snapshot and .zfs, are hidden anyway.
_BINS_AND_SNAPSHOTS = re.compile(
    r"""
      [\#@~$] (recycled? ([._\ -]?bin)? | snapshots? | trash)  # Synology, QNAP, NetApp, Windows and others
    | @recently-snapshot | @sharesnap | @sharebin | ~snapsht
    | @gmt-\d{4}\.\d\d\.\d\d-\d\d\.\d\d\.\d\d  # an SMB shadow copy
    | network\ (recycle\ bin | trash\ folder) | recycle\ bin | trashbox | dfsrprivate | files_trashbin | _gsdata_
    | (?-i: RECYCLE[RD])  # older Windows; in small letters these are ordinary words
    """,
    re.IGNORECASE | re.VERBOSE,
)

NAMES_VERSION = 2
"""Raise it when other names are skipped, so that a source which lists only its changes looks at every file again."""


def hidden_reason(name: str) -> str | None:
    """Why a file or folder of this name is skipped, if it is."""
    if name.startswith(".") or name.lower() in _SYSTEM:
        return HIDDEN
    if _BINS_AND_SNAPSHOTS.fullmatch(name):
        return DISCARDED
    return TEMPORARY if _TEMPORARY.search(name) else None
