"""Settings of the interpreter and its libraries, for the processes that are wholly ours."""

import gc
import os


def for_a_quick_start() -> None:
    # Imports make most of a command's objects, and looking among those for garbage costs a tenth of its time.
    gc.set_threshold(200_000, 20, 100)
    # Pydantic would read every installed package's entry points.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
