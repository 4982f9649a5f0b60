"""The dataset card: where the rows came from, how many there are, and how they were exported."""

import json
from collections import Counter
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import yaml

SOURCES_SHOWN = 200
# The file of each split's preference pairs. A "val" in the name would make loaders take it for val.jsonl.
PAIRS = {"train": "pairs", "val": "held-pairs"}
SUBSETS = {
    "default": {"train": "train", "validation": "val"},
    "pairs": {"train": PAIRS["train"], "validation": PAIRS["val"]},
}


def dataset_card(
    files: Mapping[str, str],
    counts: Mapping[str, int],
    sources: Counter[str],
    settings: Mapping[str, Any],
    loss: str,
) -> str:
    """Its header lets `datasets.load_dataset` open the folder."""
    configs = [
        {
            "config_name": subset,
            "data_files": [{"split": s, "path": files[n]} for s, n in splits.items() if n in files],
        }
        for subset, splits in SUBSETS.items()
        if splits["train"] in files
    ]
    named = dict(sources.most_common(SOURCES_SHOWN))
    if len(sources) > SOURCES_SHOWN:
        named[f"{len(sources) - SOURCES_SHOWN} more sources"] = sources.total() - sum(named.values())
    sections = [
        f"---\n{yaml.safe_dump({'configs': configs}, sort_keys=False)}---",
        f"# Training data\n\nExported by Rejoinder {version('rejoinder')}. {loss}",
        "## Counts\n\n| file | rows |\n|---|---|\n"
        + "\n".join(f"| {files[name]} | {counts[name]} |" for name in files),
        f"## Provenance\n\nRows taken from each source. Each keeps its own licence.\n\n{_block(named)}",
        f"## Settings\n\n{_block(settings)}\n\n`manifest.json` lists the input files and their checksums.",
    ]
    return "\n\n".join(sections) + "\n"


def _block(values: Mapping[str, Any]) -> str:
    """As JSON in a code block, where no name can act as markup."""
    return f"```json\n{json.dumps(values, indent=2, ensure_ascii=False)}\n```"
