"""The rows of each novel's chief speaker against people's labels, beside `extract --assistant`.

Usage: character.py DATA      (DATA/pdnc holds a folder for each novel of the Project Dialogism Novel Corpus)

theirs   the share of assistant messages of 20 letters or more that are wholly that person's speech
yield    the share of that person's speech that is in such messages
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean

from speakers import read_novel
from tabulate import tabulate

import rejoinder


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()


def judged(rows: list[dict], speech: str) -> tuple[float, float, int]:
    said = {letters(m["content"]) for row in rows for m in row["messages"] if m["role"] == "assistant"}
    right = [text in speech for text in said if len(text) >= 20]
    return fmean(right or [0]), sum(len(text) for text in said if text in speech) / len(speech), len(right)


def measure(folder: Path, scratch: Path) -> dict:
    text, labels = read_novel(folder)
    name = Counter(label.speaker for label in labels).most_common(1)[0][0]
    speech = letters("".join(text[a:b] for one in labels if one.speaker == name for a, b in one.spans))
    (book := scratch / f"{folder.name}.txt").write_text(text)
    how = {"state": scratch / "state", "workers": 1, "quiet": True}
    run = rejoinder.character(book, name=name, **how)
    train, val = list(run["train"].rows()), list(run["val"].rows())
    pairs = list(rejoinder.run(rejoinder.Extract(assistant=name), book, **how).rows())
    line = {"novel": folder.name, "name": name, "scenes": len(train + val)}
    line |= {"val": len(val) / len(train + val), "placed": fmean(bool(row["place"]) for row in train + val)}
    line |= zip(("theirs", "yield", "turns"), judged(train + val, speech), strict=True)
    return line | dict(
        zip(("extract theirs", "extract yield", "extract turns"), judged(pairs, speech), strict=True)
    )


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        lines = [measure(folder, Path(scratch)) for folder in sorted((data / "pdnc").iterdir())]
    overall = {key: fmean(line[key] for line in lines) for key in list(lines[0])[2:]}
    for kind in ("", "extract "):  # over all messages, not over novels
        weights = [line[f"{kind}turns"] for line in lines]
        overall[f"{kind}theirs"] = fmean([line[f"{kind}theirs"] for line in lines], weights)
    print(tabulate([*lines, {"novel": "all"} | overall], "keys", floatfmt=".3f"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
