"""The dataset card: where the rows came from, how many there are, and how they were exported."""

import json
from collections import Counter
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import yaml

SOURCES_SHOWN = 200
SPLITS = {"train": "train", "val": "validation"}


def dataset_card(
    files: Mapping[str, str],
    counts: Mapping[str, int],
    sources: Counter[str],
    settings: Mapping[str, Any],
    loss: str,
) -> str:
    """Its header lets `datasets.load_dataset` open the folder."""
    splits = [{"split": split, "path": files[name]} for name, split in SPLITS.items() if name in files]
    configs = [{"config_name": "default", "data_files": splits}]
    if "pairs" in files:
        configs.append({"config_name": "pairs", "data_files": [{"split": "train", "path": files["pairs"]}]})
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
