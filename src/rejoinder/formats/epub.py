"""EPUB: the chapters in reading order, as paragraphs with blank lines between them."""

import posixpath
import re
from collections.abc import Callable
from urllib.parse import unquote

from lxml import etree, html

from rejoinder.formats.limits import MAX_ROW, MB, TooLarge, Unreadable
from rejoinder.formats.prose import detect
from rejoinder.rows.records import Json

BLOCKS = ("p", "div", "li", "tr", "blockquote", "pre", "hr", "section", *(f"h{n}" for n in range(1, 7)))
PARAGRAPH, LINE = "\ue000", "\ue001"  # private marks that outlive the folding of white space
NOT_TEXT = '//head | //script | //style | //a[contains(@*[name()="epub:type"], "noteref")]'
XML = etree.XMLParser(resolve_entities=False)


def read_epub(member: Callable[[str], bytes]) -> Json:
    """`member` gives the bytes of a file in the archive."""
    try:
        root = etree.fromstring(member("META-INF/container.xml"), XML).findall(".//{*}rootfile")[0]
        path = root.get("full-path", "")
        package = etree.fromstring(member(path), XML)
        files = {item.get("id"): item.get("href", "") for item in package.iterfind(".//{*}item")}
        chapters, size = [], 0
        for entry in package.iterfind(".//{*}itemref"):
            href = unquote(files[entry.get("idref")])
            chapters.append(_text(member(posixpath.normpath(posixpath.join(path, "..", href)))))
            if (size := size + len(chapters[-1])) > MAX_ROW:
                raise TooLarge(f"one text may hold at most {MAX_ROW // MB} MB")
    except (LookupError, etree.LxmlError) as error:
        raise Unreadable(f"it is not a whole EPUB ({error})") from None
    title = package.findtext(".//{*}title") or ""
    return {"title": title.strip(), "content": "\n\n".join(filter(None, chapters)), "format": "epub"}


def _text(chapter: bytes) -> str:
    markup = re.sub(r"<\?xml[^>]*>", "", str(detect(chapter)))
    if not markup.strip():
        return ""
    page = html.document_fromstring(markup)
    for element in page.xpath(NOT_TEXT):
        element.drop_tree()
    for element in page.iter("pre"):
        element.text = re.sub(r"\n\s*\n", PARAGRAPH, element.text or "").replace("\n", LINE)
    for element in page.iter("br"):
        element.tail = LINE + (element.tail or "")
    for element in page.iter(*BLOCKS):
        element.text = PARAGRAPH + (element.text or "")
        element.tail = PARAGRAPH + (element.tail or "")
    paragraphs = (
        "\n".join(" ".join(line.split()) for line in paragraph.split(LINE)).strip()
        for paragraph in page.text_content().split(PARAGRAPH)
    )
    return "\n\n".join(filter(None, paragraphs))
