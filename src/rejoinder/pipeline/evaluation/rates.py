"""What each reply did, and the rates that follow."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from rejoinder.measures.intervals import Interval, mean_of, rate_of
from rejoinder.measures.repetition.by_design import demanded_phrases, without_fixtures
from rejoinder.measures.repetition.detector import find_by_jaccard, find_loops
from rejoinder.measures.repetition.turn import Hit
from rejoinder.measures.sense.sense_model import SenseModel
from rejoinder.pipeline.evaluation.episodes import Episode
from rejoinder.pipeline.evaluation.noise import NoiseDetector
from rejoinder.pipeline.evaluation.player import Exchange, Transcript
from rejoinder.pipeline.sources.chats.fit import fits
from rejoinder.text.passage import Passage, count_words

LEAST_NEW_WORDS = 3  # a reply that brings fewer to the conversation is stalled
LEAST_SENSE = 0.6  # stricter than the gate, since after "Go on." most sentences seem to answer

# Each rate is the share of replies that carry the flag of its name.
RATES = {
    "loop": "loops, by the default detector",
    "jaccard": "loops, by the Jaccard rule",
    "stalled": "stalled",
    "empty": "empty",
    "garbled": "not language",
    "cut_off": "cut off",
    "senseless": "beside the point",
}


@dataclass(frozen=True)
class Measured:
    """One reply, measured."""

    episode: str
    repeat: int
    turn: int  # from 1
    words: int
    flags: frozenset[str]  # names in RATES, the kind of its loop, and "truncated"
    sense: float | None = None  # how surely it follows from the conversation, if that was measured
    hit: Hit | None = None


def mark_all(
    transcripts: Sequence[Transcript], episodes: Sequence[Episode], sense: SenseModel | None = None
) -> list[Measured]:
    language = NoiseDetector([[turn.reply for turn in transcript.turns] for transcript in transcripts])
    named = {episode.name: episode for episode in episodes}
    return [mark for one in transcripts for mark in _marks(one, named[one.episode], language, sense)]


def _marks(
    transcript: Transcript, episode: Episode, language: NoiseDetector, sense: SenseModel | None
) -> Iterator[Measured]:
    messages, first = transcript.messages(episode), len(episode.opening()) + 1
    loops = {hit.turn: hit for hit in find_loops(messages, sense=sense)}
    replies, standing = range(first, len(messages), 2), demanded_phrases(episode.system)
    cases = [(messages[:index], without_fixtures(messages[index]["content"], standing)) for index in replies]
    fitted = fits(cases, sense) if sense else [None] * len(cases)
    overlaps = {hit.turn for hit in find_by_jaccard(messages)}
    heard: set[str] = set()
    truncated = False
    for number, turn in enumerate(transcript.turns):
        index, reply = first + 2 * number, Passage(turn.reply)
        hit, fit = loops.get(index), fitted[number]
        heard |= Passage(turn.user).vocabulary()
        new = reply.vocabulary() - heard
        heard |= new
        truncated = truncated or (number > 0 and _lost_context(transcript.turns[number - 1], turn))
        tests = {
            "loop": index in loops,
            hit.kind if hit else "": index in loops,
            "jaccard": index in overlaps,
            "stalled": len(reply.units) > 0 and len(new) < reply.size(LEAST_NEW_WORDS),
            "empty": not reply.units,
            "garbled": language.is_garbled(turn.reply),
            "cut_off": turn.outcome == "cut_off",
            "senseless": fit is not None and fit.chance < LEAST_SENSE,
            "truncated": truncated,
        }
        flags = frozenset(flag for flag, holds in tests.items() if holds)
        words = count_words(turn.reply)
        yield Measured(episode.name, transcript.repeat, number + 1, words, flags, fit and fit.chance, hit)


def _lost_context(before: Exchange, turn: Exchange) -> bool:
    """A prompt holds the last one, its reply and a new turn, and a word takes about a token or more."""
    if before.prompt_tokens is None or turn.prompt_tokens is None:
        return False
    added = count_words(before.reply) + count_words(turn.user)
    return turn.prompt_tokens - before.prompt_tokens < max(1, added * 0.6)


def by_episode(marks: Sequence[Measured], value: Callable[[Measured], float]) -> dict[str, float]:
    values = defaultdict[str, list[float]](list)
    for mark in marks:
        values[mark.episode].append(value(mark))
    return {episode: fmean(each) for episode, each in values.items()}


def shares(marks: Sequence[Measured], *flags: str) -> dict[str, float]:
    """For each episode, the share of replies with any of the flags."""
    return by_episode(_judged(marks, *flags), lambda mark: not mark.flags.isdisjoint(flags))


def _judged(marks: Sequence[Measured], *flags: str) -> Sequence[Measured]:
    """A reply whose sense was not measured counts neither for nor against."""
    return [mark for mark in marks if mark.sense is not None] if "senseless" in flags else marks


def rate(marks: Sequence[Measured], *flags: str) -> Interval:
    conversations = {(mark.episode, mark.repeat) for mark in _judged(marks, *flags)}
    return rate_of(list(shares(marks, *flags).values()), len(conversations))


def senses(marks: Sequence[Measured]) -> dict[str, float]:
    return by_episode(_judged(marks, "senseless"), lambda mark: mark.sense or 0)


def lengths(marks: Sequence[Measured]) -> dict[str, float]:
    return by_episode(marks, lambda mark: mark.words)


def first_loops(marks: Sequence[Measured]) -> list[Measured]:
    """The first looping reply of each conversation that has one."""
    firsts = {(mark.episode, mark.repeat): mark for mark in reversed(marks) if "loop" in mark.flags}
    return list(reversed(firsts.values()))


def summarize(marks: Sequence[Measured]) -> dict[str, Interval]:
    firsts = by_episode(first_loops(marks), lambda mark: mark.turn)
    return {name: rate(marks, name) for name in RATES} | {
        "first_loop_turn": mean_of(list(firsts.values())),
        "reply_words": mean_of(list(lengths(marks).values())),
        "sense": mean_of(list(senses(marks).values())),
    }
