"""The command's entry point: it sets up a process that is about to import much and then exit."""

import gc
import os


def start() -> None:
    # Both cost a small run more than its work: a thread for each core that spins as NumPy is imported,
    # and a search of every installed package for plugins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.set_threshold(100_000)  # rows hold no cycles, and modules are never garbage
    from rejoinder.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # or Python would go through it all once more as it exits


if __name__ == "__main__":
    start()
