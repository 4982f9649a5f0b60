import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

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


@pytest.mark.parametrize(
    "layout", ["[{name}] {speech}\n", "[{name}]\n{speech}\n\n", "[{NAME}]: {speech}\n\n"]
)
def test_labels_may_stand_in_brackets(layout):
    text = "".join(layout.format(name=name, NAME=name.upper(), speech=speech) for name, speech in TURNS)
    assert lines(text) == TURNS


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        (
            "Нина (тихо). Далеко ли?\n\nЛев. Верста. (Уходит.)\n\n",
            [("Нина", "Далеко ли?"), ("Лев", "Верста.")],
        ),
        ("阿青（小声）：还远吗？\n老林：一里路。（走开）\n", [("阿青", "还远吗？"), ("老林", "一里路。")]),
        ("Н и н а. Далеко ли?\n\nЛ е в. Верста (вздыхает).\n\n", [("Нина", "Далеко ли?"), ("Лев", "Верста")]),
        ("Нина: Далеко ли?\nСтарый слуга: Верста.\n", [("Нина", "Далеко ли?"), ("Старый слуга", "Верста.")]),
        ("【阿青】还远吗？\n【老林】一里路。\n", [("阿青", "还远吗？"), ("老林", "一里路。")]),
    ],
)
def test_labels_may_be_in_other_scripts(text, spoken):
    assert lines(text * 2) == spoken * 2


def test_headings_and_transitions_are_nobody_in_a_script_with_labels():
    scene = "".join(f"{name.upper()}: {speech}\n\n" for name, speech in TURNS)
    assert lines(f"INT. INN - DAY\n\n{scene}CUT TO:\n\nEXT. ROAD\n\n{scene}") == TURNS * 2


def test_chinese_tags_are_not_labels():
    assert read_book({"content": "他说：“还远吗？”\n她说：“一里路。”\n" * 3}).form == "prose"


@pytest.mark.parametrize("leaving", [" Exit", "          Exit.", "   Exeunt all but TOM", "         Dies"])
def test_a_bare_direction_at_the_end_of_a_line_is_not_speech(leaving):
    assert lines(PLAY.replace("Do.", f"Do.{leaving}") + PLAY) == TURNS * 2


SCREENPLAYS = {
    "plain": ("{NAME}\n{speech}\n\n", "{}\n\n"),
    "fountain": ("@{name} (V.O.) ^\n(softly)\n{speech} [[check this]]\n\n", "{}\n\n"),
    "typed": ("{pad}{pad}{NAME} (CONT'D)\n{pad}   (softly)\n{pad}{speech}\n", "\n{}\n"),
    "from Word": ("{NAME}\n\n(softly)\n\n{speech}\n\n", "{}\n\n"),
}


def screenplay(layout, turns):
    cue, action = SCREENPLAYS[layout]
    said = [cue.format(name=name, NAME=name.upper(), speech=speech, pad=" " * 10) for name, speech in turns]
    heads = (
        ["FADE IN:", "INT. INN - DAY"],
        ["CLOSE ON THE DOOR\nWho is there? You wonder.", "CUT TO:", "EXT. ROAD"],
    )
    first, second = ("".join(map(action.format, some)) for some in heads)
    return first + "".join(said[:2]) + second + "".join(said[2:]) + action.format("FADE OUT.")


@pytest.mark.parametrize("layout", SCREENPLAYS)
def test_a_screenplay_gives_its_speeches_alone(layout):
    text = screenplay(layout, TURNS)
    assert lines(text) == TURNS
    first, second, third, _ = (line.scene for line in read_book({"content": text}).lines)
    assert first == second != third


@given(
    st.sampled_from(list(SCREENPLAYS)),
    st.lists(
        st.from_regex(r"[A-Z][a-z]{1,5}( [a-z]{1,5}){0,9}[.?!]", fullmatch=True), min_size=3, max_size=8
    ),
)
def test_any_speeches_survive_a_screenplay(layout, speeches):
    turns = [(("Ida", "Tom")[n % 2], speech) for n, speech in enumerate(speeches)]
    assert lines(screenplay(layout, turns)) == turns
