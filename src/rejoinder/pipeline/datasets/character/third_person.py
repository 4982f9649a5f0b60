"""Retell a narrator's sentences about "I" as sentences about them."""

import re
from collections.abc import Container

FIRST_PERSON = re.compile(
    r"\b(?:I|[Mm]e|[Mm]y|[Mm]yself|(?<![Tt]he )(?<!\ba )mine|[Ww]e|us|[Oo]ur(?:s|selves)?)\b"
)
SECOND_PERSON = re.compile(r"(?i)\b(?:you|your|yours|yourself|reader)\b")
PRONOUN = re.compile(rf"{FIRST_PERSON.pattern}|\b(?i:he|him|his|she|her)\b|\b[A-Z][a-z]+")
IRREGULAR_PAST = """was had did could would should might took sat stood shook gave came made rose drew went
    saw felt found knew thought told said heard got ran began put left held kept lay laid met read spoke
    threw brought caught fell sprang set bent bore broke became lost led lit sent slept woke wrote leant
    drove rode understood forgot ate drank paid sought struck swung tore withdrew let shut hung knelt
    meant"""
# Only in the past is a verb the same after "I" and "he". The present is mostly the narrator's aside, too.
NOT_PAST = re.compile(
    r"\bI\b(?!(?:\s+(?:\w+ly|then|now|never|soon|still|also|often|always|at\s+once|again|too|both|all))?"
    rf"\s+(?:\w+[^e\W]ed|\w*(?:agreed|freed)|were|{'|'.join(IRREGULAR_PAST.split())})(?:n['’]t)?\b)"
)
PLURAL = {"we": "they", "us": "them", "our": "their", "ours": "theirs", "ourselves": "themselves"}
SINGULAR = {
    "M": {"i": "he", "me": "him", "my": "his", "mine": "his", "myself": "himself"},
    "F": {"i": "she", "me": "her", "my": "her", "mine": "hers", "myself": "herself"},
}


def retold(
    sentence: str, name: str | None, gender: str | None, rivals: Container[str] = (), is_actor: bool = False
) -> str | None:
    """None if it cannot be retold. `name` is the narrator's, and `is_actor` says that they need no naming.

    Otherwise they are named at first, and again after any of the `rivals`, who could be "he" or "she" too.
    A sentence that would name them twice reads as if it were about two people, and so is not retold.
    """
    if SECOND_PERSON.search(sentence):
        return None
    if not FIRST_PERSON.search(sentence):
        return sentence
    if not name or NOT_PAST.search(sentence):
        return None
    pronouns, pieces, at, is_subject = SINGULAR.get(gender or "", {}), list[str](), 0, is_actor
    for found in PRONOUN.finditer(sentence):
        word = found[0].lower()
        if not FIRST_PERSON.fullmatch(found[0]):
            is_subject = is_actor or (is_subject and word not in pronouns.values() and word not in rivals)
            continue
        if word in PLURAL:
            new = PLURAL[word]
        elif word == "myself" and not sentence.endswith((" and ", ", "), 0, found.start()):
            new = pronouns.get(word, "themself")
        else:
            new = pronouns[word] if is_subject and pronouns else name + "’s" * (word in ("my", "mine"))
            is_subject = True
        opens = not found.start() or (sentence.endswith((". ", "! ", "? "), 0, found.start()))
        pieces += sentence[at : found.start()], new[0].upper() + new[1:] if opens else new
        at = found.end()
    told = "".join([*pieces, sentence[at:]])
    return told if len(re.findall(rf"\b{re.escape(name)}\b", told)) < 2 else None
