"""Tokens a CPU-second: training in both precisions, and multi-turn replies beside the library's `generate`.

Usage: OMP_NUM_THREADS=1 python benchmarks/training.py DATA [CONVERSATIONS] [TURNS] [TOKENS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from tabulate import tabulate

import rejoinder
from rejoinder.models.checkpoint import Checkpoint
from rejoinder.models.model import Sampling
from rejoinder.models.pretrained import has_fast_bf16, load_model, load_tokenizer
from rejoinder.rows.records import Message

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
Replier = Callable[[list[list[Message]], int], list[tuple[str, int]]]


def training_speed(data: Path, precision: str) -> float:
    book, val = data / "books/35-the-time-machine.txt.gz", data / "books/10007-carmilla.txt.gz"
    step = rejoinder.Train(
        val=val, width=128, tokens=150_000, validations=1, val_tokens=1000, precision=precision
    )
    with tempfile.TemporaryDirectory() as state:
        start = time.process_time()
        done = rejoinder.run(step, book, state=state, workers=1, quiet=True)
    return float(done["train"].tables["Training"][0]["tokens"] / (time.process_time() - start))


def ours(sampling: Sampling) -> Replier:
    model = Checkpoint(MODEL)
    model.generate([[{"role": "user", "content": "Hello."}]], Sampling(max_tokens=1), [0])

    def reply(chats: list[list[Message]], turn: int) -> list[tuple[str, int]]:
        replies = model.generate(chats, sampling, range(turn * len(chats), (turn + 1) * len(chats)))
        return [(one.text, one.usage.output_tokens) for one in replies]

    return reply


def library(sampling: Sampling) -> Replier:
    model, tokenizer = load_model(MODEL, has_fast_bf16()), load_tokenizer(MODEL)
    tokenizer.padding_side = "left"

    def reply(chats: list[list[Message]], turn: int) -> list[tuple[str, int]]:
        torch.manual_seed(turn)
        asked = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        said = model.generate(
            **asked,
            do_sample=True,
            temperature=sampling.temperature,
            top_k=sampling.top_k,
            max_new_tokens=sampling.max_tokens,
        )[:, asked["input_ids"].shape[1] :]
        counts = ((said != tokenizer.pad_token_id).sum(dim=1) + 1).clamp(max=sampling.max_tokens).tolist()
        return list(zip(tokenizer.batch_decode(said, skip_special_tokens=True), counts, strict=True))

    return reply


def reply_speed(reply: Replier, conversations: int, turns: int) -> float:
    card: Message = {
        "role": "system",
        "content": "You are Marta, who keeps an inn. Tell the guest about the valley.",
    }
    chats, tokens, start = [[card] for _ in range(conversations)], 0, time.process_time()
    for turn in range(turns):
        chats = [[*chat, {"role": "user", "content": "Go on."}] for chat in chats]
        for chat, (text, count) in zip(chats, reply(chats, turn), strict=True):
            chat.append({"role": "assistant", "content": text})
            tokens += count
    return tokens / (time.process_time() - start)


def main(data: Path, conversations: int = 12, turns: int = 8, tokens: int = 80) -> None:
    sampling = Sampling(max_tokens=tokens)
    speeds = {
        "replies: Rejoinder": reply_speed(ours(sampling), conversations, turns),
        "replies: transformers' generate": reply_speed(library(sampling), conversations, turns),
    }
    import rejoinder.pipeline.training.session  # noqa: F401  (so that importing it is not timed)

    speeds |= {f"pretraining: {precision}": training_speed(data, precision) for precision in ("bf16", "fp32")}
    print(tabulate(speeds.items(), ["job", "tokens a CPU-second"], floatfmt=",.0f"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
