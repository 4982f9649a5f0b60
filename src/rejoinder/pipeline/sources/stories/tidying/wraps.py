"""Join the lines of prose that was wrapped to a width, and leave verse, lists and letters' heads alone.

A program breaks a line only because the next word would not fit. A writer breaks it anywhere.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

NARROWEST, WIDEST = 38, 135
SAMPLE = 3_000  # characters from which the width is judged
STANZA = 10  # lines, at most
SLACK = 0.8  # a line at least this share of the width is nearly full, as after editing or in print
LINE_END = re.compile(r"\n(?<=[^\n]\n)[^\n]")
RUNS_ON = re.compile(r"\n[a-z]")
ODD_BREAK = re.compile(r"""\n(?:(?<=[\s*=_~-]\n)|(?!["“‘'(]?[^\W_]))""")
PARAGRAPH_GAP = re.compile(r"(\n(?:[ \t]*+\n)++)")
ITEM = re.compile(r" *(?:\d{1,2}[.)]|[-*•]|\w+(?: \w+)?:|<\w+>|\[[\d:]+\]) ")  # of a list, a play or a chat
OPENERS, CLOSERS = "\"“‘'(_*", "\"”’'"
WORD = re.compile(r"\w+(?:-\w+)?")


def unwrapped(text: str) -> str:
    if not LINE_END.search(text):
        return text
    starts = [max(0, len(text) - SAMPLE) * place // 4 for place in (2, 1, 3)]  # one may fall in a poem
    if not (width := next(filter(None, (_width(text[at : at + SAMPLE]) for at in dict.fromkeys(starts))), 0)):
        return text
    parts = PARAGRAPH_GAP.split(text)
    page = _Page(text, width, spaced=text.count("\n") < 15 * len(parts) and len(parts) > 1)
    parts[::2] = [page.joined(block) if "\n" in block else block for block in parts[::2]]
    return "".join(parts)


def _width(text: str) -> int | None:
    """That of the lines which stop in mid-sentence, if they are of one width and most lines are so."""
    pairs = [pair for pair in pairwise(map(str.rstrip, text.split("\n"))) if all(pair)]
    broken = sorted(len(line) for line, after in pairs if after.lstrip()[0].islower())
    if len(broken) < max(2, len(pairs) / 5):
        return None
    width = broken[-1 - len(broken) // 20]
    even = sum(length >= SLACK * width for length in broken) >= 0.8 * len(broken)
    # Metre also makes lines even, but its lines end at a pause, and are short.
    paused = sum(line[-1] in ",;:.!?" for line, after in pairs if after.lstrip()[0].islower())
    is_verse = len(broken) > 4 and paused > 0.6 * len(broken)
    # Nor does a stanza end in a short line, as a paragraph does.
    in_stanzas = len(pairs) < STANZA * (text.count("\n\n") + 1)
    if not is_verse and (
        width < 55 or (in_stanzas and all(len(end) >= 0.7 * width for _, end in pairs[:-1]))
    ):
        is_verse = sum(_is_full(*pair, width) for pair in pairs) < 0.9 * len(broken)
    return width if even and not is_verse and NARROWEST <= width <= WIDEST else None


def _is_full(line: str, after: str, width: int) -> bool:
    return len(line) + 1 + len(after.split(None, 1)[0]) > width


def _all_full(pairs: list[tuple[str, str]], width: int) -> bool:
    return all(_is_full(line, after, width) for line, after in pairs if line and after)


@dataclass
class _Page:
    text: str
    width: int
    spaced: bool  # whether blank lines part its paragraphs

    def joined(self, block: str) -> str:
        lines = block.split("\n")
        has_items = bool(ITEM.match(block))
        if not has_items and self._is_plain(block, lines):
            return " ".join(lines)
        pairs = list(pairwise(map(str.rstrip, lines)))
        is_set_off = all(line.startswith(("  ", "\t")) for line in lines)
        is_cased = not any(after.lstrip()[:1].islower() for _, after in pairs)
        if is_cased and (is_set_off or not _all_full(pairs, self.width)):
            return block  # verse, a list or an address
        longest = max(map(len, lines))
        if len(lines) > 2 and longest < SLACK * self.width and not _all_full(pairs, longest):
            return block  # verse without capitals
        pieces, ending = [], lines[0]
        for (line, after), following in zip(pairs, lines[1:], strict=True):
            if line and after and not (has_items and ITEM.match(after)) and self._runs_on(line, after):
                pieces.append(self._ended(ending.rstrip(), after))
                ending = following.lstrip()
            else:
                pieces.append(ending + "\n")
                ending = following
        return "".join(pieces) + ending

    def _is_plain(self, block: str, lines: list[str]) -> bool:
        """Whether it is a paragraph with nothing to weigh, as most are."""
        lengths = list(map(len, lines[:-1]))
        is_even = SLACK * self.width <= min(lengths) and max(lengths) <= self.width / SLACK
        return self.spaced and is_even and bool(RUNS_ON.search(block)) and not ODD_BREAK.search(block)

    def _runs_on(self, line: str, after: str) -> bool:
        if len(line) > self.width / SLACK:
            return False
        start = after.lstrip()
        if start[0].islower():
            return len(line) >= 0.6 * self.width or _is_full(line, after, self.width)
        if len(after) - len(start) > len(line) - len(line.lstrip()) or not any(map(str.isalnum, start)):
            return False  # an indented paragraph, or a scene break
        if not any(map(str.isalnum, line)):
            return False
        if not self.spaced and line[-1] in ".!?" + CLOSERS:
            return _is_full(line, after, self.width) and not (line[-1] in CLOSERS and start[0] in OPENERS)
        return len(line) >= SLACK * self.width or _is_full(line, after, self.width)

    def _ended(self, line: str, after: str) -> str:
        """A word that was split loses its hyphen if the story spells it so elsewhere."""
        if line[-1] != "-" or not line[-2:-1].isalpha():
            return line + " "
        halves = WORD.findall(line[-40:])[-1:] + WORD.findall(after)[:1]
        return line[:-1] if "".join(halves).lower() in self._words else line

    @cached_property
    def _words(self) -> set[str]:
        return set(WORD.findall(self.text.lower()))
