"""Which rows stay on one side of the split."""

import numpy as np
import polars as pl
import pytest

from lodeflow.config.models import SvmStep
from lodeflow.config.sql import SqlStep
from lodeflow.steps.training.labelled import read_labelled
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.store.store import Store

ROWS = 600
WHO = np.arange(ROWS) % 100
NAMES = [f"c{each}" for each in WHO]


@pytest.fixture
def read(tmp_path):
    def read(**columns):
        draw = np.random.default_rng(0)
        usual = {"row_id": range(ROWS), "x": draw.random(ROWS), "y": draw.integers(0, 2, ROWS)}
        result = Result({"rows": pl.DataFrame(usual | columns)}, Summary(headline=""))
        step = SqlStep(kind="sql", input="file", query="FROM file")
        version = Store(tmp_path).commit("rows", step, "", {}, result)
        return read_labelled(version, SvmStep(kind="svm", input="rows", target="y"))

    return read


def straddlers(labelled, column):
    values = labelled.table[column]
    train, validation, test = (set(values.filter(side)) for side in labelled.split)
    return train & test | train & validation | validation & test


@pytest.mark.parametrize(
    ("name", "values"), [("customer_id", WHO), ("Customer", NAMES), ("e-mail", NAMES)]
)
def test_a_customers_rows_stay_together_and_keep_their_own_ids(read, name, values):
    labelled = read(**{name: values})
    assert straddlers(labelled, name) == set()
    assert (labelled.id_column, labelled.entities.n_unique()) == ("row_id", ROWS)


def test_a_column_of_any_name_is_a_customer_if_its_rows_share_their_label(read):
    assert straddlers(read(gast=NAMES, y=WHO % 2), "gast") == set()
    assert read(town=NAMES).keyed_by == ["row_id"]


def test_guests_and_a_few_stores_reach_every_side(read):
    customers = [[None, "guest", name][row // 200] for row, name in enumerate(NAMES)]
    labelled = read(customer=customers, store_id=WHO % 4, y=WHO % 2)
    assert straddlers(labelled, "customer") == {None, "guest"}
    assert straddlers(labelled, "store_id") == {0, 1, 2, 3}


def test_copies_under_new_ids_stay_together_unless_the_table_is_coarse(read):
    assert straddlers(read(x=WHO / 7), "x") == set()
    assert len(straddlers(read(x=WHO % 10 / 7), "x")) == 10


def test_a_balance_a_count_and_a_telling_category_are_nobody(read):
    telling = read(model=NAMES, y=(WHO + (np.arange(ROWS) % 7 == 0)) % 2)
    for labelled in (read(member=WHO / 7), read(visitor=WHO), telling):
        assert labelled.keyed_by == ["row_id"]
