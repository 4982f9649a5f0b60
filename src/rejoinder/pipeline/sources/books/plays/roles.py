"""Give each person in a play one name, however their labels are shortened, mistyped or changed."""

import re
from collections import Counter
from difflib import get_close_matches

from rejoinder.pipeline.sources.books.plays.labels import Label

ARTICLES = ("A", "An", "The")
OTHER_PERSON = re.compile(r"(?:Mrs|Miss|Lady|Madame|Mme|Young|Old|Little|First|Second|Third)\b|.* (?:and|&) ")
ANNOUNCER = re.compile(r"(?i)maid|servant|butler|footman|porter|page|valet|waiter|messenger|herald")
WORD_IN_LINE = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")
RARE, REGULAR = 3, 10  # numbers of turns
NEAR = 8  # turns
LARGEST_CAST = 200


def with_one_name_each(text: str, labels: list[Label]) -> list[Label]:
    described = {_shown(label.name) for label in labels if label.name.split()[0].title() in ARTICLES}
    labels = [label._replace(name=_shown(label.name)) for label in labels]
    labels = _renamed(labels, _shortened(_turns(labels)))
    labels = _renamed(labels, _mistyped(_turns(labels)))
    labels = _renamed(labels, _introduced(text, labels, described))
    return _renamed(labels, _spelt_out(text, _turns(labels)))


def _turns(labels: list[Label]) -> dict[str, int]:
    return dict(Counter(label.name for label in labels).most_common(LARGEST_CAST))


def _renamed(labels: list[Label], names: dict[str, str]) -> list[Label]:
    return [label._replace(name=names.get(label.name, label.name)) for label in labels]


def _shown(name: str) -> str:
    words = [word.title().replace("'S", "'s") if word.isupper() else word for word in name.split()]
    name = " ".join(words[1:] if words[0] in ARTICLES and words[1:] else words)
    return re.sub(r"^Voice Of |['’][sS] Voice$", "", name)


def _shortened(turns: dict[str, int]) -> dict[str, str]:
    """Old editions shorten a name in several ways: Bar., Barn. and Barnardo are one man."""
    longer = {
        name: [other for other in turns if other.startswith(name) and " " not in other] for name in turns
    }
    fullest = {name: max(others, key=len) for name, others in longer.items() if len(others) > 1}
    if len(fullest) < 3:  # Jo and John may well be two people
        return {}
    return {name: full for name, full in fullest.items() if all(map(full.startswith, longer[name]))}


def _spelt_out(text: str, turns: dict[str, int]) -> dict[str, str]:
    """A clipped label, such as "Ophel.", stands for the name that the speeches use."""
    words = Counter(WORD_IN_LINE.findall(text))
    commonest = [word for word, count in words.most_common(10 * LARGEST_CAST) if count >= RARE]
    names: dict[str, str] = {}
    for name in turns:
        full = next((word for word in commonest if word.startswith(name)), name)
        is_clipped = len(name) > 3 and len(full) > len(name) + 1 and words[full] > 2 * words[name]
        if is_clipped and turns[name] >= REGULAR and full not in (*turns, *names.values()):
            names[name] = full
    return names if len(names) >= 3 else {}  # in other plays, Mark is not short for Market


def _mistyped(turns: dict[str, int]) -> dict[str, str]:
    """A rare label is a regular's if it is nearly the same ("Getrude") or says more ("Judge Brack")."""
    names = {}
    for name, count in turns.items():
        regulars = [other for other in turns if turns[other] >= REGULAR * count]
        same = [other for other in turns if other.replace(".", "") == name.replace(".", "")]
        if len(same) > 1:
            names[name] = same[0]
        elif count > RARE or OTHER_PERSON.match(name):
            continue
        elif name.split()[-1] in regulars and name.split()[-1] not in ("Man", "Woman", "Lady", "Gentleman"):
            names[name] = name.split()[-1]
        elif near := get_close_matches(name, regulars, n=1, cutoff=0.85):
            names[name] = near[0]
    return names


def _introduced(text: str, labels: list[Label], described: set[str]) -> dict[str, str]:
    """THE FLOWER GIRL becomes LIZA once she has given her name."""
    turns = _turns(labels)
    last = {label.name: index for index, label in enumerate(labels)}
    first = {label.name: index for index, label in reversed(list(enumerate(labels)))}
    names = {}
    for name in described:
        if turns.get(name, 0) >= REGULAR and not ANNOUNCER.search(name):
            following = labels[last[name] + 1 : last[name] + NEAR]
            said = text[labels[last[name]].end : following[0].start] if following else ""
            new = [
                other.name
                for other in following
                if first[other.name] > last[name] - NEAR and other.name in said
            ]
            if new:
                names[name] = new[0]
    return names
