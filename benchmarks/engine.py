"""What one more file costs, and how many bytes pass through the command's own process on Ray.

Usage: engine.py DATA
       engine.py DATA ray      (only inside a network namespace that has loopback alone: see docs/clusters.md)
"""

import pickle
import random
import shutil
import socket
import sys
import tempfile
import time
from pathlib import Path

import psutil
from dumps import MB, REJOINDER, measure, patchwork, prose, write_dump
from tabulate import tabulate

import rejoinder
from rejoinder.engine.cluster import Cluster


def one_more(recipe: str, folder: Path) -> dict[str, object]:
    """The file of median size is taken away, and then brought back."""
    files = sorted((folder / "in").iterdir(), key=lambda path: path.stat().st_size)
    file, command = files[len(files) // 2], [*REJOINDER, "run", recipe, "in", "-o", "out"]
    cold = measure([*command, "--state", "cold"], folder).cpu_seconds
    held = file.rename(folder / "held")
    measure(command, folder)
    held.rename(file)
    added = measure(command, folder).cpu_seconds
    return {
        "recipe": recipe,
        "files": len(files),
        "cold CPU s": cold,
        "one more": added,
        "share": added / cold,
    }


def incremental(data: Path) -> None:
    with tempfile.TemporaryDirectory() as books, tempfile.TemporaryDirectory() as stories:
        shutil.copytree(data / "books", Path(books, "in"), ignore=shutil.ignore_patterns("index.tsv"))
        Path(stories, "in").mkdir()
        texts = patchwork(prose(data), 25_000, random.Random(0))
        for number in range(50):
            write_dump(Path(stories, "in", f"{number}.jsonl"), texts, 2 * MB)
        table = [one_more("books", Path(books)), one_more("stories", Path(stories))]
    print(tabulate(table, "keys", "github", floatfmt=".2f"))


def on_ray(data: Path) -> None:
    """Counts what the process reads and writes, and all that it sends to tasks and gets back."""
    import ray

    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    address = ray.init("local", num_cpus=2, include_dashboard=False).address_info["gcs_address"]
    exchanged, plain_map, table = [0], Cluster.map, []

    def counted(value: object) -> object:
        exchanged[0] += len(pickle.dumps(value))
        return value

    def moved() -> int:
        counters = psutil.Process().io_counters()
        return counters.read_chars + counters.write_chars + exchanged[0]

    Cluster.map = lambda self, work, pieces: map(counted, plain_map(self, work, map(counted, pieces)))
    with tempfile.TemporaryDirectory() as scratch:
        small, large, texts = Path(scratch, "a.jsonl"), Path(scratch, "b.jsonl"), prose(data)
        write_dump(small, patchwork(texts, 25_000, random.Random(1)), MB)
        write_dump(large, patchwork(texts, 25_000, random.Random(0)), 200 * MB)
        steps = {"prune, language": [rejoinder.Prune(), rejoinder.Language()], "dedup": [rejoinder.Dedup()]}
        for name, chosen in steps.items():
            how = {"ray": address, "state": Path(scratch, name), "quiet": True}
            rejoinder.run(chosen, small, **how)  # so that importing is not counted
            before, start = moved(), time.perf_counter()
            rejoinder.run(chosen, large, **how)
            share = (moved() - before) / large.stat().st_size
            table.append(
                {"steps": name, "seconds": round(time.perf_counter() - start, 1), "share": f"{share:.2%}"}
            )
    ray.shutdown()
    print(tabulate(table, "keys", "github"))


if __name__ == "__main__":
    (on_ray if sys.argv[2:] == ["ray"] else incremental)(Path(sys.argv[1]).resolve())
