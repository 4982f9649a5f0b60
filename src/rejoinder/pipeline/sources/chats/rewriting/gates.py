"""What a draft must clear to be accepted. Each gate words its objection for the model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, model_validator

from rejoinder.measures.repetition.detector import KINDS, WORD_FOR_WORD, History
from rejoinder.measures.sense.readability import is_english
from rejoinder.measures.sense.sense_model import SenseModel
from rejoinder.pipeline.sources.chats.fit import Fit, fits
from rejoinder.pipeline.sources.chats.loop_settings import FindsSites
from rejoinder.pipeline.sources.chats.rewriting.contradiction import contradicts, folder_of_inference
from rejoinder.pipeline.sources.chats.rewriting.fixtures import missing_from
from rejoinder.pipeline.sources.chats.rewriting.site import Site
from rejoinder.pipeline.sources.chats.rewriting.style import has_beats, out_of_character, stock_wording
from rejoinder.text.passage import Span, count_words, covered, letters_per_word, shared_spans

QUOTED = 120  # characters of a repeated stretch that the model is shown
WRONG_LANGUAGE = "It was in the wrong language. Use the language of the conversation."
CURES = {
    "impersonation": "Write nothing that the user says or does.",
    "paraphrase": "Make no point that you have made before.",
    "shape": "Open and close differently from your recent replies.",
}


class Gates(FindsSites):
    """Loops, and the gates that a draft must clear"""

    style: bool = True
    """Reject a draft that opens with "Name:", breaks character, refuses, or comments on the task."""
    keep_format: bool = True
    """Reject a draft that lacks the chat's status block, or a line that its card demands."""
    consistent: bool = True
    """Reject a draft that denies what the user has just said. Its model is a download of 330 MB."""
    variety: bool = True
    """Drop a repair that copies another, or holds a phrase that many others do."""
    min_length: float = Field(0.4, ge=0)
    """The shortest draft, as a multiple of the replaced turn."""
    max_length: float = Field(2.5, gt=0, le=100)
    """The longest draft, as a multiple of the replaced turn."""
    max_overlap: float = Field(0.35, gt=0)
    """A draft's Jaccard similarity with every earlier assistant turn must be below this."""
    detect: bool = True
    """Reject a draft in which the default rule finds a loop, or that is mostly the user's words."""
    beats: Literal["match", "always", "never", "any"] = "match"
    """Whether a draft must have *asterisk actions*. "match": if and only if its conversation uses them."""

    @model_validator(mode="after")
    def _lengths_are_in_order(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError("min_length is above max_length, so no draft could pass")
        return self

    def wants_beats(self, site: Site) -> bool | None:
        return {"match": site.uses_beats, "always": True, "never": False, "any": None}[self.beats]

    def objections(self, draft: str, site: Site, instruction: str = "") -> dict[str, str]:
        """The gates that the draft fails, and why."""
        return self.judge([(draft, site)], instruction)[0]

    def judge(self, drafts: Sequence[tuple[str, Site]], instruction: str = "") -> list[dict[str, str]]:
        """The objections to each draft. The gates come in three rounds, and one that fails ends them."""
        drafts = [(draft, replace(site, ignored=self.ignored)) for draft, site in drafts]
        found = [self._by_wording(*one, instruction) or self._by_content(*one) for one in drafts]
        standing = [one for one, objections in zip(drafts, found, strict=True) if not objections]
        by_sense = iter(self._by_sense(standing))
        return [objections or next(by_sense) for objections in found]

    def set_up(self) -> None:
        """Find the encoders now, so that a missing network shows before any call is paid for."""
        if model := self.sensing.model():
            model.find()
            if self.consistent:
                folder_of_inference(self.sensing.encoder)

    def _by_sense(self, drafts: Sequence[tuple[str, Site]]) -> list[dict[str, str]]:
        if not (model := self.sensing.model()):
            return [{} for _ in drafts]
        cases = [(site.history, site.spoken(draft)) for draft, site in drafts]
        judged = zip(fits(cases, model), drafts, cases, strict=True)
        return [
            self._of_sense(fit, site, reply, model) if fit else {} for fit, (_, site), (_, reply) in judged
        ]

    def _of_sense(self, fit: Fit, site: Site, reply: str, model: SenseModel) -> dict[str, str]:
        if fit.foreign:  # a tutor may answer English in French, and then the loop was in French too
            loop = site.replaced["content"]
            return {"sense": WRONG_LANGUAGE} if is_english(loop, loop) else {}
        if fit.says_nothing:
            return {
                "sense": "It said nothing in particular. Give a reply that fits this moment and no other."
            }
        if fit.strays:
            return {"sense": "It did not follow from the user's last message. Respond to that."}
        if self.consistent and contradicts(site.answers, reply, model, self.sensing.encoder):
            return {"contradiction": "It denied what the user had just said. Take that as having happened."}
        return {}

    def _by_wording(self, draft: str, site: Site, instruction: str) -> dict[str, str]:
        """A retry's prompt holds these objections, so to add one here would pay for stored retries again."""
        found = {
            "style": self._style(draft, site, instruction) if self.style else None,
            "length": self._length(draft, site),
            "overlap": self._overlap(draft, site),
            "beats": self._beats(draft, site),
        }
        return {gate: objection for gate, objection in found.items() if objection}

    def _by_content(self, draft: str, site: Site) -> dict[str, str]:
        found = {}
        earlier = [m["content"] for m in [*site.history, site.replaced] if m["role"] == "assistant"]
        if self.style and (objection := stock_wording(draft, earlier)):
            found["style"] = objection
        if self.keep_format and (missing := missing_from(draft, site)):
            shown = ", ".join(f'"{part}"' for part in missing)
            found["format"] = f"It lacked {shown}. Keep the format of your earlier replies."
        kinds = [kind for kind in CURES if kind in self.kinds and self.detect]
        history = History(site.history, kinds, ignore=self.ignored, sense=self.sensing.model())
        if hit := history.check(draft):
            shown = "" if hit.kind == "paraphrase" else f': "{_longest(draft, hit.spans)}"'
            found[hit.kind] = f"It {KINDS[hit.kind]}{shown}. {CURES[hit.kind]}"
        return found

    def _style(self, draft: str, site: Site, instruction: str) -> str | None:
        if site.words > 8 and letters_per_word(draft) != site.letters_per_word:
            return WRONG_LANGUAGE
        if shared_spans(draft, instruction, min_words=6):
            return "It repeated these instructions. Give the reply and nothing else."
        return out_of_character(draft, site.card, site.replaced["content"])

    def _length(self, draft: str, site: Site) -> str | None:
        words = count_words(draft)
        if words and self.min_length <= words / site.words <= self.max_length:
            return None
        fault = "long" if words > site.words else "short"
        return f"It was too {fault}, at {site.length(words)}. Write about {site.length(site.words)}."

    def _overlap(self, draft: str, site: Site) -> str | None:
        history = History(site.history, WORD_FOR_WORD, ignore=self.ignored)
        if self.detect and (hit := history.check(draft)):
            return f'It {KINDS[hit.kind]}: "{_longest(draft, hit.spans)}". Say something else.'
        echoes = shared_spans(draft, site.answers)  # the detector lets a short turn echo the user
        if self.detect and covered(echoes) > len(draft) / 2:
            return f'It {KINDS["parrot"]}: "{_longest(draft, echoes)}". Say something of your own.'
        similarity, turn = history.overlap(draft)
        if similarity >= self.max_overlap:
            earlier = site.history[turn]["content"]
            return (
                f"It shared {similarity:.0%} of its words with your reply that began "
                f'"{earlier[: QUOTED // 2].strip()}". Say something else, in other words.'
            )
        return None

    def _beats(self, draft: str, site: Site) -> str | None:
        wanted = self.wants_beats(site)
        if wanted is None or wanted == has_beats(draft):
            return None
        return (
            "It had no action between asterisks. Add one." if wanted else "It had *actions*. Leave them out."
        )


def _longest(text: str, spans: list[Span]) -> str:
    start, end = max(spans, key=lambda span: span[1] - span[0], default=(0, len(text)))
    return " ".join(text[start : min(end, start + QUOTED)].split())
