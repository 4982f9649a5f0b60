import csv
import gzip

import pytest

from rejoinder.formats.prose import read_prose
from rejoinder.pipeline.sources.books.book import read_book

STORY = [
    "The ferry was late, and the rain had begun again.",
    "“Is it far?” asked Ida.",
    "“A mile,” said Tom.",
]
BODY = "\n\n".join(STORY)


def paragraphs(text, form="text"):
    book = read_book({"content": text, "format": form})
    assert len(book.text) == len(text)
    return [book.clean(paragraph.start, paragraph.end) for paragraph in book.paragraphs]


@pytest.mark.parametrize(
    "text",
    [
        "The Project Gutenberg EBook of Ferry\n\n*** START OF THIS PROJECT GUTENBERG EBOOK FERRY ***\n\n"
        f"Produced by a volunteer\n\n{BODY}\n\nEnd of Project Gutenberg's Ferry\n\n"
        '*** END OF THIS PROJECT GUTENBERG EBOOK FERRY ***\n\nIt comes "as is".',
        f"***START OF THE PROJECT GUTENBERG EBOOK A LONG\nTITLE***\n\n{BODY}",
        f'Project Gutenberg Etext\n\nIt comes "as is".\n\n*END*THE SMALL PRINT! FOR ETEXTS*END*\n\n{BODY}',
        f"*** START OF THE PROJECT GUTENBERG EBOOK ***\n\n{BODY}\n\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK ***"
        "\n\nTerms.\n\n*END THE SMALL PRINT! FOR EBOOKS*END*\n",
        f"{BODY}\n\nEnd of the Project Gutenberg Etext of Ferry",
    ],
)
def test_the_wrapper_goes_and_the_book_stays(text):
    assert paragraphs(text) == STORY


def test_a_transcribers_list_of_errata_is_not_the_book():
    body = "\n\n".join([BODY] * 20)
    text = f'*** START OF THE PROJECT GUTENBERG EBOOK ***\n\n{body}\n\nTranscriber’s Note:\n\n"Teh" is "The".'
    assert paragraphs(text) == STORY * 20


def test_a_book_may_speak_of_gutenberg_and_of_producing():
    story = ["Produced by long labour, the press stood ready.", "“The end of Gutenberg!” cried Fust."]
    assert paragraphs("\n\n".join(story)) == story


@pytest.mark.parametrize(
    "text",
    [
        BODY.replace("\n", "\r\n"),
        BODY.replace("\n", "\r"),
        "\n".join(STORY),
        BODY.replace(", ", ",\n"),
        BODY.replace(", ", ",\n\n"),
        "\ufeff" + BODY.replace("\n\n", "\n \t\n\n"),
        "\n".join("  " + paragraph.replace(" and", "\nand").replace(" the", "\nthe") for paragraph in STORY),
    ],
)
def test_paragraphs_are_found_however_they_are_set_apart(text):
    assert paragraphs(text) == STORY


def test_headings_and_breaks_are_known():
    book = read_book({"content": "CHAPTER II.\n\nThe Ferry\n\nIt rained.\n\n* * *\n\n“NO!”"})
    assert [paragraph.kind for paragraph in book.paragraphs] == [
        "heading",
        "heading",
        "text",
        "break",
        "text",
    ]


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("I _will_ go, and I can’t\nstay.", "I will go, and I can’t stay."),
        ("Bring the lota [water-pot], boy.[12]", "Bring the lota, boy."),
        ("It was\n[Illustration: “Gone!”]\nnot there.", "It was not there."),
        ("My sister-in-\nlaw--\nyou know her.", "My sister-in-law--you know her."),
        ("[S]he is here.", "She is here."),
    ],
)
def test_clean_text_has_only_the_authors_words(typed, read):
    assert paragraphs(typed) == [read]


def test_markdown_marks_are_not_text():
    text = "---\ntitle: Ferry\n---\n\n> “It is **very** far, *too* far,” said [Tom](tom.md)."
    assert paragraphs(text, "markdown") == ["“It is very far, too far,” said Tom."]


def test_real_books_have_their_conventions_and_no_wrapper(data):
    with (data / "books/index.tsv").open() as index:
        entries = {entry["convention"]: entry["file"] for entry in csv.DictReader(index, delimiter="\t")}
    del entries["none"]
    for convention, name in entries.items():
        with gzip.open(data / "books" / name) as file:
            book = read_book({"content": read_prose(file)})
        assert book.convention.startswith(convention), name
        assert "project gutenberg" not in book.text.lower(), name


def test_small_print_may_follow_the_book():
    header = "The Project Gutenberg Etext of Ferry\n\nTitle: Ferry\n\nLanguage: English\n\n"
    terms = (
        '***START**THE SMALL PRINT!**START***\nIt comes "as is".\n\n*END THE SMALL PRINT! FOR ETEXTS*END*\n\n'
    )
    assert paragraphs(f"{header}{BODY}\n\n{terms}End of The Project Gutenberg Etext of Ferry\n") == STORY


@pytest.mark.parametrize(
    "text",
    [
        f'Transcriber’s Note:\n\nThe following were changed.\n\n"Teh end."\n\n"The end."\n\n\n\n\n{BODY}',
        f"Transcriber's note: Some misprints have been mended.\n\n{BODY}",
        f'{BODY}\n\nTRANSCRIBER\'S NOTES\n\n"Teh" is "The".\n\n"Adn" is "And".',
    ],
)
def test_a_transcribers_note_goes_wherever_it_stands(text):
    assert paragraphs(text) == STORY and read_book({"content": text}).left_out == {"transcribers' notes": 1}


def test_names_in_brackets_stay_and_glosses_go():
    typed = "“Cast [Minor Light], or my [spark]!” said the _mistri_ [Carpenter] to the boy [a cousin]."
    assert paragraphs(typed) == ["“Cast Minor Light, or my spark!” said the mistri to the boy."]
    assert read_book({"content": typed}).left_out == {"editors' notes": 2}


def test_aozoras_markup_is_not_the_book():
    legend = f"{'-' * 30}\n【テキスト中に現れる記号について】\n（例）橋《はし》\n{'-' * 30}\n\n"
    text = f"{legend}「｜古橋《ふるはし》は［＃「は」に傍点］どこ？」\n「あそこ。」\n\n底本：「橋」見本書房\n"
    assert paragraphs(text) == ["「古橋はどこ？」", "「あそこ。」"]
