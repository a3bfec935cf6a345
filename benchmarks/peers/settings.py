"""What every peer's command is told, through its environment so that no password is on a command line."""

import os
from pathlib import Path

CHUNK_SIZE = 1000
DIMENSIONS = 384
MODEL = "bench"

CORPUS = Path(os.environ["BENCH_CORPUS"])
STATE = Path(os.environ["BENCH_STATE"])
DATABASE_URL = os.environ["BENCH_DATABASE_URL"]
ENDPOINT = os.environ.get("BENCH_ENDPOINT")
"""Absent when the tool is to use its own local model."""


def sqlalchemy_url(driver: str) -> str:
    return DATABASE_URL.replace("postgresql://", f"postgresql+{driver}://", 1)
