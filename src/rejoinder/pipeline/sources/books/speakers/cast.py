"""Build a book's cast: decide which of its names belong to one person."""

import re
from collections import Counter, defaultdict

from rejoinder.pipeline.sources.books.speakers.names import NARRATOR, Name
from rejoinder.pipeline.sources.books.speakers.namesakes import MOST_NAMES, group_by_spelling
from rejoinder.pipeline.sources.books.speakers.speech import Person
from rejoinder.pipeline.sources.books.speakers.usage import Group, NameUsage, between, places_of, total
from rejoinder.pipeline.sources.books.speakers.vocabulary import (
    DISTINGUISHING,
    GIVEN_NAMES,
    PET_NAMES,
    RIVAL_TITLES,
    SPELT_OUT,
)

Cast = dict[Name, Person]

PET_ENDING = re.compile(r"([a-z])\1?(?:ie|ey|y)$")


def build_cast(usage: NameUsage, is_scanned: bool) -> Cast:
    groups = group_by_spelling(usage)
    _join_misprints(usage, groups, rarity=1 if is_scanned else 20)
    _join_pet_names(usage, groups)
    _join_wives(usage, groups)
    _join_callings(usage, groups)
    _join_by_turns(usage, groups)
    _join_introduced(usage, groups)
    _join_epithets(usage, groups)
    _join_narrator_names(usage, groups)
    cast: Cast = {}
    for group in filter(None, groups):
        best = max(group, key=lambda name: _fitness(usage, name))
        is_heard = total(usage.tagged, group) + total(usage.addressed, group) > 0
        cast |= dict.fromkeys(group, Person(str(best), usage.gender(group), tuple(map(str, group)), is_heard))
    return cast


def _fitness(usage: NameUsage, name: Name) -> tuple[bool, bool, int]:
    """A person goes by a proper name if they have one, and by the one that the author uses most."""
    uses = usage.count[name] + 3 * places_of(usage.narrated, [name])
    return name.kind == "name", bool(name.words), uses // 8 if _is_epithet(usage, name) else uses


def _join(group: Group, into: Group) -> None:
    if len(into) < MOST_NAMES:
        into += group
        group.clear()


def _join_misprints(usage: NameUsage, groups: list[Group], rarity: int) -> None:
    """A name one letter away from a commoner one is a misprint: a rare one, unless a scanner made it."""
    common: dict[tuple[str, str], Group] = {}
    for group in sorted(groups, key=lambda group: -total(usage.count, group)):
        size = total(usage.count, group)
        shapes = [
            (name.title, shape) for name in group if name.kind == "name" for shape in _less_a_letter(name)
        ]
        other = next((common[shape] for shape in shapes if shape in common), None)
        if other and rarity * size <= total(usage.count, other) and not between(usage.apart, group, other):
            _join(group, into=other)
        elif size >= 20:
            common.update((shape, group) for shape in shapes if shape not in common)


def _less_a_letter(name: Name) -> list[str]:
    spelling = " ".join(name.words)
    if len(spelling) < 6 or spelling in GIVEN_NAMES:  # Julia is not Julian
        return []
    return [spelling, *(spelling[:at] + spelling[at + 1 :] for at in range(len(spelling) - 1))]


def _join_pet_names(usage: NameUsage, groups: list[Group]) -> None:
    """Milly is Mildred, and Harry Carson is Henry Carson, unless the book shows them to be two."""
    by_size = sorted(filter(None, groups), key=lambda group: total(usage.count, group))
    with_stem = defaultdict[str, list[Group]](list)
    for group in reversed(by_size):
        for stem in {stem for word in _given_names(group) for stem in (word, word[:3], word[:4])}:
            with_stem[stem].append(group)
    for group in by_size:
        stems = (stem for word in _given_names(group) for stem in _formal_stems(word))
        others = (other for stem in stems for other in with_stem[stem][:3] if other)
        if fitting := [other for other in others if _is_pet_name(usage, group, other)]:
            fitting.sort(key=lambda other: -total(usage.count, other))
            _join(group, into=max(fitting, key=lambda other: between(usage.alike, group, other)))


def _given_names(group: Group) -> list[str]:
    firsts = {name.words[0] for name in group if name.kind == "name" and name.words}
    return sorted(firsts - _surnames(group))


def _surnames(group: Group) -> set[str]:
    full = {name.words[-1] for name in group if name.kind == "name" and name.words[1:]}
    return full or {name.words[-1] for name in group if name.title in ("Mr", "Mrs") and name.words}


def _formal_stems(word: str) -> list[str]:
    """The names that a word may be short for, or their first letters."""
    stem = PET_ENDING.sub(r"\1", word)
    return PET_NAMES.get(word, []) + ([stem[:4]] if stem != word and len(stem) > 2 else [])


def _is_pet_name(usage: NameUsage, group: Group, other: Group) -> bool:
    if not _may_be_one(usage, group, other):
        return False
    lead = between(usage.alike, group, other) - 2 * between(usage.apart, group, other)
    if ours := _surnames(group):
        theirs = _surnames(other)
        return bool(theirs) and lead >= (4 if ours.isdisjoint(theirs) else 0)
    return lead >= (0 if _is_nickname(usage, group) else 1)


def _join_wives(usage: NameUsage, groups: list[Group]) -> None:
    """Mrs. Hale, once called Anna Hale, is the book's Anna, if both are much seen and never together."""
    group_of = {name: group for group in groups for name in group}
    for group in groups:
        if any(name.title == "Mrs" for name in group):
            given = (Name(name.words[:1]) for name in group if name.words[1:] and not name.title)
            other = next(filter(None, map(group_of.get, given)), group)
            seen = min(_times_seen(usage, group), _times_seen(usage, other))
            is_woman = other is not group and usage.gender(other) == "F"
            if is_woman and seen >= 20 * (1 + between(usage.apart, group, other)):
                _join(group, into=other)


def _times_seen(usage: NameUsage, group: Group) -> int:
    return places_of(usage.narrated, group) + places_of(usage.narrator_called, group)


def _join_callings(usage: NameUsage, groups: list[Group]) -> None:
    """In a book with one count of any importance, he is "the count"."""
    uses = defaultdict[str, Counter[int]](Counter)  # of each title, by the index of its bearer
    for index, group in enumerate(groups):
        for name in group:
            if usage.count[name] >= 3:
                uses[name.title][index] += usage.count[name]
    for group in filter(None, groups):
        name = group[0]
        if name.kind == "description" and len(name.words) == 2 and not name.is_vague:
            title = name.words[1].title()
            bearers = uses[SPELT_OUT.get(title, title)]
            for index, count in bearers.most_common(1):
                is_apart = between(usage.apart, group, groups[index]) > between(
                    usage.alike, group, groups[index]
                )
                if count >= 0.75 * bearers.total() and not is_apart:
                    _join(group, into=groups[index])


def _join_epithets(usage: NameUsage, groups: list[Group]) -> None:
    """The burly barman is the barman, but the second barman is not."""
    group_of = {name: group for group in groups for name in group}
    for group in groups:
        if len(group) == 1 and group[0].kind == "description" and DISTINGUISHING.isdisjoint(group[0].words):
            plain = Name(("the", group[0].words[-1]), kind="description")
            other = group_of.get(plain)
            if other and other is not group and not plain.is_vague and not between(usage.apart, group, other):
                _join(group, into=other)


def _join_introduced(usage: NameUsage, groups: list[Group]) -> None:
    """After "Mr. Hale, the warden", he is "the warden", unless someone else is introduced so too."""
    group_of = {name: group for group in groups for name in group}
    for group in filter(None, groups):
        name = group[0]
        if len(group) > 1 or name.is_vague or name.words[:1] not in ((), ("the",)):
            continue
        noun = str(name).split()[-1].lower()
        bearers = {group_of[bearer][0] for bearer in usage.called_the.get(noun, ()) if bearer in group_of}
        other = group_of[bearers.pop()] if len(bearers) == 1 else group
        is_apart = between(usage.apart, group, other) > 1 + between(usage.alike, group, other)
        if _may_be_one(usage, group, other) and not is_apart:
            _join(group, into=other)
            group_of |= dict.fromkeys(other, other)


def _join_by_turns(usage: NameUsage, groups: list[Group]) -> None:
    """Names that take the same turns are one person's: Lizzy and Elizabeth, the beadle and Mr. Bumble."""
    group_of = {name: group for group in groups for name in group}
    for group in sorted(groups, key=lambda group: total(usage.count, group)):
        signs = Counter[Name]()  # for each person, under their first name
        for name in group:
            for partner, count in usage.alike[name].items():
                if partner in group_of and not partner.is_vague:
                    signs[group_of[partner][0]] += count
        for partner, count in signs.most_common(3):
            other = group_of[partner]
            if _may_be_one(usage, group, other) and _are_one(usage, group, other, count, signs.total()):
                _join(group, into=other)
                group_of |= dict.fromkeys(other, other)
                break


def _may_be_one(usage: NameUsage, group: Group, other: Group) -> bool:
    titles = {max(names, key=usage.count.__getitem__).title for names in (group, other)}
    return not (
        group is other
        or group[0].is_vague
        or NARRATOR in (group[0], other[0])
        or titles <= RIVAL_TITLES
        or {usage.gender(group), usage.gender(other)} >= {"F", "M"}
    )


def _are_one(usage: NameUsage, group: Group, other: Group, alike: int, all_signs: int) -> bool:
    apart = between(usage.apart, group, other)
    if places_of(usage.narrator_called, other) > places_of(usage.narrated, other):  # its tags say "I"
        apart += max(between(usage.apart, group, [NARRATOR]) - 2 * between(usage.alike, group, [NARRATOR]), 0)
    ours, theirs = _surnames(group), _surnames(other)
    more = 2 if ours and theirs and ours.isdisjoint(theirs) else 0  # a few turns coincide in any company
    if _is_nickname(usage, group):
        initials = [{word[:2] for name in names for word in name.words} for names in (group, other)]
        has_name = any(name.kind == "name" and not _is_epithet(usage, name) for name in other)
        more += 2 * (has_name and initials[0].isdisjoint(initials[1]))
        return alike >= max(2 + more, 0.35 * all_signs) and alike > 2 * apart
    if _is_proper(usage, group) and _is_proper(usage, other):
        more += 2
    return alike >= max(3 + more, 0.3 * all_signs) and alike >= (3 + more) * apart


def _is_proper(usage: NameUsage, group: Group) -> bool:
    """Whether someone has a name of two parts."""
    names = (name for name in group if name.kind == "name" and not _is_epithet(usage, name))
    return any(len(name.words) + bool(name.title) > 1 for name in names)


def _is_epithet(usage: NameUsage, name: Name) -> bool:
    """As "the Patriarch" is."""
    return 2 * usage.after_article[name] > usage.count[name]


def _is_nickname(usage: NameUsage, group: Group) -> bool:
    """People call it, and the narration seldom uses it."""
    return (
        total(usage.addressed, group) >= 0.3 * total(usage.count, group) >= places_of(usage.narrated, group)
    )


def _join_narrator_names(usage: NameUsage, groups: list[Group]) -> None:
    """The names that "I" answers to and that the narration never uses are one person's, for each gender."""
    by_gender: dict[str | None, Group] = {}
    for group in sorted(filter(None, groups), key=lambda group: -total(usage.count, group)):
        calls = places_of(usage.narrator_called, group)
        narrated = places_of(usage.narrated, group)
        if calls >= max(3, narrated) and (_is_nickname(usage, group) or calls >= 10 + 2 * narrated):
            # The pronouns near such a name mean other people, so only a title or a given name shows gender.
            is_plain = any(name.title or name.words[0] in GIVEN_NAMES for name in group)
            gender = usage.gender(group) if is_plain else None
            chief = by_gender.setdefault(gender or next(iter(by_gender), None), group)
            are_two = (
                _is_proper(usage, chief)
                and _is_proper(usage, group)
                and not _share_a_word(chief, group)
                and calls < 10
            )
            if chief is not group and between(usage.apart, chief, group) <= calls / 2 and not are_two:
                _join(group, into=chief)


def _share_a_word(group: Group, other: Group) -> bool:
    return any(one.parts & another.parts for one in group for another in other)
