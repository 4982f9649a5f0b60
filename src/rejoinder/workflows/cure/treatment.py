"""The settings of a cure, and the steps of each of its rounds."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from rejoinder.engine.settings import Pretrained
from rejoinder.measures.screening.screen import Screen
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.models.preference_recipe import PAIRS_IN_A_STEP, RANK
from rejoinder.models.sampling import SamplingSettings
from rejoinder.pipeline.evaluation.battery import Battery
from rejoinder.pipeline.evaluation.collect import Collect
from rejoinder.pipeline.evaluation.verdict import LEAST_REPEATS
from rejoinder.pipeline.training.train import Train
from rejoinder.workflows.cure.parts import ForTrl, HoldOut, Repair, Stack, StoredBattery, Unseen
from rejoinder.workflows.recipes.recipe import INPUT, Node

UNPROMPTED = Path(__file__).with_name("unprompted.txt")  # the user's message and no instruction
SITES, DRAFTS = 2, 3  # in each chat, and at each site
WARMER = 0.9  # the least temperature of a draft, since cooler ones repeat the loop
DRAFT_ROOM = 1.2  # times `max_tokens`, so that a draft as long as the loop can still finish


class Treatment(SamplingSettings):
    checkpoint: Pretrained
    """The model to cure: a folder or a hub name."""
    rounds: int = Field(3, ge=1, le=20)
    """The most times to play, train and judge. It stops sooner at a pass."""
    episodes: int = Field(64, ge=2, le=100_000)
    """Scenes to play in each round, for training. None of them is in the battery."""
    turns: PositiveInt | None = None
    """Play only this many turns of each scene. Fewer than 8 can never pass."""
    repeats: int = Field(LEAST_REPEATS, ge=1, le=1000)
    """Times to play each of the battery's episodes. Fewer than 6 can never pass."""
    card: Path | None = None
    """A character card, JSON or PNG, to play in every scene, in training and in the battery."""
    max_tokens: int = Field(Battery.model_fields["max_tokens"].default, ge=1)
    """The most tokens in a reply."""
    lora: PositiveInt = RANK
    """The rank of each round's adapter."""
    qlora: bool = False
    """Hold the model in 4 bits while it trains."""
    gpus: PositiveInt = 1
    """Train on this many GPUs."""
    learning_rate: PositiveFloat | None = None
    """The peak rate. Unless given, it follows from the model's size."""
    seed: NonNegativeInt = 0
    """Another number gives other replies, and another order of training."""
    endpoint: str | None = None
    """An OpenAI-compatible server, to write the better replies. By default the model itself does."""
    model: str | None = None
    """That model's name."""
    key_variable: str | None = None
    """The environment variable that holds that server's key."""
    rewriter: Pretrained | None = None
    """A model on this machine to write the better replies, in the place of --endpoint and --model."""
    input_price: float | None = None
    """Dollars for a million tokens of the rewriter's prompts."""
    output_price: float | None = None
    """Dollars for a million tokens of its replies."""
    cost_cap: float | None = Field(None, ge=0)
    """The most dollars to spend. Each round may spend an equal part."""
    false_alarms: Path | None = None
    """A file of ids that the screen should let through."""
    sensing: Sensing

    @model_validator(mode="after")
    def _has_one_rewriter(self) -> Self:
        if self.rewriter and (self.endpoint or self.model):
            raise ValueError("--rewriter takes the place of --endpoint and --model. Give one kind")
        return self

    def logs(self) -> list[Node]:
        """The user's own chats."""
        screen = Screen(false_alarms=self.false_alarms)
        return [Node("logs", screen, (INPUT,)), Node("unseen", Unseen(), ("@logs",))]

    def judging(self, name: str, checkpoint: str) -> Node:
        own = self._of("repeats", "card", "seed") | self.sensing.given()
        return Node(name, StoredBattery(gate=False, **self._playing(checkpoint), **own), ())

    def pairing(self, number: int, with_logs: bool) -> list[Node]:
        """Play, and find a better reply wherever the model loops. The logs serve in the first round."""
        model, seed = self._model(number), self._seed(number)
        cards = [self.card] if self.card else []
        collect = Collect(chats=self.episodes, card=cards, seed=seed, **self._playing(model))
        shared = {"max_sites": SITES, "attempts": DRAFTS, "seed": seed} | self._of("false_alarms")
        rewrite = Repair(**self._writer(model), **shared, **self.sensing.given())
        return [
            Node("collect", collect, ()),
            Node("rewrite", rewrite, ("@collect", "@unseen") if with_logs and number == 1 else ("@collect",)),
            Node("pairs", HoldOut(), ("@rewrite",)),
        ]

    def training(self, number: int) -> Node:
        step = Train(
            base=self._model(number),
            method="dpo",
            val="@pairs.val",
            batch_size=max(PAIRS_IN_A_STEP, self.gpus),
            keep="last",
            keep_dtype=True,
            validations=4,
            val_tokens=1000,
            seed=self._seed(number) % 2**32,
            **self._of("lora", "qlora", "gpus", "learning_rate", "false_alarms"),
        )
        return Node("train", step, ("@pairs.train",))

    def closing(self, adapters: list[Path], earlier_pairs: list[str]) -> list[Node]:
        return [
            Node("all-pairs", ForTrl(), (*earlier_pairs, "@rewrite")),
            Node("adapter", Stack(adapters=adapters), ()),
        ]

    def _model(self, number: int) -> str:
        return self.checkpoint if number == 1 else "@train"

    def _seed(self, number: int) -> int:
        return self.seed + 1000 * (number - 1)

    def _playing(self, model: str) -> dict[str, Any]:
        return {"checkpoint": model} | self._of(*SamplingSettings.fields(), "turns", "false_alarms")

    def _writer(self, model: str) -> dict[str, Any]:
        if self.endpoint or self.model:
            given = self._of("endpoint", "model", "key_variable", "input_price", "output_price")
            return given | {"cost_cap": self.cost_cap and self.cost_cap / self.rounds}
        if self.rewriter:
            return {"checkpoint": self.rewriter}
        return {
            "checkpoint": model,
            "prompt": UNPROMPTED,
            "temperature": min(2, max(WARMER, self.temperature)),
            "max_tokens": round(DRAFT_ROOM * self.max_tokens),
        }

    def _of(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}
