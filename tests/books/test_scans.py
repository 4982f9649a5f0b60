import json
import zipfile
from pathlib import Path

import pytest
from helpers import write

from rejoinder.formats.reader import read_file
from rejoinder.formats.sources import InputFile
from rejoinder.pipeline.sources.books.book import DAMAGED, read_book
from rejoinder.pipeline.sources.books.speakers.attribution import attribute

PAGES = [
    '12 THE FERRY. The rain beat on the roof. " Is it far ? " asked Ida. " It is a consider able way, and',
    "THE FERRY. 13 tbe road is dread-",
    '14 THE FERRY. ful," said Tom. " Shall we walk V " Yes, with out delay." B 2',
]
SPOKEN = [
    "Is it far?",
    "It is a considerable way, and the road is dreadful,",
    "Shall we walk?",
    "Yes, without delay.",
]


def said(book):
    return [book.clean(*quotation.inner) for quotation in book.quotations]


def items(path):
    path = Path(path)
    return list(read_file(InputFile(path.name, path, str(path)), "documents"))


def alto(head, *lines):
    def text_line(line):
        words = "".join(f"<String CONTENT='{word}'/>" for word in line.rstrip("-").split())
        hyphen = "<HYP CONTENT='-'/>" * line.endswith("-")
        return f"<TextLine HPOS='{150 if line[0] == ' ' else 100}' WIDTH='800'>{words}{hyphen}</TextLine>"

    return (
        f"<alto xmlns='http://www.loc.gov/standards/alto/ns-v3#'><Page><TopMargin>{text_line(head)}</TopMargin>"
        f"<PrintSpace>{''.join(map(text_line, lines))}</PrintSpace></Page></alto>"
    )


def test_pages_with_no_lines_give_whole_speeches_in_their_own_paragraphs():
    book = read_book({"content": "\n\n".join(PAGES), "format": "ocr"})
    assert said(book) == SPOKEN
    assert [quotation.paragraph for quotation in book.quotations][1:] == [2, 2, 3]


def test_a_name_that_the_scanner_often_misreads_is_one_person():
    names = ["Mlle. Vevette", "Mile. Vevette", "Mlle. Yevette"] * 12
    talk = (f'"Is it\nfar?" said {name}.\n\n"A mile," said Tom.\n\n' for name in names)
    book = read_book({"content": "".join(talk), "format": "ocr"})
    assert {speech.speaker.name for speech in attribute(book)} == {"Mademoiselle Vevette", "Tom"}


def test_json_pages_are_one_document():
    Path("ferry.json").write_text(json.dumps([[1, ""], *enumerate(PAGES, 2)]))
    (row,) = items("ferry.json")
    assert said(read_book(row)) == SPOKEN


def test_jsonl_pages_are_a_document_for_each_volume():
    pages = [
        {"record_id": "7", "title": "The Ferry", "pg": n, "text": text}
        for n, text in enumerate([None, *PAGES])
    ]
    write("ferry.jsonl", [*pages, {"note": "no page"}, *pages])
    *rows, drop = items("ferry.jsonl")
    assert [(row["title"], said(read_book(row))) for row in rows] == [("The Ferry", SPOKEN)] * 2
    assert drop.detail["line"] == 5


def test_an_alto_zip_in_a_folder_is_one_volume_despite_a_broken_page():
    Path("scans").mkdir()
    with zipfile.ZipFile("scans/ferry.zip", "w") as archive:
        archive.writestr("record.xml", "<mods><titleInfo><title>The Ferry</title></titleInfo></mods>")
        archive.writestr(
            "ALTO/9.xml", alto("9 The Ferry", ' "Is it', 'far?" asked Ida.', ' "The road is dread-')
        )
        archive.writestr("ALTO/10.xml", alto("The Ferry 10", 'ful," said Tom.'))
        archive.writestr("ALTO/11.xml", "<alto><Page>")
    drop, row = items("scans/ferry.zip")
    book = read_book(row)
    assert (row["title"], len(book.paragraphs)) == ("The Ferry", 2)
    assert said(book) == ["Is it far?", "The road is dreadful,"]
    assert drop.id == "ferry.zip/ALTO/11.xml"


def test_internet_archive_text_is_known_by_its_content():
    page = (
        "** It is a con- \nsiderable way, and a well- \nworn road \n\n\n\n"
        '{} THE FERRY. \n\nruns there," said Tom. \n\n'
    )
    book = read_book({"content": "".join(map(page.format, range(10, 16))), "format": "text"})
    assert book.form == "ocr"
    assert said(book) == ["It is a considerable way, and a well-worn road runs there,"] * 6


@pytest.mark.parametrize(
    ("turn", "damaged"),
    [
        ("It is a long way to the ferry.", False),
        ("It is a lo^g waj to the feiTy.", True),
        ("AYhatthen?", True),
    ],
)
def test_damage_marks_garbled_turns_of_scanned_books_only(turn, damaged):
    assert (read_book({"content": "\n\n".join(PAGES), "format": "ocr"}).damage(turn) > DAMAGED) == damaged
    assert read_book({"content": turn}).damage(turn) == 0


def test_a_usual_misreading_is_put_right_but_a_name_is_not():
    page = 'It was all dark, and Eaton was at the ferry. " It Avas aU for Eaton," said Tom.'
    assert said(read_book({"content": page, "format": "ocr"})) == ["It was all for Eaton,"]


def test_dates_in_a_typed_diary_are_not_running_heads():
    book = read_book({"content": "".join(f"{day} JANUARY\n\nIt rained.\n\n" for day in range(1, 32))})
    assert (book.form, len(book.paragraphs)) == ("prose", 62)


def test_a_scanned_play_keeps_its_labels():
    page = "{} THE FERRY. \n\n" + "IDA. \nIs it a con- \nsiderable way? \n\nTHOMAS. \nA mile. \n\n" * 3
    book = read_book({"content": "".join(map(page.format, range(10, 16)))})
    turns = [(line.speaker, book.clean(line.parts[0].start, line.end)) for line in book.lines]
    assert turns == [("Ida", "Is it a considerable way?"), ("Thomas", "A mile.")] * 18


def test_a_real_volume_reads_alike_from_alto_and_from_json(data):
    names = ("000000216_2_1-286pgs__638718_dat.zip", "000000216_02_text.json.gz")
    from_alto, from_json = (set(said(read_book(items(data / "ocr" / name)[0]))) for name in names)
    assert len(from_alto & from_json) > 0.8 * len(from_alto) > 350
