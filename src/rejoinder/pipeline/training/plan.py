"""The settings of a training run, and the defaults that each method brings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from rejoinder.engine.settings import Pretrained, Settings, Source
from rejoinder.models.preference_recipe import BETA, CHOSEN_WEIGHT, DPO_RATE

HEAD_WIDTH = 32


@dataclass(frozen=True)
class Method:
    epochs: float
    learning_rate: float  # for a million parameters
    schedule: str
    packed: bool


METHODS = {
    "pretrain": Method(epochs=2, learning_rate=4e-3, schedule="cosine", packed=True),
    "anneal": Method(epochs=2, learning_rate=1.5e-3, schedule="linear", packed=True),
    "finetune": Method(epochs=3, learning_rate=6e-4, schedule="linear", packed=False),
    "dpo": Method(epochs=1, learning_rate=DPO_RATE, schedule="linear", packed=False),
    "onset": Method(epochs=1, learning_rate=1.16e-3, schedule="linear", packed=False),
}


class Plan(Settings):
    val: Source | None = None
    """Validation rows, which choose the checkpoint to keep. `rejoinder split` sets them aside."""
    base: Pretrained | None = None
    """The checkpoint to start from. Without one, a new model and tokenizer are pretrained."""
    method: Literal["pretrain", "anneal", "finetune", "dpo", "onset"] | None = None
    """Unless given: pretrain if there is no base, anneal if the input has documents, and else finetune."""
    sites: Path | None = None
    """For the onset method: what `rejoinder loops` found in the training and validation rows."""
    mix: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """Each part's share of the tokens. Conversations are `exchanges`, and documents go by their `form`.
    An anneal's default is prose 0.7, exchanges 0.2, play 0.1."""
    tokens: PositiveInt | None = None
    """The token budget, in place of epochs."""
    epochs: PositiveFloat | None = None
    """Passes over the input. Unless given: 2 to pretrain or anneal, 3 to fine-tune, 1 for DPO and onsets."""
    learning_rate: PositiveFloat | None = None
    """The peak rate. Unless given, it follows from the method and the model's size."""
    batch_size: PositiveInt = 8
    """Sequences in each step."""
    context: int | None = Field(None, ge=16)
    """The longest sequence, in tokens. Unless given: 512 for a new model, or the base's own up to 2,048."""
    lora: int = Field(0, ge=0)
    """Train adapters of this rank, such as 16, and merge them at the end. 0 trains every weight."""
    qlora: bool = False
    """Hold the base in 4 bits while the adapters train, in about a quarter of the memory."""
    keep_dtype: bool = False
    """Store the result in bfloat16 if the base is stored so. That halves it, and rounds small changes."""
    gpus: PositiveInt = 1
    """Train on this many GPUs, each with a whole copy of the model. They share each batch."""
    beta: PositiveFloat = BETA
    """How closely DPO holds to the base."""
    chosen_weight: NonNegativeFloat = CHOSEN_WEIGHT
    """In DPO, the weight of plain fine-tuning on the chosen reply. At 0, both may grow less likely."""
    hold_length: bool = True
    """For DPO: keep the model's chance of ending a reply as it was. Without this, replies change length."""
    layers: PositiveInt = 4
    """The depth of a new model."""
    width: int = Field(256, gt=0, multiple_of=HEAD_WIDTH)
    """The width of a new model."""
    vocabulary: int = Field(4096, ge=300)
    """The size of a new tokenizer."""
    validations: PositiveInt = 10
    """How many times to validate and save during the run."""
    val_tokens: PositiveInt = 50_000
    """About the most validation tokens to score, taken evenly from all the rows."""
    keep: Literal["best", "last"] = "best"
    """Which weights to keep: those with the lowest validation loss, or the final ones."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """Of the arithmetic. auto is bf16 where the hardware has it."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Decides new weights and the order of the data."""
    show_mask: str | None = None
    """Train nothing, and show what would be learnt from one row. Give its id, or its number from 1."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        shape = sorted(self.model_fields_set & {"layers", "width", "vocabulary"})
        if not self.val and not self.show_mask:
            raise ValueError("give validation rows as `val`. `rejoinder split` sets them aside by source")
        if not self.base and (self.lora or self.method not in (None, "pretrain")):
            raise ValueError(f"{'lora' if self.lora else self.method} needs a `base` to start from")
        if self.qlora and not self.lora:
            raise ValueError("qlora trains adapters. Give their rank as `lora`, such as 16")
        if self.batch_size % self.gpus:
            raise ValueError(f"{self.gpus} GPUs cannot share a batch of {self.batch_size}. Set `batch_size`")
        if bool(self.sites) != (self.method == "onset"):
            raise ValueError("the onset method and `sites` go together. `rejoinder loops` finds the sites")
        if self.base and shape:
            raise ValueError(f"`{shape[0]}` shapes a new model, so it cannot go with `base`")
        if self.tokens and self.epochs:
            raise ValueError("give `tokens` or `epochs`, not both")
        if self.mix and not any(self.mix.values()):
            raise ValueError("`mix` must give some part a weight above 0")
        return self
