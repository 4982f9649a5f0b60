"""Word documents, with tracked changes accepted and without comments."""

import zipfile
from typing import IO

from rejoinder.formats.limits import Unreadable, check_length
from rejoinder.formats.texts.web_pages import Pages
from rejoinder.formats.unpacking import Allowance
from rejoinder.rows.records import Json


def read_docx(stream: IO[bytes], archive: zipfile.ZipFile, allowance: Allowance, pages: Pages) -> Json:
    import mammoth

    parts = [entry for entry in archive.infolist() if "/media/" not in entry.filename]
    allowance.spend(size := sum(entry.file_size for entry in parts))
    check_length(size)
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in parts):
        raise Unreadable("it is packed in a way that Word does not use")
    try:
        markup = mammoth.convert_to_html(stream, convert_image=lambda _: [], include_embedded_style_map=False)
    except Exception as error:  # mammoth passes on whatever its parsers raise
        raise Unreadable(f"it is not a whole Word document ({error})") from None
    pages.add(markup.value)
    return pages.row("docx")
