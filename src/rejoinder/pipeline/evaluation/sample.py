"""Fixed prompts, answered by several checkpoints."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from pathlib import Path

from pydantic import Field

from rejoinder.engine.keys import digest
from rejoinder.engine.recording import Item
from rejoinder.engine.settings import Pretrained, Source
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.models.character import CharacterSettings
from rejoinder.models.checkpoint import Checkpoint
from rejoinder.models.jobs import Job
from rejoinder.models.model import Reply, Request
from rejoinder.models.model_step import ModelStep
from rejoinder.models.sampling import SamplingSettings
from rejoinder.rows.notes import Fact, Table
from rejoinder.rows.records import Json, Message

PROMPTS = (
    "Good evening. May I come in?",
    "Who are you?",
    "Where were you last night?",
    "I am afraid I have bad news.",
    "What do you think of him?",
    "You lied to me.",
)
SHOWN = 200


class Sample(SamplingSettings, CharacterSettings, Step):
    """Answer fixed prompts from several checkpoints and seeds, to read side by side.

    \b
      rejoinder sample --checkpoint before --checkpoint after --prompt "Who are you?"
    """

    takes = "nothing"
    gives = "conversations"
    cached = False  # the journal makes a rerun free

    checkpoint: tuple[Pretrained, ...] = Field(min_length=1)
    """A folder or a hub name. Give it once for each."""
    prompt: tuple[str, ...] = ()
    """What the user says. With neither this nor `prompts`, six built-in ones are used."""
    prompts: Source | None = None
    """Further prompts. A conversation is answered after its last user turn; a document has one to a line."""
    seeds: int = Field(3, ge=1)
    """Replies to each prompt, from seeds 0, 1 and so on."""

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        sampling, shown = asdict(self.sampling), []
        cases = list(product(enumerate(self._conversations(), 1), range(self.seeds)))
        asked = [{"id": f"{n}:{seed}", "messages": messages, "seed": seed} for (n, messages), seed in cases]
        with work.progress(len(self.checkpoint), unit="checkpoint") as bar:
            for checkpoint in map(Checkpoint, dict.fromkeys(self.checkpoint)):
                name = self._name(checkpoint)
                answers = ModelStep.model_validate({"checkpoint": checkpoint.name}).ask(
                    self._reply, asked, work
                )
                replies = [answer for answer in answers if isinstance(answer, Reply)]
                for ((number, messages), seed), reply in zip(cases, replies, strict=True):
                    yield {
                        "id": f"{name}:{number}:{seed}",
                        "source": name,
                        "messages": [*messages, {"role": "assistant", "content": reply.text}],
                        "outcome": reply.outcome,
                        "seed": seed,
                        "sampling": sampling,
                        "fingerprint": checkpoint.fingerprint,
                    }
                    shown.append(
                        {"prompt": messages[-1]["content"], "seed": seed, "name": name, "reply": reply.text}
                    )
                bar.update()
        # Prompt by prompt, so that what is cut is cut from every checkpoint.
        yield Fact(
            "samples", [row for case in range(len(cases)) for row in shown[case :: len(cases)]][:SHOWN]
        )
        yield Table("Sampling", [sampling])

    def _reply(self, case: Json) -> Job[Reply]:
        # With one stream of luck for all the prompts, the replies of a seed would tend to open alike.
        seed = int(digest(case["messages"], case["seed"])[:8], 16)
        return (yield Request(case["messages"], self.sampling, seed=seed))

    def _conversations(self) -> Iterator[list[Message]]:
        opening = self.opening()
        for text in self.prompt or (() if self.prompts else PROMPTS):
            yield [*opening, {"role": "user", "content": text}]
        for row in self.prompts.rows() if self.prompts else ():
            if "messages" not in row:
                for line in filter(None, map(str.strip, row["content"].splitlines())):
                    yield [*opening, {"role": "user", "content": line}]
            elif asked := _until_last_user_turn(row["messages"]):
                yield asked if asked[0]["role"] == "system" else [*opening, *asked]
            else:
                raise RejoinderError(f'Row "{row["id"]}" of `prompts` has no user turn to answer.')

    def _name(self, checkpoint: Checkpoint) -> str:
        """Folders of one name are told apart by the folders that they lie in."""
        path = Path(checkpoint.name)
        alike = sum(Path(other).name == checkpoint.label for other in self.checkpoint) > 1
        return f"{path.parent.name}/{path.name}" if alike and path.is_absolute() else checkpoint.label


def _until_last_user_turn(messages: list[Message]) -> list[Message]:
    return messages[
        : max((n for n, message in enumerate(messages, 1) if message["role"] == "user"), default=0)
    ]
