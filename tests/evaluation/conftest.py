import json
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from servers import serve

NOUNS = """anchor badger barrel beacon bishop bridge candle captain carpet cellar chapel chimney cobbler
copper cottage courier cradle curtain dagger doctor drummer engine falcon farmer ferry fiddle fountain
garden glacier goblet hammer harbour hermit island jacket kettle ladder lantern ledger letter magpie
market meadow miller mirror needle orchard otter painter parcel pedlar pepper pillow pilot quarry rabbit
ribbon saddle sailor shepherd shovel soldier spindle stable statue tailor temple thimble timber tinker
tower trumpet tunnel valley violin wagon walnut weaver willow window""".split()  # noqa: SIM905
VERBS = """admired blamed borrowed buried carried chased copied counted dragged dropped feared fetched
followed found greeted guarded hid ignored lifted lost measured mended missed noticed painted passed
praised pulled pushed sketched sold stole studied traded visited washed watched weighed""".split()  # noqa: SIM905
PLACES = ["near a", "behind my", "in front of", "under her", "next to his", "beside our", "far from that"]


def sentence(luck):
    one, two, three, four, five = luck.sample(NOUNS, 5)
    return f"{one.title()} {luck.choice(VERBS)} the {two} {three} {luck.choice(PLACES)} {four} {five}."


@pytest.fixture
def prose():
    """Sentences that seldom repeat, the same ones for the same request."""

    def write(request, count=2):
        luck = random.Random(request["seed"])
        return " ".join(sentence(luck) for _ in range(count))

    return write


@pytest.fixture
def battery(cli):
    """Play four episodes, the fewest that can pass, against a script."""
    turns = json.dumps([f"Then what, {n}?" for n in range(8)])
    Path("few.toml").write_text(
        "".join(f'[[episode]]\nname = "e{n}"\nsystem = "Play {n}."\nturns = {turns}\n' for n in range(4))
    )

    def play(script, *flags, status=1, output="out.json"):
        with serve(script) as server:
            done = cli(
                "battery",
                "--no-built-in",
                "--episodes",
                "few.toml",
                "--no-sense",
                "-o",
                output,
                *server.flags,
                *flags,
                status=status,
            )
        return SimpleNamespace(
            **json.loads(Path(output).read_text()), told=done.stderr, requests=server.requests
        )

    return play
