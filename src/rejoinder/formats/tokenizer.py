"""Count tokens with any Hugging Face tokenizer, on either side of `tokenizers` 1.0's change of API."""

import json
import unicodedata
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rejoinder.errors import RejoinderError

FILE = "tokenizer.json"


class TokenCounter:
    """Counts include the special tokens that the tokenizer adds, as a trainer's would."""

    def __init__(self, definition: str | bytes) -> None:
        from tokenizers import Tokenizer

        spec = json.loads(definition) | {"truncation": None, "padding": None}  # either would falsify a count
        self.definition = json.dumps(spec)
        loaded: Any = Tokenizer.from_str(self.definition)
        self._encode = (
            loaded.compile().encode_batch if hasattr(loaded, "compile") else loaded.encode_batch_fast
        )
        self._specials = self.count("")
        self._bounded = _token_per_byte_at_most(spec)

    def count(self, text: str) -> int:
        return len(self._encode([text])[0])

    def excess(self, text: str, limit: int) -> int | None:
        """The count, if it is over the limit. A text with few enough bytes is not tokenised."""
        few_bytes = len(text) <= limit and len(text.encode()) + self._specials <= limit
        if self._bounded and few_bytes and unicodedata.is_normalized("NFC", text):
            return None
        count = self.count(text)
        return count if count > limit else None


def count_tokens(tokenizer: str, text: str) -> int:
    return load_tokenizer(tokenizer).count(text)


def load_tokenizer(name: str) -> TokenCounter:
    """From a folder, a tokenizer.json or a name on the hub. A process loads it once, unless it changes."""
    place = Path(name).expanduser()
    file = place / FILE if place.is_dir() else place
    return _load(name, file, file.stat().st_mtime_ns if file.exists() else None)


@lru_cache(maxsize=2)
def _load(name: str, file: Path, changed: int | None) -> TokenCounter:
    try:
        if changed is not None:
            return TokenCounter(file.read_bytes())
        return TokenCounter(_converted(name) if Path(name).is_dir() else _downloaded(name))
    except RejoinderError:
        raise
    except Exception as error:  # tokenizers raises plain Exception, and the hub many classes
        why = str(error).strip().partition("\n")[0].rstrip(".")
        raise RejoinderError(
            f'Cannot load the tokenizer "{name}": {why}. Give a folder that holds {FILE}, or a name on the '
            "Hugging Face Hub such as openai-community/gpt2. A gated model needs HF_TOKEN."
        ) from None


def _downloaded(name: str) -> str | bytes:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name, FILE)).read_bytes()
    except errors.LocalEntryNotFoundError:  # the hub is out of reach, which says nothing of the model
        raise
    except errors.EntryNotFoundError:
        return _converted(name)


def _converted(name: str) -> str:
    """Older models have only a vocabulary or a SentencePiece file, which transformers can convert."""
    if not find_spec("transformers"):
        raise RejoinderError(f'"{name}" has no {FILE}. To have one made, run: pip install transformers')
    from transformers import AutoTokenizer

    tokenizer: Any = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    return str(tokenizer.backend_tokenizer.to_str())


def _token_per_byte_at_most(spec: dict[str, Any]) -> bool:
    """True of byte-level tokenizers that add nothing to the text and do not expand it."""
    splitter = spec.get("pre_tokenizer") or {}
    steps = splitter.get("pretokenizers", [splitter])
    kinds = [step.get("type") for step in steps]
    return (
        spec.get("normalizer") in (None, {"type": "NFC"}, {"type": "Sequence", "normalizers": []})
        and kinds.count("ByteLevel") == 1
        and set(kinds) <= {"ByteLevel", "Split", "Digits", "Punctuation"}
        and not any(step.get("add_prefix_space") for step in steps)
    )
