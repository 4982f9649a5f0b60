"""Load a model and its tokenizer, from a folder or the Hugging Face Hub. Torch is imported on first use."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from logging import getLogger
from pathlib import Path
from typing import Any

from rejoinder.engine.keys import digest
from rejoinder.errors import RejoinderError, require_extra
from rejoinder.formats.remote import file_digest
from rejoinder.models.rendering import PLAIN_TEMPLATE

WEIGHTS = ("*.safetensors", "pytorch_model*.bin")


def prepare_libraries(*modules: str) -> None:
    """Insist on the extra, and keep its libraries from reporting home or drawing their own bars."""
    require_extra("train", "torch", "transformers", *modules)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants
    from transformers.utils import logging

    constants.HF_HUB_DISABLE_TELEMETRY = True  # in case something imported the hub earlier
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.set_tqdm_hook(lambda bar, args, style: bar(*args, **style | {"disable": True}))
    if "peft" in modules and find_spec("bitsandbytes"):
        _import_bitsandbytes()


def _import_bitsandbytes() -> None:
    """peft imports it if it is there. On some CPUs it would have `kernels` fetch code from the hub."""
    getLogger("bitsandbytes").setLevel("ERROR")
    hidden = sys.modules.get("kernels")
    sys.modules["kernels"] = None  # type: ignore[assignment]
    try:
        import_module("bitsandbytes")
    finally:
        del sys.modules["kernels"]
        sys.modules.update({"kernels": hidden} if hidden else {})


def device() -> str:
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator.type if accelerator else "cpu"


def has_fast_bf16() -> bool:
    """Where the hardware has bfloat16 it is two or three times quicker. Emulated, it is far slower."""
    import torch

    if device() == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device() == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def load_tokenizer(name: str) -> Any:
    """One that has no chat template is given the plain one."""
    prepare_libraries()
    from transformers import AutoTokenizer

    with _loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if tokenizer.eos_token is None or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise RejoinderError(
            f'"{name}" has no tokenizer that can end a reply. Give a decoder\'s whole folder.'
        )
    tokenizer.chat_template = tokenizer.chat_template or PLAIN_TEMPLATE
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer


def load_model(name: str, bf16: bool, four_bit: bool = False, place: str | None = None) -> Any:
    """`place` is a device, or "auto" to spread the model over all of them. By default, this process's own."""
    prepare_libraries()
    from transformers import AutoModelForCausalLM, BitsAndBytesConfig

    dtype, options = "bfloat16" if bf16 else "float32", {}
    if four_bit:
        options["quantization_config"] = BitsAndBytesConfig(  # type: ignore[no-untyped-call]
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
        )
    with _loading(name):
        model: Any = AutoModelForCausalLM.from_pretrained(
            name, dtype=dtype, device_map=place or device(), trust_remote_code=False, **options
        )
    for layer in model.modules() if four_bit else ():
        # Else a validation on some CPUs repacks the weights for a kernel that passes no gradient.
        layer.support_avx512bf16_for_cpu = False
    return model


def context_of(name: str) -> int:
    """The most tokens that a model can see at once."""
    return int(getattr(config_of(name).get_text_config(), "max_position_embeddings", None) or 8192)


def is_stored_in_bf16(name: str) -> bool:
    """If not, loading it so would round away the small changes that a gentle top-up made."""
    return str(config_of(name).dtype).endswith("bfloat16")


def config_of(name: str) -> Any:
    prepare_libraries()
    from transformers import AutoConfig

    with _loading(name):
        return AutoConfig.from_pretrained(name, trust_remote_code=False)


def weights_fingerprint(name: str) -> str:
    """A folder is known by its weights, and a model on the hub by the commit that was loaded."""
    if not Path(name).is_dir():
        prepare_libraries()
        from transformers.utils.hub import cached_file

        with _loading(name):
            return digest(name, Path(str(cached_file(name, "config.json"))).parent.name)
    return digest([file_digest(file) for pattern in WEIGHTS for file in sorted(Path(name).glob(pattern))])


def tokenizer_fingerprint(tokenizer: Any) -> str:
    """Of all that decides how a conversation becomes tokens."""
    saved = json.loads(tokenizer.backend_tokenizer.to_str())
    return digest(saved["model"], saved["normalizer"], saved["pre_tokenizer"], tokenizer.chat_template)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    from safetensors import SafetensorError

    path = Path(name)
    if path.exists() and not (path / "config.json").is_file():
        inside = [str(config.parent) for config in sorted(path.glob("*/config.json"))]
        hint = f"Try {' or '.join(inside)}." if inside else "Give the folder that `rejoinder train` wrote."
        raise RejoinderError(f"{name} is not a checkpoint: it holds no config.json. {hint}")
    if not path.exists() and (name.startswith((".", "/", "~")) or name.count("/") > 1):
        raise RejoinderError(f"{name} does not exist. Check the spelling and the current folder.")
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        what = "cannot be loaded" if path.exists() else "is no folder here, and the hub did not give it"
        raise RejoinderError(f'"{name}" {what}: {str(error).strip().splitlines()[0]}') from None
