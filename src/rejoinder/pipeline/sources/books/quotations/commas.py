"""Whether the comma before a speech tag is the speaker's own, or only makes room for the tag."""

import re

DETERMINER = r"(?:the|an?|this|that|these|those|my|your|his|her|our|their|every|each|some|no|any|one|all)"
SUBJECT = r"(?:I|you|he|she|it|we|they|there)"
AUXILIARY = (
    r"(?:(?:is|are|was|were|has|have|had|does|did|would|should|could|must)(?:n['’]t)?"
    r"|am|will|won['’]t|shall|can(?:not|['’]t)?|may|might|seem(?:s|ed)|ought)"
)
# Words that stand apart from their sentence, and so keep their comma.
ASIDE = re.compile(
    r"(?i)(?:well|yes|no|oh|ah|why|now|come|look|see|here|there|nay|aye?|indeed|please|pray|however|besides"
    r"|still|sir|madam|ma['’]am|I say|you (?:see|know)|of course|no doubt|thank you"
    r"|very well|all right|\w+ly)"
)
ADDRESS = re.compile(r"(?i)(?:my |oh |good )+(?:dear|good|poor|lord|lady|boy|girl|child|friend|love|god)\b")
UNFINISHED = re.compile(
    r"(?i)\b(?:and|but|or|nor|because|if|although|unless|whether|which|whose|than|the|an?|my|your|our|their"
    r"|(?:^|(?<=and )|(?<=but ))(?:for|then|perhaps|yet|so))$"
)
OPINION = re.compile(
    r"(?i)\b(?:I|we)(?:['’]\w+)?(?: \w+(?:['’]t)?){0,2} (?:think|thought|suppose|believe|hope|wish"
    r"|wonder|fancy|fear|trust|expect|presume"
    r"|doubt|suspect|imagine|guess|reckon|daresay|dare say|sure|afraid)$"
)
LINKED = re.compile(rf"(?i)(?<!ever )(?:\b{SUBJECT}|\bthis|\bthat|\bwh(?:at|o|ere|y)) {AUXILIARY}(?: not)?$")
COMPLEMENT = re.compile(
    rf"that (?!{AUXILIARY}\b)|whether\b|to (?!be sure|tell the truth)|of (?!course)|than\b|about\b"
)
PREDICATE = re.compile(rf"(?:\w+ly |always |never )?{AUXILIARY}\b(?! (?:not )?{SUBJECT}\b)(?![^.!?;,]*\?)")
NOUN_PHRASE = re.compile(rf"(?i){DETERMINER}(?: (?!{AUXILIARY}\b|{SUBJECT}\b)[\w'’-]+){{1,5}}")
NEW_CLAUSE = re.compile(
    rf"(?:{SUBJECT}|{DETERMINER}|and|but|or|for|so|if|though|as|because|wh\w+|how|not|sir|madam|\w+ing|let|do)\b"
    rf"|{AUXILIARY}\b|[A-Z]"
)
CLAUSE_BREAK = re.compile(r"[.!?;:](?<!Mr.)(?<!Mrs.)(?<!Dr.)\s|—|--")
FENCE = re.compile(r"[—―–‒−─-]([.,;:])\s*$")  # Spanish sets the speech's own mark after the tag
REACH = 120


def before_a_tag(said: str, tag: str, resumed: str) -> str:
    """`said` as its speaker would write it, where a `tag` interrupts and the speech is then `resumed`."""
    if said[-1:].isalnum() and (fence := FENCE.search(tag[-6:])):
        return said + fence[1]
    if not said.endswith(",") or tag.rstrip().endswith(";"):
        return said
    sentence = CLAUSE_BREAK.split(said[-REACH:-1])[-1].strip()
    if resumed.lower().startswith(f"{sentence.rpartition(', ')[2].lower()} "):  # the speaker starts again
        return said
    return said[:-1] if _runs_on(sentence, resumed[:REACH]) else said


def _runs_on(sentence: str, resumed: str) -> bool:
    *earlier, clause = sentence.split(", ")
    if UNFINISHED.search(clause, clause.rfind(" ")):
        return not re.match(r"(?:if|as|when|though|sir|madam|my dear|of course|after all|by the)\b", resumed)
    if ASIDE.fullmatch(clause) or not all(map(ASIDE.fullmatch, earlier)):  # the comma may close a parenthesis
        return False
    if COMPLEMENT.match(resumed) or PREDICATE.match(resumed):
        return True
    if ADDRESS.match(clause):
        return False
    if OPINION.search(clause) or LINKED.search(clause):
        return not re.match(r"(?:and|but|or|for|so|though|sir|madam|my dear)\b", resumed)
    return bool(NOUN_PHRASE.fullmatch(clause)) and not NEW_CLAUSE.match(resumed)
