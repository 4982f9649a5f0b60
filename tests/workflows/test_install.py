import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from helpers import read

ROOT = Path(__file__).parents[2]
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "trl", "peft", "ray", "s3fs", "scipy"]))
import rejoinder
from rejoinder.cli.main import main
assert "wheel" in rejoinder.__file__
[getattr(rejoinder, name) for name in rejoinder.__all__]
main(["demo", "-o", "out"])
"""


def test_the_demo_runs_from_a_wheel_offline_and_without_the_extras():
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", ".", ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(Path().glob("*.whl"))).extractall("wheel")
    offline = {"PYTHONPATH": "wheel", "HF_HUB_OFFLINE": "1", "HF_HOME": "no-models"}
    subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], env=os.environ | offline, check=True)
    train, val = read("out/train.jsonl"), read("out/val.jsonl")
    assert train and val and not {row["source"] for row in train} & {row["source"] for row in val}
    assert json.loads(Path("out/manifest.json").read_text())["validation_fingerprint"]
    assert "on-hedges" in Path("out/report.html").read_text()
    assert read("out/stories/train.jsonl")[0]["text"] and read("out/loops/loops.jsonl")


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rejoinder", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "dedup" in done.stdout and not imported & {"pydantic", "numpy", "openai", "torch", "flask"}


def test_init_writes_a_recipe_that_runs_and_replaces_no_file(cli):
    cli("init")
    cli("run", "recipe.toml", ROOT / "src/rejoinder/sample/books", "-o", "out")
    assert read("out/train.jsonl") and "exists already" in cli("init", status=1).stderr
