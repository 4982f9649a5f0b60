import random

import pytest


@pytest.fixture
def fresh():
    """Sentences of made-up words, none of which is like another."""
    rng = random.Random(0)

    def word():
        return "".join(rng.choice("bdfgklmnprtvz") + rng.choice("aeiou") for _ in range(3))

    def sentences(count=3, words=10):
        return " ".join(" ".join(word() for _ in range(words)).capitalize() + "." for _ in range(count))

    return sentences


@pytest.fixture
def looping(fresh):
    """A conversation whose message 6 repeats message 2."""

    def conversation(name="c", loop=None, **fields):
        loop = loop or fresh()
        texts = [f"You keep the inn at {name}.", fresh(1), loop, fresh(1), fresh(), fresh(1), loop]
        texts += [fresh(1), fresh()]
        roles = ["system", *["user", "assistant"] * 4]
        messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]
        return {"id": name, "messages": messages, **fields}

    return conversation
