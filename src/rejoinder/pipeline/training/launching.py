"""Train on several GPUs: a process for each, which Accelerate keeps in step."""

import os
import pickle
import threading
from collections.abc import Callable
from multiprocessing import parent_process
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch.multiprocessing.spawn import ProcessExitedException, spawn

from rejoinder.errors import RejoinderError
from rejoinder.models.pretrained import device, prepare_libraries

T = TypeVar("T")


def on_each_device(job: Callable[[int], T], count: int, scratch: Path) -> T:
    """Call the job with each rank, and return what the first gave. Without a GPU, they share the CPU."""
    if device() != "cpu" and count > (present := torch.accelerator.device_count()):
        raise RejoinderError(f"`gpus` is {count}, and this machine shows {present}. Lower it.")
    for name in ("meeting", "result"):
        (scratch / name).unlink(missing_ok=True)
    try:
        spawn(_process, (job, count, scratch), nprocs=count)  # type: ignore[no-untyped-call]
    except ProcessExitedException as error:
        raise RejoinderError(
            (scratch / "result").read_text("utf-8")
            if error.exit_code == os.EX_DATAERR
            else f"Training stopped: {error}. If memory ran out, try `qlora` or a lower `context`."
        ) from None
    result: T = pickle.loads((scratch / "result").read_bytes())
    return result


def _process(rank: int, job: Callable[[int], Any], count: int, scratch: Path) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    prepare_libraries("peft")
    os.environ |= dict.fromkeys(["RANK", "LOCAL_RANK"], str(rank))
    os.environ |= dict.fromkeys(["WORLD_SIZE", "LOCAL_WORLD_SIZE"], str(count))
    os.environ |= {"MASTER_ADDR": "127.0.0.1", "OMP_NUM_THREADS": str(torch.get_num_threads())}
    if os.path.exists("/sys/class/net/lo"):  # they are on one machine, so they need listen nowhere else
        os.environ |= dict.fromkeys(["GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"], "lo")
    if device() != "cpu":
        torch.accelerator.set_device_index(rank)
    backend = torch.distributed.get_default_backend_for_device(device())
    torch.distributed.init_process_group(backend, (scratch / "meeting").as_uri(), world_size=count, rank=rank)
    try:
        result = job(rank)
    except RejoinderError as error:
        (scratch / "result").write_text(str(error), "utf-8")
        os._exit(os.EX_DATAERR)
    if rank == 0:
        (scratch / "result").write_bytes(pickle.dumps(result))
    torch.distributed.destroy_process_group()


def _end_with_parent() -> None:
    """A run that is killed must not leave the GPUs taken."""
    if parent := parent_process():
        parent.join()
        os._exit(1)
