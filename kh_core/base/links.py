"""Links to Dagster and the inspector, for metadata and alerts."""

import json
import os
from pathlib import Path

DAGSTER_PORT = 3000
OUTSIDE_DAGSTER = "sync-"
"""How the id starts of a sync that Dagster did not run, and so has no page for."""


def remember(home: Path, dagster: str, inspector: str) -> None:
    (home / ".kh" / "ui.json").write_text(json.dumps({"KH_UI_URL": dagster, "KH_INSPECTOR_URL": inspector}))


def _base(home: Path, variable: str, port: int) -> str:
    path = home / ".kh" / "ui.json"
    remembered: dict[str, str] = json.loads(path.read_text()) if path.exists() else {}
    return (os.environ.get(variable) or remembered.get(variable, f"http://127.0.0.1:{port}")).rstrip("/")


def dagster(home: Path, run_id: str | None = None) -> str:
    page = "assets" if run_id and run_id.startswith(OUTSIDE_DAGSTER) else f"runs/{run_id or ''}"
    return f"{_base(home, 'KH_UI_URL', DAGSTER_PORT)}/{page}"


def inspector(home: Path, path: str = "") -> str:
    """Paths are `records/NUMBER` and `sources/DATASET/SOURCE`."""
    return f"{_base(home, 'KH_INSPECTOR_URL', DAGSTER_PORT + 1)}/{path}"
