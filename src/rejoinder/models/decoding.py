"""Draw replies token by token.

The library's `generate` has one seed for a whole batch, computes finished rows to the end, and reads
each conversation again at every turn.
"""

import random
from collections.abc import Iterator
from typing import Any

import torch

from rejoinder.models.attention import PromptMemory, speed_up_attention
from rejoinder.models.model import Sampling

READ_TOGETHER = 40  # tokens


class Decoder:
    def __init__(self, model: Any, stops: set[int], context: int) -> None:
        speed_up_attention(model)
        self.model, self.stops, self.context, self.memory = model.eval(), stops, context, PromptMemory(model)

    @torch.inference_mode()
    def tokens(
        self, prompts: list[list[int]], sampling: Sampling, seeds: list[int]
    ) -> Iterator[tuple[int, int]]:
        """Each new token, with its prompt's place in the batch."""
        self._read_ahead(prompts)
        cache, known = self.memory.recall(prompts)
        unread = [prompt[count:] for prompt, count in zip(prompts, known, strict=True)]
        ids = self._padded(unread, "left")
        seen = self._padded([[1] * count for count in known], "right")
        seen = torch.cat([seen, self._padded([[1] * len(new) for new in unread], "left")], dim=1)
        rows, randoms = list(range(len(prompts))), [random.Random(seed) for seed in seeds]
        said: list[list[int]] = [[] for _ in prompts]
        while True:
            places = (seen.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :]
            output = self.model(
                ids, attention_mask=seen, position_ids=places, cache=cache, use_cache=True, logits_to_keep=1
            )
            cache, going = output.cache, []
            tokens = _draw(output.logits[:, -1], sampling, [randoms[row].random() for row in rows])
            for n, (row, token) in enumerate(zip(rows, tokens, strict=True)):
                room = min(sampling.max_tokens, self.context - len(prompts[row]))
                if token in self.stops or len(said[row]) + 1 >= room:
                    self.memory.keep(prompts[row], said[row], cache, n, seen[n].bool())
                else:
                    said[row].append(token)
                    going.append(n)
                yield row, token
            if not going:
                return
            if len(going) < len(rows):
                cache.reorder_cache(torch.tensor(going))
            rows, seen = [rows[n] for n in going], torch.nn.functional.pad(seen[going], (0, 1), value=1)
            ids = self._padded([[tokens[n]] for n in going], "left")

    def _read_ahead(self, prompts: list[list[int]]) -> None:
        """A batch is padded to its longest new stretch, and a CPU pays for that. So long ones go alone."""
        if len(prompts) > 1 and self.memory.depth and self.model.device.type == "cpu":
            for prompt in sorted(prompts, key=len):
                if self.memory.unread(prompt) > READ_TOGETHER:
                    list(self.tokens([prompt], Sampling(max_tokens=1), [0]))

    def _padded(self, rows: list[list[int]], side: str) -> torch.Tensor:
        tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_side=side).to(
            self.model.device
        )


def _draw(logits: Any, sampling: Sampling, luck: list[float]) -> list[int]:
    """A token for each row of logits, given a number from 0 to 1 for each."""
    top_k = 1 if sampling.temperature == 0 else min(sampling.top_k or logits.shape[1], logits.shape[1])
    best, tokens = logits.float().topk(top_k)
    chances = (best / (sampling.temperature or 1)).softmax(dim=1)
    chances[chances.cumsum(dim=1) - chances >= sampling.top_p] = 0
    running = chances.cumsum(dim=1)
    picks = (running < running[:, -1:] * running.new_tensor(luck)[:, None]).sum(dim=1, keepdim=True)
    return list(tokens.gather(1, picks).flatten().tolist())
