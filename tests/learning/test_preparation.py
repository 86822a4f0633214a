from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import skew

import lodeflow as lf
from lodeflow.learning.columns import looks_like_id
from lodeflow.learning.preparation import Category, Preparation

NOISE = np.random.default_rng(0).normal(size=500)


def prepared(**columns):
    table = pl.DataFrame(columns)
    return Preparation.fit(table, table.columns).transform(table)


def test_money_loses_its_tail_whatever_its_unit():
    money = np.exp(2 * NOISE)
    points = prepared(euros=money, cents=100 * money, plain=NOISE + 1e9)
    assert abs(skew(points[:, 0])) < 1 < 5 < skew(money)
    np.testing.assert_allclose(points[:, 0], points[:, 1])
    np.testing.assert_allclose(points[:, 2], (NOISE - NOISE.mean()) / NOISE.std(), atol=1e-5)


def test_a_blank_or_infinite_number_becomes_the_median():
    points = prepared(
        x=[1.0, 2, 4, None, np.nan, np.inf], same=[5, 5, 5, None, 5, 5], none=[None] * 6
    )
    assert points.shape == (6, 1)
    assert points[3:, 0].tolist() == [points[1, 0]] * 3


def test_dates_are_numbers_and_a_rare_flag_weighs_no_more_than_a_common_one():
    points = prepared(day=[date(2026, 1, day) for day in range(1, 22)], flag=[1] + [0] * 20)
    assert np.diff(points[:, 0]) == pytest.approx(1 / np.arange(21).std())
    assert np.ptp(points[:, 1]) == pytest.approx(2)


def test_a_stored_preparation_copes_with_new_levels_and_names_wrong_columns():
    table = pl.DataFrame({"plan": ["Gold", "gold ", "Basic", None], "age": [20, 30, 40, 30]})
    stored = Preparation.model_validate_json(
        Preparation.fit(table, table.columns).model_dump_json()
    )
    later = pl.DataFrame({"age": [30, None], "plan": ["GOLD", "Trial"]})
    assert stored.transform(later).tolist() == [[1, 0, 0, 0], [0, 0, 0, 0]]
    with pytest.raises(lf.LodeflowError, match='"age" should hold numbers, and has "old"'):
        stored.transform(later.with_columns(age=pl.lit("old")))


def test_a_later_file_may_spell_its_columns_otherwise():
    table = pl.DataFrame(
        {
            "paper": ["Yes", "No", "No", "No"],
            "senior": [1, 0, 0, 0],
            "rooms": ["1", "2", "3+", "2"],
            "sex": ["F", "M", "F", "M"],
            "age": [20, 30, 40, 50],
        }
    )
    fitted = Preparation.fit(table, table.columns)
    plain = table.head(2).with_columns(age=None, sex=pl.lit("other"))
    other = {"paper": [True, False], "senior": ["True", "False"], "rooms": [1.0, 2.0]}
    other |= {"sex": ["N", "0"], "age": ["NA", None]}
    assert fitted.transform(pl.DataFrame(other)).tolist() == fitted.transform(plain).tolist()


def test_of_many_missing_columns_ten_are_named():
    table = pl.DataFrame(NOISE.reshape(-1, 50))
    with pytest.raises(lf.LodeflowError, match='"column_10" and 39 more, which'):
        Preparation.fit(table, table.columns).transform(table.select("column_0"))


def test_an_svd_keeps_the_distances_of_a_table_of_that_rank():
    table = pl.DataFrame(NOISE.reshape(-1, 2) @ np.random.default_rng(1).normal(size=(2, 30)))
    whole, reduced = (
        Preparation.fit(table, table.columns, components=n).transform(table) for n in (None, 2)
    )
    assert (whole.shape[1], reduced.shape[1]) == (30, 2)
    np.testing.assert_allclose(pdist(reduced), pdist(whole))


def test_ids_are_known_by_name_or_by_content():
    names = ["id", "CustomerID", "customer_id", "Customer No", "userid", "paid", "PAID", "valid"]
    assert [looks_like_id(pl.Series(name, [1, 1])) for name in names] == [True] * 5 + [False] * 3
    assert looks_like_id(pl.Series("n", range(1000, 1100)))
    assert not looks_like_id(pl.Series("income", range(1000, 9000, 37)))
    assert not looks_like_id(pl.Series("age", range(18, 70)))


def test_a_stray_word_among_numbers_is_named():
    table = pl.DataFrame({"spend": [f"{n}.5" for n in range(40)] + ["unknown"]})
    with pytest.raises(lf.LodeflowError, match='"spend" holds numbers, but also "unknown"'):
        Preparation.fit(table, ["spend"], maybe_ids=["spend"])


def test_a_number_whose_square_would_overflow_is_named():
    with pytest.raises(lf.LodeflowError, match=r'"x" has a value as large as 1e\+308'):
        prepared(x=[1.0, 2.0, -1e308])


def test_codes_that_were_read_as_numbers_are_known_again_or_refused():
    category = Category(name="plan", levels=["beta", "2.50", "3.0", "1.1", "1.10"])
    assert category.places(pl.Series("plan", [2.5, 3.0, 4.0])).tolist() == [1, 2, 5]
    with pytest.raises(lf.LodeflowError, match="cannot be told apart"):
        category.places(pl.Series("plan", [1.1]))
