"""Books and stories in web pages, EPUB, Word, PDF and text, and the folders that they lie in."""

import gzip
import html
import io
import os
import textwrap
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import SAMPLE, chat, read, write
from hypothesis import given
from hypothesis import strategies as st

import rejoinder
from rejoinder.formats.reader import read_file
from rejoinder.formats.sources import InputFile

STORY = [
    "The bridge had been shut since the flood, and the carters who came down from the well-known hills were "
    "obliged to wait at the inn for the water to fall.",
    "“Is it open yet?” said Ida.",
    "“Not before Monday, and perhaps not then, for the mason has gone to his sister’s wedding,” said Tom.",
]
TEXT = "\n\n".join(STORY)
PAGE = "".join(f"<p>{paragraph}</p>" for paragraph in STORY)


class Same(rejoinder.RowStep):
    def apply(self, row):
        yield row


def load(*inputs, **how):
    return rejoinder.run(Same(), inputs, workers=1, **how)


def rows_of(name, content, kind="raw", encoding=None):
    """The rows, and what was left out of them."""
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    file, omitted = InputFile(name, Path(name), name, named=True, encoding=encoding), Counter()
    return [item for item in read_file(file, kind, omitted) if type(item) is dict], +omitted


def content_of(name, content, **how):
    (row,), _ = rows_of(name, content, **how)
    return row["content"]


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def epub(*pages, guide="", more=None):
    items = "".join(f'<item id="p{n}" href="{n}.xhtml"/>' for n in range(len(pages)))
    spine = "".join(f'<itemref idref="p{n}"/>' for n in range(len(pages)))
    return zipped(
        {
            "META-INF/container.xml": '<container><rootfile full-path="p.opf"/></container>',
            "p.opf": f"<package><title>The Bridge</title>{items}{spine}<guide>{guide}</guide></package>",
            **{
                f"{n}.xhtml": f"<html><head><title/></head><body>{page}</body></html>"
                for n, page in enumerate(pages)
            },
            **(more or {}),
        }
    )


def run_of(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(*paragraphs):
    body = "".join(f"<w:p>{paragraph}</w:p>" for paragraph in paragraphs)
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    note = f'<w:footnote w:id="1"><w:p>{run_of("A note.")}</w:p></w:footnote>'
    return zipped(
        {
            "word/document.xml": f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>',
            "word/footnotes.xml": f'<w:footnotes xmlns:w="{space}">{note}</w:footnotes>',
        }
    )


def pdf(*pages):
    """Each page is its lines, as (left, height, text)."""
    font = b"<</Font<</F <</Type/Font/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding>>>>>>"
    kids = b" ".join(b"%d 0 R" % (3 + 2 * n) for n in range(len(pages)))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Count %d/Kids[%b]>>" % (len(pages), kids)]
    for page in pages:
        drawn = b"".join(
            b"BT /F 10 Tf %d %d Td (%b) Tj ET\n" % (x, y, s.encode("cp1252")) for x, y, s in page
        )
        about = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 420 600]/Resources %b/Contents %d 0 R>>"
        objects += [
            about % (font, len(objects) + 2),
            b"<</Length %d>>stream\n%bendstream" % (len(drawn), drawn),
        ]
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % numbered for numbered in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF"


def typeset(paragraphs, indent=18, space=0, lines_a_page=3):
    lines = [
        (indent * (not n), space * (not n), line)
        for paragraph in paragraphs
        for n, line in enumerate(textwrap.wrap(paragraph, 50))
    ]
    pages = []
    for first in range(0, len(lines), lines_a_page):
        pages.append([(150, 570, "THE BRIDGE")])
        height = 540
        for left, above, line in lines[first : first + lines_a_page]:
            pages[-1].append((40 + left, height := height - 12 - above, line))
        pages[-1].append((200, 30, str(len(pages))))
    return pdf(*pages)


FORMS = {
    "a.html": f"<!DOCTYPE html><title>No</title><script>no()</script><nav>Home</nav>{PAGE}",
    "saved as.txt": f"<html>{PAGE}",
    "breaks.htm": "<br><br>\n".join(STORY),
    "pre.html": f"<pre>{TEXT}</pre>",
    "deep.html": "<div>" * 400 + PAGE,
    "a.epub": epub(PAGE),
    "a.docx": docx(*map(run_of, STORY)),
    "changed.docx": docx(
        run_of(STORY[0]) + '<w:r><w:footnoteReference w:id="1"/></w:r>',
        f"<w:del><w:r><w:delText>No.</w:delText></w:r></w:del><w:ins>{run_of(STORY[1])}</w:ins>",
        f"<w:moveFrom>{run_of('Moved.')}</w:moveFrom><w:moveTo>{run_of(STORY[2])}</w:moveTo>",
    ),
    "indented.pdf": typeset(STORY),
    "spaced.pdf": typeset(STORY, indent=0, space=9, lines_a_page=4),
    "packed.pdf.gz": gzip.compress(typeset(STORY)),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_story_reads_the_same_in_every_container(name):
    assert content_of(name, FORMS[name]) == TEXT


@pytest.mark.parametrize(
    ("what", "pages"),
    [
        ("page numbers", [PAGE.replace("open ", 'open <span epub:type="pagebreak">17</span>')]),
        ("page numbers", [PAGE.replace("open ", 'open<a role="doc-pagebreak">xii</a> ')]),
        ("page numbers", [f'<div class="page">{PAGE}<span class="pagenum">[Pg 3]</span></div>']),
        ("ruby readings", [PAGE.replace("Ida", "<ruby>Ida<rp>(</rp><rt>eye-da</rt><rp>)</rp></ruby>")]),
        ("imprints and title pages", [PAGE, '<section epub:type="colophon"><p>Set in lead.</p></section>']),
        ("footnotes", [f'{PAGE}<aside epub:type="footnote">See below.</aside>']),
        ("author's notes", [f'<div class="fff_chapter_notes fff_head_notes">Late again!</div><hr/>{PAGE}']),
        ("author's notes", [f'<div class="userstuff2">{PAGE}</div><div id="endnotes1"><p>Bye!</p></div>']),
    ],
)
def test_what_is_not_the_work_is_left_out_and_counted(what, pages):
    (row,), omitted = rows_of("a.epub", epub(*pages))
    assert (row["content"], omitted) == (TEXT, {what: 1})


def test_a_page_that_the_package_calls_an_imprint_is_left_out():
    guide = '<reference type="copyright-page" href="0.xhtml"/><reference type="toc" href="1.xhtml#contents"/>'
    assert content_of("a.epub", epub("<p>Printed in Fenby.</p>", PAGE, guide=guide)) == TEXT


def test_the_tags_of_fan_fiction_stay_in_sight_of_the_screen():
    preface = '<div id="preface"><dl class="tags"><dt>Rating:</dt><dd>Mild</dd></dl></div>'
    notes = '<p>Chapter Notes</p><blockquote class="userstuff"><p>Late again!</p></blockquote>'
    (row,), _ = rows_of("a.epub", epub(preface, f'{notes}<div class="userstuff">{PAGE}</div>'))
    assert row["content"] == TEXT and "Mild" in row["front_matter"] and "Late" in row["front_matter"]


def test_a_rule_between_sentences_is_a_scene_break():
    assert (
        content_of("a.html", "<h1>One</h1><hr><p>So.</p><hr><p>Then.</p><hr>")
        == "One\n\nSo.\n\n* * *\n\nThen."
    )


@pytest.mark.parametrize("persona", [' epub:type="z3998:persona"', ""])
def test_a_play_set_as_a_table_is_a_play(cli, persona):
    direction = '<i epub:type="z3998:stage-direction">To <b>Tom</b>.</i>'
    said = [("Ida", "<p>Is it far?</p><p>Tell me.</p>"), ("Old Tom", f"{direction} A mile.")] * 2
    rows = "".join(f"<tr>\n<td{persona}>{name}</td>\n<td>\n{speech}</td>\n</tr>" for name, speech in said)
    Path("a.epub").write_bytes(epub(f"<table>{rows}</table>"))
    cli("extract", "a.epub", "-o", "out.jsonl")
    spoken = [(message["name"], message["content"]) for message in read("out.jsonl")[0]["messages"]]
    assert spoken == [("Ida", "Is it far? Tell me."), ("Old Tom", "A mile.")] * 2


@given(
    st.lists(
        st.text("ab<>&\"' é/", min_size=1).map(lambda text: " ".join(text.split())).filter(bool), min_size=1
    )
)
def test_any_paragraphs_survive_a_web_page(paragraphs):
    page = "".join(f"<p>{html.escape(paragraph)}</p>\n" for paragraph in paragraphs)
    assert content_of("a.html", page, encoding="utf-8") == "\n\n".join(paragraphs)


@given(st.lists(st.integers(1, 40), min_size=6, max_size=9), st.integers(3, 5))
def test_any_paragraphs_survive_a_pdf(lengths, lines_a_page):
    paragraphs = [
        f"Then {' '.join(f'w{n}x' + 'abc'[w % 3] * (w % 7) for w in range(size))}."
        for n, size in enumerate(lengths)
    ]
    words = content_of("a.pdf", typeset(paragraphs, lines_a_page=lines_a_page))
    assert words.split() == " ".join(paragraphs).split()


@given(
    st.sampled_from(["a.epub", "changed.docx", "indented.pdf"]), st.integers(0, 9999), st.binary(max_size=4)
)
def test_a_container_with_any_bytes_changed_is_read_or_refused(name, place, stray):
    place %= len(sound := FORMS[name])
    with suppress(rejoinder.RejoinderError):
        assert content_of(name, sound[:place] + stray + sound[place + 2 :]).strip()


@pytest.mark.parametrize(
    "page",
    [
        f'<div class="page">\n{" " * 40}{PAGE}</div>',
        f'<div class="main-stage">{PAGE}</div>',
        "".join(f"<html><head><title>A</title></head><body><p>{one}</p></body></html>" for one in STORY),
        "".join(f"<center>{one}</center>" for one in STORY),
        "<p><font size=2>" * 1500 + PAGE,
        f"<noscript>Turn on scripts.</noscript><select><option>One</select><button>Next</button>{PAGE}",
    ],
    ids=["page", "stage", "joined", "centred", "fonts", "controls"],
)
def test_a_web_page_gives_its_story_whole_and_alone(page):
    assert content_of("a.html", page) == TEXT


def test_a_page_too_deep_to_parse_is_refused_rather_than_cut_short():
    with pytest.raises(rejoinder.RejoinderError, match="nested too deeply"):
        rows_of("a.html", "<div>More." * 3000)


@pytest.mark.parametrize("name", ["a.html", "a.epub", "a.docx"])
def test_markup_with_too_many_elements_is_refused(name, monkeypatch):
    monkeypatch.setattr("rejoinder.formats.limits.MAX_ELEMENTS", 100)
    saved = {"a.html": PAGE * 40, "a.epub": epub(*[PAGE * 10] * 4), "a.docx": docx(*[""] * 120)}
    with pytest.raises(rejoinder.RejoinderError, match="at most 100 elements"):
        rows_of(name, saved[name])


def test_a_stray_byte_does_not_stop_an_epub():
    page = f"<html><body>{PAGE}<p>@</p></body></html>".encode().replace(b"@", b"\x81")
    saved = zipfile.ZipFile(io.BytesIO(epub("")))
    files = {name: saved.read(name) for name in saved.namelist()} | {"0.xhtml": page}
    assert content_of("a.epub", zipped(files)).startswith(TEXT)


def test_words_in_fields_and_around_breaks_are_kept():
    field = f'{run_of("See ")}<w:fldSimple w:instr="REF a">{run_of("Ida")}</w:fldSimple>'
    broken = '<w:r><w:t>One</w:t><w:cr/><w:t>two</w:t><w:br w:type="page"/><w:t>three</w:t></w:r>'
    assert content_of("a.docx", docx(field, broken)) == "See Ida\n\nOne\ntwo\nthree"


@pytest.mark.parametrize(
    ("last", "is_text"), [("ill.", 1), ("1984.", 1), ("“5.”", 1), ("xiv", 0), ("12.", 0)]
)
def test_a_short_last_line_is_told_from_a_page_number(last, is_text):
    assert content_of("a.pdf", pdf([(40, 500, "It was"), (40, 488, last)])).endswith(last) == is_text


def test_two_columns_keep_their_paragraphs():
    columns = {
        20: ["The bridge was shut now.", "Tom had to wait at an inn.", "Ida had to wait there too."],
        220: ["The water fell at night.", "Tom went over it at seven.", "Ida went over it at eight."],
    }
    page = [(x + 12 * (not n), 500 - 12 * n, line) for x in columns for n, line in enumerate(columns[x])]
    assert content_of("a.pdf", pdf(page)).split("\n\n") == [" ".join(lines) for lines in columns.values()]


def test_a_word_split_at_a_line_end_is_joined():
    page = [
        (40, 500, "A well-known carter came to the well-"),
        (40, 488, "known inn at the foot of the moun-"),
        (40, 476, "tain."),
    ]
    assert (
        content_of("a.pdf", pdf(page))
        == "A well-known carter came to the well-known inn at the foot of the mountain."
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scan.pdf", pdf([]), "no text layer"),
        ("a.docx", zipped({"a.txt": "No."}), "not a whole Word document"),
        ("a.epub", epub(PAGE, more={"META-INF/encryption.xml": '<a URI="0.xhtml"/>'}), "DRM"),
    ],
)
def test_a_container_without_text_says_why(name, content, cause):
    with pytest.raises(rejoinder.RejoinderError, match=cause):
        rows_of(name, content)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        (
            "gbk",
            "傍晚的时候，父亲从田里回来，把锄头靠在墙边。\n\n“饭做好了没有？”他问。\n\n院子里的狗叫了两声，又安静下来。\n",
        ),
        (
            "big5",
            "傍晚的時候，父親從田裡回來，把鋤頭靠在牆邊。\n\n「飯做好了沒有？」他問。\n\n院子裡的狗叫了兩聲，又安靜下來。\n",
        ),
        (
            "cp932",
            "夕方になると、父は畑から帰ってきた。\n「ご飯はできたか。」\n庭の犬が二度ほえて、また静かになった。\n",
        ),
    ],
)
def test_legacy_encodings_are_known(encoding, text):
    assert content_of("a.txt", text.encode(encoding)) == text


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize("stray", [b"\xe9", b"\x92", b"\x81"])
@pytest.mark.parametrize("text", [TEXT, TEXT.replace("“", "‘").replace("”", "’"), "Мост открыт, сказал он. "])
def test_a_stray_byte_never_garbles_the_rest(text, stray, copies):
    try:
        assert content_of("a.txt", b"A" + stray + f"\n{text * copies}".encode()).endswith(text * copies)
    except rejoinder.RejoinderError as error:
        assert "line 1 has a byte" in str(error) and "--encoding" in str(error)


@pytest.mark.parametrize(
    ("name", "form"), [("a.csv", "id,text\n1,{}\n2,{}\n"), ("a.txt", "{}<|endoftext|>{}")]
)
@pytest.mark.parametrize("said", ["‘It’s shut’ said Zoë.", "“It’s shut” said Zoë."])
def test_a_stray_byte_costs_at_most_its_own_row(name, form, said):
    rows, _ = rows_of(name, form.format("Caf@", said).encode().replace(b"@", b"\xe9"), "documents")
    assert [row["content"] for row in rows] in (["Café", said], [said])


def test_a_windows_table_with_few_words_is_read():
    saved = "id,text\n" + "".join(f"{n * 7919**7:x},café {n}\n" for n in range(1, 400))
    assert [row["content"] for row in rows_of("a.csv", saved.encode("cp1252"), "documents")[0]] == [
        f"café {n}" for n in range(1, 400)
    ]


def test_a_short_text_in_a_rare_encoding_is_refused():
    with pytest.raises(rejoinder.RejoinderError, match="--encoding"):
        rows_of("a.txt", "Ήταν βράδυ όταν ο πατέρας γύρισε από το χωράφι.".encode("cp1253"))


@given(
    st.lists(st.sampled_from(["Zoë", "Vôbö", "Сани", "刮飞", "✅", "№", "“So”", "It is open."]), min_size=1)
)
def test_sound_utf8_is_never_taken_for_another_encoding(words):
    assert content_of("a.txt", " ".join(words)) == " ".join(words)


@pytest.mark.parametrize(
    "form", ["a.txt:{}", 'a.jsonl:{{"content": "{}"}}', "a.csv:id,content\n1,{}", "a.html:<p>{}"]
)
def test_a_named_encoding_overrules_the_guess(form):
    name, saved = form.format("Мост открыт.").split(":", 1)
    Path(name).write_bytes(saved.encode("koi8_r"))
    assert [row["content"] for row in load(name, encoding="koi8-r").rows()] == ["Мост открыт."]


def test_a_story_from_aozora_has_no_markup():
    saved = "橋\n\n　｜古橋《ふるはし》は［＃「は」に傍点］長い。\n\n底本：「橋」見本書房\n"
    assert content_of("a.txt", saved).split() == ["橋", "古橋は長い。"]
    assert content_of("a.txt", "他在读《红楼梦》。") == "他在读《红楼梦》。"


@given(st.lists(st.text("ab<|>\n ", min_size=1).map(str.strip).filter(bool), min_size=1), st.booleans())
def test_separators_divide_a_file_into_stories(stories, opened):
    saved = "".join(f"{'<|startoftext|>' * opened}{story}\n<|endoftext|>\n" for story in stories)
    rows, omitted = rows_of("a.txt", saved, encoding="utf-8")
    assert [row["content"] for row in rows] == stories and omitted == {
        "separators": len(stories) * (1 + opened)
    }


def test_a_file_of_separated_stories_may_be_longer_than_one_text(monkeypatch):
    monkeypatch.setattr("rejoinder.formats.limits.MAX_ROW", 1000)
    assert len(rows_of("a.txt", f"{TEXT}<|endoftext|>" * 5000)[0]) == 5000


def test_bad_files_are_named_and_the_rest_of_a_folder_is_read(cli):
    write("in/good.jsonl", [{"text": (SAMPLE / "books/the-tide-clock.txt").read_text("utf-8")}])
    bad = {
        "settings.json": b'{"theme": "dark"}',
        "stray.txt": (TEXT * 9).encode().replace(b"flood", b"fl\x81ood", 1),
        "cut.epub": epub(PAGE)[:200],
        "scan.pdf": pdf([]),
    }
    for name, content in bad.items():
        Path("in", name).write_bytes(content)
    Path("in/more.zip").write_bytes(zipped({"a.txt": TEXT, "b.jsonl": "{oops"}))
    Path("in/cover.jpg").write_bytes(b"\xff\xd8")
    said = cli("run", "books", "in", "-o", "out").stderr
    ledger = {drop["file"] for drop in read("out/dropped.jsonl") if drop["reason"] == "unreadable"}
    assert ledger == {*bad, "more.zip/b.jsonl"}
    for told in (said, Path("out/report.html").read_text()):
        assert all(name in told for name in (*ledger, "cover.jpg", "no text layer"))


def test_a_file_that_proves_too_large_leaves_none_of_its_rows(monkeypatch):
    monkeypatch.setattr("rejoinder.formats.unpacking.MAX_UNPACKED", 1 << 20)
    write("in/a.jsonl", [{"text": "One."}])
    Path("in/b.jsonl.gz").write_bytes(gzip.compress((b'{"text": "' + b"a" * 9999 + b'"}\n') * 900))
    run = load("in")
    assert [row["content"] for row in run.rows()] == ["One."] and run.results[0].dropped == {"unreadable": 1}
    assert "b.jsonl.gz was not read: it unpacks" in run.findings[0].problem


def test_each_file_is_read_once_however_it_is_linked():
    write("in/b/one.jsonl", [chat("A", "B")])
    write("in/c/two.jsonl", [chat("C", "D")])
    write("outside/three.jsonl", [chat("E", "F")])
    links = {"a": "b", "b/c": "../c", "c/b": "../b", "b/up": "..", "self": "self", "self.jsonl": "self.jsonl"}
    for link, target in (
        links | {"again.jsonl": "b/one.jsonl", "d": "../outside", "e": "../outside"}
    ).items():
        os.symlink(target, f"in/{link}")
    run = load("in")
    assert [row["source"] for row in run.rows()] == ["b/one.jsonl", "c/two.jsonl", "d/three.jsonl"]
    skipped = {row["file"]: row["why"] for row in run.results[0].tables["Skipped files"]}
    assert skipped["again.jsonl"] == "the same file as b/one.jsonl" and set(links) <= set(skipped)


def test_chats_are_found_in_a_folder_whatever_they_are_called():
    write("in/Saved prompt v1.5", [chat("A", "B")])
    Path("in/typed.txt").write_text("User: C\nAssistant: D\n")
    Path("in/story.txt").write_text(TEXT)
    Path("in/NOTICE").write_text("No rights.")
    run = rejoinder.run(rejoinder.Convert(), "in")
    assert [row["source"] for row in run.rows()] == ["Saved prompt v1.5", "typed.txt"] and not run.findings


def test_a_ledger_can_be_read_as_rows(cli):
    cli("clean", write("in.jsonl", [{"text": TEXT}, {"text": TEXT}, {"text": ""}]), "-o", "out.jsonl")
    assert [row["reason"] for row in rows_of("a.jsonl", Path("out.dropped.jsonl").read_text())[0]] == [
        "empty",
        "duplicate",
    ]
    cli("report", "out.dropped.jsonl", "-o", "report.html")
