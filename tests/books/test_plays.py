import gzip

import pytest

from rejoinder.formats.prose import read_prose
from rejoinder.pipeline.sources.books.book import read_book
from rejoinder.pipeline.sources.books.speakers.attribution import attribute

TURNS = [("Ida", "Is it far?"), ("Mrs. Hale", "A mile."), ("Ida", "Then I shall walk."), ("Mrs. Hale", "Do.")]
PLAY = "".join(f"{name.upper()}. {speech}\n\n" for name, speech in TURNS)


def lines(text, kind="speech"):
    book = read_book({"content": text})
    assert book.form == "play"
    return [
        (line.speaker, " ".join(book.clean(part.start, part.end) for part in line.parts if part.kind == kind))
        for line in book.lines
    ]


@pytest.mark.parametrize(
    "layout",
    [
        "{NAME}. {speech}\n\n",
        "{NAME}: {speech}\n",
        "{name}.  {speech}\n\n",
        "{NAME}\n{speech}\n\n",
        "{NAME}.\n\n{speech}\n\n\n",
        "_{name}_. {speech}\n\n",
        "**{name}:** {speech}\n\n",
        "   {name}. {speech}\n\n",
        "{NAME} [rising] {speech}\n\n",
        "{NAME} (rising). {speech}\n\n",
        "_{name}_ (_rising_). {speech}\n\n",
    ],
)
def test_each_layout_gives_the_same_lines(layout):
    text = "".join(layout.format(name=name, NAME=name.upper(), speech=speech) for name, speech in TURNS)
    assert lines("ACT I\n\n" + text) == TURNS


def test_directions_are_kept_apart_from_speech():
    text = f"IDA. [Rising.] I go (at last). [She goes.]\n\nMRS. HALE follows her to the door.\n\n{PLAY}"
    assert lines(text)[0] == ("Ida", "I go (at last).")
    assert lines(text, "direction")[0] == ("Ida", "Rising. She goes. MRS. HALE follows her to the door.")


def test_scenes_are_numbered_and_a_cast_list_is_no_scene():
    book = read_book({"content": f"TOM. A ferryman.\n\nACT I\n\n{PLAY}ACT II\n\nA road.\n\n{PLAY}"})
    assert [line.scene for line in book.lines] == [1] * 4 + [2] * 4


def test_a_cast_list_under_a_heading_is_no_scene_either():
    front = "NOTES\n\nTHE FERRY. A play.\n\nTOM. A ferryman.\n\nMRS. HALE. His aunt.\n\nACT I\n\n"
    assert lines(front + PLAY * 3) == TURNS * 3


def test_a_mistyped_label_is_the_same_speaker():
    assert lines(f"{PLAY * 5}IDA, Wait!\n\nMRS HALE. No.")[-2:] == [("Ida", "Wait!"), ("Mrs. Hale", "No.")]


def test_a_speaker_who_gives_her_name_stays_one_person():
    text = "THE GIRL. Buy a pear.\n\nTOM. Later.\n\n" * 10 + "THE GIRL. I am Ida.\n\nTOM. Ah.\n\nIDA. Well?"
    assert {name for name, _ in lines(text)} == {"Ida", "Tom"}


def test_clipped_labels_are_spelt_out_as_the_speeches_have_them():
    turns = "Leon. Well, Miranda?\n\nMiran. Ask him, Bartholomew.\n\nBarth. Not I, Leonardo.\n\n"
    assert {name for name, _ in lines(turns * 10)} == {"Leonardo", "Miranda", "Bartholomew"}


def test_taking_his_hand_does_not_make_a_speaker_a_man():
    book = read_book(
        {"content": "PAULINA. [Seizing his hand] Stay.\n\nDORN. [Taking off his hat] No.\n\n" * 3}
    )
    assert [speech.speaker.gender for speech in attribute(book)[:2]] == ["F", "M"]


def test_a_diary_is_not_a_play():
    text = "".join(f"{day}. It rained.\n\n" for day in ["Monday", "Tuesday", "Friday", "Sunday"])
    assert read_book({"content": text}).form == "prose"


def test_real_plays_give_their_lines_without_directions(data):
    for path in sorted((data / "plays").glob("*.txt.gz")):
        with gzip.open(path) as file:
            spoken = lines(read_prose(file))
        assert len(spoken) > 600, path.name
        assert not any(mark in speech for _, speech in spoken for mark in "[]_"), path.name
