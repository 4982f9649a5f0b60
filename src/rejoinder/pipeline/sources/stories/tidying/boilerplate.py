"""Lines that a site or an author put around a story: navigation, bylines, notes, pleas and addresses.

No library knows these, so they are patterns, for English. All but navigation are looked for only near
the two ends, and never in speech, so that a character may still say "Please vote".
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator

from rejoinder.pipeline.sources.stories.tidying.mail import ADDRESS, gives_address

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
CHAPTER_TITLE = re.compile(r"\W*(?:(?:chapter|part) \d+[.:]? (?:[-–—] )?)?the [\w ]+\W*", re.IGNORECASE)
# A line that may be navigation, wherever it stands.
MAYBE_MENU = re.compile(r"\n[ <«←\[(|]{0,9}(?:Prev|PREV|Next|NEXT|Back to|Advert|ADVERT|Home *[|»>]|Index)")
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
WHEN = rf"(?:\d+ \w+ ago|\d\d:\d\d|\d+[/.-]\d+[/.-]\d+|{MONTH} \d|\d {MONTH})"
# A play, a log or a report within a story may have any one of these, so they go only beside something else.
FIELD = _any(
    r"(?:story )?(?:title|rated|categor(?:y|ies)|summary|synopsis|warnings|spoilers|characters|relationships?"
    r"|beta|archive)[*_]* ?:"
)
BYLINE = _any(r"(?:story )?(?:author|rating)[*_]* ?:")  # only above the story
HEADER = _any(
    r"(?:story )?(?:fandoms?|pairings?|genres?|keywords|(?:additional )?tags|word count"
    r"|(?:content|archive|trigger) warnings?)[*_]* ?:",
    r"(?:words|chapters|posts|views|hits|kudos|reviews|favs|follows|reputation|likes) ?: ?[\d,/?]+(?:\W|$)",
    rf"(?:joined|join date|registered|published|updated|posted)(?: on)? ?: ?.{{0,12}}(?:{WHEN}|\d{{4}})",
    rf"(?:originally |last )?(?:posted|post|submitted|edited|uploaded|published) (?:by|on|at|\d)"
    rf".{{0,60}}{WHEN}(?!.*, [a-z]+ [a-z]+ ).{{0,50}}$",
    r"(?:originally )?(?:posted|submitted|uploaded) by:? \S+(?: \S+)?$",
    rf"by \S+ (?:on|»|·|-) .{{0,12}}{WHEN}.{{0,30}}$",
    rf"(?:on .{{0,30}}{WHEN}|in article <).{{0,120}} (?:wrote|writes):$",
    r"(?:-+ ?)(?:original|forwarded) message ?-+$",
)
LABELLED_NOTE = _any(
    r"(?:a/n|a\.n\.|author['’]?s?['’]? notes?)[*_]* ?(?:[:–—]|- )",
    r"(?:copyright|©|\(c\)) ?(?:©|\(c\))? ?(?:19|20)\d\d",
    r"sent from my (?:i?phone|ipad|android|blackberry|samsung|galaxy|mobile)(?: \w+)?\W*$",
)
# A narrator may write these labels too, but does not talk shop after them.
ASIDE = _any(r"(?:disclaimer|edit(?: ?\d)?|feedback)[*_]* ?(?:[:–—]|- )")
SHOP_TALK = _any(
    r"\b(?:chapters?|(?:fan ?)?fics?|(?:fan ?)?fiction\w*|updat(?:es?|ing)|typos?|grammar|spelling|formatting"
    r"|characters|copyright\w*|upvotes?|reviews|comments|you guys|first story|prompt|not mine|belongs? to"
    r"|(?:not|don['’]?t) own|own nothing|(?:the|for) gold|yes,? please|welcome|appreciated)\b|[:;]-?[)D]"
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
    r"\b(?:if|hope) you(?: all| guys)? (?:liked?|enjoy(?:ed)?) (?:this|the|my) (?:story|chapter|fic|writing)"
    rf"(?: ?(?:[!.:)]|$)|[^.!?]*\b(?:{RESPONSE}|please|check out|let me know|consider|more|as much as))",
    r"^\W*(?:i )?hope you(?: all| guys)? (?:liked?|enjoy(?:ed)?)(?: it| this)? ?(?:!|:\))",
    r"(?:^|[.!?,(] ?)(?:(?:any|all|and|or|your|constructive|comments|feedback) ){0,4}"
    r"(?:feedback|reviews|comments|critiques?|criticism|concrit) (?:(?:is|are|would be) )?"
    r"(?:(?!not|never)\w+ ){0,2}(?:welcomed?|appreciated)(?: ?[!.:)]|$| at )",
    r"\b(?:my|me on) (?:patreon|ko-fi|subreddit|wattpad)\b|(?:^|[.!] )all rights reserved\b",
    r"(?:^|\b(?:more|check out|subscribe|visit|join|stories)\b[^.!?]{0,40}(?<![\w/]))/?r/\w{3,}",
)
SENTENCE_GAP = re.compile(r"(?<=[.!?]) +(?=\w)")
SPEECH = re.compile(r"""^\W{0,3}["“‘'«—]|[,.!?]["”]""")
DIALOGUE = re.compile(r""",["”] (?:\w+ ){0,2}(?:said|asked)\b""")
FRAME = " \t*_#>^~([\\"  # what a note may be wrapped in
RULE = re.compile(r"""(?:[^\w"“”?!…]|_)*""")  # a silence such as “…” is none


def without_boilerplate(text: str, leave: Container[str]) -> tuple[str, Counter[str]]:
    """The text, and the characters of each kind that were cut."""
    lines = text.split("\n")
    places = range(len(lines))
    cuts = dict(_from_end(lines, places, leave, is_top=True))
    cuts = cuts if _are_sure([lines[place] for place in cuts]) else {}
    cuts |= dict(_from_end(lines, reversed(places), leave, is_top=False))
    if "navigation" not in leave and MAYBE_MENU.search(text):
        cuts |= {place: "navigation" for place, line in enumerate(lines) if _is_menu(line)}
    if not cuts:
        return text, Counter()
    sizes = Counter[str]()
    kept: list[str] = []
    for place, line in enumerate(lines):
        if place in cuts:
            sizes[cuts[place]] += len(line)
        elif line.strip() or place - 1 not in cuts or (kept and kept[-1].strip()):
            kept.append(line)
    return "\n".join(kept), sizes


def _are_sure(lines: list[str]) -> bool:
    """A field, such as the title, is the story's own unless it is one among others."""
    fields = [FIELD.match(line.strip().lstrip(FRAME)) for line in lines if not RULE.fullmatch(line)]
    return len({field[0] for field in fields if field}) > 1 or not all(fields)


def _from_end(
    lines: list[str], places: Iterable[int], leave: Container[str], is_top: bool
) -> Iterator[tuple[int, str]]:
    """The lines to cut, from one end inwards. A rule that sets one off from the story goes with it."""
    passed, last = 0, None
    rules: list[int] = []
    for place in places:
        if not (line := lines[place].strip()):
            continue
        if RULE.fullmatch(line):
            rules.append(place)
            continue
        kind = _kind(line, is_top)
        if kind in leave or (kind == "note" and not is_top and _is_quoted(lines, place)):
            kind = None
        if beside := kind or last:
            yield from ((rule, beside) for rule in rules)
        rules, last = [], kind
        if kind:
            yield place, kind
        elif (passed := passed + 1) >= REACH or len(line) > PROSE:
            return


def _is_quoted(lines: list[str], place: int) -> bool:
    """Whether a sentence of the story leads up to the line, as to the words on a sign."""
    before = "".join(lines[max(0, place - 2) : place]).rstrip()
    return before.endswith(":") and len(before.split()) > 3


def _kind(line: str, is_top: bool) -> str | None:
    if len(line) > LONGEST_NOTE:
        return None
    bare = line.lstrip(FRAME)
    if _is_menu(line):
        return "navigation"
    if LABELLED_NOTE.match(bare) or (ASIDE.match(bare) and (SHOP_TALK.search(bare) or ADDRESS.search(bare))):
        return None if DIALOGUE.search(line) else "note"  # the story may begin on the note's line
    if HEADER.match(bare) or (is_top and (FIELD.match(bare) or BYLINE.match(bare))):
        return "header"
    if len(line) > 2 * PROSE or SPEECH.search(line):
        return None
    if _is_plea(bare):
        return "note"
    is_letterhead = re.match(r"(?:from|to|cc):", bare, re.IGNORECASE)
    return "address" if gives_address(line) and not is_letterhead else None


def _is_plea(line: str) -> bool:
    """A letter may thank its reader too, and a story's last paragraph may run on into a plea."""
    if not PLEA.search(line):
        return False
    first, *_ = sentences = SENTENCE_GAP.split(line)
    others = [sentence for sentence in sentences if not PLEA.search(sentence)]
    is_hailed = first not in others and first.endswith("!")
    return is_hailed or all(SHOP_TALK.search(s) or ADDRESS.search(s) or len(s.split()) < 3 for s in others)


def _is_menu(line: str) -> bool:
    if len(line) > PROSE or line.rstrip().endswith((".", "?", "!", ",", '"', "”", "’")):
        return False
    if CHAPTER_TITLE.fullmatch(line):
        return False
    return MENU.issuperset(re.findall(r"[^\W\d_]+", line.lower())) and bool(MENU_PHRASE.search(line))
