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
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **{".docx": "docx", ".pdf": "pdf", ".fountain": "fountain"},
    **{".parquet": "parquet", ".epub": "epub", ".zip": "zip", ".xml": "xml"},
}
# An object, perhaps in arrays, or a numbered page. The zeros are UTF-16's.
JSON_START = re.compile(rb'[\s\0\xef\xbb\xbf\xfe\xff]*+([\[\s\0]*\{[\s\0]*"|\[[\s\0]*\[[\s\0\d]+,)')
OPENINGS = {
    rb"PAR1\x15": "parquet",
    rb"%PDF-": "pdf",
    rb"(?i)[\s\xef\xbb\xbf]*+(<\?xml[^>]*>\s*)?<(!doctype )?html": "html",
}
PROSE = ("text", "markdown", "fountain")
# By how they open. Some would otherwise pass for a story.
NOT_READ = {
    rb"(?s).{257}ustar *\0|BZh\d1AY|\xfd7zXZ|7z\xbc|Rar!\x1a": "it is an archive; unpack it first",
    rb"PK\x03\x04": "it is a zip or an Office file; name it .zip, .epub or .docx, or save it as text or CSV",
    rb"\{\\rtf|\xd0\xcf\x11\xe0": "it is RTF or an old Office file; save it as .docx, text or CSV",
    rb"version https://git-lfs": "it is a pointer to a file; fetch that with `git lfs pull`",
}


def format_of(name: str) -> str | None:
    path = PurePosixPath(name.lower())
    return FORMATS.get((path.with_suffix("") if path.suffix in PACKED_SUFFIXES else path).suffix)


def has_no_extension(name: str) -> bool:
    """Google Drive names a saved prompt by its title, which may have a stop in it."""
    return not re.search(r"\.(?:[A-Za-z]\w{0,10}|7z)$", name)


def format_by_content(head: bytes) -> str | None:
    """Standard input has no name to go by, and Excel gives a table the name of a text."""
    for opening, why in NOT_READ.items():
        if re.match(opening, head):
            raise Unreadable(why)
    if form := next((form for opening, form in OPENINGS.items() if re.match(opening, head)), None):
        return form
    return "json" if JSON_START.match(head) else "csv" if opens_a_table(head) else None
