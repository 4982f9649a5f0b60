"""Throughput of `rejoinder rate` against a server with 200 ms of latency and 64 slots.

Usage: client.py DATA [CALLS]

The server allows 320 calls a second, and times each client from its first call to its last reply.
The peer, if it is installed, is the `openai` library's asynchronous client, which stores nothing.
"""

import asyncio
import gzip
import json
import multiprocessing
import socket
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from tabulate import tabulate

import rejoinder

LATENCY, SLOTS = 0.2, 64
CHOICE = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "4"}}
BODY = json.dumps({"model": "m", "choices": [CHOICE], "usage": {"prompt_tokens": 900}}).encode()
RESPONSE = (
    b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(BODY) + BODY
)


def serve(listener, span):
    slots = asyncio.Semaphore(SLOTS)

    async def talk(reader, writer):
        try:
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                span[0] = span[0] or time.monotonic()
                async with slots:
                    await asyncio.sleep(LATENCY)
                span[1] = time.monotonic()
                writer.write(RESPONSE)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def run():
        await (await asyncio.start_server(talk, sock=listener, backlog=256)).serve_forever()

    asyncio.run(run())


def ours(url, stories):
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "in.jsonl")
        source.write_text("".join(json.dumps({"content": story}) + "\n" for story in stories))
        step = rejoinder.Rate(endpoint=url, model="m", concurrency=SLOTS)
        done = rejoinder.run(step, source, state=Path(scratch, "state"), workers=1, quiet=True)
        assert done.results[-1].kept == {"rows": len(stories)}


def peer(url, stories):
    import openai

    async def run():
        unsent = iter(stories)
        direct = openai.DefaultAsyncHttpxClient(trust_env=False)
        async with openai.AsyncOpenAI(base_url=url, api_key="none", http_client=direct) as client:

            async def lane():
                for story in unsent:
                    await client.chat.completions.create(
                        model="m", messages=[{"role": "user", "content": story}]
                    )

            await asyncio.gather(*(lane() for _ in range(SLOTS)))

    asyncio.run(run())


def measure(name, client, stories):
    span = multiprocessing.Array("d", 2, lock=False)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.Process(target=serve, args=(listener, span), daemon=True)
        server.start()
        start = time.process_time()
        client(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", stories)
        server.kill()
    speed = len(stories) / (span[1] - span[0])
    return {
        "client": name,
        "calls a second": round(speed),
        "of what the server allows": f"{speed * LATENCY / SLOTS:.1%}",
        "CPU ms a call, with start-up": round((time.process_time() - start) / len(stories) * 1000, 1),
    }


def main(data, calls):
    with gzip.open(data / "stories/psychdepth.jsonl.gz") as file:
        texts = [json.loads(line)["content"] for line in file]
    stories = [f"Story {n}. {texts[n % len(texts)]}" for n in range(calls)]
    clients = {"rejoinder rate": ours} | ({"openai": peer} if find_spec("openai") else {})
    print(tabulate([measure(name, client, stories) for name, client in clients.items()], "keys", "github"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 100 * SLOTS)
