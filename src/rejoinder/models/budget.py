"""How fast calls may go, and how much they may spend."""

import threading
from dataclasses import dataclass, field, replace
from time import monotonic

from rejoinder.models.model import Request, Usage


class Pace:
    """Spaces calls evenly, so that no window of a server's rate limit sees a burst."""

    def __init__(self, requests_per_minute: float | None, tokens_per_minute: float | None) -> None:
        self._per_request = 60 / requests_per_minute if requests_per_minute else 0
        self._per_token = 60 / tokens_per_minute if tokens_per_minute else 0
        self._next, self._lock = 0.0, threading.Lock()

    def hold(self, seconds: float) -> None:
        """Let no call start for a while: what a server asks of one call, it means for all."""
        with self._lock:
            self._next = max(self._next, monotonic() + seconds)

    def wait(self, tokens: int, stopped: threading.Event) -> None:
        while not stopped.is_set():
            with self._lock:
                now = monotonic()
                if (early := self._next - now) <= 0:
                    self._next = now + max(self._per_request, tokens * self._per_token)
                    return
            stopped.wait(early)


@dataclass
class Budget:
    """What this run has spent. Calls in flight count at their most, so they cannot break a cap.

    A server may count far more than was estimated. So under a cap the first call goes alone, and
    estimates are raised by as much as they have fallen short.
    """

    input_price: float | None
    output_price: float | None
    cost_cap: float | None
    token_cap: int | None
    reply_tokens: int = 0  # a length that the user has set for every reply, over each request's own
    price_share: float = 1  # of the prices, which a batch halves
    _answered: Usage = Usage()  # noqa: RUF009
    _promised: Usage = Usage()  # noqa: RUF009
    _expected: Usage = Usage()  # the most that was estimated for the calls that were answered  # noqa: RUF009
    _wasted: list[Usage] = field(default_factory=list)  # any thread may add to it

    @property
    def spent(self) -> Usage:
        return sum(self._wasted, self._answered)

    def waste(self, usage: Usage) -> None:
        """Count a try that may be billed, though it gave no reply to use."""
        if usage.total:
            self._wasted.append(usage)

    def has_room(self, promised: Usage | None = None) -> bool:
        """For the calls in flight, or for these in their place."""
        worst = self.spent + self._raised(promised or self._promised)
        too_many = self.token_cap is not None and worst.total > self.token_cap
        return not (too_many or (self.cost_cap is not None and (self.cost(worst) or 0) > self.cost_cap))

    def cost(self, usage: Usage) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        dollars = usage.input_tokens * self.input_price + usage.output_tokens * self.output_price
        return dollars * self.price_share / 1e6

    def most(self, request: Request) -> Usage:
        return replace(request.most_usage, output_tokens=self.reply_tokens or request.sampling.max_tokens)

    def reserve(self, request: Request) -> bool:
        """Set aside enough for a call, if there is enough."""
        is_capped = self.token_cap is not None or self.cost_cap is not None
        if is_capped and (
            (self._promised.total and not self._answered.total) or not self.fits(self.most(request))
        ):
            return False
        self.promise(self.most(request))
        return True

    def fits(self, most: Usage) -> bool:
        return self.has_room(self._promised + most)

    def promise(self, most: Usage) -> None:
        self._promised += most

    def settle(self, most: Usage, used: Usage) -> None:
        self._promised += Usage(-most.input_tokens, -most.output_tokens)
        if used.total:
            self._answered, self._expected = self._answered + used, self._expected + most

    def _raised(self, estimate: Usage) -> Usage:
        def scaled(tokens: int, counted: int, expected: int) -> int:
            return max(tokens, tokens * counted // max(expected, 1))

        return Usage(
            scaled(estimate.input_tokens, self._answered.input_tokens, self._expected.input_tokens),
            scaled(estimate.output_tokens, self._answered.output_tokens, self._expected.output_tokens),
        )

    def describe(self, usage: Usage) -> str:
        cost = self.cost(usage)
        return f"{usage.total:,} tokens" + ("" if cost is None else f", ${cost:,.{2 if cost >= 1 else 4}f}")
