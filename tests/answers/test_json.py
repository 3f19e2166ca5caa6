import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import votary

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('ab{]" ', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("xyz", max_size=2), inner, max_size=3),
    max_leaves=8,
)


@given(values)
def test_layout_and_fences_do_not_change_the_value(value):
    fenced = f"Here it is:\n```json\n{json.dumps(value, indent=2, sort_keys=True)}\n```\nDone."

    assert json.loads(votary.extract(fenced, "json")) == value
    assert votary.grade(fenced, json.dumps(value), "json")


@pytest.mark.parametrize(
    ("one", "other"), [("[1]", "[true]"), ("[1, 2]", "[2, 1]"), ('"1"', "1"), (str(10**30), str(10**30 + 1))]
)
def test_different_values_stay_apart(one, other):
    assert len(votary.vote([one, other], "json").votes) == 2


@pytest.mark.parametrize("text", ['{"outer": {"inner": 1}, "cut', "No JSON here.", "[" * 5000, '{"a": NaN}'])
def test_part_of_a_broken_value_is_no_answer(text):
    assert votary.extract(text, "json") is None
