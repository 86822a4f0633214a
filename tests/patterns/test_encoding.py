from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lodeflow.patterns.encoding import encode

# Texts that differ in one letter, at any place, on both sides of what fits in a view.
alike_texts = st.builds(
    lambda before, letter, after: "a" * before + letter + "a" * after,
    st.integers(0, 20),
    st.sampled_from(["", "a", "\0", "é"]),
    st.sampled_from([0, 3, 12]),
)


def check(column):
    codes, values = encode(column)
    firsts = dict.fromkeys(column.to_list())
    assert values.dtype == column.dtype
    assert values.to_list() == list(firsts)
    assert values.gather(codes).to_list() == column.to_list()


@given(st.lists(alike_texts), st.lists(alike_texts))
def test_texts_are_numbered_as_a_dictionary_would(some, more):
    check(pl.concat([pl.Series(["cut off", *some]), pl.Series(more + some, dtype=pl.String)])[1:])


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([-1, 0, 2**63 - 1, 0, -(2**63)]),
        pl.Series([2**64 - 1, 0, 2**64 - 1], dtype=pl.UInt64),
        pl.Series([2**100, 0, 2**100], dtype=pl.Int128),
        pl.Series([2.5, 0.0, -0.0, 2.5]),
        pl.Series([True, False, True]),
        pl.Series([date(2026, 1, 2), date(2026, 1, 1), date(2026, 1, 2)]),
        pl.Series([Decimal("1.50"), Decimal("1.25"), Decimal("1.50")]),
        pl.Series(["b", "a", "b"], dtype=pl.Categorical),
        pl.Series([]),
    ],
    ids=lambda column: str(column.dtype),
)
def test_any_type_is_numbered(column):
    check(column)


def test_the_table_grows_with_the_number_of_values():
    numbers = pl.Series(np.random.default_rng(0).integers(0, 100_000, 200_000) << 32)
    check(numbers)
    check("a long invoice number " + numbers.cast(pl.String))
