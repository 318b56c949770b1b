"""A complaint about a stored file names the very value that is wrong."""

from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tlbtrap.storage import schema


@dataclass
class Tables:
    tables: dict[str, dict[str, list[schema.Unsigned]]]


@settings(derandomize=True, max_examples=60)
@given(st.sets(st.tuples(st.integers(0, 4), st.integers(0, 6), st.integers(0, 2)), min_size=1))
def test_the_first_bad_value_is_named_through_any_dicts(faults):
    def row(outer, inner):
        return [-1 if (outer, inner, index) in faults else 1 for index in range(3)]

    tables = {f"t{o}": {f"k.{i}": row(o, i) for i in range(7)} for o in range(5)}
    with pytest.raises(ValueError) as refusal:
        schema.convert({"tables": tables}, Tables)
    assert str(refusal.value) == "'tables.t{}.k.{}[{}]': expected 'int' >= 0".format(*min(faults))
