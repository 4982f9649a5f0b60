"""How long a cure will take, from a few seconds of the model's own work."""

import time
from dataclasses import replace

from rejoinder.models.checkpoint import BATCH_ROWS, Checkpoint
from rejoinder.pipeline.evaluation.episodes import BUILT_IN, read_episodes
from rejoinder.rows.records import Message
from rejoinder.workflows.cure.treatment import DRAFTS, SITES, Treatment

USUAL_REPLY = 140  # tokens, where there is room for them
TRIAL_TOKENS = 5
LATE_TURNS = 2.4  # how much slower than in the trial a token is, once a chat has grown
TRAINING_PASSES = 5  # the cost of training on a token, beside that of reading it


def forecast(treatment: Treatment) -> str:
    reading, writing = _seconds_for_a_token(treatment)
    episodes = read_episodes([BUILT_IN / "episodes.toml"])
    turns, reply = len(episodes[0].turns[: treatment.turns]), min(treatment.max_tokens, USUAL_REPLY)
    scene, sites = turns * reply * writing * LATE_TURNS, treatment.episodes * SITES
    battery = len(episodes) * treatment.repeats * scene
    prompt = reply * (1 + turns / 3)
    drafting = sites * (prompt * reading + DRAFTS * reply * writing)
    training = sites * (prompt + reply) * reading * TRAINING_PASSES / treatment.gpus
    each = treatment.episodes * scene + drafting + training + battery
    return (
        f"Judging the model takes about {_spoken(battery)} here, and each round about {_spoken(each)}: "
        f"{_spoken(battery + treatment.rounds * each)} if every round is needed."
    )


def _seconds_for_a_token(treatment: Treatment) -> tuple[float, float]:
    """To read one, and to write one, in a full batch."""
    model = Checkpoint(treatment.checkpoint)
    chats: list[list[Message]] = [[{"role": "user", "content": f"Name {n} inns."}] for n in range(BATCH_ROWS)]

    def timed(count: int, tokens: int) -> tuple[float, int, int]:
        start = time.perf_counter()
        replies = model.generate(chats[:count], replace(treatment.sampling, max_tokens=tokens), range(count))
        usages = [reply.usage for reply in replies]
        seconds = time.perf_counter() - start
        return seconds, sum(one.input_tokens for one in usages), sum(one.output_tokens for one in usages)

    timed(1, 1)  # which loads it
    reading, read, _ = timed(BATCH_ROWS, 1)
    writing, _, written = timed(BATCH_ROWS, TRIAL_TOKENS)  # it remembers the prompts
    return reading / max(1, read), writing / max(1, written)


def _spoken(seconds: float) -> str:
    minutes = round(seconds / 60)
    return (
        "a minute" if minutes < 2 else f"{minutes} minutes" if minutes < 100 else f"{minutes / 60:.1f} hours"
    )
