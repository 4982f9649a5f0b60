import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.errors import RejoinderError
from rejoinder.pipeline.sources.books.book import read_book
from rejoinder.pipeline.sources.books.quotations.commas import before_a_tag


def read(text, convention=None):
    return read_book({"content": text}, convention)


def said(text, convention=None):
    book = read(text, convention)
    return [book.clean(*quotation.inner) for quotation in book.quotations]


def kinds(text):
    return [quotation.kind for quotation in read(text).quotations]


@pytest.mark.parametrize(
    ("name", "marks"),
    [
        ("double_curly", "“”"),
        ("double_straight", '""'),
        ("single_curly", "‘’"),
        ("single_straight", "''"),
        ("backtick", "`'"),
        ("guillemet", "«»"),
        ("german", "„“"),
        ("german_guillemet", "»«"),
        ("corner", "「」"),
    ],
)
def test_each_convention_is_detected_and_read(name, marks):
    text = "<Is it far?> asked Ida.\n\n<A mile,> said Tom. <Come on.>".translate(str.maketrans("<>", marks))
    assert read(text).convention == name
    assert said(text) == ["Is it far?", "A mile,", "Come on."]


def test_a_phrase_closes_before_a_comma():
    text = "'That woman', as they called her, went home by the fields.\n\n'Is it far?' asked Ida."
    assert said(text) == ["That woman", "Is it far?"]


def test_a_stray_mark_does_not_make_speech_of_a_narrators_question():
    musing = "The miller had lost the lease, and the winter came on. " * 8 + "What could be done?’"
    assert said(f"‘Is it far?’ asked Ida.\n\n{musing}") == ["Is it far?"]


def test_nor_does_a_stray_opening_mark():
    musing = "‘" + "The miller had lost the lease, and the winter came on. " * 8
    assert said(f"‘Is it far?’ asked Ida.\n\n{musing}\n\nIt rained.") == ["Is it far?"]


def test_a_closing_mark_may_lack_the_space_before_its_tag():
    assert said("'Is it far?'asked Ida.\n\n'A mile,'said Tom.'Or two.'") == [
        "Is it far?",
        "A mile,",
        "Or two.",
    ]


def test_a_book_with_no_marks_says_so():
    book = read("The tide rose.\n\nThe tide fell.")
    assert (book.convention, book.quotations) == ("none", [])


def test_a_named_convention_overrides_the_detected_one():
    text = "—Is it far? asked Ida.\n\n“A mile.”\n\n“Or two.”"
    assert said(text) == ["A mile.", "Or two."]
    assert said(text, "dash") == ["Is it far?", "A mile.", "Or two."]
    with pytest.raises(RejoinderError, match='Did you mean "dash"'):
        read(text, "dashes")


@pytest.mark.parametrize("marks", ["‘’", "''"])
@pytest.mark.parametrize(
    "speech",
    [
        "The boys’ boots are in the girls’ room.",
        "Give ‘em a drop o’ tea, wi’ sugar.",
        "I told ‘Arry we was goin’ roun’ the back.",
        "’Tis a fine night, an’ no mistake.",
        "She said “the ‘Heron’ sails at six” and left.",
    ],
)
def test_apostrophes_neither_open_nor_close(marks, speech):
    table = str.maketrans("‘’", marks)
    text = f"‘Well?’ said Ida.\n\n‘{speech}’ said Tom, at the sailors’ gate.".translate(table)
    assert said(text) == ["Well?", speech.translate(table)]


def test_a_quotation_within_a_speech_is_nested():
    book = read("“He said, ‘Go home,’ and I went.”")
    (outer,) = book.quotations
    assert [book.clean(*inner.inner) for inner in outer.nested] == ["Go home,"]


@pytest.mark.parametrize("mark", ["“", ""])
def test_a_speech_runs_on_whether_or_not_it_is_reopened(mark):
    text = f"“I will tell you how it was:\n\n{mark}We sailed in May.\n\n{mark}We sank in June.”\n\n“Oh!”"
    assert said(text) == ["I will tell you how it was:", "We sailed in May.", "We sank in June.", "Oh!"]
    assert [quotation.continues for quotation in read(text).quotations] == [False, True, True, False]


@pytest.mark.parametrize(
    "faulty",
    [
        "“Wait, said Tom, “I am coming.”",
        "Wait,” said Tom, “I am coming.”",
        "“Wait,” said Tom, I am coming.”",
        "“Wait,” said Tom, “I am coming.",
        "”Wait,” said Tom, “I am coming.“",
    ],
)
def test_a_missing_or_reversed_mark_is_made_good(faulty):
    text = f"“Tom!” cried Ida.\n\n{faulty}\n\n“Hurry.”\n\nThe door shut."
    assert said(text) == ["Tom!", "Wait,", "I am coming.", "Hurry."]
    assert not any(quotation.continues for quotation in read(text).quotations)


def test_the_dialogue_of_a_frame_story_is_nested():
    book = read(
        "“We reached the inn at dusk.\n\n“‘Any beds?’ I asked.\n\n“‘None,’ said the landlord.\n\n"
        "“‘A barn, then?’\n\n“So we slept in the barn.”"
    )
    assert {quotation.kind for quotation in book.quotations} == {"frame"}
    turns = [book.clean(*inner.inner) for quotation in book.quotations for inner in quotation.nested]
    assert turns == ["Any beds?", "None,", "A barn, then?"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She was reading “The Mill on the Marsh” in bed.", ["title"]),
        ("His “little place” had forty rooms.", ["scare"]),
        ("Her look seemed to say, “You are late.”", ["scare"]),
        ("Tom only said “Good night.”", ["speech"]),
        ("“I wonder”—she tapped the glass—“if it will rain.”", ["speech", "speech"]),
        ("“My dear Ida,” said Tom.", ["speech"]),
        (
            "“Dear Ida,\n\n“The ship is in, and I shall be home on Friday.\n\n“Yours truly, Tom.”",
            ["letter"] * 3,
        ),
        ("“Dear Ida,”\n\n“The ship is in.”\n\n“Yours, Tom.”\n\n“Good!”", [*["letter"] * 3, "speech"]),
        ("He was “the prisoner,” “that person,” and no more.", ["scare", "scare"]),
        ("He sang:\n\n    “The wind is west,\n    The tide is low,\n    And home we go.”", ["verse"]),
    ],
)
def test_speech_is_told_from_other_quotations(text, expected):
    assert kinds(text) == expected


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        ("—Come in, said Mrs Hale, and shut the door.", ["Come in,", "and shut the door."]),
        ("—Is it you? she asked, turning round. I can’t see.", ["Is it you?", "I can’t see."]),
        ("—No, Tom said. He walked to the window. It is too late.", ["No,", "It is too late."]),
        ("—Well, he said that it was late.", ["Well, he said that it was late."]),
        ("--Entrez, dit-elle en riant, la porte est ouverte.", ["Entrez,", "la porte est ouverte."]),
        ("—Pasa —dijo ella—. Hace frío.", ["Pasa", "Hace frío."]),
    ],
)
def test_dash_dialogue_loses_its_tags(turn, expected):
    assert said(turn) == expected


def test_dashes_go_on_with_what_a_guillemet_opens():
    text = "«Qui est là? demanda Anne.\n\n--C'est moi.\n\n--Entre donc.»\n\nIl entra."
    assert said(text) == ["Qui est là?", "C'est moi.", "Entre donc."]


PARAGRAPHS = ["“Is it far?” asked Ida.", "The road ran uphill.", "“A mile,” said Tom, “or two.”", "“Oh!”"] * 2


@given(st.integers(0, len(PARAGRAPHS) - 1), st.integers(0, 30), st.sampled_from('“”"‘’'))
def test_one_stray_mark_spoils_only_its_paragraph(spoilt, at, mark):
    def elsewhere(paragraphs):
        book = read("\n\n".join(paragraphs))
        return [
            book.clean(*quotation.inner) for quotation in book.quotations if quotation.paragraph != spoilt
        ]

    faulty = list(PARAGRAPHS)
    faulty[spoilt] = faulty[spoilt][:at] + mark + faulty[spoilt][at:]
    assert elsewhere(faulty) == elsewhere(PARAGRAPHS)


PIECES = [
    *"“”\"‘’'`«»„—[]()_*,.?",
    "\n",
    "\r\n",
    "\n\n",
    " ",
    " ",
    "em",
    "Yes",
    " said he",
    "TOM. ",
    "ex-\nit",
    "12",
]


@given(
    st.lists(st.sampled_from(PIECES), max_size=80).map("".join), st.sampled_from(["text", "markdown", "ocr"])
)
def test_quotations_lie_in_order_within_their_paragraphs(text, form):
    book = read_book({"content": text, "format": form})
    assert len(book.text) == len(text)
    at = 0
    for quotation in book.quotations:
        paragraph = book.paragraphs[quotation.paragraph]
        assert max(at, paragraph.start) <= quotation.start <= quotation.inner[0] <= quotation.inner[1]
        assert quotation.inner[1] <= quotation.end <= paragraph.end
        assert all(quotation.start <= inner.start < inner.end <= quotation.end for inner in quotation.nested)
        at = quotation.end


def spoken_in(text):
    book = read_book({"content": text})
    return [book.clean(*quotation.inner) for quotation in book.quotations if quotation.kind == "speech"]


@pytest.mark.parametrize(
    ("opening", "closing"), [(dash, dash) for dash in ("—", "–", "-", "--")] + [("— ", " —")]
)
def test_a_spanish_narrators_remarks_are_not_speech(opening, closing):
    text = "<¿Está lejos? <preguntó Ana.\n\n<A una legua. <Luis señaló el río>. Vamos.\n\n"
    text += "<No sé <dijo ella>, es tarde."
    said = spoken_in(text.replace("<", opening).replace(">", closing))
    assert said == ["¿Está lejos?", "A una legua.", "Vamos.", "No sé", "es tarde."]


@pytest.mark.parametrize("dash", ["—", "-"])
def test_only_dashes_make_turns_in_russian(dash):
    text = "Она читала «Где мост?» весь день.\n\n— Далеко? — спросил кто-то. — Я устал.\n\n"
    text += "«Опять», думала она.\n\n— Верста. — Он встал. — Идём."
    assert spoken_in(text.replace("—", dash)) == ["Далеко?", "Я устал.", "Верста.", "Идём."]


@pytest.mark.parametrize(
    "sentence",
    [
        "The bridge| is shut.",
        "My aunt| keeps bees.",
        "I think| that it is.",
        "I suppose| we must wait.",
        "But| who told you?",
        "Well,| that is that.",
        "Tom,| is it far?",
        "My dear boy,| come in.",
        "My friend, the miller,| is late.",
        "It is far,| but we shall walk.",
        "If it rains,| we shall wait.",
        "I might,| I might be late.",
    ],
)
def test_a_comma_that_only_makes_room_for_a_tag_goes(sentence):
    said, resumed = sentence.split("| ")
    assert before_a_tag(said.rstrip(",") + ",", "” said Ida, “", resumed) == said


def test_a_told_story_is_known_from_the_talk_around_it():
    told = "".join(f"\"'Is it {word}?' said he.\n\n" for word in ("far", "late", "wet"))
    text = f'"Tell me," said Ida.\n\n"I met a carter.\n\n{told}"So I left him."\n\n"Well!" said Ida.'
    book = read_book({"content": text})
    frames = [book.frame_at(text.index(word)) for word in ("Tell", "far", "wet", "Well")]
    assert frames[0] is frames[3] is None and frames[1] == frames[2] == (
        text.index('"I met'),
        text.index('\n\n"Well'),
    )
