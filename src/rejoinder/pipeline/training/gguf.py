"""The `gguf` step: a checkpoint as one file for llama.cpp, and a Modelfile for Ollama."""

import json
from collections.abc import Iterator
from typing import Any, Literal

from rejoinder.engine.recording import Item
from rejoinder.engine.settings import Pretrained
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.models import pretrained
from rejoinder.models.rendering import Renderer
from rejoinder.pipeline.training.modelfile import modelfile

FILE = "model.gguf"
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
# llama.cpp's names for the ways in which text is cut up before merging.
SPLITTERS = {"gpt-2": [BYTE_LEVEL], "smollm": [{"type": "Digits", "individual_digits": True}, BYTE_LEVEL]}


class Gguf(Step):
    """Convert a checkpoint to GGUF for llama.cpp, with a Modelfile for Ollama.

    It takes models that `train` pretrained, whose tokenizers llama.cpp's own converter refuses, and
    others in the same layout, such as SmolLM2. For the rest it names that converter.

    \b
      rejoinder gguf --checkpoint cured/model -o served
    """

    takes = "nothing"
    gives = "folder"

    checkpoint: Pretrained
    """A folder or a hub name."""
    type_: Literal["q8_0", "bf16", "f16", "f32"] = "q8_0"
    """How the weights are stored. For smaller types, give bf16 and then run llama-quantize."""

    def leaves(self) -> list[str]:
        return [FILE, "Modelfile"]

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        pretrained.prepare_libraries("gguf")
        import gguf

        config, tokenizer = pretrained.config_of(self.checkpoint), pretrained.load_tokenizer(self.checkpoint)
        saved = json.loads(tokenizer.backend_tokenizer.to_str())
        if not _is_plain_llama(config) or not (splitter := _splitter(saved)):
            raise RejoinderError(
                f'"{self.checkpoint}" is not a plain Llama with a GPT-2 or SmolLM tokenizer. Use '
                "llama.cpp's own converter: python convert_hf_to_gguf.py FOLDER --outtype bf16"
            )
        model = pretrained.load_model(
            self.checkpoint, pretrained.is_stored_in_bf16(self.checkpoint), place="cpu"
        )
        writer = gguf.GGUFWriter(work.folder / FILE, "llama")
        _describe_model(writer, config)
        _describe_tokenizer(writer, tokenizer, saved, splitter, config.vocab_size)
        writer.add_file_type(
            gguf.LlamaFileType["ALL_F32" if self.type_ == "f32" else f"MOSTLY_{self.type_.upper()}"]
        )
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
        for name, weights in _weights(model):
            kind = gguf.GGMLQuantizationType[self.type_.upper() if weights.ndim > 1 else "F32"]
            if weights.shape[-1] % gguf.GGML_QUANT_SIZES[kind][0]:  # its rows do not divide into blocks
                kind = gguf.GGMLQuantizationType.F16
            target = str(names.get_name(name, try_suffixes=(".weight", ".bias")))
            writer.add_tensor(target, gguf.quantize(weights, kind), raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        text = modelfile(FILE, Renderer(tokenizer), config.max_position_embeddings)
        (work.folder / "Modelfile").write_text(text, encoding="utf-8")
        yield from ()


def _is_plain_llama(config: Any) -> bool:
    return bool(
        config.model_type == "llama"
        and config.rope_parameters["rope_type"] == "default"
        and config.hidden_act == "silu"
    )


def _splitter(tokenizer: Any) -> str | None:
    if (
        tokenizer["model"]["type"] != "BPE"
        or tokenizer["normalizer"]
        or not (own := tokenizer["pre_tokenizer"])
    ):
        return None
    steps = [
        {k: v for k, v in step.items() if k != "trim_offsets"} for step in own.get("pretokenizers", [own])
    ]
    return next((name for name, known in SPLITTERS.items() if steps == known), None)


def _describe_model(writer: Any, config: Any) -> None:
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(config.head_dim)
    writer.add_value_length(config.head_dim)
    writer.add_rope_dimension_count(config.head_dim)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)


def _describe_tokenizer(writer: Any, tokenizer: Any, saved: Any, splitter: str, size: int) -> None:
    from gguf import TokenType

    texts = {number: text for text, number in tokenizer.get_vocab().items()}
    kinds = dict.fromkeys(texts, TokenType.NORMAL) | {
        added["id"]: TokenType.CONTROL if added["special"] else TokenType.USER_DEFINED
        for added in saved["added_tokens"]
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list([texts.get(number, f"[PAD{number}]") for number in range(size)])
    writer.add_token_types([kinds.get(number, TokenType.UNUSED) for number in range(size)])
    writer.add_token_merges([" ".join(pair) for pair in saved["model"]["merges"]])
    if tokenizer.bos_token_id is not None:
        writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_eot_token_id(Renderer(tokenizer).end_of_turn)
    writer.add_add_bos_token(False)  # the chat template does, if it is wanted
    writer.add_chat_template(tokenizer.get_chat_template())


def _weights(model: Any) -> Iterator[tuple[str, Any]]:
    """Tied weights come once. llama.cpp wants the two halves of each rotary head interleaved."""
    for name, parameter in model.named_parameters():
        weights = parameter.detach().float()
        if ".q_proj." in name or ".k_proj." in name:
            weights = weights.unflatten(0, (-1, 2, model.config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        yield name, weights.numpy()
