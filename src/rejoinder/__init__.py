"""Turn novels, story dumps and chat logs into training data, and test whether it helped.

    import rejoinder
    rejoinder.run(rejoinder.Dedup(threshold=90), "stories.jsonl", "unique.jsonl")

Names are imported on first use, so that `import rejoinder` costs nothing.
"""

from importlib import import_module
from typing import Any

from rejoinder.workflows.recipes.catalogue import STEPS, class_name

MODULES = {
    "run": "workflows.running",
    "sweep": "workflows.sweep",
    "character": "workflows.portrayal",
    "cure": "workflows.cure.curing",
    "Treatment": "workflows.cure.treatment",
    "Fetch": "pipeline.sources.books.gutenberg.fetching",
    "RejoinderError": "errors",
    **dict.fromkeys(["Step", "RowStep"], "engine.step"),
    **dict.fromkeys(["Source", "Pretrained"], "engine.settings"),
    **dict.fromkeys(["Row", "Drop", "Aside", "text_of"], "rows.records"),
    **dict.fromkeys(["Finding", "Table"], "rows.notes"),
    "ModelStep": "models.model_step",
    **dict.fromkeys(["Request", "Sampling"], "models.model"),
    **{class_name(use): module for use, module in STEPS.items()},
}
__all__ = list(MODULES)


def __getattr__(name: str) -> Any:
    if name not in MODULES:
        raise AttributeError(f"module 'rejoinder' has no attribute '{name}'")
    return getattr(import_module(f"rejoinder.{MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
