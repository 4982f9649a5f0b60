"""How `v1/` was made. It runs only on commit 5be95a4, and what it stored must never be edited:

    PYTHONPATH=OLD/src:tests python tests/release/store_v1.py OLD tests/release/v1

The model is a scripted server, so every stored reply is made up.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import click
from helpers import COMMAND, read
from rejoinder.grades.grade import Grade, fingerprint
from rejoinder.grades.store import save
from servers import serve

from rejoinder.cli.main import main

PORT = 48731  # the journal knows a model by its address
MODEL = f"--endpoint http://127.0.0.1:{PORT}/v1 --model m"
COMMANDS = f"""
init stories -o stories.toml
init books -o books.toml
init deloop -o deloop.toml
run stories.toml sample/stories.jsonl -o stories {MODEL} --min-rating 2 --split.share 0.3
run deloop.toml sample/chats.jsonl -o deloop {MODEL}
run books.toml sample/books -o books --mine --mine.review-quota 1
collect {MODEL} --chats 2 --turns 2 -o collected.jsonl
battery {MODEL} --repeats 1 --turns 3 --no-gate -o battery.json
train books/train.jsonl --val books/val.jsonl --layers 1 --width 32 --vocabulary 300 --context 256 -o model
"""
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def script(request):
    asked = json.dumps(request["messages"])
    luck = random.Random(zlib.crc32(asked.encode()))
    if "<story>" in asked:
        return str(luck.randint(1, 5))
    count = int(found[1]) if (found := re.search(r"Write about (\d+) words", asked)) else 12
    words = Path("sample/books/on-hedges.txt").read_text().split()
    return " ".join(word.strip(".,;:") for word in luck.sample(words, count)).capitalize() + "."


def rejoinder(line):
    subprocess.run([*COMMAND, *line.split()], check=True)


def store(old):
    shutil.copytree(old / "src/rejoinder/sample", "sample")
    with serve(script, PORT):
        for line in COMMANDS.strip().splitlines():
            rejoinder(line)
    kept, rejected, *_ = read("books/train.jsonl")
    edited = kept | {"messages": [*kept["messages"][:-1], kept["messages"][-1] | {"content": "Quite so."}]}
    save(Path(".rejoinder"), Grade(fingerprint(kept), kept, edited, "keep", 5, "a note"))
    save(Path(".rejoinder"), Grade(fingerprint(rejected), rejected, rejected, "reject"))
    rejoinder("backup backup")

    pages = [old / "README.md", *sorted((old / "docs").glob("*.md"))]
    examples = {page.name: blocks for page in pages if (blocks := BLOCK.findall(page.read_text()))}
    context = click.Context(main)
    commands = {name: main.get_command(context, name) for name in main.list_commands(context)}
    flags = {
        name: " ".join(f for p in c.get_params(context) for f in p.opts + p.secondary_opts if f[0] == "-")
        for name, c in commands.items()
    }
    documented = {"examples": examples, "flags": flags, "names": dir(sys.modules["rejoinder"])}
    Path("documented.json").write_text(json.dumps(documented, indent=1) + "\n")

    Path("state").mkdir()
    for database in Path(".rejoinder").glob("*.sqlite"):
        database.rename(Path("state", database.name))
    shutil.rmtree(".rejoinder")
    Path("backup/.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    old, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    folder.mkdir()
    os.chdir(folder)
    store(old)
