"""Group names by their spelling: Anna and Miss Hale join Anna Hale, and Mrs. Hale does not."""

from bisect import bisect
from collections import Counter, defaultdict

from rejoinder.pipeline.sources.books.speakers.names import Name
from rejoinder.pipeline.sources.books.speakers.usage import Group, NameUsage, between, places_of, total
from rejoinder.pipeline.sources.books.speakers.vocabulary import FAMILIAR_TITLES, GIVEN_NAMES, RIVAL_TITLES

MOST_NAMESAKES = 20  # people who are considered for each name
MOST_PLACES = 50  # uses of an ambiguous name that are looked at
MOST_NAMES = 40  # of one person


def group_by_spelling(usage: NameUsage) -> list[Group]:
    """Let each name join a fuller one that it could be short for."""
    groups: list[Group] = []
    with_word = defaultdict[str, list[Group]](list)
    for name in _fullest_first(usage):
        if name.kind != "name":
            groups.append([name])
            continue
        sharing = with_word[name.words[-1] if name.words else name.title][:MOST_NAMESAKES]
        sharing += with_word[name.words[0]][:MOST_NAMESAKES] if name.words[2:] else []
        namesakes = [group for group in sharing if _could_be(usage, name, group)]
        if fitting := [group for group in namesakes if not _are_apart(usage, name, group, namesakes)]:
            group = _likeliest(usage, name, fitting)
        else:
            groups.append(group := [])
        for word in {name.title, *name.parts}.difference(*((old.title, *old.parts) for old in group)):
            with_word[word].append(group)
        group.append(name)
    return groups


def _fullest_first(usage: NameUsage) -> list[Name]:
    """Full names, given names, surnames, then titles that speak by themselves: "said the Colonel"."""
    leads = Counter[str]()  # how much more often a word opens a full name than closes one
    for name, count in usage.count.items():
        if name.words[1:]:
            leads[name.words[0]] += count
            leads[name.words[-1]] -= count

    def rank(name: Name) -> tuple[int, bool, int]:
        is_given = any(leads[word] > 0 or word in GIVEN_NAMES for word in name.words)
        fullness = 0 if len(name.parts) > 1 else 1 if is_given else 2 if name.words else 3
        return fullness, not name.title, -usage.count[name]

    return sorted((name for name in usage.count if usage.tagged[name] or not name.is_role), key=rank)


def _could_be(usage: NameUsage, name: Name, group: Group) -> bool:
    return (
        len(group) < MOST_NAMES
        and any(_shortens(name, other) for other in group)
        and _genders_agree(usage, name, group)
        and _titles_agree(usage, name, group)
        and not _has_other_surname(usage, name, group)
    )


def _shortens(name: Name, other: Name) -> bool:
    ends = [(words[0], words[-1]) for words in (name.words, other.words) if len(words) > 1]
    is_longer = other.words in (name.words[:2], name.words[-2:])  # Mary Jane Hale, after Miss Mary Jane
    return {*name.words} <= other.parts or (len(ends) == 2 and (is_longer or ends[0] == ends[1]))


def _has_other_surname(usage: NameUsage, name: Name, group: Group) -> bool:
    """One mention of Mr. Hale Rudd does not make Mr. Rudd and Mr. Hale one man."""

    def is_formal(one: Name) -> bool:
        return len(one.words) == 1 and one.words[0] not in GIVEN_NAMES and usage.count[one] >= 5

    others = (other for other in group if other.title == name.title and is_formal(other))
    return (
        name.title in ("Mr", "Mrs")
        and is_formal(name)
        and any(not (name.parts & one.parts) for one in others)
    )


def _is_surname(name: Name, group: Group) -> bool:
    given = {other.words[0] for other in group if other.words[1:]}
    return len(name.words) == 1 and name.words[0] not in given and name.words[0] not in GIVEN_NAMES


def _genders_agree(usage: NameUsage, name: Name, group: Group) -> bool:
    ours, theirs = usage.gender([name]), usage.gender(group)
    if not name.stated_gender and _is_surname(name, group):  # women seldom go by a surname, or "Dr." and one
        ours = "F" if ours == "F" and usage.pronouns[name]["F"] >= (3 if theirs == "F" else 8) else "M"
    return not ours or not theirs or ours == theirs


def _titles_agree(usage: NameUsage, name: Name, group: Group) -> bool:
    size = total(usage.count, group)
    titles = {other.title for other in group if usage.count[other] >= 0.03 * size} & RIVAL_TITLES
    if name.title not in RIVAL_TITLES or name.title in titles:
        return True
    if name.title == "Mrs" and any(
        one.title == "Miss" and one.words[-1:] == name.words[-1:] for one in group
    ):
        return False
    if titles or name.title not in ("Mrs", "Lady"):
        return not titles
    # Where there is a Miss Hale, Mrs. Hale is more likely to be Anna Hale's mother than Anna.
    has_daughter = _is_surname(name, group) and usage.count[Name(name.words, "Miss")] > 0 and size >= 5
    is_alike = between(usage.alike, [name], group) > between(usage.apart, [name], group)
    return usage.gender(group) == "F" and (is_alike or not has_daughter)


def _are_apart(usage: NameUsage, name: Name, group: Group, namesakes: list[Group]) -> bool:
    alike, apart = between(usage.alike, [name], group), between(usage.apart, [name], group)
    if _is_narrators_alone(usage, name, group):
        return True
    if name.title and _is_surname(name, group):
        if apart >= max(alike + 2, 0.02 * total(usage.count, group)):  # as a parent and child are
            return True
        # Miss Lydia Bennet is so called because Miss Bennet is her elder sister, if the book has one.
        has_elder = any(
            total(usage.count, one) >= 10 and _as_junior(usage, name, one) < 2 for one in namesakes
        )
        if _as_junior(usage, name, group) >= (2 if namesakes[1:] else 12) and alike < apart + has_elder:
            return True
        # If both Mr. Lennox and Captain Lennox are much in use, they are brothers.
        retitled = [one for one in group if one.words[-1:] == name.words and _titles_differ(name, one)]
        if min(usage.count[name], total(usage.count, retitled)) >= 20 and alike <= apart:
            return True
    # Common names earn some slack, since a few of the signs are misreadings.
    slack = 0.025 * min(usage.count[name], total(usage.count, group))
    slack += 0.1 * min(usage.tagged[name], total(usage.tagged, group))
    return apart >= (1 + slack if name.title else 2 + 4 * slack) + 0.5 * alike


def _as_junior(usage: NameUsage, name: Name, group: Group) -> int:
    """How often someone bears this name's "Mr." or "Miss" with a given name put in."""
    fuller = [other for other in group if other.words[1:] and other.title == name.title]
    return total(usage.count, fuller) if name.title in ("Mr", "Miss") else 0


def _titles_differ(name: Name, other: Name) -> bool:
    return other.title not in ("", name.title) and FAMILIAR_TITLES.isdisjoint((name.title, other.title))


def _is_narrators_alone(usage: NameUsage, name: Name, group: Group) -> bool:
    """Whether "I" keeps answering to this name, and hardly ever to theirs."""
    ours, theirs = (places_of(usage.narrator_called, names) for names in ([name], group))
    called = total(usage.addressed, group)
    return ours >= 5 and called >= 20 and 4 * theirs / called < ours / usage.addressed[name]


def _likeliest(usage: NameUsage, name: Name, groups: list[Group]) -> Group:
    """A short name mostly follows a fuller name of the same person."""
    if len(groups) == 1:
        return groups[0]
    places = usage.places[name]
    # Surnames are grouped later, but John is sooner John Hale if the book is full of Mr. Hale.
    known_as = [[*group, *_by_surname(usage, name, group)] for group in groups]
    follows = Counter(
        max(range(len(groups)), key=lambda index: _last_named(usage, known_as[index], at))
        for at in places[:: len(places) // MOST_PLACES + 1]
    )
    odds = [_likelihood(usage, name, group) * (2 + follows[n]) ** 0.5 for n, group in enumerate(known_as)]
    return groups[odds.index(max(odds))]


def _by_surname(usage: NameUsage, name: Name, group: Group) -> list[Name]:
    surname = group[0].words[-1:]
    titles = ("Miss",) if usage.gender(group) == "F" else ("", "Mr")
    forms = (Name(surname, title) for title in titles if name.words[-1:] != surname)
    return [form for form in forms if form not in group]


def _last_named(usage: NameUsage, group: Group, before: int) -> int:
    places = (usage.places[name] for name in group)
    return max((found[index - 1] for found in places if (index := bisect(found, before))), default=-1)


def _likelihood(usage: NameUsage, name: Name, group: Group) -> float:
    signs = (1 + between(usage.alike, [name], group)) / (1 + between(usage.apart, [name], group))
    # Tom is Tom Sawyer sooner than Mars Tom, but after "Mrs." or "Miss" an unknown word is likely a surname.
    is_given = name.title not in ("Mr", "Mrs", "Miss") or not GIVEN_NAMES.keys().isdisjoint(name.words)
    leads = is_given and name.words[:1] == group[0].words[:1]
    is_titled_so = name.title and any(other.title == name.title for other in group)
    return float((3 if leads else 1) * (4 if is_titled_so else 1) * signs * total(usage.count, group) ** 0.5)
