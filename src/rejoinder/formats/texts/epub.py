"""EPUB: the chapters in reading order."""

import posixpath
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from lxml import etree

from rejoinder.formats.limits import Unreadable, check_length
from rejoinder.formats.ocr import parse_xml
from rejoinder.formats.prose import codec_of
from rejoinder.formats.texts.web_pages import CONTENTS, IMPRINTS, WHAT, Pages
from rejoinder.rows.records import Json

LONGEST_NOTICE = 20_000  # bytes. A longer page that the package calls front matter may hold the book too.

Member = Callable[[str], bytes]  # the bytes of a file in the archive


def read_epub(member: Member, names: list[str], pages: Pages) -> Json:
    try:
        root = parse_xml(member("META-INF/container.xml")).findall(".//{*}rootfile")[0]
        path = root.get("full-path", "")
        package = parse_xml(member(path))
        items = {item.get("id"): item for item in package.iterfind(".//{*}item")}
        locked = (
            member("META-INF/encryption.xml").decode("latin-1") if "META-INF/encryption.xml" in names else ""
        )
        marked, size = _marked_pages(package, path, member), 0
        for key in dict.fromkeys(entry.get("idref") for entry in package.iterfind(".//{*}itemref")):
            item = items[key]
            name = _resolved(path, item.get("href", ""))
            if name in unquote(locked):
                raise Unreadable("it is locked by DRM")
            if "html" not in item.get("media-type", "html"):
                continue
            page = member(name)
            if what := marked.get(name) if len(page) < LONGEST_NOTICE and b"fff_" not in page else None:
                pages.omitted[what] += 1
            elif page.strip():
                codec = codec_of(page)  # --encoding is not for an EPUB, so a stray byte must not stop it
                check_length(size := size + pages.add(codec.mended(page.decode(codec.name, "replace"))))
    except (LookupError, etree.LxmlError) as error:
        raise Unreadable(f"it is not a whole EPUB ({error})") from None
    pages.title = (package.findtext(".//{*}title") or "").strip()
    author = (package.findtext(".//{*}creator") or "").strip()
    return pages.row("epub") | ({"author": author} if author else {})


def _resolved(base: str, href: str) -> str:
    return posixpath.normpath(posixpath.join(base, "..", unquote(href)))


def _marked_pages(package: Any, path: str, member: Member) -> dict[str, str]:
    """The whole pages that the package's guide or landmarks call front or back matter, and what each is."""
    links = [(path, one.get("href", ""), one.get("type", "")) for one in package.iterfind(".//{*}reference")]
    marked = {}
    for item in package.iterfind(".//{*}item"):
        if "nav" in item.get("properties", "").split():
            marked[name := _resolved(path, item.get("href", ""))] = CONTENTS
            anchors = etree.HTML(member(name) + b"<p>").iter("a")
            links += ((name, anchor.get("href", ""), anchor.get("epub:type", "")) for anchor in anchors)
    signs = [(_resolved(base, href), re.sub(r"^other\.|-", "", kind).split()) for base, href, kind in links]
    body = {name.partition("#")[0] for name, kinds in signs if {"text", "bodymatter"} & set(kinds)}
    for name, kinds in signs:
        for kind in kinds if name not in body else ():
            if (what := IMPRINTS if kind in ("cover", "copyright") else WHAT.get(kind)) in (
                IMPRINTS,
                CONTENTS,
            ):
                marked[name] = what
    return marked
