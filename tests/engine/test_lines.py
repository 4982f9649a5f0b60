import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.formats.jsonl import decode, encode, whole

TEXT = st.text(st.characters() | st.sampled_from('\ud800\x7f\x1f\u2028"\\'))
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(0.001, 1e9) | TEXT
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=5)


@given(st.dictionaries(st.text(), VALUES, max_size=4), TEXT, st.sampled_from([1, 2000]))
def test_a_row_is_written_and_read_as_by_the_standard_library(fields, text, times):
    row = fields | {"content": text * times}
    assert encode(row) == (line := whole(json.dumps(row, ensure_ascii=False)).encode() + b"\n")
    assert decode(line) == json.loads(line)


def test_numpys_numbers_stay_numbers():
    assert decode(encode({"score": np.float32(0.5), "at": np.arange(2)})) == {"score": 0.5, "at": [0, 1]}
