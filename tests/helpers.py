import json
import sys
from pathlib import Path

COMMAND = [sys.executable, "-m", "rejoinder"]


def read(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def chat(*texts, **fields):
    """A conversation in which the user and the assistant take turns."""
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)], **fields}
