"""Web shops' exports: fields of whole orders, guests, edits and mistyped years."""

import io
import os
from datetime import date, timedelta

import polars as pl
import pytest

from lodeflow.errors import InputError
from lodeflow.ingest import cells
from tests.shop import HEADER

FIRST_LINE_ONLY = """Order,Item,Customer,Date,Quantity,Price,Status,Total,Wrapping
1,tea,ann,2026-01-15 09:00:00,1,2,paid,5.00,
1,jam,,,1,3,,,red

1,egg,,,1,0,,,blue
2,tea,,2026-01-16 10:00:00,1,2,refunded,4.00,
2,egg,,,1,2,,,
3,jam,bob,2026-01-17 11:00:00,1,3,paid,3.00,
"""
LINES = "SELECT basket, item, customer, day(occurred_at) FROM transactions ORDER BY ALL"
ANNS = [("1", item, "ann", 15) for item in ("egg", "jam", "tea")]


@pytest.mark.parametrize("form", ["as exported", "sorted by item", "parquet"])
def test_what_an_order_says_on_one_line_holds_for_all_of_them(shop, form):
    frame = pl.read_csv(io.StringIO(FIRST_LINE_ONLY), try_parse_dates=True).drop_nulls("Item")
    if form == "parquet":
        shop.load(frame, "sales.parquet")
    else:
        shop.load(FIRST_LINE_ONLY if form == "as exported" else frame.sort("Item"))
    guests = [("2", "egg", None, 16), ("2", "tea", None, 16)]
    assert shop.sql(LINES) == [*ANNS, *guests, ("3", "jam", "bob", 17)]

    shop.configure(where="Status = 'paid'")
    shop.update()
    assert shop.sql(LINES) == [*ANNS, ("3", "jam", "bob", 17)]


def test_neither_totals_nor_fields_of_a_line_are_repeated(shop):
    shop.configure(where="Total <> '' OR Wrapping = 'red'")
    lines = shop.load(FIRST_LINE_ONLY).sql("SELECT basket, item FROM transactions ORDER BY ALL")
    assert lines == [("1", "jam"), ("1", "tea"), ("2", "tea"), ("3", "jam")]


def test_a_remark_on_a_line_stays_there(shop):
    shop.configure(where="Flag <> 'VOID'")
    rows = "1,tea,ann,2026-01-15,1,1,VOID\n1,jam,ann,2026-01-15,1,1,\n"
    shop.load(HEADER.replace("\n", ",Flag\n") + rows, "till.csv")
    shop.load(HEADER.replace("\n", ",Flag\n") + "2,tea,bob,2026-01-15,1,1,\n2,jam,,,1,1,VOID\n")
    assert shop.sql(LINES) == [("1", "jam", "ann", 15), ("2", "tea", "bob", 15)]


def test_a_refund_under_an_orders_id_does_not_replace_the_purchase(shop):
    shop.load(HEADER + "1,tea,ann,2026-01-15,3,1\n")
    for refund in (-2, -1):  # the second corrects the first
        shop.load(HEADER + f"1,tea,ann,2026-01-15,{refund},1\n")
    assert shop.sql("SELECT quantity FROM transactions ORDER BY ALL") == [(-1,), (3,)]


def test_the_file_saved_last_wins_in_update_mode(shop):
    shop.configure(mode="update")
    older = shop.deliver(HEADER + "1,tea,,2026-01-15,1,1\n", "export_9.csv")
    os.utime(older, (older.stat().st_mtime - 60,) * 2)
    shop.load(HEADER + "1,tea,,2026-01-15,5,1\n", "export_10.csv")
    for ignore, quantity in ((None, 5), ("export_10.csv", 1), (None, 5)):
        shop.configure(mode="update", ignore=ignore)
        shop.update()
        assert shop.sql("SELECT quantity FROM transactions") == [(quantity,)]


def test_orders_beyond_the_head_of_a_file_are_completed_too(shop, monkeypatch):
    monkeypatch.setattr(cells, "HEAD_ROWS", 1)
    orders = (f"{n},tea,c{n},2026-01-15,1,1\n{n},jam,,,1,1\n" for n in range(90_000))
    last = "x,tea,c,2026-01-15,1,1,2026-01-16 10:00:00 -0500\nx,jam,,,1,1,\n"
    shop.configure(where="Cancelled = ''")
    shop.load(HEADER.replace("\n", ",Cancelled\n") + "".join(orders).replace("\n", ",\n") + last)
    counts = "SELECT count(*), count(*) FILTER (customer = 'c' || basket) FROM transactions"
    assert shop.sql(counts) == [(180_000, 180_000)]


@pytest.mark.parametrize(("before", "orders", "lines"), [("", 9, 9), ("Guest", 9, 9), ("bo", 1, 2)])
def test_a_guest_who_signs_up_between_exports_has_bought_once(shop, before, orders, lines):
    for name, who in (("a.csv", before), ("b.csv", "ann")):
        shop.load(HEADER + "".join(f"{n},tea,{who},2026-01-15,1,2\n" for n in range(orders)), name)
    assert shop.sql("SELECT count(*) FROM transactions") == [(lines,)]


def test_an_edited_order_is_named_and_replaced_in_update_mode(shop):
    amounts = "SELECT basket, sum(amount) FROM transactions GROUP BY ALL ORDER BY ALL"
    shop.load(HEADER + "1,tea,,2026-01-15,2,1\n2,jam,,2026-01-15,1,3\n", "a.csv")
    shop.load(HEADER + "2,jam,,2026-01-15,1,3\n2,jam,,2026-01-15,2,3\n", "b.csv")
    assert not any("mode: update" in note for note in shop.summary().notes)
    shop.load(HEADER + "1,tea,,2026-01-15,5,1\n", "c.csv")
    assert any('1, such as "1"' in note for note in shop.summary().notes)

    shop.configure(mode="update")
    shop.update()
    assert shop.sql(amounts) == [("1", 5), ("2", 9)]
    assert shop.update().outcomes[0].state == "unchanged"  # though nothing is left of a.csv
    shop.load(HEADER + "2,egg,,2026-01-15,1,1\n3,tea,,2026-01-16,1,1\n", "d.csv")
    assert shop.sql(amounts) == [("1", 5), ("2", 1), ("3", 1)]
    assert shop.sql("SELECT sum(rows_loaded - rows_replaced) FROM loads") == [(3,)]


@pytest.mark.parametrize(
    ("id", "baskets", "setting", "is_guest"),
    [
        ("0", 10, None, True),
        ("0", 4, None, False),
        ("Walk-in Customer", 1, None, True),
        ("77", 50, None, False),
        ("77", 1, [77], True),
        ("Staff", 1, ["staff"], True),
        ("0", 10, [], False),
    ],
)
def test_the_id_of_all_guests_is_no_customer(shop, id, baskets, setting, is_guest):
    shop.configure(guests=setting)
    customers = [*range(1, 31), *[id] * baskets]
    shop.load(HEADER + "".join(f"{n},tea,{c},2026-01-15,1,1\n" for n, c in enumerate(customers)))
    assert shop.sql("SELECT count(*) FILTER (customer IS NULL), count(*) FROM transactions") == [
        (baskets * is_guest, 30 + baskets)
    ]


def sales_on(*days, first=0):
    return HEADER + "".join(f"{n},tea,,{day},1,1\n" for n, day in enumerate(days, first))


def test_a_mistyped_year_does_not_become_the_end_of_the_data(shop):
    shop.load(sales_on(*["2026-01-15"] * 30, "2162-01-15"))
    assert shop.sql("SELECT line, reason FROM rejects") == [
        (32, "Date: it lies in the future: 2162-01-15")
    ]
    with pytest.raises(InputError, match=r"b\.csv begins on 2162-01-16"):
        shop.load(sales_on("2162-01-16", first=50), "b.csv")


@pytest.mark.parametrize("start", [-100, 1000])
def test_simulated_sales_may_run_into_the_future(shop, start):
    days = [date.today() + timedelta(days=start + 30 * month) for month in range(12)]
    assert shop.load(sales_on(*days)).sql("SELECT count(*) FROM transactions") == [(12,)]


def test_the_headline_has_the_shops_own_days(shop):
    shop.configure(timezone="Europe/Berlin")
    assert shop.load(sales_on("2026-01-01")).summary().headline.endswith("01-01 to 2026-01-01")


def test_ignore_takes_a_bare_name_and_says_when_no_file_has_it(shop):
    shop.load(sales_on("2026-01-15"), "a.csv").load(sales_on("2026-01-16", first=1), "bad.csv")
    shop.configure(ignore=["bad.csv", "bat.csv", "*.bak"])
    shop.update()
    assert shop.sql("SELECT basket FROM transactions") == [("0",)]
    (note,) = (note for note in shop.summary().notes if note.startswith("ignore:"))
    assert 'no file "bat.csv"' in note


def test_items_are_excluded_by_label_too(shop):
    columns = {"basket": "Order", "item": "Code", "label": "Name"}
    shop.configure(columns=columns, exclude_items=["postage", "B", "Tee"])
    shop.load("Order,Code,Name\n1,P,Postage\n1,A,B\n1,B,Jam\n1,T,Tea\n2,P,Freight\n3,P,Freight\n")
    assert shop.sql("SELECT item FROM transactions ORDER BY ALL") == [("A",), ("T",)]
    assert 'exclude_items: no item has the code or label "Tee".' in shop.summary().notes
