import json
import os
import re
import subprocess
import sys
from pathlib import Path

import rejoinder

COMMAND = [sys.executable, "-m", "rejoinder"]
SAMPLE = Path(rejoinder.__file__).parent / "sample"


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


def run_examples(blocks):
    """A page's code blocks, in order. One that opens with `# NAME` is that file."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in blocks:
        if named := re.match(r"# (\S+\.(?:py|toml))\n", code):
            Path(named[1]).write_text(code)
        elif language != "toml":
            program = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
            done = subprocess.run([*program, code], env=env, capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr
