"""Build a book's cast: decide which of its names belong to one person."""

from collections import Counter, defaultdict

from rejoinder.books.speakers.lexicon import GIVEN_NAMES, RELATIONS, RIVAL_TITLES, SPELT_OUT
from rejoinder.books.speakers.names import NARRATOR, Name
from rejoinder.books.speakers.speech import Person
from rejoinder.books.speakers.usage import Pairs, Usage

Cast = dict[Name, Person]
Group = list[Name]  # the names of one person
MOST_NAMESAKES = 20  # considered for each name
MOST_NAMES = 40  # of one person


def build_cast(usage: Usage) -> Cast:
    groups = _by_spelling(usage)
    _by_calling(usage, groups)
    _by_behaviour(usage, groups)
    _join_narrator_names(usage, groups)
    cast = {}
    for group in filter(None, groups):
        is_heard = _sum(usage.tagged, group) + _sum(usage.addressed, group) > 0
        person = Person(str(_best_name(usage, group)), usage.gender(group), tuple(map(str, group)), is_heard)
        cast |= dict.fromkeys(group, person)
    return cast


def is_vague(name: Name) -> bool:
    """Whether a name, such as "the girl" or "her father", may mean a new person in each scene."""
    is_kin = name.words[:1] == ("my",) and name.stated_gender  # a narrator has only one "my father"
    return name.kind == "description" and name.words[-1] in RELATIONS and not is_kin


def _by_spelling(usage: Usage) -> list[Group]:
    """Let each name join a fuller one that it could be short for: Anna, and Miss Hale, join Anna Hale."""
    leads = Counter[str]()  # how much more often a word is a given name than a surname
    for name, count in usage.count.items():
        if name.words[1:]:
            leads[name.words[0]] += count
            leads[name.words[-1]] -= count
    given = (+leads).keys() | GIVEN_NAMES.keys()

    def fullest_first(name: Name) -> tuple[int, bool, int]:
        rank = 0 if len(name.parts) > 1 else 3 if not name.words else 1 if name.words[0] in given else 2
        return rank, not name.title, -usage.count[name]

    groups: list[Group] = []
    with_word = defaultdict[str, list[Group]](list)
    # A title alone is a form of address, unless it speaks: "said the Colonel".
    for name in sorted((name for name in usage.count if name.words or usage.tagged[name]), key=fullest_first):
        namesakes = with_word[(name.title, *name.words)[-1]][:MOST_NAMESAKES] if name.kind == "name" else []
        namesakes = [group for group in namesakes if _could_be(usage, name, group)]
        if fitting := [group for group in namesakes if not _are_apart(usage, name, group, len(namesakes))]:
            group = max(fitting, key=lambda group: _likelihood(usage, name, group))
        else:
            groups.append(group := [])
        for word in {name.title, *name.parts}.difference(*((old.title, *old.parts) for old in group)):
            with_word[word] += [group] if name.kind == "name" else []
        group.append(name)
    return groups


def _could_be(usage: Usage, name: Name, group: Group) -> bool:
    return (
        len(group) < MOST_NAMES
        and any(_shortens(name, other) for other in group)
        and _genders_agree(usage, name, group)
        and _titles_agree(usage, name, group)
    )


def _shortens(name: Name, other: Name) -> bool:
    ends = [(words[0], words[-1]) for words in (name.words, other.words) if len(words) > 1]
    return {*name.words} <= other.parts or (len(ends) == 2 and ends[0] == ends[1])


def _is_bare_surname(name: Name, group: Group) -> bool:
    is_given = name.words[0] in GIVEN_NAMES or any(n.words[0] == name.words[0] for n in group if n.words[1:])
    return not name.title and len(name.words) == 1 and not is_given


def _genders_agree(usage: Usage, name: Name, group: Group) -> bool:
    ours, theirs = usage.gender([name]), usage.gender(group)
    if name.words and _is_bare_surname(name, group):  # men go by their surnames; women seldom do
        ours = "F" if ours == "F" and usage.pronouns[name]["F"] >= (3 if theirs == "F" else 8) else "M"
    return not ours or not theirs or ours == theirs


def _titles_agree(usage: Usage, name: Name, group: Group) -> bool:
    size = _sum(usage.count, group)
    titles = {other.title for other in group if usage.count[other] >= 0.03 * size} & RIVAL_TITLES
    if name.title not in RIVAL_TITLES or name.title in titles:
        return True
    if titles or (name.title in ("Mrs", "Lady") and usage.gender(group) != "F"):
        return False
    if name.title in ("Mrs", "Lady") and name.words[-1:] != group[0].words[:1]:
        # Where there is a Miss Hale, Mrs. Hale is more likely to be Anna Hale's mother.
        is_family = usage.count[Name(name.words[-1:], "Miss")] > 0
        return (
            not is_family
            or size < 5
            or _between(usage.alike, [name], group) > _between(usage.apart, [name], group)
        )
    return True


def _are_apart(usage: Usage, name: Name, group: Group, namesakes: int) -> bool:
    alike, apart = _between(usage.alike, [name], group), _between(usage.apart, [name], group)
    if name.title in ("Mr", "Miss") and len(name.words) == 1 and name.words != group[0].words[:1]:
        # Miss Lydia Bennet is so called because Miss Bennet is her elder sister.
        as_younger = _sum(
            usage.count, [other for other in group if other.title == name.title and other.words[1:]]
        )
        if as_younger >= (2 if namesakes > 1 else 12) and alike < apart + (namesakes > 1):
            return True
    if (
        name.title
        and min(usage.count[name], _under_other_titles(usage, name, group)) >= 20
        and alike <= apart
    ):
        return True  # Mr. Lennox and Captain Lennox
    # Common names earn some slack, since a few of the signs are misreadings.
    slack = 0.025 * min(usage.count[name], _sum(usage.count, group))
    slack += 0.1 * min(usage.tagged[name], _sum(usage.tagged, group))
    return apart >= (1 + slack if name.title else 2 + 4 * slack) + 0.5 * alike


def _under_other_titles(usage: Usage, name: Name, group: Group) -> int:
    return _sum(
        usage.count,
        [
            other
            for other in group
            if other.title not in ("", name.title) and other.words[-1:] == name.words != ()
        ],
    )


def _likelihood(usage: Usage, name: Name, group: Group) -> float:
    signs = (1 + _between(usage.alike, [name], group)) / (1 + _between(usage.apart, [name], group))
    leads = name.words[:1] == group[0].words[:1]  # Tom is Tom Sawyer sooner than Mars Tom
    return float((3 if leads else 1) * signs * _sum(usage.count, group) ** 0.5)


def _by_calling(usage: Usage, groups: list[Group]) -> None:
    """In a book with one count, he is "the count"."""
    with_title = defaultdict[str, list[Group]](list)
    for group in groups:
        for title in {name.title for name in group if usage.count[name] >= 3}:
            with_title[title].append(group)
    for group in groups:
        name = group[0]
        if name.kind == "description" and len(name.words) == 2 and not is_vague(name):
            title = name.words[1].title()
            bearers = with_title[SPELT_OUT.get(title, title)]
            if len(bearers) == 1 and not _between(usage.apart, group, bearers[0]):
                bearers[0].append(group.pop())


def _by_behaviour(usage: Usage, groups: list[Group]) -> None:
    """Join names that are spelt differently but take the same turns: Lizzy and Elizabeth, or "the doctor"."""
    group_of = {name: group for group in groups for name in group}
    for group in sorted(groups, key=lambda group: _sum(usage.count, group)):
        alike = Counter[Name]()
        for name in group:
            for other, count in usage.alike[name].items():
                if other in group_of and not is_vague(other):
                    alike[group_of[other][0]] += count
        others = [(group_of[name], count) for name, count in alike.most_common(3) if name not in group]
        for other, count in others:
            if _is_same(usage, group, other, count, alike.total()):
                other += group
                group_of |= dict.fromkeys(group, other)
                group.clear()
                break


def _is_same(usage: Usage, group: Group, other: Group, alike: int, total: int) -> bool:
    if is_vague(group[0]) or NARRATOR in (group[0], other[0]) or len(other) >= MOST_NAMES:
        return False
    if {usage.gender(group), usage.gender(other)} >= {"F", "M"}:
        return False
    if all(max(names, key=usage.count.__getitem__).title in RIVAL_TITLES for names in (group, other)):
        return False
    apart = _between(usage.apart, group, other)
    has_surnames = all(
        any(name.title == "Mr" or name.words[1:] for name in names if name.kind == "name")
        for names in (group, other)
    )
    if _is_nickname(usage, group):
        return alike >= max(4 if has_surnames else 2, 0.35 * total) and alike > 2 * apart
    return alike >= max(3, 0.3 * total) and alike > 3 * apart


def _is_nickname(usage: Usage, group: Group) -> bool:
    size, narrated = _sum(usage.count, group), sum(len(usage.narrated.get(name, ())) for name in group)
    return _sum(usage.addressed, group) >= 0.3 * size >= narrated


def _join_narrator_names(usage: Usage, groups: list[Group]) -> None:
    """The names that "I" answers to and that the narration never uses are one person's, for each gender."""
    by_gender: dict[str | None, Group] = {}
    for group in sorted(filter(None, groups), key=lambda group: -_sum(usage.count, group)):
        calls = sum(len(usage.narrator_called.get(name, ())) for name in group)
        narrated = sum(len(usage.narrated.get(name, ())) for name in group)
        if calls >= max(2, 2 * narrated) and _is_nickname(usage, group):
            gender = usage.gender(group) or next(iter(by_gender), None)
            chief = by_gender.setdefault(gender, group)
            if (
                chief is not group
                and len(chief) < MOST_NAMES
                and _between(usage.apart, chief, group) <= calls / 2
            ):
                chief += group
                group.clear()


def _sum(counts: Counter[Name], group: Group) -> int:
    return sum(counts[name] for name in group)


def _between(pairs: Pairs, first: Group, second: Group) -> int:
    return sum(pairs[one][other] for one in first for other in second)


def _best_name(usage: Usage, group: Group) -> Name:
    """The name that the book uses most, and a proper one if there is any."""
    return max(group, key=lambda name: (name.kind == "name", bool(name.words), usage.count[name]))
