"""The cast as a file, corrections made in review, and asking a model about doubtful speeches."""

import copy
import re
import tomllib
from pathlib import Path

import pytest
from helpers import read
from hypothesis import given
from hypothesis import strategies as st
from servers import serve

from rejoinder.formats.grade_store import save
from rejoinder.pipeline.sources.books.cast_file import cast_text, read_cast
from rejoinder.pipeline.sources.books.speakers.corrections import Corrections, Credit, Member
from rejoinder.rows.grade import Grade, fingerprint

FERRY = [
    "“Is the boat in?” said Ida Hale.",
    "“It is at the quay,” said Captain Rudd.",
    "“Then I shall go down,” said Miss Hale.",
    "“Take a coat,” said the ferryman.",
    "“I will fetch it,” said I.",
]
FOUND = ["Ida Hale", "Captain Rudd", "Ida Hale", "the ferryman", "Narrator"]
COMPANY = [
    "“Good evening,” said Ida.",
    "“Good evening,” said Tom.",
    "“Come in,” said Mr. Hale.",
    "The lamp was lit.",
    "“It is cold outside.”",
]


def book(paragraphs=FERRY, name="ferry.txt"):
    Path(name).write_text("\n\n".join(paragraphs))
    return name


def heard(cli, cast=None, *flags, field="speaker"):
    if cast is not None:
        Path("mine.toml").write_text(cast if "version" in cast else f"version = 1\n{cast}")
    cli("quotes", "ferry.txt", "-o", "q.jsonl", *(["--cast", "mine.toml"] if cast else []), *flags)
    return [row[field] for row in read("q.jsonl")]


def test_the_file_lists_each_speaker_and_changes_nothing_until_it_is_edited(cli):
    cli("cast", book(), "-o", "cast.toml")
    text = Path("cast.toml").read_text()
    ida = {"book": "ferry.txt", "name": "Ida Hale", "gender": "F", "names": ["Ida Hale", "Miss Hale"]}
    assert tomllib.loads(text)["person"][0] == ida
    assert "# 2 speeches" in text
    assert heard(cli) == heard(cli, text) == FOUND


@pytest.mark.parametrize("tier", ["best", "rules"])
@pytest.mark.parametrize(
    ("entries", "changed"),
    [
        ('{name = "Ida", names = ["Ida Hale"]}', {0: "Ida", 2: "Ida"}),
        ('{name = "Captain Rudd", names = ["the ferryman"]}', {3: "Captain Rudd"}),
        (
            '{name = "Rudd", names = ["captain rudd"]}, {name = "Rudd", names = ["the ferryman"]}',
            {1: "Rudd", 3: "Rudd"},
        ),
        ('{name = "Ida Hale"}, {name = "Her aunt", names = ["Miss Hale"]}', {2: "Her aunt"}),
        ('{name = "Pryce", names = ["I"]}', {4: "Pryce"}),
        ('{book = "other.txt", name = "Ida", names = ["Ida Hale"]}', {}),
    ],
    ids=["rename", "merge by names", "merge by name", "split", "narrator", "another book"],
)
def test_a_correction(cli, tier, entries, changed):
    book()
    expected = [changed.get(index, name) for index, name in enumerate(FOUND)]
    assert heard(cli, f"person = [{entries}]", "--speakers", tier) == expected


def test_a_gender_is_corrected_and_the_pronouns_follow_it(cli):
    book(["“Is it in?” said Captain Rudd.", "“It is,” said Mr. Hale.", "It rained.", "“Good,” she said."])
    cast = 'person = [{name = "Captain Rudd", gender = "F"}]'
    assert heard(cli, cast)[-1] == "Captain Rudd"
    assert heard(cli, cast, field="gender") == ["F", "M", "F"]


def test_a_line_outweighs_its_tag_unless_its_words_have_changed(cli):
    book()
    line = 'line = [{{book = "ferry.txt", start = 0, speaker = "Tom", opens = "{}"}}]'
    assert heard(cli, line.format("Is the boat")) == ["Tom", *FOUND[1:]]
    assert read("q.jsonl")[0]["confidence"] == 1
    assert heard(cli, line.format("Is the train")) == FOUND


def test_a_play_is_corrected_too(cli):
    book(["IDA. Is it far?", "STRANGER. A mile."] * 3 + ["IDA. Who are you?", "RUDD. A friend."] * 2)
    assert set(heard(cli, 'person = [{name = "Rudd", names = ["Stranger"]}]')) == {"Ida", "Rudd"}


def test_corrections_survive_reruns(cli):
    cli("cast", book(), "-o", "cast.toml")
    edited = Path("cast.toml").read_text().replace('name = "the ferryman"', 'name = "Captain Rudd"')
    edited += '[[person]]\nbook = "gone.txt"\nname = "Tom"\n[[person]]\nname = "Pryce"\nnames = ["I"]\n'
    Path("cast.toml").write_text(edited)
    assert "has been changed" in cli("cast", "ferry.txt", "-o", "cast.toml", status=1).stderr
    assert Path("cast.toml").read_text() == edited
    cli("cast", "ferry.txt", book(COMPANY, "more.txt"), "--cast", "cast.toml", "-o", "next.toml")
    text = Path("next.toml").read_text()
    assert {person.get("book") for person in tomllib.loads(text)["person"]} >= {"gone.txt", "more.txt"}
    assert heard(cli, text) == heard(cli, edited) == [*FOUND[:3], "Captain Rudd", "Pryce"]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("version = 2", "newer Rejoinder"),
        ("version = 1\n[[person]", "not valid TOML"),
        ('version = 1\nperson = [{name = "A"}, {name = "B", gender = "girl"}]', "person 2 gender"),
        ('version = 1\nperson = [{name = "A", aliases = ["B"]}]', "person 1 aliases"),
        ('version = 1\nperson = [{name = "A", names = ["C"]}, {name = "B", names = ["C"]}]', "both A and B"),
    ],
)
def test_a_faulty_file_is_explained(cli, text, told):
    Path("cast.toml").write_text(text)
    assert told in cli("extract", book(), "--cast", "cast.toml", "-o", "t.jsonl", status=1).stderr


def test_a_file_for_other_books_is_pointed_out(cli):
    Path("cast.toml").write_text('version = 1\nperson = [{book = "fery.txt", name = "A"}]')
    assert "fery.txt" in cli("extract", book(), "--cast", "cast.toml", "-o", "t.jsonl").stderr


WORDS = st.text(st.characters(codec="utf-8"), min_size=1).filter(lambda text: text == text.strip())


@given(WORDS, WORDS)
def test_any_names_are_read_back(name, other):
    cast = Corrections((Member(name, "F", (other,), other),), (Credit(other, 0, name, opens=other),))
    Path("cast.toml").write_text(cast_text(cast), encoding="utf-8")
    assert read_cast(Path("cast.toml")) == cast


@pytest.mark.parametrize(
    ("start", "change", "changed"),
    [
        ("Is the boat", {"name": "Tom"}, {0: "Tom"}),
        ("Take a coat", {"name": "Captain Rudd"}, {3: "Captain Rudd"}),
        ("Is the boat", {"name": "Ida May Hale"}, {0: "Ida May Hale", 2: "Ida May Hale"}),
        ("Is the boat", {"name": "Mrs. Ida Hale"}, {0: "Mrs. Ida Hale"}),
        ("I will fetch", {"name": "Pryce"}, {4: "Pryce"}),
        ("Is the boat", {"content": "Is it in?"}, {}),
    ],
)
def test_a_speaker_corrected_in_review_reaches_the_cast(cli, start, change, changed):
    cli("extract", book(), "-o", "talk.jsonl")
    shown, at = next(
        (row, at)
        for row in read("talk.jsonl")
        for at, m in enumerate(row["messages"])
        if start in m["content"]
    )
    edited = copy.deepcopy(shown)
    edited["messages"][at] |= change
    assert heard(cli) == FOUND
    save(Path(".rejoinder"), Grade(fingerprint(shown), shown, edited))
    expected = [changed.get(index, name) for index, name in enumerate(FOUND)]
    assert heard(cli) == expected
    cli("cast", "ferry.txt", "-o", "cast.toml")
    assert heard(cli, Path("cast.toml").read_text(), "--state", "elsewhere") == expected


def test_a_model_is_asked_only_about_doubtful_speeches(cli):
    book(COMPANY)
    other = "Ida" if heard(cli)[-1] != "Ida" else "Tom"
    with serve(lambda request: f"1: **{other}**\n2: Tom") as server:
        prices = ["--input-price", 1, "--output-price", 2]
        estimate = cli("cast", "ferry.txt", "-o", "cast.toml", *server.flags, *prices, "--dry-run")
        assert "$" in estimate.output + estimate.stderr and not server.requests
        for _ in range(2):
            cli("cast", "ferry.txt", "-o", "cast.toml", *server.flags)
    (request,) = server.requests
    assert re.findall(r"\[\d\] \W(\w+ \w+)", request["messages"][-1]["content"]) == ["It is"]
    assert heard(cli, Path("cast.toml").read_text()) == ["Ida", "Tom", "Mr. Hale", other]


def test_a_name_that_was_not_offered_is_ignored(cli):
    with serve(lambda request: "1: Napoleon") as server:
        result = cli("cast", book(COMPANY), "-o", "cast.toml", *server.flags)
    assert "line" not in tomllib.loads(Path("cast.toml").read_text())
    assert "no usable answer" in result.stderr


def test_a_passage_with_a_key_is_not_sent(cli):
    book([*COMPANY[:3], "The note said sk-proj-" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7" * 2, COMPANY[-1]])
    with serve(lambda request: "1: Tom") as server:
        assert "not sent" in cli("cast", "ferry.txt", "-o", "cast.toml", *server.flags).stderr
    assert not server.requests
