"""Builds a hub with an earlier release, and packs what it stored. Run it in a checkout of that release:

PYTHONPATH=. python PATH/TO/make.py NUMBER OUTPUT.tar.xz
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from importlib import import_module
from pathlib import Path

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from tests.support.embedding_server import EmbeddingServer
from tests.support.site import Site

PACKED = ("kh.yaml", "docs", "expected.json", "backup", "servers", ".kh/archive", ".kh/id.key")


@retry(retry=retry_if_exception_type(OSError), wait=wait_fixed(0.2), stop=stop_after_delay(180), reraise=True)
def site_of(release):
    """The stored keys hold the site's address, so no other will do, and a run waits while another has it."""
    release.serve(site := Site(*release.SITE))
    return site


def kh(*arguments):
    return subprocess.check_output([sys.executable, "-m", "kh_app", *arguments], text=True)


def make(release, output):
    with tempfile.TemporaryDirectory() as folder, EmbeddingServer() as embedder, site_of(release) as site:
        home = Path(folder)
        os.environ.update(KH_HOME=folder, EMBEDDER=embedder.url)
        for name, text in release.FILES.items():
            (home / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
            (home / "docs" / name).write_text(text)
        try:
            (home / "expected.json").write_text(json.dumps(release.build(home, kh, site)))
        finally:
            kh("down")
        for backup, name in zip(sorted((home / ".kh" / "backups").iterdir()), ("backup", "servers"), strict=True):
            shutil.move(backup, home / name)
        with tarfile.open(output, "w:xz") as packed:
            for name in (*PACKED, *release.ALSO_PACKED):
                packed.add(home / name, name, filter=lambda entry: None if entry.name.endswith(".sample") else entry)


if __name__ == "__main__":
    make(import_module(f"make_release_{sys.argv[1]}"), sys.argv[2])
