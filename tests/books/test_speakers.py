"""Who speaks, through the quotes step."""

import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder import Quotes
from rejoinder.formats.prose import read_prose
from rejoinder.pipeline.sources.books.speakers.turns import Clues, decide


def quotes(*paragraphs, tier="best"):
    book = {"id": "book", "source": "book", "content": "\n\n".join(paragraphs)}
    return [row for row in Quotes(speakers=tier).apply(book) if isinstance(row, dict)]


def speakers(*paragraphs):
    """These cases are plain enough that both tiers must agree."""
    best, by_rules = (
        [row["speaker"] for row in quotes(*paragraphs, tier=tier)] for tier in ("best", "rules")
    )
    assert best == by_rules
    return best


OPENING = ["“Is the boat in?” said Ida.", "“It is at the quay,” said Mr. Hale."]


@pytest.mark.parametrize(
    "paragraph",
    [
        "“The tide is out,” said Captain Rudd.",
        "“The tide is out,” Captain Rudd\nanswered.",
        "“The tide is out,” Captain Rudd, who knew, quietly observed.",
        "“The tide is out,” put in poor old Captain Rudd.",
        "“The tide is out,” was Captain Rudd’s reply.",
        "“The tide is out,” grumbles Captain Rudd.",
        "“The tide is out,” said dour Captain Rudd.",
        "“The tide is out.” It was Captain Rudd who spoke.",
        "Ida was accosted by Captain Rudd,\n\n“The tide is out.”",
        "She went to Captain Rudd, who, turning to her, said, “The tide is out.”",
        "Captain Rudd could just answer, “The tide is out,” before Ida spoke.",
        "“The tide is out!” came from Captain Rudd.",
        "Captain Rudd, seeing that Ida was tired, said, “The tide is out.”",
        "Ida turned to the door, and Captain Rudd called out:\n\n“The tide is out.”",
        "Captain Rudd broke in. “The tide is out.”",
        "Captain Rudd joined in. “The tide is out.”",
        "“The tide is out,” said the more cautious Captain Rudd.",
        "Ida looked at Captain Rudd, who said, “The tide is out.”",
        "Ida heard Captain Rudd say, “The tide is out.”",
        "Ida stopped, for Captain Rudd called out, “The tide is out.”",
        "Captain Rudd, who had been watching Ida and Tom, now observed, “The tide is out.”",
        "Captain Rudd said, “The tide is out” and the door shut.",
        "Captain Rudd came in from the yard. “The tide is out,” he said.",
    ],
)
def test_a_tag_outweighs_turn_taking(paragraph):
    assert speakers(*OPENING, paragraph) == ["Ida", "Mr. Hale", "Captain Rudd"]


def test_late_tags_settle_the_untagged_speeches_before_them():
    untagged = ["“Is it far?”", "“A mile.”", "“Uphill?”", "“All the way.”"]
    assert speakers(*untagged, *OPENING) == ["Ida", "Mr. Hale"] * 3


def test_a_vocative_says_who_answers():
    company = ["Ida, Tom and Mr. Hale sat at the table.", "“Good evening,” said Tom.", *OPENING[::-1]]
    assert speakers(*company, "“And what do you say, Tom?” she asked.", "“I say we row.”")[-1] == "Tom"


def test_a_pronoun_picks_by_gender():
    rows = quotes(
        "Mrs. Hale and Captain Rudd stood at the gate.", "“It is late,” he said.", "“So it is,” she said."
    )
    assert [(row["speaker"], row["gender"]) for row in rows] == [("Captain Rudd", "M"), ("Mrs. Hale", "F")]


def test_whoever_acts_in_the_paragraph_speaks():
    assert speakers(*OPENING, "Mr. Hale took down his coat. “I shall go and see it.”")[-1] == "Mr. Hale"


def test_a_story_in_the_present_tense_with_beats_for_tags():
    story = ["Kael crosses his arms. “Is it far?”", "“A mile,” Mira says.", "Kael frowns. “Good.”"]
    assert speakers(*story) == ["Kael", "Mira", "Kael"]


def test_a_tag_may_hand_the_word_to_someone_else():
    assert speakers(*OPENING, "“Come,” called Ida, while Mr. Hale said: “Wait for me.”")[2:] == [
        "Ida",
        "Mr. Hale",
    ]


def test_the_names_of_one_person_are_merged_and_a_family_is_kept_apart():
    tags = ["Ida Hale", "Mr. Hale", "Ida", "Mrs. Hale", "Miss Hale", "Mr. Hale"]
    names = speakers(*(f"“That is the way of it,” said {tag}." for tag in tags))
    assert names[0] == names[2] == names[4]
    assert len({names[0], names[1], names[3]}) == 3


def test_two_bearers_of_one_title_are_two_people():
    tags = ["Green Duchess", "Grey Duchess"] * 2
    assert speakers(*(f"“The grey is green,” said the {tag}." for tag in tags)) == tags


def test_a_nickname_belongs_to_whoever_answers_to_it():
    talk = ["“Are you ready, Pip?” said Tom.", "“Nearly,” said Philippa."] * 3
    later = ["CHAPTER II", "“Where is the lamp, Pip?” said Tom.", "“On the shelf.”"]
    assert speakers(*talk, *later)[-1] == "Philippa"


def names_for(*tags):
    """The speaker of each tag, when each talks with Tom in a chapter of their own."""
    scenes = (["CHAPTER II", f"“That is so,” said {tag}.", "“It is,” said Tom."] for tag in tags)
    return speakers(*(paragraph for scene in scenes for paragraph in scene))[::2]


@pytest.mark.parametrize(
    "tags",
    [
        ("Harry Vane", "Henry Vane"),
        ("Freddy Vane", "Frederick Vane"),
        ("the burly ferryman", "the ferryman"),
        ("the ferryman--who was deaf", "the ferryman", "the ferryman over his shoulder"),
        ("Miss Mary Jane", "Mary Jane Vane"),
    ],
)
def test_forms_of_one_name(tags):
    assert len(set(names_for(*tags))) == 1


@pytest.mark.parametrize("tags", [("Harry Vane", "Henry Rudd"), ("the second ferryman", "the ferryman")])
def test_names_that_only_look_alike(tags):
    assert len(set(names_for(*tags))) == 2


def test_a_pet_name_is_not_someone_who_answers_its_bearer():
    assert len(set(speakers("“Come here,” said Freddy Vane.", "“No,” said Frederick Vane."))) == 2


def test_a_pet_name_that_is_only_called_is_no_new_person():
    talk = ["“It is late,” said Mildred.", "“It is,” said Tom.", "CHAPTER II"]
    assert speakers(*talk, *["“Is it far, Milly?” said Tom.", "“A mile.”"] * 2)[-1] == "Mildred"


def test_a_wife_is_known_by_her_given_name():
    history = ["Ida Vane was married, and Ida Rudd came home.", *["Ida walked. Mrs. Rudd rested."] * 25]
    talk = ["“So,” said Ida.", "CHAPTER II", "“So,” said Mrs. Rudd.", "CHAPTER III", "“So,” said Ida Rudd."]
    assert len(set(speakers("Ida Vane sang. Ida Vane danced. Ida Vane slept.", *history, *talk))) == 1


@pytest.mark.parametrize(
    ("paragraph", "name"),
    [
        ("“Cast off,” said the gruff old pilot.", "the gruff old pilot"),
        ("“Cast off,” said the happily married landlord.", "the happily married landlord"),
        ("“Cast off,” said Papa.", "Papa"),
        ("“Cast off,” said the Doctor.", "Doctor"),
        ("“Cast off,” said Em’ly.", "Em’ly"),
        ("“Cast off,” said Polly, and she turned away.", "Polly"),
        ("Meanwhile Brack said, “Cast off.” Brack waited. Brack sighed.", "Brack"),
    ],
)
def test_where_a_name_starts_and_ends(paragraph, name):
    assert speakers(*OPENING, paragraph)[-1] == name


def test_a_new_name_ends_a_speech_that_lost_its_closing_mark():
    unclosed = "“Listen,” said Ida. “" + "I have walked all day, and I am tired. " * 20
    assert speakers(unclosed, "“Sit down,” said Mr. Hale.") == ["Ida", "Ida", "Mr. Hale"]


def test_a_house_does_not_speak():
    assert speakers("Poplar Lodge stood there. Poplar Lodge looked well. “What a place!”") == [None]


def test_a_calling_belongs_to_the_one_person_who_is_introduced_by_it():
    arrival = ["At noon came Mr. Brack, the carrier.", "“Any parcels?” said Ida.", "“Two,” said the carrier."]
    assert speakers(*arrival) == ["Ida", "Mr. Brack"]


def test_a_title_does_not_go_to_a_namesake_who_is_barely_mentioned():
    history = "Mr. Edmund Vane had a brother, Mr. Luke Vane, long dead. Mr. Edmund Vane lived alone."
    tags = ["Edmund", "Ida", "Mr. Vane", "Ida"] * 3
    assert len(set(speakers(history, *(f"“That is so,” said {tag}." for tag in tags)))) == 2


def test_a_doctor_is_not_his_daughter():
    tags = ["Charlotte Vane", "Tom", "Dr. Vane"]
    assert len(set(speakers(*(f"“That is so,” said {tag}." for tag in tags)))) == 3


def test_one_of_a_group_is_a_new_voice():
    assert speakers(*OPENING, "“Cast off,” said one of the sailors.")[-1] == "one of the sailors"


def test_a_verb_is_no_part_of_a_description():
    assert speakers(*OPENING, "“Cast off,” the ferryman said.")[-1] == "the ferryman"


@pytest.mark.parametrize("tier", ["best", "rules"])
def test_the_same_pronoun_twice_running_is_the_same_voice(tier):
    room = ["“Good evening,” said Tom.", "“Good evening,” said Mr. Hale.", "The lamp was lit."]
    *_, first, second = quotes(
        *room, "“It is late,” he said.", "“Very late,” he said, after a pause.", tier=tier
    )
    assert first["speaker"] == second["speaker"] in ("Tom", "Mr. Hale")


def test_a_misprint_of_a_common_name_is_the_same_person():
    talk = ["“Is it far?” said Ida.", "“A mile,” said Mr. Brandreth."] * 20
    assert speakers(*talk, "“Uphill?” said Ida.", "“All the way,” said Mr. Braudreth.")[-1] == "Mr. Brandreth"


def test_gender_is_read_from_the_pronouns_that_follow_a_name():
    rows = quotes("“Wait,” said Quill, and she took her coat.", "“No,” said Brack, shaking his head.")
    assert [row["gender"] for row in rows] == ["F", "M"]


def test_people_known_only_by_a_description():
    assert speakers(
        "“Any letters?” asked the lamplighter.", "“None,” said the man with the red scarf.", "“A pity.”"
    ) == ["the lamplighter", "the man with the red scarf", "the lamplighter"]


def test_the_narrator_takes_the_name_that_they_answer_to():
    assert speakers("“Is it far?” I asked.", "“A mile,” said Tom.", "“So far?”") == [
        "Narrator",
        "Tom",
        "Narrator",
    ]
    rows = quotes(*["“Are you there, Miss Vane?” said Tom.", "“I am here,” I said."] * 3)
    assert (rows[-1]["speaker"], rows[-1]["gender"]) == ("Miss Vane", "F")


def test_someone_whom_the_narration_names_is_not_its_narrator():
    scene = [
        "Tom ran to the pond. Tom was wet.",
        "“Come here, Tom!” said Mrs. Hale.",
        "“Let him be,” I said.",
    ]
    assert speakers("“Is it far?” I asked.", *scene * 4)[-1] == "Narrator"


def test_the_narrator_may_change():
    def told_by(name, other):
        return [f"“Are you there, {name}?” said {other}.", "“I am here,” I said."] * 4

    interlude = ["The rain fell on the roofs of the town all through that winter. " * 40] * 20
    rows = speakers(
        *told_by("Miss Vane", "Tom"), *interlude, "CHAPTER II", *interlude, *told_by("Mr. Rudd", "Ida")
    )
    assert (rows[1], rows[-1]) == ("Miss Vane", "Mr. Rudd")


BYLINES = ["IDA VANE’S JOURNAL", "_Letter, Dr. Rudd to Mr. Hale._", "Mr. Hale’s Narrative."]
CAST = "“Yes,” said Ida Vane. “No,” said Dr. Rudd. “Well,” said Mr. Hale."


def test_a_byline_names_the_narrator():
    parts = [paragraph for byline in BYLINES for paragraph in (byline, "“It is late,” I said.")]
    assert speakers(CAST, *parts)[3:] == ["Ida Vane", "Dr. Rudd", "Mr. Hale"]


def test_one_byline_does_not_take_over_the_book():
    assert speakers(CAST, BYLINES[1], "CHAPTER II", "“It is late,” I said.")[-1] == "Narrator"


def test_confidence_falls_with_the_evidence():
    tagged, _, next_in_turn, after_a_gap = quotes(*OPENING, "“Good.”", "The rain fell. " * 60, "“It is wet.”")
    assert 1 > tagged["confidence"] > next_in_turn["confidence"] > after_a_gap["confidence"]


def test_only_speech_has_a_speaker():
    rows = quotes(*OPENING, "It was what the town called a “packet” in those days.")
    assert [(row["kind"] == "speech", row["speaker"]) for row in rows][1:] == [
        (True, "Mr. Hale"),
        (False, None),
    ]


PIECES = [
    "“",
    "”",
    "\n\n",
    " ",
    ", ",
    ". ",
    "said ",
    "Ida",
    "Mr. ",
    "Miss ",
    "Hale",
    "the ",
    "I ",
    "she ",
    "(",
    ")",
]


@given(st.lists(st.sampled_from([*PIECES, "“Yes,” ", "man", "Sir", "smiling", "’s", ":"]), max_size=80))
def test_any_text_gives_ordered_rows_with_a_confidence(pieces):
    rows = quotes(*OPENING, "".join(pieces))
    assert [row["start"] for row in rows] == sorted({row["start"] for row in rows})
    assert all(0 <= row["confidence"] <= 1 and row["gender"] in ("F", "M", None) for row in rows)


def test_a_real_novel_with_a_narrator(data):
    packed = (data / "books/2852-the-hound-of-the-baskervilles.txt.gz").read_bytes()
    names = [row["speaker"] for row in quotes(read_prose(io.BytesIO(gzip.decompress(packed))))]
    assert sorted(set(names), key=names.count)[-3:] == ["Sir Henry", "Watson", "Holmes"]


STORY = [
    "“You knew the old miller, I think?” said I.",
    "“I knew him well, Pryce,” said Mr. Tolland. “Sit down, and you shall hear it all.",
    "“I went up to the mill one wet morning, and the miller met me at the door.",
    "“‘Why has the wheel stopped?’ said I.",
    "“‘There is a branch in the race,’ said the miller.",
    "“‘Then fetch a rope, and we will haul it out.’”",
    "“And did you find the rope?”",
]


@pytest.mark.parametrize("tier", ["best", "rules"])
def test_in_a_frame_story_i_is_its_teller(tier):
    rows = quotes(*STORY, tier=tier)
    told = [inner for row in rows for inner in row.get("nested", ())]
    assert [inner["speaker"] for inner in told] == ["Mr. Tolland", "the miller", "Mr. Tolland"]
    assert rows[-1]["speaker"] == rows[0]["speaker"] != "Mr. Tolland"


def test_a_story_whose_teller_is_in_doubt_is_not_given_to_anyone_surely():
    room = [*OPENING, "“Come in,” said Tom.", "“Sit down,” said I.", "The lamp was lit. " * 50]
    told = [inner for row in quotes(*room, *STORY[2:6]) for inner in row.get("nested", ())]
    assert told[0]["confidence"] < 0.6 < told[1]["confidence"]


def test_one_double_surname_does_not_merge_two_men():
    lines = ["“Good day,” said Mr. Hale.", "It rained.", "“Good day,” said Mr. Rudd.", "It rained."] * 5
    assert len(set(speakers(*lines, "The boy was called Hale Rudd."))) == 2


def test_a_name_is_preferred_to_an_epithet():
    lines = ["“Come in,” said the Patriarch.", "“Thank you, Mr. Rudd,” said Ida."] * 6
    assert set(speakers(*lines, *["Mr. Rudd sat down."] * 2)) == {"Mr. Rudd", "Ida"}


def test_someone_who_gives_their_own_name_is_the_speaker():
    lines = [*OPENING, "“Good day,” said Tom.", "Captain Rudd was expected. A man came up."]
    assert speakers(*lines, "“I am Captain Rudd,” he said.")[-1] == "Captain Rudd"


def test_a_list_of_people_introduces_nobody():
    lines = [
        "There were Mr. Hale, the engineer, Tom, and I.",
        "“It is late,” said Mr. Hale.",
        "It rained. " * 90,
    ]
    assert speakers(*lines, "“Come in,” said the engineer.") == ["Mr. Hale", "the engineer"]


@pytest.mark.parametrize(
    ("tag", "speaker"), [("I was told", "Mr. Hale"), ("said the Frenchman", "Frenchman")]
)
def test_the_narrator_is_not_given_what_is_said_to_them(tag, speaker):
    assert speakers(OPENING[1], "“May I go?” said I.", f"“You may go,” {tag}.")[-1] == speaker


def test_a_speaker_is_of_the_scene_even_beside_a_larger_one():
    """One sure speaker who never seems to go on makes anyone else as good a guess for the middle speech."""

    def scene(people):
        speaks, even = np.ones((3, people), np.float32), np.ones((3, people), np.float32)
        speaks[:, 0] = 1e12
        fresh = np.tile(np.float32([0, 0, 0, 0, 0, 0, 1]), (3, 1))
        return Clues(fresh, np.zeros(3, bool), even / people, speaks, even)

    small, _ = decide([scene(3), scene(30)])
    assert max(small.speakers) < 3
