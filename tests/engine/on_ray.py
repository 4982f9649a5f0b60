"""Start Ray, run the given command on it, and kill one of Ray's workers while it is at a task.

Only for use inside a network namespace that has loopback alone.
"""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import ray


def kill_a_busy_worker():
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith("ray::_call"):
                process.kill()
                return 1
    return 0


def main(command):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    here = os.getcwd()
    os.chdir(os.environ["HOME"])  # as on a real cluster, workers start in another folder than the command
    cluster = ray.init(
        "local", num_cpus=2, include_dashboard=False, object_store_memory=100 << 20, _temp_dir=os.getcwd()
    )
    try:
        run = subprocess.Popen([*command, "--ray", cluster.address_info["gcs_address"]], cwd=here)
        killed, deadline = 0, time.monotonic() + 400
        while run.poll() is None:
            if not killed and os.path.isdir(f"{here}/.rejoinder/cache/pieces"):  # the work has begun
                killed = kill_a_busy_worker()
            time.sleep(0.01)
            if time.monotonic() > deadline:
                run.kill()
    finally:
        ray.shutdown()
    print(json.dumps({"killed": killed}))
    sys.exit(run.returncode)


if __name__ == "__main__":
    main(sys.argv[1:])
