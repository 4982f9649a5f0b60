"""Workers on a Ray cluster whose nodes all see the inputs and the state folder at the same paths."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from rejoinder.engine.workers import R, T, in_order
from rejoinder.errors import RejoinderError, require_extra


def _call(function: Callable[[T], R], piece: T) -> R:
    return function(piece)


class Cluster:
    def __init__(self, address: str) -> None:
        require_extra("ray", "ray")
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        import ray

        try:
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise RejoinderError(f"Cannot reach Ray at {address}: {error} Check `ray status`.") from None
        self.count = max(1, int(ray.cluster_resources().get("CPU", 1)))

    def map(self, function: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]:
        import ray

        task: Any = ray.remote(_call)
        shared = ray.put(function)

        def submit(piece: T) -> Callable[[], Any]:
            return partial(ray.get, task.remote(shared, piece))

        try:
            yield from in_order(submit, pieces, 4 * self.count)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None

    def close(self) -> None:
        import ray

        ray.shutdown()
