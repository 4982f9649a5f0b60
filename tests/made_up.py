import random

LITTLE_WORDS = ["the", "and", "that", "with", "she", "his", "they", "from", "not", "but", "were", "into"]


class Writer:
    """Made-up prose that passes for English and never repeats itself."""

    def __init__(self):
        self.rng = random.Random(0)
        self.words = [
            "".join(self.rng.choices("bdghjmquvwxz", k=self.rng.randint(3, 7))) for _ in range(5000)
        ]

    def text(self, words):
        pairs = zip(
            self.rng.choices(LITTLE_WORDS, k=words // 2), self.rng.choices(self.words, k=words), strict=False
        )
        return " ".join(f"{little} {word}" for little, word in pairs) + "."

    def misread(self, text, share):
        return "".join(self.rng.choice("cilmu") if self.rng.random() < share else c for c in text)

    def dump(self, count, words):
        """Stories, and after them a damaged copy of every tenth."""
        texts = [self.text(words) for _ in range(count)]
        texts += [self.misread(text, 0.03) for text in texts[::10]]
        return [{"id": str(n), "content": text} for n, text in enumerate(texts)]
