"""Enough about speech tags to see where speech ends when no mark says so."""

import re

SAID = (
    "(?:said|says|asked|asks|cried|cries|replied|answered|exclaimed|returned|continued|whispered|murmured"
    "|muttered|added|inquired|enquired|observed|remarked|repeated|rejoined|retorted|shouted|called|began"
    "|demanded|resumed|pursued|interposed|interrupted|responded|urged|sighed|groaned|growled|laughed|quoth"
    "|stammered|faltered|pleaded|protested|declared|suggested|screamed|roared|sobbed|gasped|snapped|persisted"
    "|explained|echoed|ejaculated|insisted|agreed|thought|went on|broke in|put in)"
)
PERSON = r"(?:(?:Mrs?|Dr|St)\.?\s+)?[A-Z][\w’'-]*+(?:\s+[A-Z][\w’'-]*+){0,2}"
SOMEONE = rf"(?:he|she|they|all|another|(?:the|his|her|my|an?|old|uncle|aunt)(?:\s+[\w-]++){{1,2}}?|{PERSON})"
# "he said that..." reports speech and is no tag, so a pause or a word of manner must follow.
MANNER = (
    r"(?=\s*[,.;:]|\s*$|\s+(?:\w+ly|\w+ing|to|in|with|at|as|again|after|when"
    r"|and|from|for|of|then|somewhat|almost|(?:him|her)self)\b)"
)
ENGLISH = rf"{SAID}\s+(?:I\b|{SOMEONE}\b)|(?:I|{SOMEONE})\s+(?:\w+ly\s+)?(?!thought|says|asks){SAID}{MANNER}"
FRENCH = (
    r"(?:(?:se|lui|me|leur)\s+|s['’])?(?:(?:dit|fit|reprit|répondit|répondait|disait|(?:demand|écri|cri|répliqu"
    r"|ajout|murmur|répét|déclar|continu|observ|ripost|exclam|pens|affirm|balbuti|prononç|interroge|soupir"
    r"|hurl|insist|object|rican|grommel|propos)(?:a|ai|ait|èrent)|dirent|interrompit|conclut)\b|(?:dis|fis"
    r"|repris|répondis)-je|[a-zé]{3,}+(?<=a)(?:-t-(?:il|elle)(?=[,.]| en| avec| d)|(?<!cela)\s+[A-Z]))"
)
TAG = re.compile(rf"(?:{ENGLISH}|{FRENCH})")
TAG_AFTER_PAUSE = re.compile(rf"(?:[,?!…—]|\.\.\.|--)[_*]?\s+(?={TAG.pattern})")
SENTENCE_END = re.compile(r"[.?!:](?<!\bMr.)(?<!\bMrs.)(?<!\bDr.)(?<!\bSt.)(?<!\b[A-Z].)[.?!:]*+(?=\s|$)")
# Narration seldom has these, and speech seldom goes a sentence without one.
PERSONAL = re.compile(
    r"\b(?:I|me|my|we|us|our|[Yy]ou|[Yy]our|thou|thee|sir|is|are|am|has|will|shall|[Yy]es|[Oo]h)\b"
    r"|['’](?:t|ll|re|ve)\b|\b(?:[Jj]e?|[Tt]u|[Vv]ous|[Nn]ous|est)\b"
)
SPOKEN = re.compile(rf"[?!]|{PERSONAL.pattern}")
