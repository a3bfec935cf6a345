"""Copying tables to the archive and back."""

from datetime import datetime
from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Table(NamedTuple):
    name: str
    columns: list[str]
    types: list[str]
    numbered: list[str]
    parents: list[str]


class ServerState(NamedTuple):
    lineage: str
    is_empty: bool
    last_record: int


class PlannedPack(NamedTuple):
    part: str
    digest: str


class Rebuild(NamedTuple):
    is_unfinished: bool
    archived_at: datetime | None


class KeptChange(NamedTuple):
    folder: str
    transactions: list[int]


_file = QueryFile("knowledge/archive")

tables = _file.rows("tables", Table)
see_one_moment = _file.statement("see_one_moment")
state = _file.rows("state", ServerState)
prepare_plan = _file.statement("prepare_plan")
plan = _file.statement("plan")
planned_packs = _file.rows("planned_packs", PlannedPack)
copy_part = _file.statement("copy_part")
copy_whole = _file.statement("copy_whole")
forget_lineage = _file.statement("forget_lineage")
prepare_unpacked = _file.statement("prepare_unpacked")
copy_unpacked = _file.statement("copy_unpacked")
keep_unpacked = _file.statement("keep_unpacked")
resume_numbering = _file.statement("resume_numbering")
rebuild = _file.rows("rebuild", Rebuild)
note_loaded = _file.statement("note_loaded")
note_finished = _file.statement("note_finished")
hold_records_and_pushes = _file.statement("hold_records_and_pushes")
analyse_all = _file.statement("analyse_all")
upgrade_format_1 = _file.statement("upgrade_format_1")
unseen_kept = _file.values("unseen_kept", str)
note_kept = _file.statement("note_kept")
forget_kept = _file.statement("forget_kept")
kept_changes = _file.rows("kept_changes", KeptChange)
forget_kept_changes = _file.statement("forget_kept_changes")
kept_stamp = _file.values("kept_stamp", str)
note_kept_stamp = _file.statement("note_kept_stamp")
