"""Parquet, a row at a time and within the limit on unpacked size."""

import math
from collections.abc import Iterator
from typing import IO, Any

from rejoinder.formats.json_values import Values
from rejoinder.formats.limits import MAX_ROW, TOO_LONG, Broken, Unreadable
from rejoinder.formats.unpacking import Allowance

BATCH = 256
VALUE_SIZE = 8  # what any value takes once it is read, though a run of them may be stored in no room at all


def read_parquet(stream: IO[bytes], allowance: Allowance) -> Values:
    import pyarrow.parquet  # slow to import, and most runs never need it

    damage = (pyarrow.ArrowException, OSError, OverflowError)
    try:
        about = pyarrow.parquet.read_metadata(stream)
    except damage as error:
        raise Unreadable(_unsound(error)) from None
    groups = [about.row_group(n) for n in range(about.num_row_groups)]
    columns = [group.column(n) for group in groups for n in range(group.num_columns)]
    allowance.spend(sum(c.total_uncompressed_size + VALUE_SIZE * c.num_values for c in columns))
    # Text that is stored once for many rows stays so, until its full size has been allowed for.
    shared = {c.path_in_schema for c in columns if c.physical_type == "BYTE_ARRAY" and c.has_dictionary_page}
    by_prefix = any(
        "DELTA_BYTE_ARRAY" in c.encodings for c in columns
    )  # its size is known only once it is read
    file, number = pyarrow.parquet.ParquetFile(stream, metadata=about, read_dictionary=sorted(shared)), 0
    for index, group in enumerate(groups):
        end = number + group.num_rows
        try:
            for batch in file.iter_batches(1 if by_prefix else BATCH, [index]):
                allowance.spend(sum(_size(column, plain=by_prefix) for column in batch.columns))
                for row in _rows_in(batch):
                    yield (number := number + 1), row
        except damage as error:
            yield from ((line, Broken(_unsound(error))) for line in range(number + 1, end + 1))
        number = end


def _unsound(error: Exception) -> str:
    return f"it is not a sound Parquet file ({' '.join(str(error).split())})"


def _size(array: Any, plain: bool = True) -> int:
    """The bytes that it comes to with each shared text written out. Without `plain`, of those texts alone."""
    from pyarrow import compute, types

    if types.is_dictionary(array.type):
        return int(compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if types.is_struct(array.type):
        return sum(_size(inner, plain) for inner in array.flatten())
    if types.is_map(array.type):
        first, end = array.offsets[0].as_py(), array.offsets[-1].as_py()
        return _size(array.values[first:end], plain)
    return _size(array.flatten(), plain) if types.is_nested(array.type) else int(array.nbytes) * plain


def _rows_in(batch: Any) -> Iterator[Any]:
    if sum(map(_size, batch.columns)) <= MAX_ROW:
        yield from map(_plain, batch.to_pylist())
    elif len(batch) == 1:
        yield TOO_LONG
    else:
        yield from _rows_in(batch[: len(batch) // 2])
        yield from _rows_in(batch[len(batch) // 2 :])


def _plain(value: Any) -> Any:
    """Without the nulls that Parquet invents for the fields a row never had."""
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if isinstance(value, float) and not math.isfinite(value) else value
