"""A system line that says who is talking, so that the model does not learn to call every user Mr. Darcy."""

from collections.abc import Sequence

from rejoinder.pipeline.datasets.tagging.addresses import NO_NAMES, gender_of, name_words
from rejoinder.pipeline.datasets.tagging.traits import Look
from rejoinder.rows.records import Message

SURE = 0.9  # the least confidence in a speaker whom the row itself never names
LONGEST_NAME = 60


def has_third_party(looks: Sequence[Look]) -> bool:
    """Whether one speaker addresses two people, themselves, or someone not of the listener's gender."""
    for speaker, listener in ((looks[::2], looks[1].message), (looks[1::2], looks[0].message)):
        names = [name for look in speaker for name in look.addresses]
        if any(gender_of(name) not in ("", listener.get("gender") or gender_of(name)) for name in names):
            return True
        if any(_calls_by_own_name(name, speaker[0].message, listener) for name in names):
            return True
        if names and not set.intersection(*(set(name_words(name)) for name in names)):
            return True
    return False


def scene(looks: Sequence[Look], author: object) -> list[Message]:
    """The line, if the book gives anything to say."""
    user, assistant = _name(looks[::2], looks[1::2], True), _name(looks[1::2], looks[::2], False)
    if user and user == assistant:
        assistant = None
    who = ", ".join(filter(None, [assistant, user and f"talking with {user}"]))
    where = f"in a story by {author}" if _is_name(author) else ""
    if not who:
        return [{"role": "system", "content": f"You are a character {where}."}] if where else []
    return [{"role": "system", "content": f"You are {', '.join(filter(None, [who, where])).rstrip('.')}."}]


def _name(own: Sequence[Look], other: Sequence[Look], is_user: bool) -> str | None:
    """What the other calls them, since a reader of the row sees that, unless it belies a sure speaker.

    A title by which a reply calls the user always stands, since that is what the line is there to explain.
    """
    name = own[0].message.get("name")
    sure = name if _is_name(name) and 1 - min(look.doubt for look in own) >= SURE else None
    called = [address for look in other for address in look.addresses]
    if sure:
        known = set(name_words(sure))
        called = [
            one
            for one in called
            if known & {*name_words(one)} or (is_user and name_words(one) != one.split())
        ]
    return max(called, key=len, default=sure)


def _calls_by_own_name(name: str, speaker: Message, listener: Message) -> bool:
    own, theirs = ({*name_words(str(one.get("name", "")))} for one in (speaker, listener))
    words = {*name_words(name)}
    return words <= own and words.isdisjoint(theirs) and gender_of(name) in ("", speaker.get("gender"))


def _is_name(name: object) -> bool:
    """ "My aunt" is the narrator's, and would be the wrong person's here."""
    return (
        isinstance(name, str)
        and name[:1].isupper()
        and name not in NO_NAMES
        and len(name) <= LONGEST_NAME
        and name.isprintable()
    )
