"""Use any Hugging Face tokenizer, on either side of `tokenizers` 1.0's change of API."""

import json
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

from rejoinder.errors import RejoinderError

FILE = "tokenizer.json"
PLAIN_WORD = re.compile(rb"[A-Za-z]{1,20}[,.;!?]?")
MOST_WORDS = 200_000
# How Llama 3, Phi-4 and Qwen split text before merging. They differ only in how many digits they group.
USUAL_SPLITS = [
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
    + digits
    + r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    for digits in (r"\p{N}{1,3}", r"\p{N}")
]


class TokenCounter:
    """Counts include the special tokens that the tokenizer adds, as a trainer's would."""

    def __init__(self, definition: str | bytes) -> None:
        from tokenizers import Tokenizer

        spec = json.loads(definition) | {"truncation": None, "padding": None}  # either would falsify a count
        self.definition = json.dumps(spec)
        loaded: Any = Tokenizer.from_str(self.definition)
        fast = hasattr(loaded, "compile")  # from 1.0 on
        self._encode = loaded.compile().encode_batch if fast else loaded.encode_batch_fast
        self._specials = self.count("")
        self._by_bytes = _token_per_byte_at_most(spec)
        # Before 1.0, tokenising costs ten times as much as looking each word up.
        self._by_words = not fast and _splits_at_spaces(spec)
        self._word_costs = _WordCosts(lambda word: self.count(word) - self._specials)
        self._added = {token["content"][:2] for token in spec.get("added_tokens", [])}

    def count(self, text: str) -> int:
        return len(self._encode([text])[0])

    def excess(self, text: str, limit: int) -> int | None:
        """The count, if it is over the limit. Where an upper bound is within it, nothing is counted."""
        if self._surely_within(text, limit - self._specials):
            return None
        count = self.count(text)
        return count if count > limit else None

    def _surely_within(self, text: str, limit: int) -> bool:
        if not self._by_bytes or len(text) > 4 * limit or not unicodedata.is_normalized("NFC", text):
            return False
        data = text.encode()
        if len(data) <= limit:
            return True
        if not self._by_words or any(start in text for start in self._added):
            return False
        first, *words = data.split(b" ")
        return len(first) + sum(map(self._word_costs.__getitem__, words)) <= limit


class _WordCosts(dict[bytes, int]):
    """The most tokens in a space and a word: counted once for a plain word, and else one to a byte."""

    def __init__(self, count: Callable[[str], int]) -> None:
        self._count = count

    def __missing__(self, word: bytes) -> int:
        if len(self) >= MOST_WORDS or not PLAIN_WORD.fullmatch(word):
            return len(word) + 1
        return self.setdefault(word, self._count(f" {word.decode()}"))


class Numbering:
    """An encoder's own tokenizer. A special token such as "[SEP]" in a user's text is text."""

    def __init__(self, file: Path) -> None:
        from tokenizers import Tokenizer

        spec = json.loads(file.read_bytes()) | {"truncation": None, "padding": None}
        self.specials = {token["content"]: int(token["id"]) for token in spec["added_tokens"]}
        loaded: Any = Tokenizer.from_str(json.dumps(spec))
        if hasattr(loaded, "compile"):  # from 1.0 on
            self._encode = partial(loaded.compile().encode, encode_special_tokens=True)
        else:
            loaded.encode_special_tokens, self._encode = True, loaded.encode

    def ids(self, text: str) -> list[int]:
        """Without special tokens."""
        whole = text.encode(errors="replace").decode()  # half a surrogate pair is no text to the tokenizer
        return list(map(int, self._encode(whole, add_special_tokens=False).ids))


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
    steps = _splitters(spec)
    kinds = [step.get("type") for step in steps]
    return (
        spec.get("normalizer") in (None, {"type": "NFC"}, {"type": "Sequence", "normalizers": []})
        and kinds.count("ByteLevel") == 1
        and set(kinds) <= {"ByteLevel", "Split", "Digits", "Punctuation"}
        and not any(step.get("add_prefix_space") for step in steps)
    )


def _splits_at_spaces(spec: dict[str, Any]) -> bool:
    """True if a word between spaces is tokenised the same wherever it stands."""
    steps = [step for step in _splitters(spec) if step.get("type") != "Digits"]
    match steps:
        case [{"type": "ByteLevel"} as step]:
            return bool(step.get("use_regex", True))
        case [{"pattern": {"Regex": pattern}, "behavior": behavior, "invert": invert}, {"type": "ByteLevel"}]:
            return pattern in USUAL_SPLITS and behavior == ("Removed" if invert else "Isolated")
    return False


def _splitters(spec: dict[str, Any]) -> list[dict[str, Any]]:
    splitter = spec.get("pre_tokenizer") or {}
    return list(splitter.get("pretokenizers", [splitter]))


def context_length(name: str) -> int | None:
    """The most tokens that a model can see at once, if its config says."""
    from huggingface_hub import errors, hf_hub_download

    with suppress(OSError, ValueError, errors.EntryNotFoundError):
        path = Path(name, "config.json") if Path(name).exists() else hf_hub_download(name, "config.json")
        config = json.loads(Path(path).read_bytes())
        config = config.get("text_config") or config
        return cast(int | None, config.get("max_position_embeddings") or config.get("n_positions"))
    return None
