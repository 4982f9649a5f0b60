import re

import pytest
from helpers import chat
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.measures.repetition.detector import History, find_by_jaccard, find_loops
from rejoinder.text.passage import count_words, shared_spans
from rejoinder.text.words import jaccard, words

LINE = "The pass is no place for a traveller after dark."
JAPANESE = [
    "今夜は雪が深いから、峠を越えるのは明日の朝にしたほうがいいでしょう。",
    "二階の部屋には古い暖炉があって、猫がいつもその前で眠っています。",
    "夕食には山で採れたきのこの鍋と、焼きたてのパンを用意しました。",
]


def said(*replies, prompt="Go on.", card=None):
    messages = chat(*(text for reply in replies for text in (prompt, reply)))["messages"]
    return [{"role": "system", "content": card}, *messages] if card else messages


def kinds(messages, **how):
    return [(hit.turn, hit.kind, hit.earlier) for hit in find_loops(messages, **how)]


def shown(text, spans):
    return [text[start:end] for start, end in spans]


def test_a_sentence_copied_into_a_long_turn_is_found_where_the_word_set_rule_misses_it(fresh):
    messages = said(f"{fresh(5)} {LINE}", fresh(), f"{fresh(2)} {LINE.upper()} {fresh(2)}")
    (hit,) = find_loops(messages)
    assert (hit.turn, hit.kind, hit.earlier) == (5, "sentence", 1)
    assert shown(messages[5]["content"], hit.spans) == [LINE[:-1].upper()]
    assert shown(messages[1]["content"], hit.earlier_spans) == [LINE[:-1]]
    assert not list(find_by_jaccard(messages))


def test_a_turn_reshuffled_is_a_retread(fresh):
    first = fresh(4)
    (hit,) = find_loops(said(first, " ".join(sorted(first.split()))))
    assert hit.kind == "retread" and hit.spans


def test_a_long_run_inside_a_sentence(fresh):
    run = fresh(1, 17)[:-1].lower()
    turns = [f"{fresh()} {lead} {run} {tail}." for lead, tail in [("Once", "again"), ("Now", "too")]]
    assert kinds(said(*turns)) == [(3, "run", 1)]


def test_an_opener_or_closer_is_a_habit_the_third_time(fresh):
    assert kinds(said(*(f"*She tilts her head* {fresh()}" for _ in range(3)))) == [(5, "opener", 3)]
    assert kinds(said(*(f"{fresh()} What will you do?" for _ in range(3)))) == [(5, "closer", 3)]


def test_parroting_the_user(fresh):
    prompt = "I draw my sword and step slowly through the broken gate of the old abbey."
    (hit,) = find_loops(said(f"{prompt} {fresh()}", prompt=prompt))
    assert (hit.kind, hit.earlier) == ("parrot", 0)


def test_a_loop_within_a_turn(fresh):
    text = f"{fresh(9)} {LINE} {LINE} {LINE}"
    (hit,) = find_loops(said(text))
    assert (hit.kind, hit.earlier) == ("stutter", 1)
    assert shown(text, hit.spans) == [f"{LINE} {LINE[:-1]}"]


def test_short_turns_are_left_alone_until_the_model_is_stuck():
    messages = said("What do you do for work?", "What do you do for fun?", "Me too!", "Oh.", "Me too!")
    assert not kinds(messages) and list(find_by_jaccard(messages))
    assert kinds(said(*["I don't know."] * 3)) == [(5, "retread", 3)]


@pytest.mark.parametrize(
    "block",
    [
        "Location: the common room of the inn at the top of the pass\nTime: an hour after dark\nMood: wary",
        "**Place:** the common room of the inn\r\n\r\n**Pack:** a rope, a lamp, a map and silver coins.",
        "[Status: HP 10/10, in the common room of the inn at the top of the pass]",
        "HP: 10/10 | Mana: 4/4 | Place: the common room of the inn at the top of the pass",
        "```\nThe party rests in the common room of the inn at the top of the pass.\n```",
        "<details>The party rests in the common room of the inn at the top of the pass.</details>",
        "| hero | place |\n|---|---|\n| Wren | the common room of the inn at the top of the pass |",
    ],
)
def test_a_status_block_is_left_alone_and_hides_no_loop(fresh, block):
    assert not kinds(said(*(f"{fresh(1)}\n\n{block}" for _ in range(4))))
    assert not kinds(said(*(f"{block}\n\n{fresh(1)}" for _ in range(4))))
    text = f"{block}\n\n{fresh()} {LINE}"
    (hit,) = find_loops(said(f"{LINE} {fresh()}\n{block}", text))
    assert shown(text, hit.spans) == [LINE[:-1]]


def test_labelled_speech_is_no_status_block(fresh):
    assert kinds(said(*(f"Marta: {LINE}\nWren: {fresh()}" for _ in range(2))))


def test_what_the_card_the_user_or_a_pattern_asks_for_is_left_alone(fresh):
    turns = [f"{fresh()} {LINE}" for _ in range(3)]
    assert len(kinds(said(*turns))) == 2
    assert not kinds(said(*turns, card=f'You are Marta. End every reply with "{LINE}"'))
    assert not kinds(said(*turns, prompt="Sorry, could you repeat that?"))
    assert len(kinds(said(*turns, prompt="Please don’t repeat that."))) == 2
    assert not kinds(said(*turns), ignore=[re.compile(r"The pass .*")])


def test_text_without_spaces():
    messages = said(JAPANESE[0] + JAPANESE[1], JAPANESE[2] + JAPANESE[0])
    (hit,) = find_loops(messages)
    assert shown(messages[3]["content"], hit.spans) == [JAPANESE[0][:-1]]
    assert not kinds(said(*(f"アレクサンドラ「{line}」" for line in JAPANESE)))
    assert 10 < count_words(JAPANESE[0]) < 16


def test_a_draft_is_checked_without_joining_the_history(fresh):
    history = History([*said(LINE), {"role": "user", "content": "Why?"}])
    draft = fresh()
    assert history.check(draft) is None and history.check(draft) is None
    assert history.check(f"{draft} {LINE}").earlier == 1
    assert history.overlap(LINE) == (1, 1)


def test_shared_spans_are_given_in_both_texts():
    first, second = "İyi! Mind the loose step by the door.", "I said: mind the LOOSE step, Wren."
    own, theirs = shared_spans(first, second), shared_spans(second, first)
    assert (shown(first, own), shown(second, theirs)) == (["Mind the loose step"], ["mind the LOOSE step"])


@given(
    st.lists(st.lists(st.sampled_from("abcdefghijkl"), max_size=6).map(" ".join), min_size=20, max_size=40)
)
def test_the_published_rule_agrees_with_comparing_every_pair(replies):
    sets = [set(words(reply)) for reply in replies]
    expected = [2 * n + 1 for n, own in enumerate(sets) if any(jaccard(own, s) > 0.45 for s in sets[:n])]
    assert [hit.turn for hit in find_by_jaccard(said(*replies))] == expected


PIECES = [LINE, *JAPANESE, "Mood: ", "\n", " ", "```", "İß", "it's ", "नमस्ते ", "ΟΔΟΣ.", "[a|b]", "สวัสดี", "「"]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join), min_size=2, max_size=8))
def test_spans_lie_within_their_turns(texts):
    messages = chat(*texts, *texts)["messages"]
    for hit in [*find_loops(messages), *find_by_jaccard(messages)]:
        for turn, spans in [(hit.turn, hit.spans), (hit.earlier, hit.earlier_spans)]:
            assert all(0 <= start < end <= len(messages[turn]["content"]) for start, end in spans)
        assert hit.earlier <= hit.turn
