"""A new tokenizer and a new small decoder, for pretraining."""

from collections.abc import Iterator
from typing import Any

from rejoinder.formats.jsonl import Rows
from rejoinder.formats.limits import MB
from rejoinder.models.pretrained import device
from rejoinder.models.rendering import PLAIN_TEMPLATE
from rejoinder.pipeline.training.plan import HEAD_WIDTH
from rejoinder.rows.records import text_of

START, END = "<|start|>", "<|end|>"
ROLES = ["System:", "User:", "Assistant:"]
TOKENIZER_TEXT = 50 * MB  # more hardly changes the merges


def new_tokenizer(rows: Rows, vocabulary: int) -> Any:
    """Byte-level BPE, so that no text is ever unknown to it."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer, bpe.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=vocabulary - len(ROLES),
        special_tokens=[START, END],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    bpe.train_from_iterator(_lines(rows), trainer)
    bpe.add_tokens(ROLES)
    return PreTrainedTokenizerFast(  # type: ignore[no-untyped-call]
        tokenizer_object=bpe, bos_token=START, eos_token=END, pad_token=END, chat_template=PLAIN_TEMPLATE
    )


def new_decoder(tokenizer: Any, layers: int, width: int, context: int) -> Any:
    """Llama's layout, which every server and converter knows."""
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=len(tokenizer),
        num_hidden_layers=layers,
        hidden_size=width,
        intermediate_size=3 * width,
        num_attention_heads=width // HEAD_WIDTH,
        max_position_embeddings=context,
        tie_word_embeddings=True,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    model: Any = LlamaForCausalLM(config)
    return model.to(device())


def _lines(rows: Rows) -> Iterator[str]:
    """The same share of every row."""
    share = min(1.0, TOKENIZER_TEXT / max(1, rows.size))
    for text in map(text_of, rows):
        yield from text[: round(len(text) * share)].splitlines(keepends=True)
