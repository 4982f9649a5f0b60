"""Who speaks, and whether each reply is really a reply, against people's labels.

Usage: speakers.py DATA      (DATA/pdnc holds a folder for each novel of the Project Dialogism Novel Corpus)

No character list is given. Each predicted name is paired with at most one labelled character, so a
split costs as much as a merge, and a missed quote counts as wrong. Two neighbouring messages are a true
exchange when each is the whole speech of one person, they are neighbours in the book, the people differ,
and one addresses the other.
"""

import csv
import gzip
import sys
from ast import literal_eval
from bisect import bisect
from collections import Counter, defaultdict
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import fmean
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from books import alternating
from tabulate import tabulate

from rejoinder import Cast, Extract, Quotes
from rejoinder.models.model import estimate_tokens
from rejoinder.pipeline.sources.books.cast_file import cast_text
from rejoinder.pipeline.sources.books.doubts import doubts_in, question
from rejoinder.pipeline.sources.books.hearing import Hearing
from rejoinder.pipeline.sources.books.speakers.corrections import Corrections, Credit

# No rule or setting was chosen for an error in these.
HELD_OUT = {"ARoomWithAView", "NightAndDay", "SenseAndSensibility"}
HELD_OUT |= {"TheGambler", "TheManWhoWasThursday", "TheSportOfTheGods"}
MAX_GAP = 600  # characters between two speeches that make an exchange worth finding


class Label(NamedTuple):
    spans: list[list[int]]
    speaker: str
    hearers: list[str]
    kind: str
    gender: str | None


class Judged(NamedTuple):
    label: Label
    row: dict
    right: bool


def read_novel(folder: Path) -> tuple[str, list[Label]]:
    def opened(name: str):
        path = next(folder.glob(f"{name}.*"))
        return (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8")

    csv.field_size_limit(1 << 24)
    genders = {row["Main Name"]: row["Gender"] for row in csv.DictReader(opened("character_info"))}
    labels = [
        Label(
            spans,
            row["speaker"],
            literal_eval(row["addressees"]),
            row["quoteType"],
            genders.get(row["speaker"]),
        )
        for row in csv.DictReader(opened("quotation_info"))
        if (spans := literal_eval(row["quoteByteSpans"]))
    ]
    return opened("novel_text").read(), sorted(labels, key=lambda label: label.spans[0])


def judge_speakers(rows: list[dict], labels: list[Label]) -> list[Judged]:
    def covering(label: Label) -> dict:
        middle = sum(max(label.spans, key=lambda span: span[1] - span[0])) // 2
        row = rows[bisect(rows, middle, key=lambda row: row["start"]) - 1]
        return (
            row if row["start"] <= middle < row["end"] else {"speaker": None, "gender": None, "confidence": 0}
        )

    found = [(label, covering(label)) for label in labels]
    paired: dict[str, str] = {}
    for (ours, theirs), _ in Counter((row["speaker"], label.speaker) for label, row in found).most_common():
        if ours and ours not in paired and theirs not in paired.values():
            paired[ours] = theirs
    return [Judged(label, row, paired.get(row["speaker"]) == label.speaker) for label, row in found]


def judge_exchanges(text: str, labels: list[Label], conversations: list[list[str]]) -> Counter[str]:
    def letters(words: str) -> str:
        return "".join(filter(str.isalnum, words)).lower()

    def answers(index: int) -> bool:
        first, second = labels[index - 1 : index + 1]
        return first.speaker != second.speaker and (
            first.speaker in second.hearers or second.speaker in first.hearers
        )

    def is_one_voice(start: int, end: int) -> bool:
        return len({label.speaker for label in labels[start:end]}) == 1

    def reply_at(first: str, second: str) -> int | None:
        at = stream.find(first + second)
        while at >= 0:
            a, b, c = map(opens.get, accumulate((at, len(first), len(second))))
            if None not in (a, b, c) and is_one_voice(a, b) and is_one_voice(b, c) and answers(b):
                return b
            at = stream.find(first + second, at + 1)
        return None

    said = [(label, letters("".join(text[a:b] for a, b in label.spans))) for label in labels]
    labels, speeches = [label for label, words in said if words], [words for _, words in said if words]
    stream = "".join(speeches)
    opens = {offset: index for index, offset in enumerate(accumulate(map(len, speeches), initial=0))}
    counts, found = Counter[str](), set()
    for messages in conversations:
        replies = [reply_at(*pair) for pair in pairwise(map(letters, messages))]
        found.update(replies)
        counts.update(pairs=len(replies), true=len(replies) - replies.count(None), conversations=1)
        if len(messages) >= 4:
            people = None not in replies and {
                label.speaker for at in replies for label in labels[at - 1 : at + 1]
            }
            counts.update(long=1, two_party=int(bool(people) and len(people) == 2))
    gaps = (second.spans[0][0] - first.spans[-1][1] for first, second in pairwise(labels))
    real = {index for index, gap in enumerate(gaps, 1) if gap <= MAX_GAP and answers(index)}
    return counts + Counter(real=len(real), found=len(real & found))


def speaker_figures(judged: list[Judged]) -> dict[str, float]:
    surest = sorted(judged, key=lambda one: -one.row["confidence"])[: len(judged) // 2]
    kinds = ("Explicit", "Anaphoric", "Implicit")
    return {
        "all quotes": fmean(one.right for one in judged),
        **{kind.lower(): fmean(one.right for one in judged if one.label.kind == kind) for kind in kinds},
        "surest half": fmean(one.right for one in surest),
        "gender": fmean(
            row["gender"] == label.gender for label, row, _ in judged if label.gender in ("F", "M")
        ),
    }


def exchange_figures(counts: Counter[str]) -> dict[str, float]:
    return {
        "precision": counts["true"] / counts["pairs"],
        "yield": counts["found"] / counts["real"],
        "two-party": counts["two_party"] / counts["long"],
        "messages each": 1 + counts["pairs"] / counts["conversations"],
    }


def calibration(judged: list[Judged]) -> list[dict]:
    rows = []
    for low, high in pairwise((0, 0.4, 0.6, 0.8, 0.9, 1)):
        band = [one for one in judged if low < one.row["confidence"] <= high]
        right = fmean(one.right for one in band)
        rows.append({"confidence": f"{low} to {high}", "share": len(band) / len(judged), "right": right})
    return rows


def with_true_answers(book: dict, judged: list[Judged]) -> tuple[list[dict], Counter[str]]:
    """The quotes once a model that is never wrong has been asked, and what asking it takes."""
    ours = {one.label.speaker: one.row["speaker"] for one in judged if one.right}
    truth = {one.row.get("start"): ours.get(one.label.speaker) for one in judged}
    doubts = list(doubts_in(book["id"], *Hearing().of(book), Cast.fields()["ask_below"].default))
    credits = [
        Credit(book["id"], start, truth[start], by="labels")
        for doubt in doubts
        for start, _ in doubt["speeches"]
        if truth.get(start) in [names[0] for names in doubt["people"]]
    ]
    with NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(cast_text(Corrections((), tuple(credits))))
        file.flush()
        rows = list(Quotes(cast=file.name).apply(book))
    tokens = sum(estimate_tokens(message["content"]) for doubt in doubts for message in question(doubt))
    asked = sum(len(doubt["speeches"]) for doubt in doubts)
    return rows, Counter(novels=1, calls=len(doubts), speeches=asked, prompt_tokens=tokens)


def main(data: Path) -> None:
    judged, counts, asking = defaultdict(list), defaultdict(Counter), Counter[str]()
    extractors = {tier: Extract(speakers=tier) for tier in ("rules", "best")}
    extractors["best, --same-pair 0.98"] = Extract(same_pair=0.98)
    for folder in sorted(path for path in (data / "pdnc").iterdir() if path.is_dir()):
        text, labels = read_novel(folder)
        book = {"id": folder.name, "source": folder.name, "content": text}
        speakers = {
            tier: judge_speakers(list(Quotes(speakers=tier).apply(book)), labels)
            for tier in ("rules", "best")
        }
        rows, cost = with_true_answers(book, speakers["best"])
        speakers["best, with true answers"], asking = judge_speakers(rows, labels), asking + cost
        talks = {
            name: [
                [m["content"] for m in row["messages"]] for row in step.apply(book) if isinstance(row, dict)
            ]
            for name, step in extractors.items()
        }
        tallies = {
            name: judge_exchanges(text, labels, some)
            for name, some in (talks | {"alternating": alternating(text)}).items()
        }
        for group in ("all", "held out" if folder.name in HELD_OUT else "tuning"):
            for name, some in speakers.items():
                judged[name, group] += some
            for name, tally in tallies.items():
                counts[name, group] += tally
    for rows in (
        [
            {"tier": name, "novels": group, **speaker_figures(judged[name, group])}
            for name, group in sorted(judged)
        ],
        [
            {"tier": name, "novels": group, **exchange_figures(counts[name, group])}
            for name, group in sorted(counts)
        ],
        *(
            [{"tier": tier, **band} for band in calibration(judged[tier, "all"])]
            for tier in ("rules", "best")
        ),
        [dict(asking)],
    ):
        print(tabulate(rows, headers="keys", floatfmt=".3f"), end="\n\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
