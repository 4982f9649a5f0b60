import gzip
import json
import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.models.model import Reply, Token, estimate_tokens
from rejoinder.pipeline.sources.stories.rating.rubric import excerpt
from rejoinder.pipeline.sources.stories.rating.scores import Scale, expected_score, read_score

FIVE, TEN = Scale(1, 5), Scale(1, 10)


@pytest.mark.parametrize(
    "text",
    [
        "4",
        "4.",
        "4.0",
        "**4**",
        "[[4]]",
        "4/5",
        "4 out of 5",
        "4 stars",
        "Plot: 2/5. Prose: 5/5. Overall: 4/5",
        "Rating: 4/5",
        "**Score:** 4",
        "Rating (1-5): 4",
        '{"rating": 4}',
        "4 - Good. It has 2 characters and 3 scenes.",
        "4\n\nNot as fresh as a 5.",
        "On a scale of 1 to 5, I would rate this story a 4.",
        "The 3 sisters feel real, so I give it a solid 4.",
        "The prose is vivid.\n\nFinal score: 4",
    ],
)
def test_a_plain_score_is_read(text):
    assert read_score(text, FIVE) == 4


@pytest.mark.parametrize(
    "text",
    [
        "",
        "6",
        "0",
        "-1",
        "45",
        "3.5",
        "3,5",
        "3-4",
        "3 or 4",
        "3 (or 4)",
        "3, 4",
        "3, maybe 4",
        "4+",
        "4/10",
        "Rating: 6",
        "Rating: -2",
        "1 to 5",
        "3 sisters live in a mill.",
        "1. The plot is thin.\n2. The prose is flat.",
        "Plot: 4/5. Prose: 2/5.",
        "Plot: 4/5. Overall it is poor.",
        "4\n\nOn reflection, my rating is 2.",
        "I wouldn't give it a 5.",
        "I cannot rate chapter 2.",
    ],
)
def test_anything_else_is_no_score(text):
    assert read_score(text, FIVE) is None


def test_other_scales():
    assert [read_score(text, TEN) for text in ("10", "7/10", "4/5", "11")] == [10, 7, None, None]
    assert [read_score(text, Scale(0, 1)) for text in ("0", "1", "2")] == [0, 1, None]


@given(st.text("0123456789 ./-*\nRating:out of"))
def test_a_score_is_on_the_scale_and_in_the_text(text):
    score = read_score(text, FIVE)
    assert score is None or (1 <= score <= 5 and str(score) in text)


def test_real_replies(data):
    def replies(name):
        with gzip.open(data / "stories" / name) as file:
            return [json.loads(line)["reply"] for line in file]

    # Each of these states its score before any other digit.
    for reply in replies("replies_1to5.jsonl.gz"):
        assert read_score(reply, FIVE) == int(re.search(r"\d", reply)[0]), reply
    assert {read_score(reply, FIVE) for reply in replies("replies_yes_no.jsonl.gz")} == {None}


def token(text, **odds):
    return Token(text, {name.replace("_", " "): math.log(chance) for name, chance in odds.items()})


def test_the_expected_score_is_taken_from_the_answer_and_not_the_reasoning():
    tokens = (
        token("4", _1=0.9, _4=0.1),
        token("</think>"),
        token("Score:"),
        token(" 4", _4=0.6, _5=0.2, I=0.2),
    )
    assert expected_score(Reply("Score: 4", logprobs=tokens), 4, FIVE) == 4.25
    assert expected_score(Reply("4"), 4, FIVE) is None


def test_a_one_that_may_have_been_a_ten_gives_no_expected_score():
    assert expected_score(Reply("9", logprobs=(token("9", _9=0.5, _1=0.5),)), 9, TEN) is None
    assert expected_score(Reply("9", logprobs=(token("9", _9=0.5, _10=0.5),)), 9, TEN) == 9.5


@given(
    st.lists(st.sampled_from(["She ran. ", "猫が走った。", "x" * 90, "\n"]), max_size=200),
    st.integers(60, 400),
)
def test_an_excerpt_fits_its_budget_and_keeps_both_ends(pieces, budget):
    shown = excerpt(f"Once {''.join(pieces)} end", budget)
    assert estimate_tokens(shown) <= budget and shown.startswith("Once") and shown.endswith("end")
