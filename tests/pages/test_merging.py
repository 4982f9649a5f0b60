from hypothesis import given
from hypothesis import strategies as st

from rejoinder.rows.merging import Merge

CHANGES = {
    "leave": lambda turn: [turn],
    "remove": lambda turn: [],
    "edit": lambda turn: [turn | {"content": f"{turn['content']} indeed"}],
    "rename": lambda turn: [turn | {"name": "Tom"}],
}


@given(st.lists(st.tuples(st.sampled_from(list(CHANGES)), st.booleans()), min_size=1, max_size=8))
def test_changes_to_different_turns_all_survive(plan):
    base = [{"role": "user", "content": f"one{n} two{n}"} for n in range(len(plan))]

    def changed(*sides):
        steps = zip(base, plan, strict=True)
        return [
            new for turn, (how, side) in steps for new in CHANGES[how if side in sides else "leave"](turn)
        ]

    merge = Merge("mine")
    assert merge.turns(base, changed(True), changed(False)) == changed(True, False)
    assert not merge.clashes
