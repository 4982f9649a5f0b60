"""Word documents, with tracked changes accepted and without comments."""

import io
import re
import zipfile

from rejoinder.formats.limits import Unreadable, check_elements, check_length
from rejoinder.formats.prose import read_whole
from rejoinder.formats.texts.web_pages import Pages
from rejoinder.formats.unpacking import Allowance, open_member
from rejoinder.rows.records import Json

# mammoth passes over these, words and all. Each is given the name of an element that it reads.
RENAMED = {rb"(</?w:)(?:fldSimple|dir|bdo)\b": rb"\1smartTag", rb"(</?w:)cr\b": rb"\1br"}
BREAKS = "br[type='page'] => br\nbr[type='column'] => br"


def read_docx(archive: zipfile.ZipFile, allowance: Allowance, pages: Pages) -> Json:
    import mammoth

    markup = _markup_of(archive, allowance)
    try:
        page = mammoth.convert_to_html(
            markup, convert_image=lambda _: [], style_map=BREAKS, include_embedded_style_map=False
        )
    except Exception as error:  # mammoth passes on whatever its parsers raise
        raise Unreadable(f"it is not a whole Word document ({error})") from None
    pages.add(page.value)
    return pages.row("docx")


def _markup_of(archive: zipfile.ZipFile, allowance: Allowance) -> io.BytesIO:
    """A copy with only the XML, so that mammoth unpacks nothing that was not measured."""
    size = elements = 0
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as parts:
        for name in {name for name in archive.namelist() if name.lower().endswith((".xml", ".rels"))}:
            part = read_whole(open_member(archive, name, allowance))
            check_length(size := size + len(part))
            check_elements(elements := elements + part.count(b"<") - part.count(b"</"))
            for old, new in RENAMED.items():
                part = re.sub(old, new, part)
            parts.writestr(name, part)
    return copy
