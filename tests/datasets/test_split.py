import pytest
from helpers import chat, read, write
from servers import serve

import rejoinder
from rejoinder import Split

SEEDS = range(8)


def book(writer, source, count=10):
    return [chat(writer.text(20), writer.text(30), id=f"{source}:{n}", source=source) for n in range(count)]


def library(writer, count=8):
    return [row for name in range(count) for row in book(writer, f"novel-{name}.txt")]


def split(rows, **settings):
    run = rejoinder.run(Split(**settings), write("in.jsonl", rows), workers=1)
    return list(run.rows("train")), list(run.rows("val")), run["split"]


def sources(rows):
    return {row["source"] for row in rows}


def always_together(rows, field, names, **settings):
    """Over several seeds they go to each side, and never part."""
    sides = [
        {row[field] for row in split(rows, seed=seed, share=0.4, **settings)[1]} & names for seed in SEEDS
    ]
    return {frozenset(side) for side in sides} == {frozenset(), frozenset(names)}


def test_whole_sources_are_set_aside(writer):
    rows = library(writer, 20)
    train, val, result = split(rows, share=0.1)
    assert len(val) == 20 and not sources(train) & sources(val) and not result.findings
    assert train == [row for row in rows if row not in val]
    fingerprint = result.facts["validation_fingerprint"]
    assert (
        split([row | {"score": 1} for row in rows], share=0.1)[2].facts["validation_fingerprint"]
        == fingerprint
    )
    assert split(rows, share=0.1, seed=1)[2].facts["validation_fingerprint"] != fingerprint


def test_a_new_book_displaces_one_at_most(writer):
    rows = library(writer, 30)
    before = sources(split(rows, share=0.15)[1])
    for number in range(8):
        assert len(before - sources(split(book(writer, f"new-{number}.txt") + rows, share=0.15)[1])) <= 1


def test_editions_stay_together(writer):
    first = book(writer, "a.txt", 30)
    misread = ([writer.misread(m["content"], 0.02) + " x" for m in row["messages"]] for row in first[5:])
    scan = [chat(*texts, id=f"scan:{n}", source="scan.txt") for n, texts in enumerate(misread)]
    assert always_together(first + library(writer) + scan, "source", {"a.txt", "scan.txt"})


@pytest.mark.parametrize(
    "names",
    [
        {"101-The Weir, Vol. I.txt", "102-The Weir, Vol. II.txt.gz"},
        {"the_weir.txt", "the_weir_volume_2.txt"},
        {"000000555_01_text.json:1", "1869_000000555.jsonl:1"},
        {"weirnovel01smit_djvu.txt", "weirnovel02smit_djvu.txt"},
    ],
)
def test_volumes_stay_together(writer, names):
    rows = library(writer) + [row for name in sorted(names) for row in book(writer, name)]
    assert always_together(rows, "source", names)


def test_volumes_stay_together_when_they_are_most_of_the_rows(writer):
    first, second = book(writer, "weir vol 1.txt", 20), book(writer, "weir vol 2.txt", 2)
    assert sources(split(first + second + book(writer, "mill.txt"))[1]) == {"mill.txt"}
    _, following, _ = split(second + book(writer, "mill.txt", 1), like=write("val.jsonl", first))
    assert following == second


def test_numbered_files_are_not_volumes(writer):
    _, val, result = split([row for n in range(10) for row in book(writer, f"book{n}.txt")], share=0.1)
    assert len(val) == 10 and not result.findings


def test_parts_and_rewrites_stay_with_their_original(writer):
    family = {"log:1", "repremover:log:1:3", "repremover:log:1:5", "log:1:part2", "repremover:log:1:3:use2"}
    rows = [chat(writer.text(20), id=name) for name in [*sorted(family), *(f"log:{n}" for n in range(2, 14))]]
    assert always_together(rows, "id", family, by="id")


def test_no_long_turn_is_on_both_sides(writer):
    proverbs = [writer.text(16) for _ in range(9)]
    rows = library(writer, 10)
    for number, proverb in enumerate(proverbs):  # a chain that ties every book to the next
        rows += [chat(proverb, "So.", id=f"{number}-{n}", source=f"novel-{number + n}.txt") for n in (0, 1)]
    reasons = set()
    for seed in SEEDS:
        train, val, result = split(rows, share=0.3, seed=seed)
        openers = [{row["messages"][0]["content"] for row in side} for side in (train, val)]
        assert val and not openers[0] & openers[1] and not sources(train) & sources(val)
        reasons |= set(result.dropped)
    assert reasons == {"on_both_sides"}


def test_a_greeting_that_opens_every_chat_costs_no_rows(writer):
    greeting = writer.text(30)
    train, val, result = split([chat(greeting, writer.text(200), id=n) for n in range(40)], by="id")
    assert (len(train), len(val)) == (38, 2)
    assert "greeting" in result.findings[0].problem
    repairs = [row | {"id": f"repremover:{row['id']}:1"} for row in train + val]
    _, following, _ = split(repairs, by="id", like=write("val.jsonl", val))
    assert following == repairs[-2:]


def test_a_single_source_is_split_by_stretches(writer):
    _, val, result = split(book(writer, "only.txt", 400))
    places = [int(row["id"].partition(":")[2]) for row in val]
    assert len(places) == 20 and len({place // 10 for place in places}) == 2
    assert "stretches" in result.findings[0].problem


def test_two_books_give_stretches_of_the_smaller_and_never_all_of_it(writer):
    _, val, result = split(book(writer, "long.txt", 240) + book(writer, "short.txt", 160))
    assert len(val) == 20 and sources(val) == {"short.txt"}
    assert "stretches of one" in result.findings[0].problem


@pytest.mark.parametrize("seed", range(3))
def test_few_books_are_split_by_chapter(writer, seed):
    rows = book(writer, "long.txt", 120) + book(writer, "short.txt", 80)
    train, val, result = split([row | {"chapter": n // 4} for n, row in enumerate(rows)], seed=seed)
    assert len(val) == 12 and not {row["chapter"] for row in train} & {row["chapter"] for row in val}
    assert result.facts["validation_by"] == "chapter" and not result.findings


def test_chapters_matter_only_where_whole_books_will_not_do(writer):
    train, val, _ = split([row | {"chapter": n} for n, row in enumerate(library(writer, 20))])
    assert len(val) == 10 and not sources(train) & sources(val)


def test_chapters_that_are_too_long_give_way_to_stretches(writer):
    rows = [row | {"chapter": n // 100} for n, row in enumerate(book(writer, "only.txt", 200))]
    assert len(split(rows)[1]) == 10


def test_one_row_is_trained_on(writer):
    train, val, result = split(book(writer, "only.txt", 1))
    assert (len(train), val) == (1, []) and "holds 0 of 1" in result.findings[0].problem


def test_documents_follow_an_earlier_split_with_their_editions(writer):
    held, other = writer.text(2000), writer.text(2000)
    texts = {"held.txt": held, "other.txt": other, "silent-scan.txt": writer.misread(held, 0.02)}
    write("val.jsonl", book(writer, "held.txt"))
    train, val, _ = split(
        [{"source": name, "content": text} for name, text in texts.items()], like="val.jsonl"
    )
    assert (sources(train), sources(val)) == ({"other.txt"}, {"held.txt", "silent-scan.txt"})


def test_real_editions_follow_their_twins(data):
    twins = ["editions/se-kim.txt.gz", "ocr/godolphin00lyttrich_djvu.txt.gz"]
    others = ["books/35-the-time-machine.txt.gz", "books/2876-the-light-that-failed.txt.gz"]
    held = [data / "books/2226-kim.txt.gz", data / "ocr/7756-godolphin.txt.gz"]
    rejoinder.run(rejoinder.Prune(), held, "val.jsonl", workers=1)
    run = rejoinder.run(Split(like="val.jsonl"), [data / name for name in twins + others], workers=1)
    assert sources(run.rows("val")) == {name.partition("/")[2] for name in twins}


def test_a_missing_field_is_named(cli, writer):
    write("in.jsonl", book(writer, "a.txt"))
    assert (
        'Cannot split by "author"' in cli("split", "in.jsonl", "-o", "out", "--by", "author", status=1).stderr
    )


def test_the_stories_recipe_writes_text_rows(cli, writer):
    rows = writer.dump(40, 100)
    cli("run", "stories", write("in.jsonl", rows), "-o", "out")
    train, val = read("out/train.jsonl"), read("out/val.jsonl")
    assert len(val) == 2
    assert sorted(row["text"] for row in train + val) == sorted(row["content"] for row in rows[:40])


def test_the_stories_recipe_rates_and_moves_no_story_to_the_other_side(cli, writer):
    rows = [{"id": n, "text": ("Splendid. " if n % 2 else "") + writer.text(100)} for n in range(20)]
    cli("run", "stories", write("in.jsonl", rows), "-o", "unrated")
    with serve(lambda request: "Rating: 5" if "Splendid." in str(request) else "Rating: 2") as server:
        cli("run", "stories", "in.jsonl", "-o", "rated", *server.flags)
    for name in ("train.jsonl", "val.jsonl"):
        splendid = [row for row in read(f"unrated/{name}") if "Splendid" in row["text"]]
        assert read(f"rated/{name}") == [row | {"rating": 5, "rating_from": "asked"} for row in splendid]
