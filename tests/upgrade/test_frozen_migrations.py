"""At a release, `sha256sum sql/*/migrations/*.sql` writes released-migrations.sha256 anew."""

from hashlib import sha256
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
LINES = (HERE / "released-migrations.sha256").read_text().splitlines()
RELEASED = {ROOT / name: digest for digest, name in map(str.split, LINES)}


def test_a_released_migration_never_changes():
    assert {path: sha256(path.read_bytes()).hexdigest() for path in RELEASED} == RELEASED


def test_a_new_migration_runs_after_the_released_ones_on_a_new_hub_as_on_an_old_one():
    for folder in {path.parent for path in RELEASED}:
        released = sorted(path for path in RELEASED if path.parent == folder)
        assert sorted(folder.glob("*.sql"))[: len(released)] == released
