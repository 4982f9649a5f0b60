"""Train the half of the sense model that reads each turn alone. The sentence encoder itself is not changed.

    python scripts/train_towers.py talk.jsonl CHATS.jsonl.gz... -o src/rejoinder/measures/sense/towers.npz

Every other reply in a batch is a false one. A batch comes from one book or file of chats, and in every second
pass from the same speakers.
"""

import argparse
import random
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from train_sense import Exchange, read

from rejoinder.measures.sense.sense_model import SenseModel
from rejoinder.measures.sense.towers import SAME, View, tokens_of, view

PASSES, BATCH, RATE = 2, 96, 1.5e-3
HIDDEN, SUMMARY, LISTED, VOCABULARY = 256, 96, 400, 30_522
ECHOES = 0.05  # the weight of a turn as its own reply
SCALES = {"inner.weight": 8, "subject": 0.3}  # so that one rate suits all. They are folded in when saved
COSINES = torch.tensor([8, 1.6, 1.6, -40])
CHATS = 4_000  # about so many exchanges are taken from each file of chats


class Tower(torch.nn.Module):
    def __init__(self, width: int, tokens: int) -> None:
        super().__init__()
        self.inner, self.outer = torch.nn.Linear(2 * width, HIDDEN), torch.nn.Linear(HIDDEN, SUMMARY + 1)
        self.outer.weight.data *= 0.5
        self.tokens = torch.nn.Parameter(0.02 * torch.randn(tokens, LISTED, HIDDEN))

    def forward(self, vectors: torch.Tensor, listed: torch.Tensor) -> torch.Tensor:
        hidden = self.inner(functional.dropout(vectors * SCALES["inner.weight"], 0.15))
        hidden = hidden + self.tokens[torch.arange(listed.shape[1]), listed].sum(1)
        return self.outer(functional.dropout(hidden.relu(), 0.1))


class Towers(torch.nn.Module):
    """`towers.fit`, for every turn with every reply."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.said, self.reply = Tower(width, 4), Tower(width, 3)
        self.said.outer.bias.data[0] = -2
        self.subject, self.cosines = map(torch.nn.Parameter, (torch.zeros(width, width), torch.ones(4)))

    def forward(self, said: View, reply: View) -> torch.Tensor:
        ending = self.said(torch.cat([said.whole, said.end], 1), said.last)
        beginning = self.reply(torch.cat([reply.whole, reply.start], 1), reply.first)
        subject = self.subject * SCALES["subject"]
        one, other = (functional.normalize(turn.whole + turn.whole @ subject) for turn in (said, reply))
        cosines = [
            one @ other.T,
            said.end @ other.T,
            one @ reply.start.T,
            (said.whole @ reply.whole.T - SAME).relu(),
        ]
        agreement = ending[:, 1:] @ beginning[:, 1:].T + ending[:, :1] + beginning[:, 0]
        return agreement + torch.stack(cosines, -1) @ (self.cosines * COSINES)


def train(exchanges: list[Exchange], views: dict[str, View], output: Path) -> None:
    torch.manual_seed(0)
    luck, place = random.Random(0), {text: n for n, text in enumerate(views)}
    common = Counter(token for one in views.values() for token in one.first + one.last).most_common(
        LISTED - 1
    )
    listed = torch.zeros(VOCABULARY, dtype=torch.long)
    listed[[token for token, _ in common]] = torch.arange(1, len(common) + 1)
    *vectors, first, last = (torch.from_numpy(np.array(part)) for part in zip(*views.values(), strict=True))
    table, model = View(*vectors, listed[first], listed[last]), Towers(vectors[0].shape[1])
    optimizer = torch.optim.AdamW(model.parameters(), RATE, weight_decay=0.1, fused=True)
    steps = PASSES * len(exchanges) / BATCH
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: min((n + 1) / 50, 1 - n / steps))
    for number in range(PASSES):
        exchanges.sort(key=lambda one: (one.source, one.who if number % 2 else "", luck.random()))
        batches = [exchanges[at : at + BATCH] for at in range(0, len(exchanges) - BATCH, BATCH)]
        for batch in luck.sample(batches, len(batches)):
            a, b = (torch.tensor([place[one[side]] for one in batch]) for side in (0, 1))
            said, reply = (View(*(part[places].clone() for part in table)) for places in (a, b))
            odds, echoes = model(said, reply), model(said, said).diag()
            false, real = (a[:, None] != b) & (b[:, None] != b) & (a[:, None] != a), odds.diag()
            rivals = odds.masked_fill(~false & ~torch.eye(BATCH, dtype=torch.bool), -30)
            loss = functional.softplus(-real).mean() + functional.softplus(odds[false]).mean()
            loss += (rivals.logsumexp(0) + rivals.logsumexp(1) - 2 * real).mean() / 4
            (loss + ECHOES * functional.softplus(echoes + 2).mean()).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    scales = SCALES | {"cosines": COSINES}
    saved = {name: p * scales.get(name.split(".", 1)[-1], 1) for name, p in model.state_dict().items()}
    np.savez_compressed(
        output, **{name: p.half().numpy() for name, p in (saved | {"listed": listed}).items()}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    given = parser.parse_args()
    exchanges = read(given.rows)
    sizes = Counter(one.source for one in exchanges if one.is_chat)
    exchanges = [
        e for e in exchanges if not e.is_chat or zlib.crc32(e.who.encode()) % sizes[e.source] < CHATS
    ]
    encoder, texts = SenseModel().embedder, list(dict.fromkeys(text for one in exchanges for text in one[:2]))
    views = encoder.read([tokens_of(text, encoder) for text in texts], view)
    train(exchanges, dict(zip(texts, views, strict=True)), given.output)


if __name__ == "__main__":
    main()
