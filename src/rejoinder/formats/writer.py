"""Write rows in the format that a file's name asks for, and files that are whole or absent."""

import gzip
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import IO, Any

from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.limits import MB
from rejoinder.rows.records import Json

ROW_SUFFIX = re.compile(r"(?i)\.(jsonl(\.gz|\.zst)?|ndjson|json|parquet)$")


@contextmanager
def atomic(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            sync(file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sync(file: IO[Any]) -> None:
    file.flush()
    os.fsync(file.fileno())


def write_rows(rows: Rows, name: str, out: IO[bytes]) -> None:
    """Write JSONL, or what `name` ends in: .gz, .zst, .json or .parquet."""
    suffix = Path(name).suffix.lower()
    if suffix == ".parquet":
        _write_parquet(rows, name, out)
    elif suffix == ".json":
        out.write(b"[")
        for number, line in enumerate(rows.lines()):
            out.write((b",\n" if number else b"\n") + line.rstrip())
        out.write(b"\n]\n")
    else:
        with _packing(suffix, out) as packed:
            for shard in range(len(rows.shards)):
                with rows.open(shard) as file:
                    packed.write(file.read())


def _packing(suffix: str, out: IO[bytes]) -> Any:
    if suffix == ".zst":
        import zstandard

        return zstandard.ZstdCompressor().stream_writer(out, closefd=False)
    return gzip.GzipFile("", "wb", 6, out, mtime=0) if suffix == ".gz" else nullcontext(out)


def _row_groups(rows: Rows) -> Iterator[list[Json]]:
    lines = rows.lines()
    while batch := list(map(json.loads, islice(lines, 1 + 16 * MB * rows.count // (rows.size + 1)))):
        yield batch


def _write_parquet(rows: Rows, name: str, out: IO[bytes]) -> None:
    import pyarrow.parquet  # slow to import, and most runs never need it

    # A column has one type, so a field whose type varies is stored as JSON text.
    types: dict[str, Any] = {}
    as_json: set[str] = set()
    for batch in _row_groups(rows):
        for field in dict.fromkeys(key for row in batch for key in row):
            try:
                found = pyarrow.array([row.get(field) for row in batch]).type
                both = [pyarrow.schema({field: t}) for t in (types.get(field, found), found)]
                types[field] = pyarrow.unify_schemas(both, promote_options="permissive").types[0]
            except (pyarrow.ArrowException, OverflowError):
                types.setdefault(field, pyarrow.string())
                as_json.add(field)
    as_json |= {field for field, found in types.items() if "struct<>" in str(found)}
    schema = pyarrow.schema(types | dict.fromkeys(as_json, pyarrow.string()))
    try:
        with pyarrow.parquet.ParquetWriter(out, schema) as writer:
            for piece in _row_groups(rows):
                batch = [row | {f: json.dumps(row[f]) for f in as_json & row.keys()} for row in piece]
                writer.write_table(pyarrow.Table.from_pylist(batch, schema))
    except pyarrow.ArrowException as error:
        raise RejoinderError(f"These rows do not fit in {name} ({error}). Write JSONL instead.") from None
