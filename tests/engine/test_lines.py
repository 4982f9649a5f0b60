import json

from hypothesis import given
from hypothesis import strategies as st

from rejoinder.formats.jsonl import decode, encode, whole

TEXT = st.text(st.characters() | st.sampled_from('\ud800\x7f\x1f\u2028"\\'))
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=5)


@given(st.dictionaries(st.text(), VALUES, max_size=4), TEXT, st.sampled_from([1, 2000]))
def test_a_row_is_written_and_read_as_by_the_standard_library(fields, text, times):
    row = fields | {"content": text * times}
    assert encode(row) == (line := whole(json.dumps(row, ensure_ascii=False)).encode() + b"\n")
    assert decode(line) == json.loads(line)
