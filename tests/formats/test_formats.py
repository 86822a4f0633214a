"""A project of every format opens, whole, and can be carried on."""

import tarfile
from pathlib import Path

import polars as pl
import pytest

from lodeflow.store.records import FORMAT
from tests.shop import Shop, purchases

MONTH = pl.col("Date").dt.month()
SALES = [purchases(customers=120).filter(when) for when in (MONTH < 7, MONTH == 7, MONTH > 7)]


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_a_stored_project_opens_and_takes_new_data(tmp_path, cli, format):
    shop = Shop(tmp_path)
    with tarfile.open(Path(__file__).with_name(f"{format}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    assert shop.sql("SELECT count(*) FROM transactions") == [(len(SALES[0]) + len(SALES[1]),)]
    tea = "SELECT version, confidence FROM history.rules WHERE antecedent = ['tea'] ORDER BY 1"
    assert shop.sql(tea) == [(1, 1.0), (2, 1.0)]
    for view in ("sequences", "segments", "model_metrics", "predictions"):
        assert shop.sql(f"FROM {view} LIMIT 1"), view

    shop.deliver(SALES[2], "third.csv")
    assert shop.update(only="score").notes == []
    assert shop.sql("SELECT count(*) FROM transactions") == [(sum(map(len, SALES)),)]
    assert shop.sql("SELECT DISTINCT version FROM predictions") == [(2,)]
    assert cli("verify", "--project", tmp_path).status == 0
