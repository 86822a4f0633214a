from datetime import date

import pytest

from lodeflow.errors import InputError
from tests.operations.conftest import STEPS, current, day_of_sales
from tests.shop import HEADER, Shop, purchases

RESULTS = {
    "pairs": {"kind": "rules", "input": "sales", "min_support": 0.05, "last": "30d"},
    "customers": {"kind": "features", "input": "sales"},
}


def test_a_past_day_equals_a_project_that_had_only_that_much(tmp_path):
    sales = purchases(customers=40, days=120)
    today, then = Shop(tmp_path / "today"), Shop(tmp_path / "then")
    for shop, rows in (
        (today, sales),
        (then, sales.filter(sales["Date"].dt.date() < date(2026, 3, 2))),
    ):
        shop.configure(RESULTS)
        shop.load(rows)
    before = today.sql("FROM rules")

    today.update(as_of=date(2026, 3, 1))
    query = "SELECT * EXCLUDE (version) FROM history.rules WHERE version = {}"
    assert today.sql(query.format(2)) == then.sql(query.format(1)) != today.sql(query.format(1))
    features = "FROM read_parquet('{}/data/artifacts/customers/{}/features.parquet')"
    assert today.sql(features.format(today.folder, 2)) == then.sql(features.format(then.folder, 1))
    assert today.sql("FROM rules") == before

    assert {o.state for o in today.update(as_of=date(2026, 3, 1)).outcomes} == {"reused"}
    assert {o.state for o in today.update().outcomes} == {"unchanged"}


def test_a_day_ends_by_the_shops_clocks(shop):
    shop.configure(STEPS, timezone="America/New_York")
    lines = ["1,tea,c,2026-01-01 23:30,1,1", "2,jam,c,2026-01-02 00:00,1,1"]
    shop.load(HEADER + "\n".join(lines))
    shop.update(as_of=date(2026, 1, 1))
    assert shop.sql("SELECT items FROM history.itemsets WHERE version = 2") == [(["tea"],)]
    with pytest.raises(InputError, match="no rows up to 2025-12-31"):
        shop.update(as_of=date(2025, 12, 31))


def test_a_past_day_publishes_no_new_file_and_is_no_place_to_roll_back_to(after_days, command):
    shop = after_days(2)
    shop.deliver(day_of_sales(3), "3.csv")
    shop.update(as_of=date(2026, 1, 1))
    assert current(shop) == {"sales": 2, "pairs": 2, "count": 2}
    shop.update()
    assert shop.sql("FROM steps.count") == [(6,)]
    command("rollback", "pairs")
    assert current(shop)["pairs"] == 2
    assert "as of 2026-01-01" in command("versions", "pairs").out
    assert command("verify").status == 0
