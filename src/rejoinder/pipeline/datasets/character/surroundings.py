"""Where a scene takes place and what leads into it, as far as the narration says."""

import re

from rejoinder.pipeline.datasets.character.telling import Sentence, Telling, sentences

LEAD_IN, LAST_WORDS = 450, 220  # characters
REACH = 7000  # characters before a scene that are read
NOWHERE = ("room", "chamber", "apartment", "brown study")

_PLACES = """room parlour parlor library study kitchen hall chamber apartment office lodgings cabin garden
    orchard shrubbery conservatory terrace veranda verandah balcony porch courtyard yard stable barn cellar
    attic garret nursery gallery corridor shop inn tavern hotel church churchyard chapel school theatre
    station platform carriage cab hansom coach train boat deck street lane park wood forest moor field meadow
    beach shore cottage hut cave tent bridge cafe café restaurant bar club studio laboratory cell prison"""
_GOING = "came|went|walked|ran|passed|stepped|hurried|shown|ushered|led|followed|drove|strolled|got|attended"
_BEING = "sat|sitting|seated|standing|walking|waiting|met|found|alone|assembled|arrived|was|were|back"
PLACE = re.compile(
    rf"\b(?:entered|entering|reached|(?:{_GOING})(?: \w+){{0,4}}? into"
    rf"|(?:{_BEING})(?: \w+){{0,3}}? (?:in|at|on)|up and down"
    r"|(?:came|went|returned|back|up|down|drove) to)"
    r" (?:(?P<article>the|a|an|his|her|our|my|their|(?:Mrs?\. )?[A-Z]\w+['’]s) (?:own )?"
    r"(?P<place>(?:(?!(?:of|in|to|and|same|next|other|whole)\b)[a-z]+ )?(?:[a-z]+-|bed|school)?"
    rf"(?:{'|'.join(_PLACES.split())}))"
    r"|(?P<named>(?:[A-Z]\w+ ){1,2}(?:Street|Square|Road|Lane|Hall|House|Park|Lodge|Abbey|Castle|Inn|Hotel)))"
    r"(?![-\w'’]| (?:door|window|table|gate|wall|of|below|above|beneath|outside))"
)
UNREAL = re.compile(
    r"\b(?:had|would|should|could|might|if|not|never|often|used to|thought|remembered|like|heard|look\w*"
    r"|glanc\w+|star\w+|gaz\w+|whom?|which|peep\w*|when)\b"
)
LEANING = re.compile(r"(?:He|She|His|Her|Then|But|And|So|Yet|For|Finally|This|That|These|Such)\b")
LEAVING = re.compile(
    r"(?i)\b(?:(?<!his )(?<!her )(?<!my )(?<!the )left|quitted|drove|arrived|followed|passed|proceeded|led"
    r"|(?:set|went|walked|ran|hurried|came|returned|got) (?:out|off|away|home|up|down|back|to|through"
    r"|into)\w*"
    r"|reached the|(?:next|following|one|in the) (?:day|morning|evening|afternoon|night)|later|afterwards)\b"
)


def place_of(telling: Telling, at: int) -> str | None:
    """The last place that someone entered or was in, unless anyone has moved since. A wrong one misleads."""
    for sentence in _looking_back(telling, at):
        found = _last_place(sentence.text)
        if LEAVING.search(sentence.text, found.end() if found else 0):
            break
        if found:
            article = found["article"] or ""
            kept = article if article in ("a", "an") or article.endswith(("'s", "’s")) else "the"
            return found["named"] or f"{kept} {found['place']}"
    return None


def last_whereabouts(telling: Telling, at: int) -> str:
    """The last sentence that puts someone somewhere. It is true even if they have moved since."""
    placed = (one for one in _looking_back(telling, at) if _last_place(one.text))
    told = next(map(telling.told, placed), None) or ""
    return told if len(told) <= LEAD_IN * 2 / 3 else ""


def _looking_back(telling: Telling, at: int) -> list[Sentence]:
    return list(telling.narration(max(telling.section_start(at), at - REACH), at))[::-1]


def _last_place(text: str) -> re.Match[str] | None:
    real = (found for found in PLACE.finditer(text) if not UNREAL.search(text, 0, found.end()))
    return next(reversed([found for found in real if found["place"] not in NOWHERE]), None)


def lead_in(telling: Telling, at: int) -> str:
    """The last whole sentences of narration before a speech and since the one before it."""
    before = telling.speech_before(at)
    since = max(before.end if before else telling.section_start(at), at - REACH)
    told = list(telling.narration(since, at))
    if told and not telling.told(told[-1]):  # "Then she said:"
        told.pop()
    kept: list[str] = []
    for text in map(telling.told, reversed(told)):
        if not text or len(text) + sum(map(len, kept)) > LEAD_IN * (1 if kept else 1.5):
            break
        kept.insert(0, text)
    first = next((index for index, text in enumerate(kept) if not LEANING.match(text)), 0)
    return " ".join(kept[first:])


def ending(text: str, most: int = LAST_WORDS) -> str:
    """As many of a text's last sentences as fit, and at least one."""
    kept = ""
    for sentence in reversed(sentences(text)):
        if kept and len(kept) + len(sentence) > most:
            break
        kept = f"{sentence} {kept}"
    return kept.strip()
