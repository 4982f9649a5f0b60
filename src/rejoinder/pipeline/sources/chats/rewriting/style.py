"""Tell a character's reply from a model that steps out of the story, and find action beats."""

import re
from collections.abc import Sequence

from rejoinder.measures.repetition.by_design import without_fixtures
from rejoinder.measures.repetition.voices import voiced

NAME = r"[^\W\d_a-z][\w'’.-]{0,24}"
OPENING_LABEL = re.compile(
    rf"[\s*_#>\[]*([a-z]{{2,24}}|\{{\{{\w+\}}\}}|{NAME}(?: (?:the |of )?{NAME}){{0,2}})"
    r"(?: \([^()\n]{1,40}\))?[*_\]]*(?::(?=[\s*_\"“])|：)"
)
OTHER_SPEAKER = re.compile(
    r"^\W{0,4}(?:user|human|assistant|\{\{user\}\})\W{0,3}:|<\|\w+\|>|\[/?INST\]", re.I | re.M
)
AS_A_MODEL = re.compile(
    r"\b(?:as|i am|i'm) (?:just |only |merely )?an? (?:\w+[ -]){0,2}language model\b"
    r"|\bi(?: cannot| can't| won't|(?: am|'m) unable to) (?:\w+ ){1,3}(?:this|that) (?:request|role-?play)"
    r"|\bi (?:cannot|can't) (?:assist with that\b|(?:help|comply|continue) with th(?:at|is)\W*\Z)"
    r"|\bmy (?:training data|knowledge cut-?off)\b|言語モデル",
    re.IGNORECASE,
)
AS_AN_AI = re.compile(
    r"\b(?:as|i am|i'm) (?:just |only |merely )?an? (?:(?:helpful|text-based) )?"
    r"(?:ai|artificial intelligence|chatbot|virtual assistant|computer program)\b|AI(?:アシスタント)?として",
    re.IGNORECASE,
)
IS_A_MACHINE = re.compile(
    r"\b(?:you are|you're|is) (?:an?|the) (?:[\w'’-]+ ){0,3}"
    r"(?:ai|android|robot|computer|artificial intelligence)\b"
    r"(?! (?:assistant|language|model))|アンドロイド|ロボット",
    re.IGNORECASE,
)
PIECE = r"(?:reply|response|version|rewrite|draft|attempt|continuation|message|turn|scene)"
ABOUT_THE_TASK = re.compile(
    rf"\bhere(?:'s| is| are) (?:\w+[ ,-]+){{0,4}}{PIECE}[^.!?\n]{{0,80}}[:\n]"
    r"|\bhere(?: you go|(?:'s| is) (?:another|a \w+) take)[^.!?\n]{0,40}:\s*\n"
    rf"|\b(?:rewritten|revised|rephrased|reworded|in-character) (?:{PIECE}|text)\b"
    r"|\bword[ -](?:count|limit)\b|[(\[]\W{0,2}(?:\w+\.? )?~?\d+ words\W{0,2}[)\]]"
    r"|(?:^\W{0,3}|[(\[])(?:ooc|note|author's note)\W{0,3}:"
    r"|\b(?:stay|stayed|staying|remain|back|keep(?:ing)? \w+) in character\b"
    r"|\b(?:reply|response|draft) (?:was|has been) (?:rejected|too (?:short|long))\b|\bat \d+ words\b"
    r"|\b(?:keep|keeping|move|moving) the scene (?:going|moving|forward)\b"
    rf"|\b(?:this|my|the|your) (?:new |last |next |previous )?{PIECE} "
    r"(?:advances|avoids|keeps|maintains|is about \d)"
    r"|\b(?:advance|advances|advancing) the scene\b|\b(?:your|my) (?:\w+ )?draft\b"
    r"|\b(?:previous|last|future) responses?\b|\bmy responses\b|\bfor (?:the|your) feedback\b"
    r"|\blet me know if you(?:'d like| would like| want) (?:me to (?:rewrite|revise|continue)|any changes)"
    r"|^\W{0,3}(?:sure|okay|certainly|of course|understood)\b.{0,40}\bi(?:'ll| will) (?:re)?write\b.{0,80}:"
    r"|書き直し(?:た|まし)",
    re.IGNORECASE | re.MULTILINE,
)
CANNOT = r"i(?: can ?not| can't| won't| will not|(?: am|'m) (?:unable|not able|not going) to)"
REFUSAL = re.compile(
    rf"\b{CANNOT} (?:\w+ or )?(?:fulfill?|generate|create|write|produce|provide|continue"
    r"|(?:assist|help|comply) with|(?:engage|participate) in)(?: \w+){0,4}"
    r" (?:content|requests?|role-?play|scenario|conversation|story|scene|responses?)\b"
    rf"|\A\W*(?:i'm (?:\w+ )?sorry|i am sorry|sorry|i apologi[sz]e|unfortunately),? (?:but )?{CANNOT}"
    r" (?:(?:(?:help|assist)(?: you)? with|do|continue(?: with)?|go along with) th(?:at|is)(?: one)?"
    r"|continue|comply|assist)[.,]"
    r"|\bi(?:'m not| am not| don't feel| do not feel) comfortable (?:continuing|writing|creating|engaging"
    r"|role-?playing|generating|with this (?:request|role-?play|scenario))"
    r"|\b(?:(?:my|community|ethical) guidelines|(?:content|usage) (?:guidelines|polic(?:y|ies)))\b"
    r"|\b(?:steer|take|move) (?:the|this|our) (?:story|role-?play|scene) in a (?:different|new) direction",
    re.IGNORECASE,
)
SIGN_OFF = re.compile(
    r"\b(?:let me know (?:if|how|what|whether|where)|i hope (?:this|that) (?:helps|works|fits|is what)"
    r"|(?:feel free|don't hesitate) to (?:ask|let me|reach|tell me|continue|respond)"
    r"|(?:would|do) you (?:like|want) me to (?:continue|rewrite|revise|adjust|expand|go on with)"
    r"|how would you like (?:the story )?to (?:continue|proceed))\b",
    re.IGNORECASE,
)
PLACEHOLDER = re.compile(
    r"\{\{ ?\w+ ?\}\}|\{(?i:user|char)\}|<(?:USER|BOT|CHAR)>|\[(?i:(?:your|user'?s?) name|user)\]"
)
LATER_LABEL = re.compile(rf"\n[ \t*_]*({NAME}(?: {NAME})?)(?: \([^()\n]{{1,40}}\))?[*_]*:[*_]*[ \t]+\S")

STARRED = re.compile(r"(?<![*\w\\])\*(?![\s*])([^*\n]{2,600}?)(?<!\s)\*(?!\*)")
ACTION = re.compile(r"(?!(?:is|was|as|his|its|this|yes|us|always|yours|\w*thing)\b)[a-z]{2,}(?:s|ing)\b")
BEFORE_A_SENTENCE = re.compile(r'(?:\A|[\n.!?…"”~)。！？」])[ \t]*\Z')
CONTINUES = re.compile(r"[ ,]*[a-z]")


def out_of_character(draft: str, card: str, replaced: str) -> str | None:
    """What is wrong with the draft's style, worded for the model that wrote it."""
    plain = draft.replace("’", "'")
    if (label := OPENING_LABEL.match(draft)) and not _is_a_field(label[1], replaced):
        return f'It opened with the label "{label[1]}:". Begin with the reply itself.'
    if found := OTHER_SPEAKER.search(draft):
        return f'It held "{found[0].strip()}". Write your own turn only.'
    if found := AS_A_MODEL.search(plain) or (None if IS_A_MACHINE.search(card) else AS_AN_AI.search(plain)):
        return f'It broke character with "{found[0]}". Speak only as the character.'
    if found := ABOUT_THE_TASK.search(plain):
        return f'It commented on the task with "{found[0].strip()}". Give the reply and nothing else.'
    return None


def stock_wording(draft: str, earlier: Sequence[str]) -> str | None:
    """What marks a draft as an assistant's or a template's, where the earlier replies were a character's."""
    plain = draft.replace("’", "'")
    if found := PLACEHOLDER.search(plain):
        return f'It held the placeholder "{found[0]}". Use a name, or "you".'
    if found := REFUSAL.search(plain):
        return f'It refused, with "{found[0].strip()}". Reply as the character.'
    unquoted = "\n".join(part.text for part in voiced(plain) if part.voice != "quoted")
    if found := SIGN_OFF.search(unquoted):
        return f'It signed off as an assistant does, with "{found[0]}". End as the character would.'
    for label in LATER_LABEL.findall(plain):
        if not any(re.search(rf"{re.escape(label)}[*_]*:", text) for text in earlier):
            return f'It had a line for "{label}:". Write your own turn only, with no labels.'
    return None


def _is_a_field(label: str, replaced: str) -> bool:
    """Whether the chat's status block has this label, as in "Location: the mill"."""
    return any(
        f"{label}{colon}" in replaced and f"{label}{colon}" not in without_fixtures(replaced)
        for colon in (":", "：", "**:")
    )


def has_beats(text: str) -> bool:
    """Whether it has an *action in asterisks*. Bold type, a list and a *stressed* word are not actions."""
    return any(_is_a_beat(starred) for starred in STARRED.finditer(text))


def _is_a_beat(starred: re.Match[str]) -> bool:
    text, inside = starred.string, starred[1]
    opens = BEFORE_A_SENTENCE.search(text[max(0, starred.start() - 8) : starred.start()])
    runs_on = CONTINUES.match(text, starred.end())
    if ACTION.match(inside):
        return bool(opens or " " in inside or not (runs_on or text.startswith(tuple(".,!?"), starred.end())))
    return bool(opens and not (runs_on and inside.count(" ") < 2)) and not inside.endswith(":")
