import json
from pathlib import Path

import pytest
from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

import rejoinder
from rejoinder import Clean, Dedup, Language, Limit, Prune, Screen
from rejoinder.formats.tokenizer import USUAL_SPLITS, TokenCounter, load_tokenizer

GPT2 = "openai-community/gpt2"
ENGLISH = "The keeper climbed the stairs with his lamp, and he did not look back at the boats. "
FRENCH = "Le gardien montait l’escalier avec sa lampe, sans regarder les bateaux qui rentraient au port. "
DUTCH = "Hij had het licht al gezien, of dat dacht hij, want het was laat en de boten waren nog op zee. "
JAPANESE = "灯台守はランプを持って階段を上り、港に戻る船を振り返らなかった。"


def reasons(path="out.dropped.jsonl"):
    return {drop["id"]: drop["reason"] for drop in read(path)}


def test_each_row_goes_for_its_own_reason(cli, writer):
    story = f"  {writer.text(100)}\r\n"
    texts = {
        "good": story,
        "empty": " \u200b\n",
        "language": FRENCH * 9,
        "too_long": writer.text(2000),
        "duplicate": story,
        "near_duplicate": story + "The end.",
        "screened": f"{ENGLISH} hf_{'a1B2' * 9}",
        "unreadable": {"pages": 3},
    }
    write("in.jsonl", [{"id": name, "Title": "T", "body": text, "views": 1} for name, text in texts.items()])
    cli("clean", "in.jsonl", "-o", "out.jsonl", "--tokenizer", GPT2, "--max-tokens", 1000)
    assert read("out.jsonl") == [{"id": "good", "source": "in.jsonl", "title": "T", "content": story}]
    assert reasons() == {name: name for name in texts if name != "good"}

    steps = [Prune(), Screen(), Language(), Limit(tokenizer=GPT2, max_tokens=1000), Dedup()]
    assert list(rejoinder.run(steps, "in.jsonl").rows()) == read("out.jsonl")


def test_fields_can_be_named(cli):
    rows = [{"Key": 7, "head": "H", "prose": text, "text": "no", "by": "Ann"} for text in ("One.", "Two.")]
    write("in.jsonl", rows)
    fields = ["--id-field", "key", "--title-field", "head", "--content-field", "prose", "--keep-fields", "by"]
    cli("clean", "in.jsonl", "-o", "out.jsonl", *fields)
    assert [list(row.values()) for row in read("out.jsonl")] == [
        ["7", "in.jsonl", "H", "One.", "Ann"],
        ["7#2", "in.jsonl", "H", "Two.", "Ann"],
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "No story text among the fields id, source, prose"),
        (["--content-field", "prase"], 'Did you mean "prose"?'),
        (["--languages", "english"], 'no language "english"'),
        (["--max-tokens", 10], "needs a tokenizer"),
        (["--tokenizer", "in.jsonl"], 'Cannot load the tokenizer "in.jsonl"'),
    ],
)
def test_mistakes_are_named(cli, flags, message):
    write("in.jsonl", [{"prose": ENGLISH}])
    assert message in cli("clean", "in.jsonl", "-o", "out.jsonl", *flags, status=1).stderr


def test_a_dump_with_nothing_worth_keeping(cli):
    cli("clean", write("in.jsonl", [{"id": "a", "text": ""}]), "-o", "out.jsonl")
    assert (read("out.jsonl"), reasons()) == ([], {"a": "empty"})


@pytest.mark.parametrize(
    ("languages", "kept"),
    [
        ("en", {"english", "french header", "short"}),
        ("FR,ja", {"french", "english header", "japanese", "chat", "short"}),
    ],
)
def test_language_is_that_of_most_of_the_text(languages, kept):
    texts = {
        "english": ENGLISH,
        "french": FRENCH,
        "dutch": DUTCH * 5,
        "japanese": JAPANESE,
        "french header": FRENCH * 8 + ENGLISH * 20,
        "english header": ENGLISH * 8 + FRENCH * 20 + ENGLISH * 3,
        "short": "Ah! 1871.",
    }
    rows = [{"id": name, "content": text} for name, text in texts.items()]
    card = {"role": "system", "content": ENGLISH * 30}
    write("in.jsonl", [*rows, {"id": "chat", "messages": [card, *chat(FRENCH, FRENCH)["messages"]]}])
    assert {row["id"] for row in rejoinder.run(Language(languages=languages), "in.jsonl").rows()} == kept


@pytest.fixture(scope="module", params=["gpt2", "split by pattern", "t5"])
def counter(request):
    if request.param == "t5":
        return load_tokenizer("google-t5/t5-small")
    spec = json.loads(load_tokenizer(GPT2).definition)
    if request.param == "split by pattern":
        split = {
            "type": "Split",
            "pattern": {"Regex": USUAL_SPLITS[0]},
            "behavior": "Isolated",
            "invert": False,
        }
        steps = [split, spec["pre_tokenizer"] | {"use_regex": False}]
        spec |= {"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}, "normalizer": {"type": "NFC"}}
    return TokenCounter(json.dumps(spec))


PIECES = [" the", " keeper,", " zqxj", " ", "\n", "'s", "é", "\u0958", "ﷺ", "🕯", "7", "<|endoftext|>"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_decisions_equal_a_full_count(counter, text):
    count = counter.count(text)
    assert counter.excess(text, count) is None
    assert counter.excess(text, count - 1) == count


def test_a_tokenizer_saved_with_truncation_still_counts_everything(cli):
    spec = json.loads(load_tokenizer(GPT2).definition)
    full = load_tokenizer(GPT2).count(ENGLISH * 5)
    spec["truncation"] = {"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0}
    Path("model").mkdir()
    Tokenizer.from_str(json.dumps(spec)).save("model/tokenizer.json")
    write("in.jsonl", [{"text": ENGLISH * 5}])
    cli("limit", "in.jsonl", "-o", "out.jsonl", "--tokenizer", "model", "--max-tokens", 20)
    assert read("out.dropped.jsonl")[0]["tokens"] == full


def split_into_parts(text, limit):
    write("in.jsonl", [{"id": "s", "text": text}, {"id": "copy", "text": f"By request.\n\n{text}"}])
    run = rejoinder.run(Clean(tokenizer=GPT2, max_tokens=limit, too_long="split"), "in.jsonl")
    parts = list(run.rows())
    assert [part["id"] for part in parts] == [f"s:part{n + 1}" for n in range(len(parts))]
    assert all(load_tokenizer(GPT2).count(part["content"]) <= limit for part in parts)
    assert " ".join(part["content"] for part in parts).split() == text.split()
    return [part["content"] for part in parts]


def test_long_stories_are_cut_at_scenes_before_paragraphs():
    first, second = ("\n\n".join([ENGLISH.strip()] * count) for count in (9, 11))
    assert split_into_parts(f"{first}\n\n* * *\n\n{second}", 300) == [first, f"* * *\n\n{second}"]


@pytest.mark.parametrize("gap", ["\n\n", "\r\n\r\n", "\n", " "])
def test_parts_end_where_a_paragraph_or_sentence_does(gap):
    parts = split_into_parts(gap.join([ENGLISH.strip()] * 40), 100)
    assert all(part.startswith("The") and part.endswith(".") for part in parts)
    assert len(parts) <= 14


def test_what_has_no_break_is_dropped(cli):
    write("in.jsonl", [{"id": "s", "text": "Short.\n\n" + "and on " * 200}])
    cli(
        "limit", "in.jsonl", "-o", "out.jsonl", "--tokenizer", GPT2, "--max-tokens", 50, "--too-long", "split"
    )
    assert reasons() == {"s:part2": "too_long"}


def test_a_title_does_not_become_a_part_of_its_own(writer):
    write("in.jsonl", [{"content": "The Weir\n\n" + "\n".join(writer.text(20) for _ in range(40))}])
    parts = rejoinder.run(Limit(tokenizer=GPT2, max_tokens=1000, too_long="split"), "in.jsonl").rows()
    assert min(len(part["content"]) for part in parts) > 500


def test_renumbered_ids_are_unique():
    write("in.jsonl", [{"key": key, "text": "One."} for key in ("a", "a#2", "a")])
    assert [row["id"] for row in rejoinder.run(Prune(id_field="key"), "in.jsonl").rows()] == [
        "a",
        "a#2",
        "a#3",
    ]


def test_a_look_alike_word_does_not_make_a_short_row_english():
    rows = [
        {"content": "Ik had geen idee of ze zou komen."},
        {"content": "Elle a marqué un but hier soir, très tard."},
    ]
    assert not list(rejoinder.run(rejoinder.Language(), write("in.jsonl", rows)).rows())
