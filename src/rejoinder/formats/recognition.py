"""Which format a file is in, by its name or by how it opens."""

import re
from pathlib import PurePosixPath

from rejoinder.formats.limits import Unreadable
from rejoinder.formats.tables import opens_a_table
from rejoinder.formats.unpacking import PACKED_SUFFIXES

FORMATS = {
    **dict.fromkeys([".txt", ".text"], "text"),
    **dict.fromkeys([".md", ".markdown"], "markdown"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **{".parquet": "parquet", ".epub": "epub", ".zip": "zip", ".xml": "xml"},
}
# An object, perhaps in arrays, or a numbered page. The zeros are UTF-16's.
JSON_START = re.compile(rb'[\s\0\xef\xbb\xbf\xfe\xff]*+([\[\s\0]*\{[\s\0]*"|\[[\s\0]*\[[\s\0\d]+,)')
# By how they open. Some would otherwise pass for a story.
NOT_READ = {
    rb"(?s).{257}ustar *\0|BZh\d1AY|\xfd7zXZ|7z\xbc|Rar!\x1a": "it is an archive; unpack it first",
    rb"PK\x03\x04": "it is an Office file, or a zip without .zip; save it as text or CSV, or rename it",
    rb"(?i)%PDF-|\{\\rtf|\s*<(!doctype )?html": "it is PDF, RTF or HTML; save it as plain text or EPUB",
    rb"version https://git-lfs": "it is a pointer to a file; fetch that with `git lfs pull`",
}


def format_of(name: str) -> str | None:
    path = PurePosixPath(name.lower())
    return FORMATS.get((path.with_suffix("") if path.suffix in PACKED_SUFFIXES else path).suffix)


def format_by_content(head: bytes) -> str | None:
    """Standard input has no name to go by, and Excel gives a table the name of a text."""
    for opening, why in NOT_READ.items():
        if re.match(opening, head):
            raise Unreadable(why)
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    return "json" if JSON_START.match(head) else "csv" if opens_a_table(head) else None
