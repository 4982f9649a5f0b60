"""A checkpoint in the place of an endpoint."""

from collections.abc import Sequence
from dataclasses import replace

from rejoinder.engine.keys import digest
from rejoinder.models.checkpoint import Checkpoint
from rejoinder.models.model import Reply, Request
from rejoinder.models.pretrained import tokenizer_fingerprint


class Local:
    batched = True

    def __init__(self, checkpoint: Checkpoint, name: str) -> None:
        self._checkpoint, self._name = checkpoint, name
        self.identity = digest(checkpoint.fingerprint, tokenizer_fingerprint(checkpoint.renderer.tokenizer))

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        replies: dict[int, Reply] = {}
        for sampling in dict.fromkeys(request.sampling for request in requests):
            alike = {n: request for n, request in enumerate(requests) if request.sampling == sampling}
            conversations = [request.messages for request in alike.values()]
            seeds = [request.repeat if request.seed is None else request.seed for request in alike.values()]
            replies |= zip(alike, self._checkpoint.generate(conversations, sampling, seeds), strict=True)
        return [replace(replies[n], model=self._name) for n in range(len(requests))]

    def stop(self) -> None:
        """It works only while it is being called."""
