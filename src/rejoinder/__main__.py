"""The command's entry point: it sets up a process that is about to import much and then exit."""

import gc
import os
import sys
from ctypes import CDLL

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def start() -> None:
    # Both cost a small run more than its work: a thread for each core that spins as NumPy is imported,
    # and a search of every installed package for plugins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.set_threshold(100_000)  # rows hold no cycles, and modules are never garbage
    _keep_freed_memory()
    from rejoinder.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # or Python would go through it all once more as it exits


def _keep_freed_memory() -> None:
    """glibc's allocator hands each large buffer back, and then pays for every page of the next one."""
    if sys.platform == "linux" and (mallopt := getattr(CDLL(None), "mallopt", None)):  # musl has none
        for option, size in ((M_TRIM_THRESHOLD, 64 << 20), (M_MMAP_THRESHOLD, 16 << 20)):
            mallopt(option, size)


if __name__ == "__main__":
    start()
