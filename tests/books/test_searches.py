"""The quick searches of a whole book agree with the plain ones."""

import re

from hypothesis import given
from hypothesis import strategies as st

from rejoinder.pipeline.sources.books.editions.searching import matches
from rejoinder.pipeline.sources.books.speakers.occurrence import PIECE, occurring

WORDS = st.text("abé,", min_size=1, max_size=8)


@given(st.lists(WORDS), st.lists(WORDS), st.sampled_from([" ", "\n", "\xa0", " \n\n"]))
def test_words_occur_as_in_a_split_text(wanted, written, space):
    wanted += written[::2]
    assert occurring(wanted, space.join(written)) == set(wanted) & set(written)


def test_long_words_are_told_apart_in_every_piece_of_a_book():
    text = "the " * PIECE + "understanding " + "the " * PIECE + "end"
    assert occurring(["understanding", "understandeth", "understand", "end"], text) == {
        "understanding",
        "end",
    }


@given(st.text("[(a)]"))
def test_matches_are_those_of_finditer(text):
    pattern = re.compile(r"[\[(][^\])]*[\])]")
    assert [m.span() for m in matches(pattern, "[(", text)] == [m.span() for m in pattern.finditer(text)]
