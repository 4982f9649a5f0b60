"""How well the new kinds of loop, and drafts that make no sense, are told from good role-play.

Usage: scenes.py [tuning|held_out|drafts]

Each scene in scenes/ is model-written: a card, the user's turns and `clean` replies. `shape` is another set
of replies. `paraphrase` and `impersonation` each replace one reply, counted from 1. The rest are drafts for
the last reply: two `good` ones, and one each that `ignores` the user, belongs `elsewhere`, `contradicts` the
conversation, or is `empty`. The baseline is the same code with words alone.
"""

import sys
import tomllib
from pathlib import Path

from tabulate import tabulate

from rejoinder.pipeline.sources.chats.rewriting.gates import Gates
from rejoinder.pipeline.sources.chats.rewriting.site import Site

KINDS = ("paraphrase", "shape", "impersonation")
WRONG = ("ignores", "elsewhere", "contradicts", "empty")
WAYS = {"default": {}, "--no-consistent": {"consistent": False}, "--no-sense": {"sense": False}}


def read_scenes(name):
    return tomllib.loads((Path(__file__).parent / f"scenes/{name}.toml").read_text("utf-8"))["scene"]


def chat(scene, kind="clean"):
    replies = list(scene[kind if kind == "shape" else "clean"])
    if kind in ("paraphrase", "impersonation"):
        replies[scene[kind][0] - 1] = scene[kind][1]
    messages = [{"role": "system", "content": scene["card"]}]
    for said, reply in zip(scene["user"], replies, strict=True):
        messages += [{"role": "user", "content": said}, {"role": "assistant", "content": reply}]
    return messages


def drafts(scenes, kind):
    for scene in (scene for scene in scenes if kind in scene):
        *history, last = chat(scene)
        for draft in [*scene[kind], last["content"]] if kind == "good" else [scene[kind]]:
            yield draft, Site(history, last)


def planted(scenes, kind):
    """The looping reply, offered as a draft in its own place."""
    for scene in (scene for scene in scenes if kind in scene):
        messages = chat(scene, kind)
        turn = len(messages) - 1 if kind == "shape" else 2 * scene[kind][0]
        yield messages[turn]["content"], Site(messages[:turn], messages[turn])


def share(flags):
    flags = list(flags)
    return f"{sum(flags)} of {len(flags)} ({sum(flags) / len(flags):.0%})"


def figures(scenes, gates):
    for kind in (kind for kind in KINDS if kind in scenes[0]):
        chats = (chat(scene, kind) for scene in scenes if kind in scene)
        yield f"{kind}: chats found", share(any(hit.kind == kind for hit in gates.hits(c)) for c in chats)
        yield f"{kind}: drafts refused", share(map(bool, gates.judge(list(planted(scenes, kind)))))
    yield "clean chats flagged", share(bool(gates.hits(chat(scene))) for scene in scenes)
    yield "good drafts refused", share(map(bool, gates.judge(list(drafts(scenes, "good")))))
    accepted = {kind: [not one for one in gates.judge(list(drafts(scenes, kind)))] for kind in WRONG}
    yield from ((f"accepted: {kind}", share(accepted[kind])) for kind in WRONG)
    yield "wrong drafts accepted", share(flag for flags in accepted.values() for flag in flags)


if __name__ == "__main__":
    scenes = read_scenes(sys.argv[1] if len(sys.argv) > 1 else "held_out")
    columns = {way: dict(figures(scenes, Gates(**settings))) for way, settings in WAYS.items()}
    rows = [[name, *(column[name] for column in columns.values())] for name in columns["default"]]
    print(tabulate(rows, ["", *WAYS], "github"))
