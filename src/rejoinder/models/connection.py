"""The two groups of settings that every step which calls a model has."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from rejoinder.engine.settings import Pretrained, Settings
from rejoinder.models.budget import Budget, Pace
from rejoinder.models.checkpoint import Checkpoint
from rejoinder.models.local import Local
from rejoinder.models.model import Model
from rejoinder.models.providers import BatchApiName, base_url, provider_of, variable_name

RESERVED = ("model", "messages", "stream", "n", "api_key")
BATCH_PRICE = 0.5


class Connection(Settings):
    """The model"""

    endpoint: Annotated[str, AfterValidator(base_url)] | None = None
    """The base URL of an OpenAI-compatible server, such as http://127.0.0.1:8080/v1."""
    model: str | None = None
    """The model's name at that endpoint."""
    checkpoint: Pretrained | None = None
    """A model to run on this machine, a folder or a hub name, in the place of --endpoint and --model."""
    key_variable: Annotated[str, AfterValidator(variable_name)] | None = None
    """The environment variable that holds the key. Those of the best-known providers are found unasked."""
    extra: dict[str, Any] = Field(default_factory=dict)
    """Further fields for each request, such as min_p=0.1. A value of null leaves a field out."""
    concurrency: int = Field(16, ge=1, le=1024)
    """Calls in flight at once."""
    requests_per_minute: float | None = Field(None, gt=0)
    """Start no more calls than this."""
    tokens_per_minute: float | None = Field(None, gt=0)
    """Ask for no more tokens than this, prompts and replies together."""
    retries: int = Field(6, ge=0)
    """Further tries after a passing fault, such as a 429 or a dropped connection."""
    timeout: float = Field(600, gt=0)
    """Seconds to wait for a reply."""
    batch: bool = False
    """Send the calls through the provider's batch API, at half the price. It may take a day."""
    batch_api: BatchApiName | None = None
    """Whose batch API the endpoint has. By default Anthropic's at its own address, and else OpenAI's."""

    @field_validator("extra")
    @classmethod
    def _leaves_the_call_alone(cls, extra: dict[str, Any]) -> dict[str, Any]:
        if taken := [name for name in RESERVED if name in extra]:
            raise ValueError(f'it cannot set "{taken[0]}"')
        return extra

    @model_validator(mode="after")
    def _has_one_model(self) -> Self:
        if self.checkpoint and (self.endpoint or self.model or self.extra):
            raise ValueError("--checkpoint takes the place of --endpoint, --model and --extra. Give one kind")
        if self.batch and (self.checkpoint or (self.endpoint and not self.batching)):
            raise ValueError("--batch needs an endpoint with a batch API, such as OpenAI's or Anthropic's")
        return self

    @property
    def is_given(self) -> bool:
        return bool(self.checkpoint or (self.endpoint and self.model))

    @property
    def batching(self) -> BatchApiName | None:
        """The API to submit batches to, if they are wanted."""
        return self.batch_api or provider_of(self.endpoint or "").batch_api if self.batch else None

    @cached_property
    def name(self) -> str:
        """It names no folder of this machine, though a local server may be asked for one."""
        name = Checkpoint(self.checkpoint).label if self.checkpoint else str(self.model)
        return Path(name).name if Path(name).is_absolute() else name

    def open(self, budget: Budget) -> Model:
        if self.checkpoint:
            return Local(Checkpoint(self.checkpoint), self.name)
        from rejoinder.models.endpoint import Endpoint  # its HTTP library is slow to import

        assert self.endpoint and self.model
        return Endpoint(
            self.endpoint,
            self.model,
            key_variable=self.key_variable,
            extra=self.extra,
            retries=self.retries,
            timeout=self.timeout,
            pace=Pace(self.requests_per_minute, self.tokens_per_minute),
            budget=budget,
        )


class Spending(Settings):
    """Spending"""

    input_price: float | None = Field(None, ge=0)
    """Dollars for a million tokens of prompt."""
    output_price: float | None = Field(None, ge=0)
    """Dollars for a million tokens of reply."""
    cost_cap: float | None = Field(None, ge=0)
    """Stop before this run spends more dollars than this, and write what is finished."""
    token_cap: int | None = Field(None, ge=0)
    """Stop before this run uses more tokens than this, and write what is finished."""
    dry_run: bool = False
    """Show the first prompt and estimate calls, tokens and cost. Send nothing."""
    finished_only: bool = False
    """Write the rows that the journal has finished, as after Ctrl-C. Send nothing."""
    retry_failed: bool = False
    """Try again the rows that were refused or got no usable answer in an earlier run."""

    @model_validator(mode="after")
    def _has_both_prices(self) -> Self:
        prices = [self.input_price, self.output_price]
        if None in prices and (self.cost_cap is not None or prices != [None, None]):
            raise ValueError("To count the cost, give both --input-price and --output-price")
        return self

    def budget(self, connection: Connection) -> Budget:
        lengths = (connection.extra.get(name) for name in ("max_tokens", "max_completion_tokens"))
        longest = max((length for length in lengths if isinstance(length, int) and length > 0), default=0)
        share = BATCH_PRICE if connection.batch else 1
        return Budget(self.input_price, self.output_price, self.cost_cap, self.token_cap, longest, share)
