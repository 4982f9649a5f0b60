"""The one gate that looks across chats: a set of repairs must not teach a new loop."""

from collections import Counter

from rejoinder.pipeline.sources.chats.rewriting.site import Site
from rejoinder.text.passage import Passage, covered, joined

PHRASE = 5  # words
FEW, SHARE = 3, 0.02  # a phrase may stand in 3 repairs, or in 2% of them: ordinary idioms stay below that
COPIED = 0.8  # a draft that is this much one earlier repair is a copy


class Cliches:
    """Which drafts are turned away depends on the order, so give them in a fixed one."""

    def __init__(self) -> None:
        self._uses = Counter[int]()
        self._last_use: dict[int, int] = {}
        self._repairs = 0

    def admit(self, draft: str, site: Site) -> str | None:
        """Count the draft as a repair, or else give the words that too many repairs hold already."""
        passage = Passage(site.spoken(draft))
        grams = passage.grams(PHRASE) or [hash(tuple(passage.units))]
        given = set(Passage(f"{site.card}\n{site.answers}").grams(PHRASE))  # names and titles, say
        most = max(FEW, SHARE * self._repairs)
        stock = joined(passage.runs((self._uses[g] >= most and g not in given for g in grams), PHRASE))
        sources = Counter(self._last_use[gram] for gram in grams if gram in self._last_use)
        if max(sources.values(), default=0) >= COPIED * len(grams):
            return " ".join(passage.text.split())
        if covered(stock):
            start, end = passage.spans([max(stock, key=lambda run: run[1] - run[0])])[0]
            return passage.text[start:end]
        self._uses.update(set(grams))
        self._last_use |= dict.fromkeys(grams, self._repairs)
        self._repairs += 1
        return None
