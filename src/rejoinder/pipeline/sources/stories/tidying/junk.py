"""What a scraper saved that is no story at all."""

import re

from rejoinder.text.passage import count_words

LONGEST_NOTICE = 1_200  # characters; a longer text that quotes an error is a story about one
# Each must open a line or a sentence.
ERROR_PAGE = re.compile(
    r"(?:^|[.!] )\W{0,4}(?:(?:error|http|oops|sorry)\W{1,3}){0,2}(?:"
    r"[45]\d\d\W{1,3}(?:error|(?:page |file )?not found|forbidden|unauthori[sz]ed|bad (?:gateway|request)"
    r"|internal server|service (?:temporarily )?unavailable|gateway time|too many requests|that.s an error)"
    r"|(?:error(?: code)?:? \d{3,4}|(?:page|story|file) not found|access denied|internal server error"
    r"|just a moment\.\.\.|attention required!.*)\W*$"
    r"|the (?:requested (?:url|page|resource)|page (?:that )?you(?:.re| are| were)? (?:looking|requested))"
    r"|(?:please |you need to )?(?:enable|turn on) (?:javascript|cookies)|javascript is (?:disabled|required)"
    r"|checking (?:your browser|if the site)|(?:please )?verify(?:ing)? (?:that )?you are (?:a )?human"
    r"|you (?:must|need to) (?:be logged|log|sign) ?in to"
    r"|(?:please )?(?:log|sign) ?in to (?:continue|read|view)"
    r"|you (?:do not|don.t) have permission to (?:access|view)"
    r"|this (?:site|domain) (?:is for sale|can.t be))",
    re.IGNORECASE | re.MULTILINE,
)
# A very short story may open with such words, but it does not go on about the web.
OF_THE_WEB = re.compile(
    r"\b(?:[45]\d\d|server|browser|cookies|javascript|url|(?:web)?site|page|domain|http|cloudflare|account"
    r"|(?:log|sign)(?:ged)? ?in|ray id|captcha)\b",
    re.IGNORECASE,
)
LAYOUT = re.compile(r"^[^\w\n]{0,120}$|^_{1,120}$|[ \t]{2,}", re.MULTILINE)  # rules and indents
STUB = re.compile(
    r"(?:^|[.!] )\W{0,4}(?:sorry\W{1,3})?(?:lorem ipsum dolor"
    r"|(?:this (?:story|work|chapter|post|content|fic|page)|the (?:story|chapter|fic)) (?:has been|was|is) "
    r"(?:removed|deleted|taken down|moved|unpublished|no longer available|on hiatus|under construction"
    r"|only available to))",
    re.IGNORECASE | re.MULTILINE,
)
PROBES, PROBE_LENGTH = 12, 32
# So many probes must each occur so often. A ballad's refrain, or a story pasted twice, stays under both.
REPEATS = ((PROBES // 3, 15), (PROBES - 1, 4))


def junk_reason(text: str, min_words: int) -> str | None:
    if len(text) <= LONGEST_NOTICE and not re.search(r"[,.!?][\"”]", text):
        if ERROR_PAGE.search(text) and OF_THE_WEB.search(text):
            return "error_page"
        if STUB.search(text):
            return "stub"
    if _repeats_itself(text) and _repeats_itself(LAYOUT.sub("", text)):
        return "repetition"
    is_short = len(text.split(None, 2 * min_words)) <= 2 * min_words and count_words(text) < min_words
    return "stub" if is_short else None


def _repeats_itself(text: str) -> bool:
    if (last := len(text) - PROBE_LENGTH) < 4 * PROBE_LENGTH:
        return False
    starts = (last * (2 * n + 1) // (2 * PROBES) for n in range(PROBES))
    counts = [text.count(text[start : start + PROBE_LENGTH]) for start in starts]
    return any(sum(count >= times for count in counts) >= probes for probes, times in REPEATS)
