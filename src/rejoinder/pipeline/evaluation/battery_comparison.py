"""Whether a model behaves better than it did, episode by episode."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from rejoinder.errors import RejoinderError
from rejoinder.measures.intervals import Interval, mean_of
from rejoinder.measures.sense.sense_model import SenseModel
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.pipeline.evaluation.played import Played
from rejoinder.pipeline.evaluation.rates import RATES, Measured, lengths, mark_all, senses, shares
from rejoinder.rows.notes import Finding, Note, Table
from rejoinder.rows.records import Json
from rejoinder.text.passage import WORD, letters_per_word

MUCH_SHORTER = 0.8

Turns = set[tuple[str, int]]  # by episode and number


def compare_batteries(before: Path, after: Path, sensing: Sensing | None = None) -> list[Note]:
    """Both are scored again from their transcripts, so that one detector judges the two."""
    old, new = Played.read(before), Played.read(after)
    if differences := list(_differences(old, new)):
        raise RejoinderError(
            f"{before} and {after} cannot be ranked: they differ in {', and in '.join(differences)}. "
            "Run the battery again with the same episodes and sampling."
        )
    sense = (sensing or Sensing()).model()
    old_marks, new_marks = old.measured(sense), new.measured(sense)
    # Loops come late, so a battery that broke off early would look the better for it.
    turns = _fair_turns(old_marks) & _fair_turns(new_marks)
    episodes = {episode for episode, _ in turns}
    if len(episodes) < 2:
        raise RejoinderError(f"{before} and {after} need replies to two of the same episodes, or more.")
    first, second = _within(old_marks, turns), _within(new_marks, turns)
    every = {name: _line(label, shares(first, name), shares(second, name)) for name, label in RATES.items()}
    every["sense"] = _line("sense, from 0 to 1", senses(first), senses(second), "worse", "better")
    every["words"] = _line("words in a reply", lengths(first), lengths(second), "shorter", "longer")
    lines = {name: line for name, line in every.items() if line}
    title = f"{after} against {before}: paired differences, with 95% intervals over {len(episodes)} episodes"
    notes: list[Note] = [Table(title, list(lines.values()))]
    if lines["loop"]["verdict"] == "better":
        notes += _side_effects(lines, old, second, turns, sense)
    return [*notes, *_cautions(before, old, old_marks), *_cautions(after, new, new_marks)]


def _fair_turns(marks: Sequence[Measured]) -> Turns:
    return {(mark.episode, mark.turn) for mark in marks if "truncated" not in mark.flags}


def _within(marks: Sequence[Measured], turns: Turns) -> list[Measured]:
    return [mark for mark in marks if (mark.episode, mark.turn) in turns and "truncated" not in mark.flags]


def _differences(old: Played, new: Played) -> Iterator[str]:
    first, second = ({episode.name: episode for episode in one.episodes} for one in (old, new))
    if odd := sorted(first.keys() ^ second.keys()):
        yield f"their episodes (only one has {_some(odd)})"
    for part, what in {"turns": "user's turns", "system": "character", "greeting": "greeting"}.items():
        shared = (name for name in first if name in second)
        if odd := [name for name in shared if getattr(first[name], part) != getattr(second[name], part)]:
            yield f"the {what} of {_some(odd)}"
    ours, theirs = (
        asdict(one.settings.sampling) | dict.fromkeys(one.unsent, "the server's own") | one.settings.extra
        for one in (old, new)
    )
    for name in sorted(ours.keys() | theirs.keys()):
        if ours.get(name) != theirs.get(name):
            yield f"{name} ({ours.get(name, 'unset')} and {theirs.get(name, 'unset')})"


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _difference(before: Mapping[str, float], after: Mapping[str, float]) -> Interval:
    return mean_of([after[episode] - before[episode] for episode in after])


def _verdict(change: Interval, lower: str = "better", higher: str = "worse") -> str:
    assert change.low is not None and change.high is not None
    return lower if change.high < 0 else higher if change.low > 0 else "within noise"


def _line(label: str, before: Mapping[str, float], after: Mapping[str, float], *ways: str) -> Json:
    """Empty for what was not measured in both."""
    before, after = ({name: one[name] for name in before if name in after} for one in (before, after))
    if len(after) < 2:
        return {}
    change = _difference(before, after)
    return {
        "measure": label,
        "before": round(fmean(before.values()), 4),
        "after": round(fmean(after.values()), 4),
        "difference": change.value,
        "low": change.low,
        "high": change.high,
        "verdict": _verdict(change, *ways),
    }


def _side_effects(
    lines: Mapping[str, Json], old: Played, after: Sequence[Measured], turns: Turns, sense: SenseModel | None
) -> Iterator[Finding]:
    """Less text has fewer chances to repeat itself, and noise has none."""
    faults = ("stalled", "empty", "garbled", "senseless")
    if worse := [RATES[name] for name in faults if lines.get(name, {}).get("verdict") == "worse"]:
        yield Finding(
            f"It loops less, but more of its replies are {' or '.join(worse)}.",
            "That is no cure. Train for fewer steps, or with more replay.",
        )
    share = lines["words"]["after"] / (lines["words"]["before"] or 1)
    if share >= 1 or (share > MUCH_SHORTER and lines["words"]["verdict"] != "shorter"):
        return
    trimmed = shares(_within(_shortened(old, share, sense), turns), "loop")
    if _verdict(_difference(trimmed, shares(after, "loop"))) != "better":
        yield Finding(
            f"The cure may merely have shortened replies, by {1 - share:.0%}. Cut to that length, the old "
            f"replies loop in {fmean(trimmed.values()):.0%} of turns, and the new are no better than that.",
            "Train on repairs and replay as long as the replies that you want.",
        )
    elif share <= MUCH_SHORTER:
        yield Finding(
            f"Replies are shortened by {1 - share:.0%}, though that alone does not explain the gain.",
            "Read some transcripts, to see whether the character survived.",
        )


def _shortened(record: Played, share: float, sense: SenseModel | None) -> list[Measured]:
    transcripts = [transcript.model_copy(deep=True) for transcript in record.transcripts]
    for turn in (turn for transcript in transcripts for turn in transcript.turns):
        turn.reply = _opening(turn.reply, share)
    return mark_all(transcripts, record.episodes, sense)


def _opening(text: str, share: float) -> str:
    end = round(len(text) * share)
    broken = None if letters_per_word(text) else WORD.match(text, end)
    return text[: broken.end() if broken else end]


def _cautions(path: Path, record: Played, marks: Sequence[Measured]) -> Iterator[Finding]:
    for doubt in record.doubts():
        yield Finding(f"{path}: {doubt.problem}", doubt.advice)
    if any("truncated" in mark.flags for mark in marks):
        yield Finding(
            f"{path}: The context was truncated, so the turns from there on were not compared.",
            "Give the model a longer context, and run that battery again.",
        )
