"""Acceptance per call for a vague length, a numeric length, and a numeric length with feedback.

Usage: rewriting.py DATA ENDPOINT MODEL [--sites 100] [--keep FOLDER]

The sites are the real ones with the shortest histories, one to a chat. Booking dialogues are left
out, since their turns are mostly slots.
Retries are also run without feedback, since a retry meets only the sites that are hard to mend.
"""

import argparse
import gzip
import json
import tempfile
from pathlib import Path

from tabulate import tabulate

import rejoinder
from rejoinder.measures.repetition.detector import find_loops
from rejoinder.models.model import Request, Sampling
from rejoinder.pipeline.sources.chats.rewriting.prompt import TEMPLATE
from rejoinder.pipeline.sources.chats.rewriting.rewrite import Rewrite

SETS = ("persona_chat", "botbots")
BLIND = TEMPLATE.replace("{feedback}", "")
PROMPTS = {  # a template, and the attempts that it gets
    "vague": (BLIND.replace("Write about {length}.", "Write about as much as you did before."), 1),
    "numeric": (BLIND, 1),
    "numeric, retried with feedback": (TEMPLATE, 3),
    "numeric, retried without feedback": (BLIND, 3),
}


def shortest_sites(data, count):
    cut = []
    for name in SETS:
        with gzip.open(data / f"chats/{name}.jsonl.gz") as lines:
            for chat in map(json.loads, lines):
                if not chat["id"].startswith("botbots:tod") and (hits := find_loops(chat["messages"])):
                    cut.append(chat | {"messages": chat["messages"][: hits[0].turn + 1]})
    return sorted(cut, key=lambda chat: Request(chat["messages"][1:-1], Sampling()).most_usage.total)[:count]


def compare(arguments, folder):
    chats = shortest_sites(arguments.data, arguments.sites)
    (folder / "chats.jsonl").write_text("".join(json.dumps(chat) + "\n" for chat in chats))
    for number, (name, (template, attempts)) in enumerate(PROMPTS.items()):
        (folder / "prompt.txt").write_text(template)
        server = {"endpoint": arguments.endpoint, "model": arguments.model, "concurrency": 8}
        step = Rewrite(prompt=folder / "prompt.txt", attempts=attempts, **server)
        # One journal for all, so the numeric prompts share their first attempts.
        done = rejoinder.run(step, folder / "chats.jsonl", folder / f"{number}.jsonl", state=folder / "state")
        *each, overall = done["rewrite"].tables["Acceptance by attempt"]
        yield {
            "prompt": name,
            "calls": overall["drafts"],
            "accepted": overall["accepted"],
            "per call": f"{overall['rate']:.0%}",
            "by attempt": ", ".join(f"{one['accepted']}/{one['drafts']}" for one in each),
            "rejections": ", ".join(
                f"{one['gate']} {one['drafts']}" for one in done["rewrite"].tables["Rejections by gate"]
            ),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("endpoint")
    parser.add_argument("model")
    parser.add_argument("--sites", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the drafts and the journal")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(tabulate(compare(arguments, arguments.keep or Path(scratch)), "keys"))
