import subprocess
import sys
from datetime import date
from decimal import Decimal
from unittest.mock import patch

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lodeflow as lf
from tests.naive import patterns as naive

LINES = {"order": [1, 1, 2, 2, 3], "day": [1, 2, 1, 2, 1], "sku": ["b", "a", "a", "b", "a"]}
COLUMNS = {"basket": "order", "item": "sku"}


@pytest.mark.parametrize("dtype", [object, "str", "category", "string[pyarrow]"])
def test_pandas_in_gives_pandas_out(dtype):
    frame = pd.DataFrame(LINES).astype({"sku": dtype})
    table = lf.frequent_itemsets(frame, **COLUMNS, min_count=2)
    assert isinstance(table, pd.DataFrame)
    assert table["items"].tolist() == [["a"], ["b"], ["a", "b"]]
    assert table["support_count"].tolist() == [3, 2, 2]
    patterns = lf.sequential_patterns(frame, entity="order", time="day", item="sku", min_count=1)
    assert [["b"], ["a"]] in patterns["pattern"].tolist()


@pytest.mark.parametrize(
    ("dtype", "a", "b"),
    [
        (pl.String, "a", "b"),
        (pl.Categorical, "a", "b"),
        (pl.Enum(["a", "b", "c"]), "a", "b"),
        (pl.UInt8, 1, 2),
        (pl.Int64, -(2**63), 2**63 - 1),
        (pl.Float64, 0.5, 1.5),
        (pl.Boolean, False, True),
        (pl.Date, date(2026, 1, 1), date(2026, 1, 2)),
        (pl.Decimal(5, 1), Decimal("0.5"), Decimal("1.5")),
    ],
)
def test_items_keep_their_type(dtype, a, b):
    frame = pl.DataFrame({**LINES, "sku": pl.Series([b, a, a, b, a], dtype=dtype)})
    table = lf.frequent_itemsets(frame, **COLUMNS, min_count=2)
    assert table.schema["items"] == pl.List(dtype)
    assert table["items"].to_list() == [[a], [b], [a, b]]
    patterns = lf.sequential_patterns(frame, entity="order", time="day", item="sku", min_count=1)
    assert patterns.schema["pattern"] == pl.List(pl.List(dtype))


@given(st.lists(st.lists(st.text(max_size=20), max_size=4), min_size=1, max_size=6).filter(any))
def test_any_text_comes_back_as_it_was(baskets):
    lines = pl.DataFrame({"sku": baskets}).with_row_index("order").explode("sku").drop_nulls()
    expected = naive.itemsets(baskets, 1)
    for frame in (lines, lines.to_pandas()):
        with patch("lodeflow.patterns.runs.WORTH_A_THREAD", 8):
            table = pl.DataFrame(lf.frequent_itemsets(frame, **COLUMNS, min_count=1))
        assert {tuple(items): n for items, n in table["items", "support_count"].rows()} == expected


def test_a_basket_may_be_several_columns():
    table = lf.frequent_itemsets(
        pl.DataFrame(LINES), basket=["order", "day"], item="sku", min_count=1
    )
    assert table.rows() == [(["a"], 1, 3, 0.6), (["b"], 1, 2, 0.4)]


def test_rows_with_a_missing_value_are_left_out():
    frame = pd.DataFrame({"order": [1, 1, 2, None], "sku": ["a", None, None, "a"]})
    table = lf.frequent_itemsets(frame, **COLUMNS, min_count=1)
    assert table.to_numpy().tolist() == [[["a"], 1, 1, 1.0]]


@pytest.mark.parametrize("data", [[], [[]], [["a"], ["b"]]])
def test_nothing_frequent_gives_empty_tables_with_all_columns(data):
    for mine in (lf.frequent_itemsets, lf.association_rules, lf.sequential_patterns):
        table = mine(data, min_count=2)
        assert table.is_empty()
        assert table.columns == mine([["a", "b"]], min_count=1).columns


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pl.DataFrame(LINES), {"basket": "ordr", "item": "sku", "min_count": 1}, 'mean "order"'),
        (pl.DataFrame(LINES), {"item": "sku", "min_count": 1}, "basket: name a column"),
        ([["a"]], {}, "exactly one of"),
        ([["a"]], {"min_count": 1, "min_support": 0.5}, "exactly one of"),
        ([["a"]], {"min_support": 5}, "min_support: should be less than or equal to 1"),
        ([["a"]], {"min_support": float("nan")}, "min_support"),
        ([["a"]], {"min_count": True}, "min_count"),
        ([["a", 1]], {"min_count": 1}, "all be of one type"),
        (["ab", "cd"], {"min_count": 1}, "list of lists"),
    ],
)
def test_mistakes_are_named(data, options, message):
    with pytest.raises(lf.LodeflowError, match=message):
        lf.frequent_itemsets(data, **options)


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, lodeflow; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"duckdb", "numba", "polars", "prefect", "sklearn", "torch"} & set(loaded)


@pytest.mark.parametrize(("item", "min_count", "found"), [("", 1, [[""]]), ("tea", 2, [])])
def test_pandas_gets_a_result_without_a_letter(item, min_count, found):
    lines = pd.DataFrame({"order": [1], "sku": [item]})
    assert lf.frequent_itemsets(lines, **COLUMNS, min_count=min_count)["items"].tolist() == found
