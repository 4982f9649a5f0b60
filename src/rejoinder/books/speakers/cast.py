"""Build a book's cast: decide which of its names belong to one person."""

from collections import Counter, defaultdict

from rejoinder.books.speakers.lexicon import GIVEN_NAMES, RELATIONS, RIVAL_TITLES
from rejoinder.books.speakers.names import NARRATOR, Name
from rejoinder.books.speakers.speech import Person
from rejoinder.books.speakers.usage import Usage

Cast = dict[Name, Person]
Group = list[Name]  # the names of one person
MOST_RIVALS = 20  # namesakes considered for each name


def build_cast(usage: Usage) -> Cast:
    groups = _by_spelling(usage)
    _by_address(usage, groups)
    cast = {}
    for group in filter(None, groups):
        person = Person(str(_best_name(usage, group)), usage.gender(group), tuple(map(str, group)))
        cast |= dict.fromkeys(group, person)
    return cast


def is_vague(name: Name) -> bool:
    """Whether a name, such as "the girl" or "her father", may mean a new person in each scene."""
    return name.kind == "description" and name.words[-1] in RELATIONS


def _by_spelling(usage: Usage) -> list[Group]:
    """Let each name join a fuller one that it could be short for: Anna, and Miss Hale, join Anna Hale."""
    given = {name.words[0] for name in usage.count if len(name.words) > 1} | GIVEN_NAMES.keys()

    def fullest_first(name: Name) -> tuple[int, bool, int]:
        rank = 0 if len(name.words) > 1 else 3 if not name.words else 1 if name.words[0] in given else 2
        return rank, not name.title, -usage.count[name]

    groups: list[Group] = []
    with_word = defaultdict[str, list[Group]](list)
    for name in sorted(usage.count, key=fullest_first):
        key = name.words[-1] if name.words else name.title
        rivals = with_word[key][:MOST_RIVALS] if name.kind == "name" else []
        fitting = [g for g in rivals if _could_be(usage, name, g) and not _are_apart(usage, [name], g)]
        if fitting:
            group = max(fitting, key=lambda g: (_affinity(usage, [name], g), _count(usage, g)))
        else:
            groups.append(group := [])
        if name.kind == "name":
            for word in {name.title, *name.words} - {
                w for known in group for w in (known.title, *known.words)
            }:
                with_word[word].append(group)
        group.append(name)
    return groups


def _could_be(usage: Usage, name: Name, group: Group) -> bool:
    if not name.words:
        return usage.tagged[name] > 0
    if not any({*name.words} <= {*other.words} or _adds_middle_name(name, other) for other in group):
        return False
    ours, theirs = usage.gender([name]), usage.gender(group)
    if (
        ours
        and theirs
        and ours != theirs
        and (name.title or usage.pronouns[name] >= 4 or name.words[0] in GIVEN_NAMES)
    ):
        return False
    titles = {other.title for other in group} & RIVAL_TITLES
    if name.title in RIVAL_TITLES and titles and name.title not in titles:
        return False
    if name.title == "Mrs" and "Mrs" not in titles:  # she is more often a girl's mother than the girl
        return theirs == "F" and (_affinity(usage, [name], group) > 0 or _count(usage, group) < 5)
    is_surname = not name.title and all(other.title or other.words[0] != name.words[0] for other in group)
    return not (is_surname and theirs == "F" and ours != "F" and titles - {"Miss", "Lady"})


def _adds_middle_name(name: Name, other: Name) -> bool:
    return len(other.words) > 1 and (name.words[0], name.words[-1]) == (other.words[0], other.words[-1])


def _by_address(usage: Usage, groups: list[Group]) -> None:
    """Join nicknames to whoever answers to them: Lizzy to Elizabeth, and the narrator to their name."""
    group_of = {name: group for group in groups for name in group}
    for group in sorted(groups, key=lambda g: _count(usage, g)):
        answers = Counter[Name]()
        for name in group:
            for speaker, count in usage.answers_to[name].items():
                answers[group_of[speaker][0]] += count
        for leader, count in answers.most_common(1):
            other = group_of[leader]
            genders = {usage.gender(group), usage.gender(other)}
            if other is group or genders >= {"F", "M"} or is_vague(leader) or not any(n.words for n in group):
                continue
            if count >= max(2, 0.4 * answers.total()) and count > 2 * _apartness(usage, group, other):
                other += group
                group_of |= dict.fromkeys(group, other)
                group.clear()


def _count(usage: Usage, group: Group) -> int:
    return sum(usage.count[name] for name in group)


def _affinity(usage: Usage, first: Group, second: Group) -> int:
    return sum(usage.answers_to[a][b] + usage.answers_to[b][a] for a in first for b in second)


def _apartness(usage: Usage, first: Group, second: Group) -> int:
    return sum(usage.apart[a][b] for a in first for b in second)


def _are_apart(usage: Usage, first: Group, second: Group) -> bool:
    slack = 0.04 * min(_count(usage, first), _count(usage, second)) + _affinity(usage, first, second)
    return _apartness(usage, first, second) > slack + 0.9


def _best_name(usage: Usage, group: Group) -> Name:
    """The name that the book uses most, and a proper one if there is any."""
    return max(
        group, key=lambda name: (name.kind == "name", bool(name.words), name != NARRATOR, usage.count[name])
    )
