"""HTML as paragraphs with blank lines between them, without what is not the work itself."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lxml import etree, html

from rejoinder.formats.limits import Omissions, Unreadable, check_elements
from rejoinder.rows.records import Json

HEADINGS = tuple(f"h{n}" for n in range(1, 7))
BLOCKS = (
    *(*HEADINGS, "p", "div", "li", "dt", "dd", "tr", "blockquote", "pre", "hr", "section", "article", "main"),
    *("center", "header", "footer", "aside", "address", "figure", "figcaption", "caption", "summary"),
)
NOT_TEXT = (
    "head",
    "title",
    "script",
    "noscript",
    "style",
    "template",
    "svg",
    "rp",
    "del",
    "select",
    "button",
)
PARAGRAPH, LINE = "\ufdd0", "\ufdd1"  # noncharacters, which outlive the folding of white space
SCENE_BREAK = "* * *"
PAGE_NUMBERS, NOTES, PREFACES = "page numbers", "author's notes", "tags and summaries of fan fiction"
IMPRINTS, CONTENTS = "imprints and title pages", "tables of contents"
# What is left out, by the element's name, `epub:type`, `role` or class, without hyphens and underscores.
SIGNS = {
    PAGE_NUMBERS: "pagebreak pagenum pageno pagenumber pgnum page pb xebookmakerpageno linenum",
    "ruby readings": "rt",
    "marks of footnotes": "noteref fnanchor footnoteref",
    "footnotes": "footnote footnotes endnote endnotes rearnote rearnotes sidenote",
    IMPRINTS: "imprint colophon copyrightpage uncopyright titlepage halftitlepage acknowledgments"
    " acknowledgements bibliographicalinformation notationnotes",
    CONTENTS: "nav toc landmarks loi pagelist ffftocpage",
    "Project Gutenberg's notices": "pgboilerplate",
    "transcribers' notes": "transnote tnote",
    NOTES: "fffchapternotes fffheadnotes ffffootnotes ffflogpage endnotelink authornote authornoteportlet",
    PREFACES: "ffftitlepage",
}
WHAT = {sign: what for what, signs in SIGNS.items() for sign in signs.split()}
PAGE_NUMBER = re.compile(r"(?i)\W*(?:(?:pg|page|p|s)\W*)?(?:\d{1,4}|[ivxlc]{1,8})?\W*")
# Archive of Our Own, whose downloads lose most of their classes on the way to EPUB.
ARCHIVE_SIGNS = ("userstuff", '<dl class="tags', "Archive of Our Own</a>")
ARCHIVE = {
    PREFACES: '//*[@id="preface"] | //dl[contains(@class, "tags") or contains(@class, "meta")]',
    NOTES: '//*[@id="afterword" or starts-with(@id, "endnotes") or contains(@class, "landmark")]'
    ' | //div[contains(@class, "module")][contains(@class, "notes") or contains(@class, "summary")]'
    ' | //p[following-sibling::*[1][self::blockquote or contains(@class, "endnote-link")]]'
    '[contains("|Chapter Notes|Chapter Summary|Chapter End Notes|", concat("|", normalize-space(), "|"))]'
    ' | //blockquote[contains(@class, "userstuff")]',
}
DIRECTION = re.compile(r"stage-?dir|(?<![\w-])stage$|^stage |^direction")
SELF_CLOSED = re.compile(r"<(?!br\b|hr\b|img\b)(\w++)((?:\s[^<>]*+)?)(?<=/)>|<\?xml[^<>]*+>")
# The parser stops at </html>, though more chapters may follow, and at the depth that unclosed <font>s reach.
STOPPERS = re.compile(r"(?i)<(?:/html|/body|/?font)\b[^<>]*+>")
PARSER = html.HTMLParser(huge_tree=True, remove_comments=True, remove_pis=True)  # or deep pages are cut short
LONGEST_NAME = 40


@dataclass
class Pages:
    """Reads the pages of one work."""

    omitted: Omissions
    keeps_notes: bool = False  # in `front_matter`, where the screen sees them
    texts: list[str] = field(default_factory=list)
    matter: list[str] = field(default_factory=list)
    title: str = ""
    elements: int = 0

    def add(self, markup: str) -> int:
        """Read a page, and say how long its text is."""
        self.elements += markup.count("<") - markup.count("</")
        check_elements(self.elements)
        markup = STOPPERS.sub("", markup)
        markup = SELF_CLOSED.sub(lambda tag: f"<{tag[1]}{tag[2][:-1]}></{tag[1]}>" if tag[1] else "", markup)
        try:
            page = html.document_fromstring(f"{markup}<p>".replace("\0", ""), PARSER)
        except (etree.LxmlError, ValueError) as error:
            raise Unreadable(f"it is not HTML ({error})") from None
        if any("depth" in error.message for error in PARSER.error_log.filter_from_fatals()):
            raise Unreadable("its tags are nested too deeply, or never closed; save it as text")
        self.title = self.title or " ".join((page.findtext(".//title") or "").split())
        etree.strip_elements(page, *NOT_TEXT, with_tail=False)
        for element, what in list(_not_the_work(page, any(sign in markup for sign in ARCHIVE_SIGNS))):
            if page in element.iterancestors():
                self._leave_out(element, what)
        _mark_plays(page)
        self.texts.append(_text(page))
        return len(self.texts[-1])

    def row(self, form: str) -> Json:
        row = {"title": self.title, "content": "\n\n".join(filter(None, self.texts)), "format": form}
        return row | ({"front_matter": "\n\n".join(self.matter)} if self.matter else {})

    def _leave_out(self, element: Any, what: str) -> None:
        text = " ".join(" ".join(element.itertext()).split())
        self.omitted[what] += bool(text)
        if what == PREFACES or (what == NOTES and self.keeps_notes):
            self.matter += [text] * bool(text)
        element.drop_tree()


def _not_the_work(page: Any, from_archive: bool) -> Iterator[tuple[Any, str]]:
    for label, path in ARCHIVE.items() if from_archive else ():
        yield from ((element, label) for element in page.xpath(path))
    for element in page.xpath("//rt | //nav | //*[@class or @role or @id or @*[name() = 'epub:type']]"):
        signs = " ".join([element.tag, *(element.get(name, "") for name in ("epub:type", "role", "class"))])
        signs = re.sub(r"\bdoc-|[-_]", "", signs.lower())
        # Word's notes have ids such as footnote-1 and footnote-ref-1.
        own = re.sub(r"^(foot|end)note-(ref)?.*\d$", r"footnote\2", element.get("id", ""))
        found = (WHAT.get(sign) for sign in (*signs.split(), own * own.startswith("footnote")))
        what = next(filter(None, found), None)
        if what and (what != PAGE_NUMBERS or _is_page_number(element.text_content().strip())):
            yield element, what


def _is_page_number(text: str) -> bool:
    """The class `page` may mark a number, or hold the whole page."""
    return len(text) <= LONGEST_NAME and bool(PAGE_NUMBER.fullmatch(text))


def _mark_plays(page: Any) -> None:
    """Write a play that is set as a table as one is typed: NAME: speech [direction]."""
    for element in page.xpath("//*[@class or @*[name() = 'epub:type']]"):
        is_direction = DIRECTION.search(element.get("epub:type", "")) or DIRECTION.search(
            element.get("class", "")
        )
        if is_direction and element.text_content().strip()[:1] not in "[(":
            _enclose(element, "[", "]")
    for table in page.iter("table"):
        rows = [row for row in table.iter("tr") if len(row) == 2]
        names = [" ".join(row[0].text_content().split()).rstrip(".:") for row in rows]
        turns = Counter(name for name in names if name[:1].isalpha() and len(name) <= LONGEST_NAME)
        is_play = 2 * sum(count for count in turns.values() if count > 1) > len(rows)
        for (label, speech), name in zip(rows, names, strict=True):
            if name and (is_play or "persona" in label.get("epub:type", "")):
                label.clear()
                label.text = f"{name.upper()}:"
                for paragraph in speech.iter(*BLOCKS):
                    paragraph.tag, paragraph.tail = "span", LINE + (paragraph.tail or "").strip()


def _enclose(element: Any, opening: str, closing: str) -> None:
    element.text = opening + (element.text or "").lstrip()
    if len(element):
        element[-1].tail = (element[-1].tail or "").rstrip() + closing
    else:
        element.text = element.text.rstrip() + closing


def _text(page: Any) -> str:
    pieces, preformatted = [], 0
    for event, element in etree.iterwalk(page, ("start", "end")):
        tag, starts = element.tag, event == "start"
        preformatted += (tag == "pre") * (1 if starts else -1)
        pieces.append(PARAGRAPH if tag in BLOCKS else " " if tag in ("td", "th") else "")
        if starts and tag in ("br", "hr"):
            pieces.append(LINE if tag == "br" else SCENE_BREAK)
        text = (element.text if starts else element.tail) or ""
        pieces.append(text.replace("\n", LINE) if preformatted else text)
    lines = (
        (" ".join(line.split()) for line in block.split(LINE)) for block in "".join(pieces).split(PARAGRAPH)
    )
    blocks = [block for some in lines for block in re.split(r"\n\n+", "\n".join(some).strip()) if block]
    # A rule parts scenes only where sentences stand on both sides of it.
    sentences = [False, *(block != SCENE_BREAK and not block[-1].isalnum() for block in blocks), False]
    return "\n\n".join(
        b for n, b in enumerate(blocks) if b != SCENE_BREAK or (sentences[n] and sentences[n + 2])
    )
