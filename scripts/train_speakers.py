"""Train the two networks that amend the rules' odds on who speaks.

Usage: train_speakers.py BOOKS [WEIGHTS]      (a folder of novels; by default the shipped file is replaced)

No labels are needed. The name in a share of the tags is hidden, and the networks learn to make the hidden
names likely under the model of turn-taking in turns.py. The hidden tags stay tags, since an author tags the
speeches that a reader could not guess. What holds for untagged speeches is learnt from their place between.

It takes about two CPU-minutes and 2.5 GB on 35 MB of novels, and needs PyTorch.
"""

import copy
import random
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor, nn

import rejoinder
from rejoinder.pipeline.sources.books.book import read_book
from rejoinder.pipeline.sources.books.speakers.attribution import described, is_english
from rejoinder.pipeline.sources.books.speakers.corrections import Corrections
from rejoinder.pipeline.sources.books.speakers.names import Name
from rejoinder.pipeline.sources.books.speakers.network import WEIGHTS
from rejoinder.pipeline.sources.books.speakers.scenes import Novel
from rejoinder.pipeline.sources.books.speakers.turns import Moves

HIDDEN = (0.25, 0.35, 0.5, 0.65)  # the share of names that is hidden, in each copy of a book
TURNS, PEOPLE, BATCH, EPOCHS = 32, 12, 96, 4  # a stretch has at most this many turns and people
MISREAD = 0.003  # the odds that a tag's name is not the speaker's
# Hidden speakers are more surprising than untagged ones, so what is learnt of them counts for less.
TRUST = {"roles": 0.85, "moves": 0.75}


class Stretch(NamedTuple):
    """Each field has a row for each turn. In a batch, the stretches then lie along the second axis."""

    people: Tensor
    turns: Tensor
    odds: Tensor  # the rules' log odds on each person as speaker, hearer and newcomer
    moves: Tensor
    truth: Tensor  # the odds that the hidden name gives each person
    real: Tensor  # 0 for padding


class Networks(nn.Module):
    """network.py runs the same layers in NumPy."""

    def __init__(self, person_signs: int, turn_signs: int) -> None:
        super().__init__()
        self.person, self.context = nn.Linear(person_signs, 48), nn.Linear(turn_signs, 48)
        self.deeper, self.roles = nn.Linear(48, 24), nn.Linear(24, 3)
        self.turn, self.moves = nn.Linear(turn_signs, 32), nn.Linear(32, len(Moves._fields))
        for parameter in (*self.roles.parameters(), *self.moves.parameters()):  # it starts as the rules
            nn.init.zeros_(parameter)
        self.context.weight.data *= 0.3

    def forward(self, people: Tensor, turns: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast("cpu", torch.bfloat16):
            hidden = (self.person(people) + self.context(turns).unsqueeze(-2)).relu()
            roles = self.roles(self.deeper(hidden).relu())
        return roles.float(), self.moves(self.turn(turns.float()).relu())


def with_names_hidden(novel: Novel, share: float) -> tuple[Novel, dict[int, Name]]:
    """A copy in which some tags name nobody in the cast, and the true names by each speech's start."""
    hidden, names, places = copy.copy(novel), {}, {}
    hidden.utterances = list(novel.utterances)
    for index, utterance in enumerate(novel.utterances):
        tag = utterance.tag
        is_named = tag and tag.verb and _is_someone(tag.subject.name, novel) and len(utterance.tags) == 1
        if is_named and not utterance.is_frame and random.random() < share:
            names[utterance.start] = places[tag.subject.start] = tag.subject.name
            tag = replace(tag, subject=replace(tag.subject, name=Name((str(utterance.start),))))
            hidden.utterances[index] = replace(utterance, tag=tag, tags=[tag])
    hidden.narration = narration = copy.copy(novel.narration)
    narration.mentions = copy.copy(narration.mentions)
    narration.mentions.keep([mention for mention in narration.mentions.all if mention.start not in places])
    # "I" and "the cabman" are found in the text itself, which one wrong letter prevents.
    cuts = [-1, *sorted(at for at, name in places.items() if name.kind != "name"), len(narration.text)]
    narration.text = "x".join(narration.text[a + 1 : b] for a, b in pairwise(cuts))
    return hidden, names


def _is_someone(name: Name, novel: Novel) -> bool:
    """Those with only a calling count too, or the networks would learn that the cabman never speaks."""
    return name in novel.cast and not name.is_vague


def stretches(novel: Novel, names: dict[int, Name]) -> Iterator[Stretch]:
    for scene, clues, people, turns in described(novel.scenes()):
        odds = np.log([clues.speaks, clues.hears, clues.present]).transpose(1, 2, 0)
        size, strangers = len(turns), len(scene.people) - 2
        for rows in np.array_split(np.arange(size), -(-size // TURNS)):
            named = {
                at: names[u.start]
                for at, row in enumerate(rows)
                if (u := scene.utterances[row]).start in names
            }
            likeliest = np.argsort(-clues.present[rows, :strangers].max(axis=0))[: PEOPLE - 2]
            columns = np.append(likeliest, [strangers, strangers + 1])
            truth = np.ones((len(rows), len(columns)), np.float32)
            for at, name in named.items():
                is_them = columns == scene.column(name)
                truth[at] = np.where(is_them if is_them.any() else columns >= strangers, 1, MISREAD)
            if named:
                signs = (torch.tensor(some).bfloat16() for some in (people[rows][:, columns], turns[rows]))
                rest = odds[rows][:, columns], clues.moves[rows], truth, np.ones_like(truth)
                yield Stretch(*signs, *map(torch.tensor, rest))


def batched(some: list[Stretch]) -> Stretch:
    length = max(len(one.turns) for one in some)
    shapes = (
        (PEOPLE, some[0].people.shape[2]),
        some[0].turns.shape[1:],
        (PEOPLE, 3),
        some[0].moves.shape[1:],
    )
    fields = zip((*shapes, (PEOPLE,), (PEOPLE,)), (0, 0, 0, 1, 1, 0), some[0], strict=True)
    batch = Stretch(
        *(torch.full((length, len(some), *shape), fill, dtype=like.dtype) for shape, fill, like in fields)
    )
    for index, one in enumerate(some):
        for whole, part in zip(batch, one, strict=True):
            whole[: len(part), index, : part.shape[1]] = part
        batch.odds[:, index, one.odds.shape[1] :] = -25
    return batch


def log_total(speaks: Tensor, hears: Tensor, present: Tensor, moves: Tensor) -> Tensor:
    """The forward pass of turns.py: the log of the summed odds of every way to cast each stretch."""
    fits = speaks[..., None] * hears[..., None, :] * (1 - torch.eye(PEOPLE))
    pairs, total = present[0, :, :, None] * present[0, :, None], 0
    for index, (fit, new, move) in enumerate(zip(fits, present, moves[..., None], strict=True)):
        if index:
            reply, resume, turn, pass_on, cut_in, join, fresh = move.unbind(1)
            spoke, heard = pairs.sum(2), pairs.sum(1)
            to_newcomer, from_newcomer = (
                turn * spoke + pass_on * heard + fresh * new,
                cut_in * spoke + join * heard,
            )
            pairs = reply[..., None] * pairs.mT + resume[..., None] * pairs
            pairs = pairs + to_newcomer[..., None] * new[:, None] + new[..., None] * from_newcomer[:, None]
        pairs = pairs * fit
        scale = pairs.sum((1, 2))
        pairs, total = pairs / scale[:, None, None], total + scale.log()
    return total


def losses(networks: Networks, batch: Stretch) -> tuple[Tensor, Tensor]:
    """How surprising the hidden names are, and how far the networks stray from the rules."""
    roles, moves = networks(batch.people, batch.turns)
    roles, moves = roles * batch.real[..., None], moves * batch.real[..., :1]
    speaks, hears, present = (batch.odds + roles).unbind(-1)
    rest = hears.exp(), present.softmax(-1), batch.moves * moves.exp()
    twice = (torch.cat((some, some), 1) for some in rest)
    free, bound = log_total(torch.cat((speaks.exp(), speaks.exp() * batch.truth), 1), *twice).chunk(2)
    return (free - bound).sum(), roles.square().sum() / PEOPLE + moves.square().mean(-1).sum()


def train(batches: list[Stretch]) -> Networks:
    networks = Networks(batches[0].people.shape[-1], batches[0].turns.shape[-1])
    optimizer = torch.optim.AdamW(networks.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, EPOCHS * len(batches), pct_start=0.1)
    names = sum(int((batch.truth.amin(-1) < 1).sum()) for batch in batches)
    for epoch in range(EPOCHS):
        total = 0.0
        for batch in random.sample(batches, len(batches)):
            surprise, straying = losses(networks, batch)
            optimizer.zero_grad()
            ((surprise + 0.001 * straying) / 300).backward()
            nn.utils.clip_grad_norm_(networks.parameters(), 1)
            optimizer.step()
            schedule.step()
            total += surprise.item()
        print(f"epoch {epoch + 1}: {total / names:.3f} nats for each of {names:,} hidden names")
    return networks


def main(books: str, weights: Path) -> None:
    random.seed(0)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    found: list[Stretch] = []
    for row in rejoinder.run(rejoinder.Language(languages="en"), books, quiet=True).rows():
        if (book := read_book(row)).form == "prose" and is_english(book):
            novel = Novel(book, Corrections())
            found += (one for share in HIDDEN for one in stretches(*with_names_hidden(novel, share)))
    random.shuffle(found)
    found.sort(key=lambda one: len(one.turns) // 4)
    batches = []
    while found:
        batches.append(batched(found[-BATCH:]))
        del found[-BATCH:]
    layers = train(batches).state_dict()
    scaled = {name: some * TRUST.get(name.partition(".")[0], 1) for name, some in layers.items()}
    np.savez_compressed(weights, **{name: some.half().numpy() for name, some in scaled.items()})


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]) if sys.argv[2:] else WEIGHTS)
