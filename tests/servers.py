"""Model servers for tests: a scripted one for faults, and a real one.

    with serve(lambda request: "4") as server:
        cli("rate", "in.jsonl", *server.flags)

A test that wants the real one imports the `real_server` fixture from here.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass
class Server:
    url: str
    model: str = "m"
    requests: list = field(default_factory=list)  # the bodies that it was sent
    headers: list = field(default_factory=list)

    @property
    def flags(self):
        return ["--endpoint", self.url, "--model", self.model]

    @property
    def settings(self):
        return {"endpoint": self.url, "model": self.model}


def answer(request, text, finish="stop", prompt_tokens=None, **choice):
    prompt_tokens = prompt_tokens or len(json.dumps(request["messages"])) // 4
    choice |= {"finish_reason": finish, "message": {"role": "assistant", "content": text}}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len((text or "").split())}
    return 200, {"model": f"{request['model']}-v2", "choices": [choice], "usage": usage}, {}


def error(status, message="try again", headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


@contextmanager
def serve(script, port=0):
    """A server whose `script(request)` returns text, an `answer`, an `error`, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            with suppress(ConnectionError, json.JSONDecodeError):  # the client may have been killed
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                server.requests.append(request)
                server.headers.append(dict(self.headers))
                if (result := script(request)) is not None:
                    self.respond(*(answer(request, result) if isinstance(result, str) else result))

        def respond(self, status, body, headers):
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    class Listener(ThreadingHTTPServer):
        request_queue_size = 256

    with Listener(("127.0.0.1", port), Handler) as listener:
        server = Server(f"http://127.0.0.1:{listener.server_port}/v1")
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            listener.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def small_model():
    """The folder of the real model's weights, downloaded if need be."""
    hub = pytest.importorskip("huggingface_hub")
    wanted = ["*.json", "*.txt", "model.safetensors"]
    for local in (True, False):
        with suppress(Exception):
            folder = hub.snapshot_download(
                SMALL_MODEL, allow_patterns=wanted, ignore_patterns=["*/*"], local_files_only=local
            )
            if os.path.exists(os.path.join(folder, "model.safetensors")):
                return folder
    pytest.skip(f"{SMALL_MODEL} cannot be downloaded")


@pytest.fixture(scope="session")
def real_server(tmp_path_factory):
    """`transformers serve` with a small real model. It answers one call at a time, so ask for little."""
    for module in ("transformers", "torch", "fastapi", "uvicorn", "openai"):
        pytest.importorskip(module)
    model, port, log = small_model(), free_port(), tmp_path_factory.mktemp("server") / "log"
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", model, "--device", "cpu"]
    command += ["--dtype", "float32", "--host", "127.0.0.1", "--port", str(port)]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1", "OMP_NUM_THREADS": "1"}
    with (
        log.open("wb") as out,
        subprocess.Popen(command, stdout=out, stderr=out, env=os.environ | offline) as process,
    ):
        try:
            deadline = time.monotonic() + 600
            while not _listens(port):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield Server(f"http://127.0.0.1:{port}/v1", model)
        finally:
            process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
