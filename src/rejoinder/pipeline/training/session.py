"""One training run, from rows to a checkpoint folder."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from transformers import set_seed

from rejoinder.engine.keys import digest
from rejoinder.engine.recording import Item
from rejoinder.engine.work import Work
from rejoinder.engine.workers import Processes
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows, id_in
from rejoinder.measures.screening.screen import Screen
from rejoinder.models import pretrained
from rejoinder.models.model import Sampling
from rejoinder.models.preference_recipe import rate_for_size
from rejoinder.models.rendering import Renderer
from rejoinder.pipeline.training import adapters, trainers
from rejoinder.pipeline.training.decoder import new_decoder, new_tokenizer
from rejoinder.pipeline.training.examples import Encoder, Example, show_mask, size, spread
from rejoinder.pipeline.training.launching import on_each_device
from rejoinder.pipeline.training.losses import NextToken, Onset, Preference, Scorer
from rejoinder.pipeline.training.mix import Mix, default_weights, pack, part_of
from rejoinder.pipeline.training.onsets import read_sites
from rejoinder.pipeline.training.plan import METHODS, Plan
from rejoinder.pipeline.training.training_record import Fingerprints, Point, TrainingRecord, mean_loss
from rejoinder.rows.notes import Fact, Finding, Note, Preview, Table
from rejoinder.rows.records import Drop, Row, text_of, trained

NEW_CONTEXT, LONGEST_DEFAULT_CONTEXT = 512, 2048
GPU_TOKENS = 4096  # in one forward pass
CPU_CELLS = 1024 * 128  # tokens times width. A CPU gains nothing from more, and pays for the padding
LARGE = 500_000_000  # parameters, from which activations are recomputed to save memory


class Session:
    def __init__(self, plan: Plan, rows: Rows, work: Work, screen: Screen) -> None:
        if not rows.size:
            raise RejoinderError("There are no rows to train on. See what the earlier steps dropped.")
        self.plan, self.rows, self.screen = plan, rows, screen
        self.work = replace(work, workers=Processes(1))  # a pool could not be sent to each GPU's process
        self.sites = read_sites(plan.sites) if plan.sites else None
        self.method = plan.method or _method_for(plan, rows)
        self.bf16 = pretrained.has_fast_bf16() if plan.precision == "auto" else plan.precision == "bf16"
        base = plan.base
        self.tokenizer = pretrained.load_tokenizer(base) if base else new_tokenizer(rows, plan.vocabulary)
        self.renderer = Renderer(self.tokenizer)
        self.context = self._context()

    def show_mask(self) -> Iterator[Note]:
        wanted = self.plan.show_mask
        by_id = (row for row in self.rows if row["id"] == wanted)
        by_number = (row for number, row in enumerate(self.rows, 1) if str(number) == wanted)
        if not (row := next(by_id, None) or next(by_number, None)):
            raise RejoinderError(f'The input has no row "{wanted}". Give an id, or a number from 1.')
        encoder = self._encoder()
        yield Preview(f"Row {row['id']}\n\n{show_mask(encoder.encode(row), self.tokenizer)}")
        yield from encoder.findings()

    def train(self) -> Iterator[Item]:
        plan, encoder = self.plan, self._encoder()
        assert plan.val
        val_rows = plan.val.rows()
        mix, (val, unscored) = self._mix(encoder), self._validation(val_rows)
        order = mix.order(plan.seed, plan.batch_size)
        if self.sites is not None and not any(e.onsets is not None and e.onsets.any() for e in order):
            raise RejoinderError("None of the `sites` is in these rows. Run `rejoinder loops` on them.")
        learn = partial(self._learn, order, val, val_rows)
        record = on_each_device(learn, plan.gpus, self.work.scratch) if plan.gpus > 1 else learn(0)
        if plan.base and plan.lora:
            self._save(adapters.merged(plan.base, self.work.folder / "adapter", self._stores_bf16()))
        record.write(self.work.folder)
        dropped = {drop.id for drop in encoder.drops}
        yield from ({"id": name} for name in map(id_in, self.rows.lines()) if name not in dropped)
        yield from [
            *encoder.drops,
            *unscored,
            *encoder.findings(),
            *mix.notes(),
            *_leaks(self.rows, val_rows),
        ]
        yield from record.findings()
        yield Table("Training", [record.summary()])
        yield Fact("curves", [record.chart(self.method)])

    def _learn(self, order: list[Example], val: list[Example], val_rows: Rows, rank: int) -> TrainingRecord:
        """What each GPU's process does. The first saves the weights, or the adapter."""
        plan, model = self.plan, self._model()
        arguments, parameters = self._arguments(model, order), model.num_parameters()
        learner = adapters.with_adapter(model, plan.lora) if plan.lora else model
        validate = Scorer(learner, self._objective(learner), val, arguments["per_device_train_batch_size"])
        curve = [Point(step=0, train=None, val=mean_loss(validate()))]
        work = replace(self.work, quiet=self.work.quiet or rank > 0)
        with work.progress(math.ceil(len(order) / plan.batch_size), unit="step") as bar:
            curve += trainers.fit(validate, order, arguments, bar)
        best = min(curve[1:], key=lambda point: point.val)
        base = pretrained.weights_fingerprint(plan.base) if plan.base else ""
        objectives = {
            "dpo": f"DPO{' on words' * plan.hold_length} at beta {plan.beta} from {base[:12]}",
            "onset": f"onsets from {base[:12]}",
        }
        record = TrainingRecord(
            settings=self._settings(arguments),
            objective=objectives.get(self.method, "next token"),
            fingerprints=self._fingerprints(base, val_rows, val),
            parameters=parameters,
            tokens=size(order),
            curve=curve,
            kept_step=(best if plan.keep == "best" else curve[-1]).step,
            train_loss=mean_loss(replace(validate, examples=spread(order, size(val)))()),
            losses=validate(),
        )
        if rank == 0 and plan.lora:
            adapters.save_adapter(learner, str(plan.base), self.work.folder / "adapter")
        elif rank == 0:
            self._save(model.bfloat16() if self._stores_bf16() else model)
        return record

    def _objective(self, learner: Any) -> NextToken:
        plan, place = self.plan, (learner.device, self.bf16)
        if self.method not in ("dpo", "onset"):
            return NextToken(*place)
        reference = adapters.without_adapter(learner) if plan.lora else deepcopy(learner).eval()
        if self.method == "onset":
            return Onset(*place, reference)
        return Preference(*place, reference, plan.beta, plan.chosen_weight, plan.hold_length)

    def _stores_bf16(self) -> bool:
        return bool(self.plan.keep_dtype and self.plan.base and pretrained.is_stored_in_bf16(self.plan.base))

    def _context(self) -> int:
        if not self.plan.base:
            return self.plan.context or NEW_CONTEXT
        most = pretrained.context_of(self.plan.base)
        if (self.plan.context or 0) > most:
            raise RejoinderError(f"The base sees at most {most:,} tokens. Lower `context` to that.")
        return self.plan.context or min(most, LONGEST_DEFAULT_CONTEXT)

    def _encoder(self) -> Encoder:
        return Encoder(self.renderer, self.context, pairs=self.method == "dpo", sites=self.sites)

    def _mix(self, encoder: Encoder) -> Mix:
        plan, method = self.plan, METHODS[self.method]
        parts: dict[str, list[Example]] = defaultdict(list)
        for row in self.rows:
            for example in encoder.encode(row):
                parts[part_of(row)].append(example)
        encoder.require(parts, "training")
        parts = {name: pack(part, self.context) if method.packed else part for name, part in parts.items()}
        used = [part for name, part in parts.items() if not plan.mix or plan.mix.get(name)]
        tokens = plan.tokens or (plan.epochs or method.epochs) * sum(map(size, used))
        return Mix.of(parts, tokens, plan.mix or default_weights(parts, tokens, self.method == "anneal"))

    def _validation(self, rows: Rows) -> tuple[list[Example], list[Drop]]:
        """The training rows were screened a stage earlier, and these are screened here."""
        encoder, examples, screened = self._encoder(), list[Example](), list[Drop]()
        for row in rows:
            if self.screen.objection(row):
                screened.append(Drop(row["id"], "screened"))
            else:
                examples += encoder.encode(row)
        encoder.require(examples, "validation")
        drops = [Drop(drop.id, f"val_{drop.reason}") for drop in encoder.drops]
        return spread(examples, self.plan.val_tokens), screened + drops

    def _model(self) -> Any:
        plan = self.plan
        set_seed(plan.seed)
        if not plan.base:
            return new_decoder(self.tokenizer, plan.layers, plan.width, self.context)
        # Weights that are trained stay in float32, since bfloat16 would round small updates away.
        rounded = bool(plan.lora) and self.bf16 and (plan.qlora or pretrained.is_stored_in_bf16(plan.base))
        return pretrained.load_model(plan.base, rounded, four_bit=plan.qlora)

    def _arguments(self, model: Any, order: list[Example]) -> dict[str, Any]:
        plan, method, parameters = self.plan, METHODS[self.method], model.num_parameters()
        on_cpu, steps = pretrained.device() == "cpu", math.ceil(len(order) / plan.batch_size)
        cells = model.get_input_embeddings().embedding_dim * size(order) // len(order)
        room = CPU_CELLS // cells if on_cpu else GPU_TOKENS // max(map(len, order))
        at_once = max(n for n in range(1, max(1, room) + 1) if plan.batch_size // plan.gpus % n == 0)
        interval = math.ceil(steps / plan.validations)
        return {
            "output_dir": str(self.work.scratch),
            "num_train_epochs": 1,  # the order holds every pass
            "train_sampling_strategy": "sequential",
            "per_device_train_batch_size": at_once,
            "gradient_accumulation_steps": plan.batch_size // plan.gpus // at_once,
            "ddp_find_unused_parameters": False,
            "learning_rate": plan.learning_rate
            or rate_for_size(method.learning_rate, parameters, bool(plan.lora)),
            "lr_scheduler_type": method.schedule,
            "warmup_steps": steps // 20,
            "weight_decay": 0.1 if method.packed else 0.0,
            "adam_beta2": 0.95,
            "bf16": self.bf16,
            "use_cpu": on_cpu,
            "activation_checkpointing": parameters >= LARGE,
            **dict.fromkeys(["eval_strategy", "save_strategy", "logging_strategy"], "steps"),
            **dict.fromkeys(["eval_steps", "save_steps", "logging_steps"], interval),
            "load_best_model_at_end": plan.keep == "best",
            "save_total_limit": 2,
            "seed": plan.seed,
            "remove_unused_columns": False,
            "dataloader_pin_memory": not on_cpu,
            "report_to": "none",
            "disable_tqdm": True,
        }

    def _settings(self, arguments: dict[str, Any]) -> dict[str, Any]:
        unused = {"val", "sites", "base", "show_mask", "false_alarms"} | (
            {"layers", "width", "vocabulary"} if self.plan.base else set()
        )
        return self.plan.model_dump(mode="json", exclude=unused) | {
            "method": self.method,
            "context": self.context,
            "learning_rate": arguments["learning_rate"],
            "precision": "bf16" if self.bf16 else "fp32",
        }

    def _fingerprints(self, base: str, val_rows: Rows, val: list[Example]) -> Fingerprints:
        return Fingerprints(
            base=base or None,
            data=_fingerprint(self.rows),
            validation=_fingerprint(val_rows),
            scored=digest([(example.ids.tolist(), example.mask.tolist()) for example in val]),
            tokenizer=pretrained.tokenizer_fingerprint(self.tokenizer),
        )

    def _save(self, model: Any) -> None:
        sampling, stops = Sampling(), sorted(self.renderer.stops(model.generation_config.eos_token_id))
        model.config.use_cache = True  # the trainer switches it off
        model.generation_config.update(
            do_sample=True,
            repetition_penalty=1.0,  # a server would apply the base's, and so differ from the battery
            no_repeat_ngram_size=0,
            temperature=sampling.temperature,
            top_k=sampling.top_k,
            top_p=sampling.top_p,
            max_new_tokens=sampling.max_tokens,
            eos_token_id=stops,
            pad_token_id=self.tokenizer.pad_token_id,
        )
        model.save_pretrained(self.work.folder)
        self.tokenizer.save_pretrained(self.work.folder)


def _method_for(plan: Plan, rows: Rows) -> str:
    return "pretrain" if not plan.base else "finetune" if all("messages" in row for row in rows) else "anneal"


def _fingerprint(rows: Iterable[Row]) -> str:
    """Of what a model learns from them, so that ids and tags make no difference."""
    total = hashlib.sha256()
    for row in rows:
        said = [(m["role"], m["content"]) for m in row.get("messages", [])]
        total.update(digest((said, trained(row), row.get("rejected")) if said else row["content"]).encode())
    return total.hexdigest()


def _leaks(rows: Rows, val_rows: Rows) -> Iterator[Finding]:
    held_out = {digest(text_of(row)) for row in val_rows}
    if leaked := [row["id"] for row in rows if digest(text_of(row)) in held_out]:
        yield Finding(
            f'{len(leaked):,} training rows, such as "{leaked[0]}", are also validation rows.',
            "The validation loss is too good to be true. Set rows aside with `rejoinder split`.",
        )
