import shutil

import polars as pl
import pytest
from filelock import FileLock

from tests.shop import SALES_COLUMNS, Shop, purchases

# Each would act, or change its look, if anything read it as markup, a query or a formula.
HOSTILE = {
    "tea": "<img src=planted onerror=alert(1)>",
    "milk": "**milk** [a](planted) :red[b] $x$",
    "jam": "'; DROP TABLE rules; --",
    "eggs": "=1+1",
    "rice": "</script><b>%{x}</b> &amp;",
}
STEPS = {
    "pairs": {"kind": "rules", "input": "sales", "min_support": 0.01, "min_confidence": 0.1},
    "journeys": {"kind": "sequences", "input": "sales", "min_support": 0.4, "max_length": 3},
    "customers": {"kind": "features", "input": "sales"},
    "tiers": {"kind": "segments", "input": "customers", "method": "hierarchical"},
    "outliers": {"kind": "segments", "input": "customers", "method": "dbscan"},
    "history": {"kind": "features", "input": "sales", "label": {"churn": "28d"}},
    "churn": {"kind": "svm", "input": "history", "C": 1, "gamma": 0.1},
    "at_risk": {"kind": "score", "input": "customers", "model": "churn"},
}
COLUMNS = SALES_COLUMNS | {"label": "Name"}


def sales():
    return purchases().with_columns(Name=pl.col("Item").replace(HOSTILE))


@pytest.fixture(scope="session")
def odd_shop(tmp_path_factory, worker_id):
    """The folder of a shop with hostile labels and one rejected row, after two runs."""
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "odd-shop"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            shop, rows = Shop(folder), sales()
            shop.configure(STEPS, columns=COLUMNS)
            is_early = pl.col("Date").dt.month() < 8
            shop.load(rows.filter(is_early), "early.csv")
            bad_line = f"0,tea,c0,2026-08-01T10:00:00,many,2.5,{HOSTILE['tea']}\n"
            shop.load(rows.filter(~is_early).write_csv() + bad_line, "late.csv")
    return folder


@pytest.fixture
def own_shop(odd_shop, shop):
    """A copy to change."""
    shutil.copytree(odd_shop, shop.folder, symlinks=True, dirs_exist_ok=True)
    return shop
