"""The hub's own Dagster instance folder, and the environment that Dagster's programs need to use it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kh_core.db.private_files import write_private
from kh_core.hub.hub import Hub

_PACKAGE = Path(__file__).parents[1]
_ENVIRONMENT_LOCK = threading.Lock()
OWN_LOCATION = "knowledge_hub"
"""The name of the code location in workspace.yaml."""
LOCATION = os.environ.get("KH_DAGSTER_LOCATION") or OWN_LOCATION


def shipped(name: str) -> Path:
    """The wheel holds a copy of what a checkout has at its root."""
    return _PACKAGE / name if (_PACKAGE / name).exists() else _PACKAGE.parent / name


def environment(hub: Hub) -> dict[str, str]:
    """The storage URL goes by environment, since Dagster puts its settings on its children's command lines."""
    if theirs := os.environ.get("KH_DAGSTER_HOME"):
        return {"KH_HOME": str(hub.home), "DAGSTER_HOME": theirs}
    folder = hub.home / ".kh" / "dagster"
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(exist_ok=True)
    own = hub.home / "dagster.yaml"
    settings, target = (own if own.exists() else shipped("dagster.yaml")).read_text("utf-8"), folder / "dagster.yaml"
    if not target.exists() or target.read_text("utf-8") != settings:
        write_private(target, settings)
    return {"KH_HOME": str(hub.home), "DAGSTER_HOME": str(folder), "KH_DAGSTER_URL": hub.servers.dagster_url()}


@contextmanager
def leaving_the_environment() -> Iterator[None]:
    """Afterwards, puts the variables that `environment` gives back as they were."""
    with _ENVIRONMENT_LOCK:
        before = {name: os.environ.get(name) for name in ("KH_HOME", "DAGSTER_HOME", "KH_DAGSTER_URL")}
        try:
            yield
        finally:
            for name, value in before.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value
