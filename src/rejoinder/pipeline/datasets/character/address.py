"""Where a speech calls someone by name."""

import re
from collections.abc import Container, Iterator

from rejoinder.pipeline.datasets.character.identity import Words, name_words, untitled
from rejoinder.pipeline.datasets.tagging.english import common_words
from rejoinder.pipeline.sources.books.speakers.vocabulary import (
    ABBREVIATIONS,
    NOT_NAMES,
    PERSON_NOUNS,
    RELATIONS,
    TITLES,
    any_of,
)
from rejoinder.text.sentences import unless_after

RARE = 4000  # the rank among English words past which a capital is likely to be a name
_WORD = rf"(?:(?:{'|'.join(sorted(ABBREVIATIONS))})\.|[A-ZÀ-Þ][^\W\d_]+(?:[-'’][A-Z]\w+|-[a-z]+)*)"
_OPENER = r"(?i:oh?|ah|no|yes|now|well|why|but|and|come|good[- ](?:bye|night|morning|evening|day))"
CALL = re.compile(
    rf"(?:^|(?<=[,;:!?—*\n])|(?<=--)|(?<=\.){unless_after(*sorted(ABBREVIATIONS))})\s*(?:{_OPENER} )?"
    r"(?P<fond>(?i:(?:my|dear|dearest|good|poor|old|little|own|sweet|darling|friend) )*)"
    rf"(?P<name>{_WORD}(?: (?:de |du |van |von )?{_WORD}){{0,3}})(?: dear)?(?=[,.!?;:—]|--|$)"
)
INTRODUCING = re.compile(
    rf"\b(?:[Mm]y|[Hh]is|[Hh]er|[Oo]ur|[Yy]our|[Tt]he|an?) (?!dear)(?:\w+ ){{0,4}}(?:associate|colleague"
    rf"|{any_of(PERSON_NOUNS)}),$"
)
KIN_CALL = re.compile(
    r"(?i)(?:^|, )(?:dear |dearest )?(papa|father|mam+a|mother|aunt|uncle)(?=[,.!?;—]|--|$)"
)
PARENTS = {"papa": "father", "mama": "mother", "mamma": "mother"}


def kin_called(speech: str) -> set[str]:
    """The relations whom a speech calls as such: "papa" is a father."""
    return {PARENTS.get(word.lower(), word.lower()) for word in KIN_CALL.findall(speech)}


def is_apposition(call: re.Match[str]) -> bool:
    """As in "this is my friend, Dr. Hale", which is said to someone else."""
    return bool(INTRODUCING.search(call.string, max(call.start() - 80, 0), call.start()))


def calls(speech: str, known: Container[Words]) -> Iterator[re.Match[str]]:
    """A name that stands apart in its sentence, and is `known`, rare, or has a title or an endearment."""
    for found in CALL.finditer(speech):
        name = found["name"]
        if name.lower() in RELATIONS:  # as in "Man, that was close"
            continue
        is_titled = name.split()[0].rstrip(".") in TITLES and untitled(name)
        is_name = name_words(name) in known or is_titled or found["fond"] or _is_rare_and_alone(found)
        if is_name and name.split()[0] not in NOT_NAMES and name.split()[-1].rstrip(".") not in ABBREVIATIONS:
            yield found


def _is_rare_and_alone(call: re.Match[str]) -> bool:
    """As in "Now, Cartwright, look here". A town, or one of a list, has other capitals beside it."""
    before, after = call.string[max(call.start() - 30, 0) : call.start()], call.string[call.end() :][:8]
    is_listed = re.search(r"[\w,] [A-Z]\w+,$", before) or re.match(r", (?:and |[A-HJ-Z])", after)
    is_rare = call["name"].isalpha() and common_words().get(call["name"].lower(), RARE) >= RARE
    return is_rare and before.endswith(",") and not is_listed
