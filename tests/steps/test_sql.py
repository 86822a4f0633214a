import pytest

import lodeflow as lf
from tests.shop import HEADER, purchases

SALES = HEADER + "1,tea,ann,2026-01-01,2,3\n2,jam,bob,2026-01-02,1,4\n3,jam,ann,2026-01-03,1,4\n"
CUSTOMERS = {"customers": {"kind": "features", "input": "sales"}}


def query(shop, text, input="sales"):
    shop.configure(CUSTOMERS | {"mine": {"kind": "sql", "input": input, "query": text}})
    return shop.load(SALES).sql("FROM steps.mine")


@pytest.mark.parametrize("name", ["sales", "transactions"])
def test_a_query_reads_its_input_and_its_rows_are_sorted(shop, name):
    found = query(shop, f"SELECT item, sum(amount) FROM {name} GROUP BY 1; -- by item")
    assert found == [("jam", 8), ("tea", 6)]


def test_a_query_joins_several_inputs_and_keeps_its_own_order(shop):
    text = (
        "SELECT item, max(monetary) FROM sales JOIN steps.customers ON entity = customer "
        "GROUP BY 1 ORDER BY lower(item) DESC"
    )
    assert query(shop, text, ["sales", "customers"]) == [("tea", 10), ("jam", 10)]


def test_a_step_is_redone_when_any_input_or_its_query_changes(shop):
    assert query(shop, "SELECT count(*) FROM customers", ["sales", "customers"]) == [(2,)]
    assert {outcome.state for outcome in shop.update().outcomes} == {"unchanged"}
    shop.load(HEADER + "4,tea,cat,2026-01-04,1,3\n", "more.csv")
    assert shop.sql("FROM steps.mine") == [(3,)]
    assert query(shop, "SELECT count(*) FROM sales", ["sales", "customers"]) == [(4,)]


@pytest.mark.parametrize(
    "text",
    ["FROM steps.customers", "FROM runs", "FROM '{file}'", "DROP VIEW sales"],
)
def test_a_query_sees_nothing_that_its_fingerprint_would_miss(shop, text):
    with pytest.raises(lf.LodeflowError, match="can read only its input: sales"):
        query(shop, text.format(file=shop.inbox / "sales.csv"))


def test_steps_that_need_each_other_are_refused(shop):
    steps = {a: {"kind": "sql", "input": b, "query": f"FROM {b}"} for a, b in ("ab", "ba")}
    shop.configure(steps)
    with pytest.raises(lf.LodeflowError, match=r"steps\.a\.input: this step would need its own"):
        shop.load(SALES)


def test_an_interval_becomes_its_days(shop):
    shop.configure(
        {"spans": {"kind": "sql", "input": "sales", "query": "SELECT INTERVAL 36 HOUR AS span"}}
    )
    assert shop.load(purchases(2)).sql("FROM steps.spans") == [(1.5,)]


def test_a_fault_in_a_late_row_is_told_as_the_querys(shop):
    text = "select if(n < 3e6, '1', 'x')::int from range(3000001) as t(n) -- order by n"
    with pytest.raises(lf.LodeflowError, match="query: Could not convert string 'x'"):
        query(shop, text)
