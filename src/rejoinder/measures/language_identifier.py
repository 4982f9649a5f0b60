"""The model that tells a text's language. It is slow to load, so a process loads it once, and late."""

from functools import cache
from typing import Any


@cache
def identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
