"""Workers on a Ray cluster whose nodes all see the inputs and the state folder at the same paths."""

import logging
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rejoinder.engine.keys import PACKAGE, REQUIRED, content_digest, digest
from rejoinder.engine.workers import ONE_THREAD, R, T, in_order
from rejoinder.errors import RejoinderError, require_extra

RETRIES = 3
LOOPBACK = ("localhost", "127.0.0.1", "::1")


@cache
def _installation() -> str:
    """Rejoinder's own files, and the versions of the libraries that every node must have."""
    required = (REQUIRED.match(line) for line in metadata.requires("rejoinder") or ())
    return digest(content_digest(PACKAGE), [metadata.version(found[0]) for found in required if found])


def _call(folder: Path, code: str, function: Callable[[T], R], piece: T) -> R:
    if _installation() != code:
        raise RejoinderError(
            f"The Ray node {socket.gethostname()} has another version of Rejoinder or of its libraries, "
            "so its results could differ. Install the same versions on every node."
        )
    os.environ.update(ONE_THREAD)
    try:
        with suppress(FileNotFoundError):  # then only a setting that holds a relative path will miss it
            os.chdir(folder)
        return function(piece)
    except FileNotFoundError as error:
        raise RejoinderError(
            f"The Ray node {socket.gethostname()} cannot see {error.filename}. The current folder, the "
            "inputs and the state folder must be on storage that every node mounts at the same path."
        ) from None


def _reach(address: str) -> str | None:
    """The host of a head node that answers. Left to itself, Ray would go on trying for minutes."""
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        if not place.hostname or not place.port:
            raise ValueError("it is not of the form HOST:PORT")
        socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise RejoinderError(
            f'Cannot reach Ray at {address}: {error}. Give the address that `ray start` printed, or "auto".'
        ) from None
    return place.hostname


class Cluster:
    """It joins a running cluster, and never starts one."""

    is_local = False

    def __init__(self, address: str) -> None:
        require_extra("ray", "ray")
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if address != "auto" and _reach(address) in LOOPBACK:
            # Otherwise Ray finds this machine's address by looking up a route to a public one.
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        import ray

        self._joined = not ray.is_initialized()  # if not, the connection is the caller's to close
        try:
            if self._joined:
                ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise RejoinderError(f"Cannot join Ray at {address}: {error} Check `ray status`.") from None
        self.count = max(1, int(ray.cluster_resources().get("CPU", 1)))
        self._task: Any = ray.remote(max_retries=RETRIES)(_call)

    def map(self, function: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]:
        import ray

        shared = ray.put(function)

        def submit(piece: T) -> Callable[[], Any]:
            return partial(ray.get, self._task.remote(Path.cwd(), _installation(), shared, piece))

        try:
            yield from in_order(submit, pieces, 4 * self.count)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            raise RejoinderError(
                f"Ray gave up on a task ({type(error).__name__}). Look at `ray status` and at the nodes' "
                "memory, then run again; finished steps are kept."
            ) from None

    def close(self) -> None:
        import ray

        if self._joined:
            ray.shutdown()
