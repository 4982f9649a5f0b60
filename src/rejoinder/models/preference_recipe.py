"""How DPO is run against loops, in `cure` and in exported configs alike. benchmarks/curing.py measures it."""

import math

BETA = 0.1
CHOSEN_WEIGHT = 0.2  # of plain fine-tuning within DPO, without which both replies may grow less likely
RANK, SCALE = 16, 2  # an adapter's alpha is this multiple of its rank
PAIRS_IN_A_STEP = 2
DPO_RATE = 4.6e-4  # for a million parameters


def rate_for_size(rate: float, parameters: int, lora: bool) -> float:
    """A learning rate falls with the root of the model's size. For adapters it is ten times as much."""
    return min(3e-3, rate * math.sqrt(1e6 / parameters) * (10 if lora else 1))
