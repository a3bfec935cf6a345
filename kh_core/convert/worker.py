"""What runs inside a conversion's child process."""

import ctypes
import gc
import logging
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import psutil

from kh_core.base.errors import DocumentError
from kh_core.base.machine import CORES
from kh_core.convert.readers import as_document_error
from kh_core.convert.registry import MEGABYTE

T = TypeVar("T")

OUT_OF_MEMORY = 86  # an exit status
GC_THRESHOLD = 50_000  # a page makes thousands of objects, and hardly any of them are in cycles
_PR_SET_PDEATHSIG = 1
_converting = threading.Event()


def prepare(parent: int, memory_mb: int, workers: int) -> None:
    # Libraries quote the document in their logs and warnings, and the parent's output is kept by Dagster.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    logging.disable()
    gc.set_threshold(GC_THRESHOLD)
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, min(4, CORES // workers))))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold the document
    if sys.platform == "linux":
        # These two hold even when native code keeps the watchdog thread from running. The limit is loose,
        # because it also counts memory that is reserved and never used.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, ((2 * memory_mb + 1024) * MEGABYTE,) * 2)
    threading.Thread(target=_watch, args=(parent, memory_mb), daemon=True).start()


def run(function: Callable[..., T], memory_mb: int, *arguments: object) -> T | DocumentError:
    _converting.set()
    try:
        return function(*arguments)
    except MemoryError:
        return out_of_memory(memory_mb)
    except Exception as error:
        return as_document_error(error)
    finally:
        _converting.clear()


def out_of_memory(memory_mb: int) -> DocumentError:
    return DocumentError(
        f"conversion needed more than {memory_mb:,} MB of memory: split the file, or raise conversion.memory_mb"
    )


def _watch(parent: int, memory_mb: int) -> None:
    process = psutil.Process()
    while os.getppid() == parent:
        if _converting.wait(1):
            time.sleep(0.05)
            if process.memory_info().rss > memory_mb * MEGABYTE and _converting.is_set():
                os._exit(OUT_OF_MEMORY)
    os._exit(1)
