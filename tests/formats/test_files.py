import csv
import gzip
import io
import json
import tempfile
import zipfile
from pathlib import Path

import fsspec
import pyarrow.parquet
import pytest
import zstandard
from helpers import read, write
from hypothesis import given
from hypothesis import strategies as st

import rejoinder
from rejoinder.formats import unpacking

STORIES = [
    {"id": "a", "title": "Café", "content": 'She said, "one; two".\n\nIt’s over.'},
    {"id": "b", "title": "", "content": "The naïve second story."},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in STORIES)


class Same(rejoinder.RowStep):
    def apply(self, row):
        yield row


def load(*inputs, **how):
    return rejoinder.run(Same(), inputs, workers=1, **how)


def stories(*inputs):
    return [{key: row[key] for key in STORIES[0]} for row in load(*inputs).rows()]


def table(delimiter=",", header=("id", "title", "content")):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([header, *(row.values() for row in STORIES)])
    return out.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def parquet():
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(STORIES), out)
    return out.getvalue()


FORMS = {
    "bom.JSONL": ("\r\n" + LINES.replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
    "wide.jsonl": LINES.encode("utf-16"),
    "joined.jsonl": LINES.replace("}\n{", "}\ufeff{").encode(),
    "array.json": json.dumps(STORIES, indent=2).encode(),
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in STORIES).encode(),
    "wrapped.json": json.dumps({"stories": STORIES}, indent=2).encode(),
    "named.jsonl": LINES.replace('"content"', '"Text"').encode(),
    "saved-as.txt": LINES.encode(),
    "a.jsonl.gz": gzip.compress(LINES.encode()),
    "frames.jsonl.zst": b"".join(zstandard.compress(line.encode()) for line in LINES.splitlines(True)),
    "a.zip": zipped({"in/a.jsonl": LINES, "README.md": "About.", "__MACOSX/a.jsonl": "x"}),
    "a.parquet": parquet(),
    "parquet.zip": zipped({"a.parquet": parquet()}),
    "a.csv": table().encode(),
    "excel.csv": ("My stories;;\r\n;;\r\n" + table(";", ("ID", " Title", "Story")) + ";;\r\n").encode(
        "cp1252"
    ),
    "wide.tsv": table("\t").encode("utf-16"),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_file_reads_the_same(name):
    Path(name).write_bytes(FORMS[name])
    assert stories(name) == STORIES


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4), st.sampled_from([None, 0, 2]), st.booleans())
def test_any_text_survives_any_json_layout(texts, indent, as_array):
    rows = [{"content": text} for text in texts]
    values = [rows] if as_array else rows
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "in.json")
        path.write_text("\n".join(json.dumps(value, indent=indent, ensure_ascii=False) for value in values))
        assert [row["content"] for row in load(path, state=folder).rows()] == texts


def test_an_array_longer_than_the_buffer_is_streamed_whole():
    Path("in.json").write_text(json.dumps([{"text": f"{n} " * 999} for n in range(900)]))
    rows = list(load("in.json").rows())
    assert [row["content"].split()[0] for row in rows] == [str(n) for n in range(900)]
    assert [row["id"] for row in rows[:2]] == ["in.json:1", "in.json:2"]


def test_broken_lines_are_recorded_and_the_rest_is_read():
    deep = '{"text": "x", "a": ' + "[" * 70 + "]" * 70 + "}"
    lines = [b'{"text": "cut', b'{"text": "caf\xe9"}', deep.encode(), b"[" * 9999, b"7", LINES.encode()]
    Path("in.jsonl").write_bytes(b"\n".join(lines))
    run = load("in.jsonl")
    drops = list(run.results[0].ledger)
    assert [drop["line"] for drop in drops] == [1, 2, 3, 4, 5]
    assert "UTF-8" in drops[1]["why"] and "nested" in drops[2]["why"]
    assert len(list(run.rows())) == 2 and "5 unreadable" in run.findings[0].problem


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_a_cut_download_keeps_its_rows_and_says_so(pack):
    packed = pack("".join(json.dumps({"text": str(n**9)}) + "\n" for n in range(30_000)).encode())
    Path("in.jsonl.gz").write_bytes(packed[: len(packed) // 2])
    run = load("in.jsonl.gz")
    assert run["same"].taken > 1000 and "cut short" in list(run.results[0].ledger)[-1]["why"]


def test_surrogates_nan_and_mixed_types_harm_nothing():
    Path("in.jsonl").write_text(
        '{"id": 1, "text": "a\\ud83d", "n": NaN}\n{"text": "b", "n": "x"}\n{"text": 3, "n": [1]}'
    )
    load("in.jsonl", output="out.parquet")
    assert [row["content"] for row in load("out.parquet").rows()] == ["a\ufffd", "b", "3"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt", "a.csv", "a.parquet", "a.epub", "a.zip", "a.jsonl.gz"])
@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 9])
def test_a_file_with_nothing_readable_is_an_error(name, content):
    Path(name).write_bytes(content)
    with pytest.raises(rejoinder.RejoinderError, match=f"Nothing is readable in {name}"):
        load(name)


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED", 1 << 20)
    Path("bomb.jsonl.gz").write_bytes(gzip.compress(b" " * (8 << 20)))
    with pytest.raises(rejoinder.RejoinderError, match="unpacks to more than"):
        load("bomb.jsonl.gz")


def test_folders_globs_and_what_is_skipped():
    for name in ("in/a/book.txt", "in/b/book.txt", "in/README.md", "in/index.tsv", "in/cover.jpg"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("Once upon a time.")
    for inputs in (["in"], ["in/*/*.txt"], ["in/a", "in/b", "in/a/book.txt"]):
        assert [row["source"] for row in load(*inputs).rows()] == ["a/book.txt", "b/book.txt"]
    skipped = load("in").results[0].tables["Skipped files"]
    assert [row["file"] for row in skipped] == ["README.md", "cover.jpg", "index.tsv"]


def test_repeated_ids_are_numbered():
    run = load(write("a.jsonl", STORIES), write("b.jsonl", STORIES))
    assert [row["id"] for row in run.rows()] == ["a", "b", "a#2", "b#2"]


def test_urls_in_and_out():
    with fsspec.open("memory://bucket/in/a.jsonl", "wb") as file:
        file.write(LINES.encode())
    load("memory://bucket/in", output="memory://bucket/out.jsonl.gz")
    assert stories("memory://bucket/out.jsonl.gz") == STORIES


def test_standard_input_to_standard_output(cli):
    line = '{"instruction": "Hello.", "output": "Good day."}'
    assert json.loads(cli("convert", "-", stdin=line).stdout)["id"] == "stdin:1"


@pytest.mark.parametrize("name", ["out.json", "out.jsonl.zst", "out.parquet"])
def test_every_output_format_reads_back(name):
    load(write("in.jsonl", STORIES), output=name)
    assert stories(name) == STORIES and read("out.dropped.jsonl") == []


def test_an_epub_is_read_in_spine_order():
    items = '<item id="x" href="a%20b.html"/><item id="y" href="c.html"/>'
    spine = '<itemref idref="y"/><itemref idref="x"/>'
    files = {
        "META-INF/container.xml": '<container><rootfile full-path="book/p.opf"/></container>',
        "book/p.opf": f"<package><title>Tale</title>{items}{spine}</package>",
        "book/c.html": "<html><head><title>no</title></head><h1>One</h1><p>‘It\nis <i>so</i>.’</p></html>",
        "book/a b.html": "<p>A line<br/>of verse &amp; more</p>",
    }
    Path("tale.epub").write_bytes(zipped(files))
    (row,) = load("tale.epub").rows()
    assert (row["title"], row["content"]) == ("Tale", "One\n\n‘It is so.’\n\nA line\nof verse & more")


def test_a_large_file_read_in_stretches_gives_the_same_rows(monkeypatch):
    lines = [json.dumps({"text": f"story {n}", "id": "same" if n % 9 == 0 else None}) for n in range(99)]
    lines[40], lines[70] = "", "{broken"
    Path("in.jsonl").write_text("\r\n".join(lines), encoding="utf-8-sig")
    whole = load("in.jsonl", state="whole").results[0]
    monkeypatch.setattr("rejoinder.formats.ranges.SIZE", 200)
    parts = load("in.jsonl", state="parts").results[0]
    assert (list(parts.rows()), parts.facts, parts.findings) == (
        list(whole.rows()),
        whole.facts,
        whole.findings,
    )
    assert parts.kept == {"rows": 97} and "line 71" in parts.findings[0].problem


@pytest.mark.parametrize("stray", [[], 3, None])
def test_a_story_with_a_field_named_messages_is_still_a_story(stray):
    write("in.jsonl", [story | {"messages": stray} for story in STORIES])
    assert [row["id"] for row in rejoinder.run(rejoinder.Dedup(), "in.jsonl").rows()] == ["a", "b"]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_table_on_standard_input_is_a_table(cli, name):
    lines = cli("dedup", "-", stdin=FORMS[name]).stdout.splitlines()
    assert [json.loads(line)["content"] for line in lines] == [story["content"] for story in STORIES]


@pytest.mark.parametrize("pad", ["", "x"])
@pytest.mark.parametrize("last", [b"", b"0,caf\xe9\n", "0,it’".encode()[:-1]])
def test_a_stray_byte_far_into_a_long_table_costs_only_its_row(pad, last):
    lines = "".join(f"{n},{'It’s over. ' * 9}Café\n" for n in range(12_000))
    Path("in.csv").write_bytes(f"id,text\n{pad}{lines}".encode() + last)
    run = load("in.csv")
    assert [row["content"][-4:] for row in run.rows()] == ["Café"] * 12_000
    assert len(list(run.results[0].ledger)) == bool(last)


@pytest.mark.parametrize("method", [None, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_damage_within_a_file_is_named(method):
    name, start = ("a.zip", 50) if method else ("a.parquet", 4)
    content = zipped({"a.jsonl": LINES}, method) if method else parquet()
    Path(name).write_bytes(content[:start] + b"\xff" * 20 + content[start + 20 :])
    with pytest.raises(rejoinder.RejoinderError, match=f"Nothing is readable in {name}"):
        load(name)


@pytest.mark.parametrize("name", ["in.jsonl", "in.json", "in.parquet"])
def test_a_row_past_the_limit_goes_alone(monkeypatch, name):
    load(write("rows.jsonl", [STORIES[0], {"id": "long", "content": "so " * 400}, STORIES[1]]), output=name)
    for module in ("json_values", "parquet"):
        monkeypatch.setattr(f"rejoinder.formats.{module}.MAX_ROW", 1000)
    run = load(name, state="limited")
    assert [row["id"] for row in run.rows()] == ["a", "b"] and "over the limit" in run.findings[0].problem
