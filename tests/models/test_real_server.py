"""A few short calls to a real server with a real model."""

import json
from pathlib import Path

from helpers import write
from servers import real_server  # noqa: F401

import rejoinder


def test_a_real_server_samples_and_its_prompts_grow(cli, real_server):  # noqa: F811
    Path("one.toml").write_text('[[episode]]\nname = "one"\nturns = ["Invent a name for a cat.", "Another."]')
    flags = [
        "--episodes",
        "one.toml",
        "--no-built-in",
        "--repeats",
        2,
        "--max-tokens",
        8,
        "--temperature",
        1.5,
    ]
    cli("battery", "-o", "out.json", *flags, *real_server.flags, status=1)
    result = json.loads(Path("out.json").read_text())
    first, second = result["transcripts"]
    assert first["turns"][0]["reply"] != second["turns"][0]["reply"]
    assert first["unsent"] == [] and first["fault"] is None and first["answered_by"]
    assert not any("truncated" in turn["flags"] for turn in first["turns"])
    assert result["verdict"] == "inconclusive"


def test_a_real_judge_gives_a_score_on_the_scale_or_none(cli, real_server):  # noqa: F811
    write("in.jsonl", [{"id": "a", "content": "The cat sat down. It rained. The cat left."}])
    Path("rubric.txt").write_text("Rate how lively the story is.")
    step = rejoinder.Rate(rubric="rubric.txt", attempts=1, **real_server.settings)
    result = rejoinder.run(step, "in.jsonl", workers=1).results[-1]
    (outcome,) = [row["rating"] for row in result.rows()] + list(result.dropped)
    assert outcome in (1, 2, 3, 4, 5, "unreadable", "cut_off")
    assert result.tables["Calls"][0]["tokens in"] > 40
