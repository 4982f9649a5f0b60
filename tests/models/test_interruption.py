import re
import signal
import subprocess
import threading

import pytest
from helpers import COMMAND, read, write
from servers import serve


@pytest.mark.parametrize(("stop", "finished"), [(signal.SIGKILL, 10), (signal.SIGINT, 14)])
def test_a_stopped_run_loses_at_most_the_calls_in_flight(cli, stop, finished):
    write("in.jsonl", [{"id": str(n), "content": f"Tale {n}."} for n in range(30)])
    in_flight, stopped = threading.Semaphore(0), threading.Event()

    def script(request):
        number = int(re.search(r"Tale (\d+)", str(request))[1])
        if number >= 10:
            in_flight.release()
            stopped.wait(60)
        return str(number % 5 + 1)

    with serve(script) as server:
        arguments = [
            "rate",
            "in.jsonl",
            "-o",
            "out.jsonl",
            "--concurrency",
            "4",
            "--workers",
            "1",
            *server.flags,
        ]
        with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
            assert all(in_flight.acquire(timeout=120) for _ in range(4))
            process.send_signal(stop)
            told = next((line for line in process.stderr if "in flight" in line), "")
            stopped.set()
            assert "Traceback" not in process.stderr.read()
        assert ("--finished-only" in told) == (stop == signal.SIGINT)
        cli(*arguments, "--finished-only", status=1)
        assert len(server.requests) == 14 and len(read("out.jsonl")) == finished
        cli(*arguments)
    assert len(server.requests) == 44 - finished
    assert [row["rating"] for row in read("out.jsonl")] == [n % 5 + 1 for n in range(30)]
