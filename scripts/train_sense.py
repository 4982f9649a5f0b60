"""Train the half of the sense model that reads both turns at once: low-rank changes to a cross-encoder.

    rejoinder extract BOOKS -o talk.jsonl
    python scripts/train_sense.py talk.jsonl CHATS.jsonl.gz... -o src/rejoinder/measures/sense/sense.npz

Labels are free. Two real exchanges swap replies, so every text is once true and once false, and
nothing about a reply alone (its length, its speaker, its book) gives the answer away.
"""

import argparse
import gzip
import json
import random
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModel, AutoTokenizer

BASE = "cross-encoder/ms-marco-MiniLM-L6-v2"
RANK, SQUARES = 32, 8  # a square is two exchanges, each with both replies
BOOK_TOKENS, CHAT_TOKENS = 56, 64  # of each side
CHAT_SHARE, ECHO_SHARE = 0.16, 0.03
NARRATION = 250  # characters
HELD_OUT = 12  # one in so many books and chats


class Exchange(NamedTuple):
    said: Any  # text, and later its tokens
    reply: Any
    source: str  # the book, or the file of chats
    who: str  # the two speakers, or the chat
    is_chat: bool


def read(paths: list[Path]) -> list[Exchange]:
    """Of books, those with so little narration between them that the reply is likely to be one."""
    found = {}
    for path in paths:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
            for row in map(json.loads, lines):
                turns = [m for m in row["messages"] if m["role"] != "system"]
                is_chat = "start" not in turns[0]
                if not is_chat and (row.get("form") == "ocr" or not any("name" in m for m in turns)):
                    continue
                for a, b in pairwise(turns):
                    texts = a["content"], b["content"]
                    origin = (
                        (path.name, row["id"])
                        if is_chat
                        else (row["source"], f"{a.get('name')}|{b.get('name')}")
                    )
                    if b.get("start", 0) - a.get("end", 0) <= NARRATION:
                        found.setdefault(texts, Exchange(*texts, *origin, is_chat))
    return list(found.values())


def tokenised(exchanges: list[Exchange], tokenizer: Any) -> Iterator[Exchange]:
    for one in exchanges:
        said, reply = tokenizer([one.said, one.reply], add_special_tokens=False, verbose=False).input_ids
        most = CHAT_TOKENS if one.is_chat else BOOK_TOKENS
        if len(said) >= 4 and len(reply) >= 3:
            said = said if len(said) <= most else said[: most // 4] + said[most // 4 - most :]
            yield one._replace(said=said, reply=reply[:most])


def is_held_out(one: Exchange) -> bool:
    return zlib.crc32((one.who if one.is_chat else one.source).encode()) % HELD_OUT == 0


def squares(
    exchanges: list[Exchange], same_speakers: float, luck: random.Random
) -> list[tuple[Exchange, Exchange]]:
    """Pairs of exchanges from one source, of like length, and so many of them between the same people."""
    groups = defaultdict(list)
    for one in exchanges:
        groups[one.source, one.who if luck.random() < same_speakers else ""].append(one)
    pairs = []
    for group in groups.values():
        group.sort(key=lambda one: (len(one.said) + len(one.reply)) * luck.uniform(0.8, 1.25))
        pairs += [
            (a, b)
            for a, b in zip(group[::2], group[1::2], strict=False)
            if a.reply not in (b.reply, b.said) and b.reply != a.said
        ]
    luck.shuffle(pairs)
    return pairs


def batches(books: list[Exchange], chats: list[Exchange], luck: random.Random) -> Any:
    while True:
        pairs = squares(books, 0.5, luck)
        pairs += squares(chats, 0.25, luck)[: int(len(pairs) * CHAT_SHARE)]
        pairs.sort(
            key=lambda pair: (
                (max(len(e.said) for e in pair) + max(len(e.reply) for e in pair)) * luck.uniform(0.93, 1.07)
            )
        )
        steps = [pairs[at : at + SQUARES] for at in range(0, len(pairs) - SQUARES, SQUARES)]
        luck.shuffle(steps)
        yield from steps


class Model(torch.nn.Module):
    def __init__(self, base: str, tokenizer: Any) -> None:
        super().__init__()
        self.opens, self.parts = tokenizer.cls_token_id, tokenizer.sep_token_id
        encoder = AutoModel.from_pretrained(
            base,
            add_pooling_layer=False,
            attn_implementation="eager",
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
        )
        self.encoder = get_peft_model(
            encoder, LoraConfig(r=RANK, lora_alpha=RANK, target_modules="all-linear")
        )
        self.head = torch.nn.Linear(4 * encoder.config.hidden_size, 1)
        torch.nn.init.zeros_(self.head.weight)

    def forward(self, pairs: list[tuple[list[int], list[int]]]) -> torch.Tensor:
        def padded(rows: list[list[int]]) -> torch.Tensor:
            width = -(-max(map(len, rows)) // 8) * 8  # each new shape costs a new kernel
            return torch.tensor([row + [0] * (width - len(row)) for row in rows])

        ids = padded([[self.opens, *said, self.parts, *reply, self.parts] for said, reply in pairs])
        side = padded([[1] * (len(said) + 2) + [2] * (len(reply) + 1) for said, reply in pairs])
        with torch.autocast("cpu", torch.bfloat16):
            states = self.encoder(input_ids=ids, attention_mask=side > 0, token_type_ids=(side == 2).long())[
                0
            ].float()
        said, reply = (
            (states * (side == n)[..., None]).sum(1) / (side == n).sum(1, keepdim=True) for n in (1, 2)
        )
        return self.head(torch.cat([states[:, 0], said, reply, said * reply], 1))[:, 0]


def crossed(pairs: list[tuple[Exchange, Exchange]]) -> list[tuple[list[int], list[int]]]:
    return [(x.said, y.reply) for a, b in pairs for x, y in ((a, a), (a, b), (b, b), (b, a))]


@torch.no_grad()
def auc(model: Model, pairs: list[tuple[Exchange, Exchange]]) -> float:
    pairs = sorted(pairs, key=lambda pair: len(pair[0].said) + len(pair[0].reply))
    scores = torch.cat([model(crossed(pairs[at : at + 16])) for at in range(0, len(pairs), 16)]).view(-1, 2)
    return float((scores[:, :1] > scores[:, 1]).float().mean())


def save(model: Model, path: Path) -> None:
    trained = {
        n.removeprefix("encoder.base_model.model.").replace(".default.weight", ""): p
        for n, p in model.named_parameters()
        if p.requires_grad
    }
    np.savez_compressed(path, **{name: p.detach().numpy().astype(np.float16) for name, p in trained.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--base", default=BASE)
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--rate", type=float, default=3e-4)
    given = parser.parse_args()
    torch.manual_seed(0)
    luck, tokenizer = random.Random(0), AutoTokenizer.from_pretrained(given.base)
    found = list(tokenised(read(given.rows), tokenizer))
    (books, chats), (held_books, held_chats) = (
        [[e for e in found if (e.is_chat, is_held_out(e)) == (chat, held)] for chat in (False, True)]
        for held in (False, True)
    )
    long_enough = [e for e in held_books if min(len(e.said), len(e.reply)) >= 8]
    tests = {
        "book": squares(long_enough, 0, luck)[:300],
        "speakers": squares(long_enough, 1, luck)[:300],
        "chats": squares(held_chats, 0, luck)[:150],
    }
    print(len(books), "exchanges from books,", len(chats), "from chats", flush=True)
    model = Model(given.base, tokenizer)
    optimizer = torch.optim.AdamW(
        [p for p in model.parameters() if p.requires_grad], given.rate, weight_decay=0.01
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: min((n + 1) / 60, 1 - n / given.steps))
    start = time.process_time()
    for step, pairs in zip(range(1, given.steps + 1), batches(books, chats, luck), strict=False):
        texts = crossed(pairs)
        for n in range(1, len(texts), 2):  # saying it back is no answer, however many words it shares
            if luck.random() < ECHO_SHARE:
                texts[n] = (texts[n][0], texts[n][0][-max(len(texts[n][1]), 6) :])
        scores = model(texts).view(-1, 2)
        loss = torch.nn.functional.softplus(scores * torch.tensor([-1, 1])).mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 750 == 0 or step == given.steps:
            print(
                step,
                f"{time.process_time() - start:.0f} s",
                {name: round(auc(model, test), 3) for name, test in tests.items()},
                flush=True,
            )
            save(model, given.output)


if __name__ == "__main__":
    main()
