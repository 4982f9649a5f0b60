"""The `train` step."""

import os
from collections.abc import Iterator, Sequence

from rejoinder.engine.recording import Item
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError, require_extra
from rejoinder.formats.jsonl import Rows
from rejoinder.measures.screening.screen import Screen, Screened
from rejoinder.models.pretrained import prepare_libraries
from rejoinder.pipeline.training.plan import Plan


class Train(Plan, Screened):
    """Pretrain a small model, anneal it on a mix, or fine-tune it or any hub model.

    It writes an ordinary Hugging Face folder. If it is stopped, run it again to carry on.

    \b
      rejoinder train books.jsonl --val val.jsonl -o small
      rejoinder train out/train.jsonl --val out/val.jsonl --base small -o character
    """

    gives = "folder"
    one_to_one = False
    resumes = True

    def leaves(self) -> list[str]:
        named = ["config.json", "generation_config.json", "training.json", "chat_template.jinja"]
        return [*named, "model*.safetensors*", "tokenizer*", "adapter/*"]

    def check(self, earlier: Sequence[Step]) -> None:
        # One process would hold the step's lock and wait for the others, which would wait for the lock.
        if os.environ.get("WORLD_SIZE", "1") not in ("", "1"):
            raise RejoinderError(
                "WORLD_SIZE says that a launcher started several processes, and this starts its own. "
                "Run it without `accelerate launch` or `torchrun`, and give --gpus."
            )
        if self.qlora:
            require_extra("qlora", "bitsandbytes")

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        prepare_libraries("accelerate", "peft")
        from rejoinder.pipeline.training.session import Session  # it imports torch

        session = Session(self, rows, work, Screen(false_alarms=self.false_alarms))
        return session.show_mask() if self.show_mask else session.train()
