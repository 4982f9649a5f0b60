"""Lines that a site or an author put around a story: navigation, bylines, notes, pleas and addresses.

No library knows these, so they are patterns, for English. All but navigation are looked for only near
the two ends, and never in speech, so that a character may still say "Please vote".
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator

from rejoinder.pipeline.sources.stories.tidying.mail import ADDRESS

REACH = 3  # lines of story, such as a title, past which the search from an end stops
PROSE = 200  # characters: it stops at once at a line of story this long
LONGEST_NOTE = 1_500


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


MENU_WORDS = (
    "previous prev next first last chapter chapters page part story stories index home contents table of toc "
    "back to top the main menu log in login sign up register search share this report bookmark print skip "
    "content go return list entire work comments comment reviews reply quote like tweet facebook twitter "
    "email download about contact us forum archive browse help faq on post continue reading read more "
    "advertisement privacy policy terms by author"
)
MENU = frozenset(MENU_WORDS.split())
MENU_PHRASE = _any(
    r"\b(?:prev(?:ious)?|next) (?:chapter|page|part|story|post)|\bprev(?:ious)?\b.*\bnext\b",
    r"\b(?:back|return|skip) to (?:the )?(?:top|index|main|content|stor)|\b(?:share|report) this\b",
    r"continue reading|^\W*advertisement\W*$|\w *[|»•·] *\w.*[|»•·]|<< *\w|\w *>>|[←→]",
)
# A line that may be navigation, wherever it stands.
MAYBE_MENU = re.compile(r"\n[ <«←\[(|]{0,9}(?:Prev|PREV|Next|NEXT|Back to|Advert|ADVERT|Home *[|»>]|Index)")
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
WHEN = rf"(?:\d+ \w+ ago|\d\d:\d\d|\d+[/.-]\d+[/.-]\d+|{MONTH} \d|\d {MONTH})"
HEADER = _any(
    r"(?:story )?(?:title|author|rating|rated|fandoms?|pairings?|genres?|categor(?:y|ies)|keywords|summary"
    r"|(?:additional )?tags|synopsis|(?:content|archive|trigger) warnings?|warnings|word count|spoilers"
    r"|characters|relationships?|beta|archive)[*_]* ?:",
    r"(?:words|chapters|posts|views|hits|kudos|reviews|favs|follows|reputation|likes) ?: ?[\d,/?]+(?:\W|$)",
    rf"(?:joined|join date|registered|published|updated|posted)(?: on)? ?: ?.{{0,12}}(?:{WHEN}|\d{{4}})",
    rf"(?:originally |last )?(?:posted|post|submitted|edited|uploaded|published) (?:by|on|at|\d)"
    rf".{{0,60}}{WHEN}.{{0,50}}$",
    r"(?:originally )?(?:posted|submitted|uploaded) by:? \S+(?: \S+)?$",
    rf"by \S+ (?:on|»|·|-) .{{0,12}}{WHEN}.{{0,30}}$",
    rf"(?:on .{{0,30}}{WHEN}|in article <).{{0,120}} (?:wrote|writes):$",
    r"(?:-+ ?)(?:original|forwarded) message ?-+$",
)
LABELLED_NOTE = _any(
    r"(?:a/n|a\.n\.|author['’]?s?['’]? notes?|disclaimer|edit(?: ?\d)?|feedback)[*_]* ?(?:[:–—]|- )",
    r"(?:copyright|©|\(c\)) ?(?:©|\(c\))? ?(?:19|20)\d\d",
    r"sent from my \w+(?: \w+)?\W*$",
)
RESPONSE = r"(?:(?:up)?vote|review|comment|rate|subscribe|follow|like|share|fav(?:ou?rite)?|reblog)"
RESPONSES = rf"{RESPONSE}(?:(?:,| and| or| &|/|, and) ?{RESPONSE})+"
# A plea asks the reader outright, in a sentence of its own.
PLEA = _any(
    r"(?:^|[.!?,:(] ?)(?:please|pls|plz|(?:don['’]?t forget|remember|be sure|feel free) to),? "
    rf"(?:read (?:and|&) )?(?:{RESPONSES}|(?:(?:up)?vote|review|comment|rate|subscribe|r ?& ?r)"
    r"(?= ?(?:[!.:)]|$|if you|below|and (?:tell|let)|(?:for |on )?(?:this|my|the) (?:story|chapter|fic)))"
    r"|(?:leave|drop|send)(?: me)? (?:a |some |your )?(?:review|comment|kudos|feedback))",
    rf"^\W*{RESPONSES}\W*$|^\W*(?:read (?:and|&) review|r ?& ?r)\b",
    r"(?:^|[.!?,(] ?)thank(?:s| you)(?: all| guys)?(?: so much| very much)? for "
    r"(?:reading(?= ?(?:[!.,:)]|$|and |this (?:story|chapter|far)|my stor))"
    r"|the (?:gold|prompt|reviews|upvotes))",
    r"\b(?:if|hope) you(?: all| guys)? (?:liked?|enjoy(?:ed)?) (?:this|the|my) (?:story|chapter|fic|writing)",
    r"^\W*(?:i )?hope you(?: all| guys)? (?:liked?|enjoy(?:ed)?)(?: it| this)? ?(?:!|:\))",
    r"\b(?:feedback|reviews|comments|critiques?|criticism|concrit) (?:(?:is|are|would be) )?(?:\w+ ){0,2}"
    r"(?:welcomed?|appreciated)(?: ?[!.:)]|$| at )",
    r"\b(?:my|on) (?:patreon|ko-fi|subreddit|wattpad)\b|(?<![\w/])/?r/\w{3,}|\ball rights reserved\b",
)
INVITATION = _any(
    r"^\W*(?:by|source)\b|\b(?:me|us|my|author|comments|feedback|stories|posted|visit|copyright)\b"
)
SPEECH = re.compile(r"""^\W{0,3}["“‘'«—]|[,.!?]["”]""")
FRAME = " \t*_#>^~([\\"  # what a note may be wrapped in
RULE = re.compile(r"[\W_]*")


def without_boilerplate(text: str, leave: Container[str]) -> tuple[str, Counter[str]]:
    """The text, and the characters of each kind that were cut."""
    lines = text.split("\n")
    places = range(len(lines))
    cuts = dict(_from_end(lines, places, leave)) | dict(_from_end(lines, reversed(places), leave))
    if "navigation" not in leave and MAYBE_MENU.search(text):
        cuts |= {place: "navigation" for place, line in enumerate(lines) if _is_menu(line)}
    # A title is the story's own, unless it is one field among others.
    if not cuts or (len(cuts) == 1 and lines[min(cuts)].lstrip(FRAME).startswith("Title")):
        return text, Counter()
    sizes = Counter[str]()
    kept: list[str] = []
    for place, line in enumerate(lines):
        if place in cuts:
            sizes[cuts[place]] += len(line)
        elif line.strip() or place - 1 not in cuts or (kept and kept[-1].strip()):
            kept.append(line)
    return "\n".join(kept), sizes


def _from_end(lines: list[str], places: Iterable[int], leave: Container[str]) -> Iterator[tuple[int, str]]:
    """The lines to cut, from one end inwards. A rule that sets one off from the story goes with it."""
    passed, last = 0, None
    rules: list[int] = []
    for place in places:
        if not (line := lines[place].strip()):
            continue
        if RULE.fullmatch(line):
            rules.append(place)
            continue
        kind = _kind(line)
        kind = None if kind in leave else kind
        if beside := kind or last:
            yield from ((rule, beside) for rule in rules)
        rules, last = [], kind
        if kind:
            yield place, kind
        elif (passed := passed + 1) >= REACH or len(line) > PROSE:
            return


def _kind(line: str) -> str | None:
    if len(line) > LONGEST_NOTE:
        return None
    bare = line.lstrip(FRAME)
    if _is_menu(line):
        return "navigation"
    if LABELLED_NOTE.match(bare):
        return "note"
    if HEADER.match(bare):
        return "header"
    if len(line) > 2 * PROSE or SPEECH.search(line):
        return None
    if PLEA.search(bare):
        return "note"
    is_letterhead = re.match(r"(?:from|to|cc):", bare, re.IGNORECASE)
    if ADDRESS.search(line) and not is_letterhead and (len(line.split()) <= 5 or INVITATION.search(line)):
        return "address"
    return None


def _is_menu(line: str) -> bool:
    if len(line) > PROSE or line.rstrip().endswith((".", "?", "!", ",", '"', "”", "’")):
        return False
    return MENU.issuperset(re.findall(r"[^\W\d_]+", line.lower())) and bool(MENU_PHRASE.search(line))
