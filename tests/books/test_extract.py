"""Books to conversations."""

from pathlib import Path

import pytest
from helpers import read, write
from hypothesis import given
from hypothesis import strategies as st

import rejoinder
from rejoinder import Drop, Extract

IDA, HALE, RUDD = "Ida", "Mrs. Hale", "Captain Rudd"
COMPANY = [
    (IDA, "Is it far?"),
    (HALE, "A mile."),
    (IDA, "Shall I walk?"),
    (RUDD, "I will row."),
    (IDA, "Good."),
]
ADVICE = "Keep the river on your left, and do not stop at the mill. " * 4 + "Go now."


def said(turns):
    return [f"“{words}” said {name}." for name, words in turns]


def items(paragraphs, tags=None, **settings):
    book = {
        "id": "book",
        "source": "book.txt",
        "title": "",
        "content": "\n\n".join(paragraphs),
        **(tags or {}),
    }
    return list(Extract(**settings).apply(book))


def talks(paragraphs, tags=None, **settings):
    rows = [row for row in items(paragraphs, tags, **settings) if isinstance(row, dict)]
    return [[(message.get("name"), message["content"]) for message in row["messages"]] for row in rows]


def reasons(paragraphs, **settings):
    return [item.reason for item in items(paragraphs, **settings) if isinstance(item, Drop)]


def test_a_row_leads_back_to_its_passage(cli):
    text = "It rained.\n\n“Is it\n_far_?” asked Ida.\n\n“A mile,” said Mrs. Hale.\n\nThey set out."
    Path("ferry.txt").write_text(text)
    cli("extract", "ferry.txt", "-o", "talk.jsonl", "--passage")
    (row,) = read("talk.jsonl")
    assert (row["id"], row["source"], row["form"]) == ("ferry.txt:12", "ferry.txt", "prose")
    assert [
        (m["role"], m["name"], m["gender"], m["content"], text[m["start"] : m["end"]])
        for m in row["messages"]
    ] == [
        ("user", IDA, "F", "Is it far?", "“Is it\n_far_?”"),
        ("assistant", HALE, "F", "A mile.", "“A mile,”"),
    ]
    assert row["passage"] == text.replace("it\n_far_", "it far")


@pytest.mark.parametrize(
    ("reply", "content"),
    [
        ("“A mile,” said Mrs. Hale, “if you keep to the road.”", "A mile, if you keep to the road."),
        ("“A mile,” said Mrs. Hale. “Keep to the road.”", "A mile. Keep to the road."),
        ("“A mile,” said Mrs. Hale. She shut the door. “Go now.”", "A mile. Go now."),
        (f"“A mile,” said Mrs. Hale. “{ADVICE}\n\n“And hurry.”", f"A mile. {ADVICE}\n\nAnd hurry."),
        ("“A mile,” said Mrs. Hale.\n\nMrs. Hale added, “Go now.”", "A mile.\n\nGo now."),
        ("“A mile (lowering her voice) or two,” said Mrs. Hale.", "A mile or two."),
        ("“A mile (here Mrs. Hale coughed) or two,” said Mrs. Hale.", "A mile or two."),
        ("“A mile,” said Mrs. Hale, “You must hurry.”", "A mile. You must hurry."),
        ("“A mile--” said Mrs. Hale, “--or two.”", "A mile--or two."),
        (
            "“A mile (taking you by the road) or two,” said Mrs. Hale.",
            "A mile (taking you by the road) or two.",
        ),
    ],
)
def test_one_persons_speech_is_one_message(reply, content):
    assert talks(["“Is it far?” asked Ida.", reply]) == [[(IDA, "Is it far?"), (HALE, content)]]


def test_the_speech_at_a_change_of_partner_opens_the_next_conversation():
    assert talks(said(COMPANY)) == [COMPANY[:3], COMPANY[2:]]


@pytest.mark.parametrize("between", ["CHAPTER II", "* * * * *", "The rain fell on the roofs. " * 30])
def test_a_change_of_scene_ends_a_conversation(between):
    assert talks([*said(COMPANY[:2]), between, *said(COMPANY[:2])]) == [COMPANY[:2]] * 2


def test_a_thought_is_no_reply():
    assert talks([*said(COMPANY[:2]), "“She is wrong,” thought Ida."]) == [COMPANY[:2]]


def test_reported_words_are_no_reply():
    assert talks([*said(COMPANY[:2]), "Ida said “she had walked further than that.”"]) == [COMPANY[:2]]


def test_a_paragraph_that_may_hold_two_voices_is_left_out():
    doubtful = "“Shall I walk?” said Ida. The wind rose. “No,” she replied."
    assert talks([*said(COMPANY[:2]), doubtful, "“Walk,” said Mrs. Hale."]) == [COMPANY[:2]]


def test_both_speakers_may_be_women():
    assert talks(said(COMPANY), gender="F") == [COMPANY[:3]]
    assert reasons(said(COMPANY), gender="F") == ["gender"]


def test_one_character_may_be_the_assistant():
    assert talks(said(COMPANY), assistant="ida") == [COMPANY[1:3], COMPANY[3:]]
    assert talks(said(COMPANY), assistant="mrs hale") == [COMPANY[:3]]
    assert reasons(said(COMPANY), assistant="mrs hale") == ["other_speakers"]
    assert items(said(COMPANY), assistant="ida")[0]["fixed_roles"]


def test_a_part_of_the_assistants_name_will_do():
    assert talks(said(COMPANY), assistant="Rudd") == [COMPANY[2:]]
    pair = [("Mrs. Hale", "Is it far?"), ("Hale", "A mile."), ("Mrs. Hale", "Good.")]
    assert {talk[1][0] for talk in talks(said(pair), assistant="Hale")} == {"Hale"}


@pytest.mark.parametrize(
    "paragraph",
    [
        "“Hurrah!” cried everybody.",
        "Ida added, “that she had never been so tired.”",
        "Ida gave a look which plainly meant, “You are wrong.”",
    ],
)
def test_what_no_one_person_says_aloud_is_no_turn(paragraph):
    assert talks([*said(COMPANY[:2]), paragraph]) == [COMPANY[:2]]


def test_a_sentence_goes_on_after_a_gesture():
    paragraphs = ["“I think”—she looked up—“that it is far,” said Ida.", *said(COMPANY[1:2])]
    assert talks(paragraphs) == [[(IDA, "I think that it is far."), COMPANY[1]]]


def test_an_assistant_who_is_in_no_book_is_reported():
    write("books.jsonl", [{"content": "\n\n".join(said(COMPANY))}])
    assert any(
        '"Holmes"' in found.problem
        for found in rejoinder.run(Extract(assistant="Holmes"), "books.jsonl").findings
    )
    assert not rejoinder.run(Extract(assistant="Ida"), "books.jsonl").findings


def test_a_doubtful_turn_cuts_a_conversation():
    paragraphs = [*said(COMPANY[:2]), "“Shall I walk?”"]
    assert talks(paragraphs) == [COMPANY[:3]]
    assert talks(paragraphs, min_confidence=0.96) == [COMPANY[:2]]
    assert reasons(paragraphs, min_confidence=0.96) == ["low_confidence"]


def test_beats_are_actions_and_never_tags():
    paragraphs = [
        "Ida looked up. “Is it far?” she asked.",
        "“A mile,” said Mrs. Hale, closing the door. She sat down. The fire was low. “Stay here.”",
    ]
    assert talks(paragraphs, beats=True) == [
        [
            (IDA, "*Ida looked up.* Is it far?"),
            (HALE, "A mile. *closing the door. She sat down. The fire was low.* Stay here."),
        ]
    ]


def test_a_beat_loses_the_brackets_around_it():
    (talk,) = talks([*said(COMPANY[:1]), "“A mile,” said Mrs. Hale. (She sat down.)"], beats=True)
    assert talk[1] == (HALE, "A mile. *She sat down.*")


PLAY = [
    "ACT I",
    *(f"{name.upper()}. {words}" for name, words in COMPANY[:2] * 2),
    "QUILL. (Taking off her hat). Wait.",
]


def test_a_play_follows_the_same_rules():
    first, second = (row for row in items(PLAY) if isinstance(row, dict))
    assert (first["form"], len(first["messages"])) == ("play", 4)
    assert [(m["name"], m["gender"], m["content"]) for m in second["messages"]] == [
        (HALE, "F", "A mile."),
        ("Quill", "F", "Wait."),
    ]
    assert talks(PLAY, beats=True)[-1][-1] == ("Quill", "*Taking off her hat* Wait.")


def test_a_chorus_is_not_a_person():
    assert talks([*PLAY[:-1], "ALL. Hurrah!"]) == [COMPANY[:2] * 2]


def test_a_damaged_turn_cuts_a_conversation_and_spares_its_neighbours():
    paragraphs = said([*COMPANY[:2], (IDA, "Sh^ll I w»lk th3re?"), *COMPANY[1:3]])
    assert talks(paragraphs, {"format": "ocr"}) == [COMPANY[:2], COMPANY[1:3]]
    rows = [row for row in items(paragraphs, {"format": "ocr"}) if isinstance(row, dict)]
    assert {(row["form"], message["damage"]) for row in rows for message in row["messages"]} == {("ocr", 0)}
    assert reasons(paragraphs, tags={"format": "ocr"}) == ["damaged"]


def test_other_languages_alternate_without_names():
    story = "Der Regen fiel den ganzen Tag auf die Dächer der kleinen Stadt. " * 8
    paragraphs = [story, "„Ist es weit?“ fragte Ida.", "„Eine Meile.“", "„Dann gehe ich.“", story, "„Halt!“"]
    assert talks(paragraphs) == [[(None, "Ist es weit?"), (None, "Eine Meile."), (None, "Dann gehe ich.")]]


def test_silent_and_thin_books_are_named():
    essay = "Hedges want cutting in the winter, when the birds have gone.\n\n" * 100
    talk = "\n\n".join(said(COMPANY))
    for name, text in {"essay": essay, "thin": essay + talk, "full": talk}.items():
        Path(f"{name}.txt").write_text(text)
    run = rejoinder.run(Extract(), ["essay.txt", "full.txt", "thin.txt"], "talk.jsonl")
    (finding,) = run.findings
    assert "found in essay.txt." in finding.problem
    assert finding.problem.endswith("in thin.txt.")
    assert [(row["id"], row["reason"]) for row in read("talk.dropped.jsonl")] == [("essay.txt", "no_speech")]
    full = run.results[-1].tables["Books"][1]
    assert (full["convention"], full["cast"], full["conversations"]) == (
        "double_curly",
        f"{IDA}, {HALE}, {RUDD}",
        2,
    )


def test_a_misspelt_convention_lists_the_choices():
    with pytest.raises(rejoinder.RejoinderError, match='Did you mean "single_curly"'):
        Extract(convention="single_curl")


LINES = [
    "“Yes,” said Ida.",
    "“No,” said Tom. “Never.”",
    "“Well?” asked Mrs. Hale.",
    "“Why?”",
    "“…”",
    "Tom sat.",
]


@given(st.lists(st.sampled_from([*LINES, "He said, “Go.”", "CHAPTER I"]), max_size=30), st.booleans())
def test_each_role_is_one_person(paragraphs, beats):
    rows = [row for row in items(paragraphs, beats=beats) if isinstance(row, dict)]
    assert len({row["id"] for row in rows}) == len(rows)
    for messages in (row["messages"] for row in rows):
        assert len(messages) >= 2
        assert [m["role"] for m in messages] == [("user", "assistant")[n % 2] for n in range(len(messages))]
        assert all(len({m.get("name") for m in messages[side::2]}) == 1 for side in (0, 1))
        assert all(m["content"].strip() and "“" not in m["content"] for m in messages)


@pytest.mark.parametrize(
    ("front", "tags", "author"),
    [
        ("Title: The Ferry\n\nAuthor: Ida M. Hale\n\nLanguage: English", {}, "Ida M. Hale"),
        ("THE FERRY\n\nBY IDA HALE", {}, "Ida Hale"),
        ("The Ferry\n\nby\n\nIda de Vere", {}, "Ida de Vere"),
        ("THE FERRY\n\nby Ida Hale", {"author": "Anonymous"}, "Anonymous"),
        ("By Monday the river had risen.", {}, None),
    ],
)
def test_a_conversation_carries_its_author(front, tags, author):
    assert items([front, *said(COMPANY[:2])], tags)[0].get("author") == author


def test_asking_for_a_surer_pair_gives_shorter_conversations():
    lines = [*said([(RUDD, "Good day."), *COMPANY[:2]]), *(f"“It is {n} miles.”" for n in range(12))]
    longest = [max(map(len, talks(lines, same_pair=least))) for least in (0.1, 0.999)]
    assert longest[0] == 14 > longest[1]
