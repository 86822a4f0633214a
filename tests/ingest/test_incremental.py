"""Loading is incremental and safe to repeat."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lodeflow as lf
from lodeflow.ingest import parts
from tests.naive.loading import held_lines
from tests.shop import HEADER, SALES_COLUMNS, Shop

LINES = "SELECT basket, item FROM transactions ORDER BY ALL"
UNBALANCED = "FROM loads WHERE rows_read <> rows_loaded + rows_duplicate + rows_rejected"

some_lines = st.lists(
    st.tuples(st.sampled_from("123"), st.sampled_from("ab")), min_size=1, max_size=5
)


def export(lines, day="2026-01-15"):
    return HEADER + "".join(f"{basket},{item},,{day},1,1\n" for basket, item in lines)


@settings(max_examples=25)
@given(
    st.lists(
        st.dictionaries(st.sampled_from("xyz"), some_lines, min_size=1), min_size=1, max_size=4
    )
)
def test_any_series_of_exports_equals_the_definition(tmp_path_factory, nights):
    shop, deliveries = Shop(tmp_path_factory.mktemp("shop")), []
    for night in nights:
        for name, lines in night.items():
            shop.deliver(export(lines), f"{name}.csv")
            deliveries.append((name, lines))
        shop.update()
    expected = held_lines(deliveries)
    assert shop.sql(LINES) == expected
    assert shop.sql("SELECT sum(rows_loaded - rows_replaced) FROM loads") == [(len(expected),)]
    assert shop.sql(UNBALANCED) == []


def test_lines_are_compared_by_their_typed_values(shop):
    shop.load(HEADER + "1,tea,7,2026-01-15,2,1.5\n", "a.csv")
    shop.load(
        "Item;Order;Date;Customer;Price;Quantity\n TEA;1;15.01.2026;7.0;1,50 "
        "€;2\nTEA;1;15.01.2026;7.0;1,50;3\n",
        "b.csv",
    )
    assert shop.sql("SELECT rows_loaded, rows_duplicate FROM loads") == [(1, 0), (1, 1)]


def test_only_new_files_are_read_and_those_that_leave_keep_their_rows(shop, monkeypatch):
    shop.load(export(["1a"]), "a.csv").load(export(["2a"]), "b.csv")
    (shop.inbox / "a.csv").unlink()
    shop.deliver(export(["2a"]), "b.csv")
    assert shop.update().outcomes[0].state == "unchanged"

    staged, stage = [], parts.stage
    monkeypatch.setattr(parts, "stage", lambda *args: staged.append(args[1].name) or stage(*args))
    assert shop.load(export(["3a"]), "c.csv").sql(LINES) == [("1", "a"), ("2", "a"), ("3", "a")]
    assert staged == ["data/inbox/c.csv"]


def test_a_mirror_equals_the_files_present(shop):
    shop.configure(mode="mirror")
    shop.load(export(["1a", "2a"]), "a.csv").load(export(["2a", "3a"]), "b.csv")
    (shop.inbox / "a.csv").unlink()
    shop.update()
    assert shop.sql(LINES) == [("2", "a"), ("3", "a")]
    assert shop.load(export(["4a"]), "b.csv").sql(LINES) == [("4", "a")]


def test_a_narrower_path_sets_files_aside_without_losing_them(shop):
    shop.load(export(["1a"]), "a.csv").load(export(["2a"]), "b.csv")
    shop.configure(path="data/inbox/b*")
    shop.update()
    assert shop.sql(LINES) == [("2", "a")]
    (shop.inbox / "a.csv").unlink()
    shop.configure(ignore="data/inbox/b.csv")
    shop.update()
    assert shop.sql(LINES) == [("1", "a")]


def test_files_that_have_left_survive_a_new_path_and_a_renamed_column(shop):
    shop.load(export(["1a"]), "a.csv")
    (shop.inbox / "a.csv").unlink()
    shop.configure(path="data/inbox/*.txt", columns=SALES_COLUMNS | {"item": "SKU"})
    assert shop.load(export(["2b"]).replace("Item", "SKU"), "b.txt").sql(LINES) == [
        ("1", "a"),
        ("2", "b"),
    ]


def test_scan_times_in_the_basket_id_need_its_date(shop):
    shop.configure(columns=SALES_COLUMNS | {"basket": ["Date", "Order"]})
    rows = [
        f"{n},{item},,2026-01-15 1{n}:00:0{second},1,1\n"
        for n in (1, 2)
        for second, item in enumerate("ab")
    ]
    with pytest.raises(lf.LodeflowError, match=r"basket: \[date\(Date\), Order\]"):
        shop.load(HEADER + "".join(rows))
    shop.configure(columns=SALES_COLUMNS | {"basket": ["date(Date)", "Order"]})
    shop.update()
    assert shop.sql("SELECT DISTINCT basket FROM transactions ORDER BY 1") == [
        ("2026-01-15|1",),
        ("2026-01-15|2",),
    ]


def test_an_overwritten_file_cannot_replace_last_nights_baskets(shop):
    with pytest.raises(lf.LodeflowError, match="span different days"):
        shop.load(export(["1a", "2a"], "2026-01-15 20:00")).load(
            export(["1a", "2a"], "2026-01-16 07:00")
        )


def test_without_times_wholly_other_items_are_no_correction(shop):
    shop.configure(columns={"basket": "Order", "item": "Item"})
    shop.load(export((n, "a") for n in range(5)))
    with pytest.raises(lf.LodeflowError, match="wholly other items"):
        shop.load(export((n, "b") for n in range(5)))


def test_an_overwritten_event_file_merges(shop):
    shop.configure(kind="events", columns={"entity": "who", "time": "step", "item": "page"})
    shop.load("who,step,page\nu,1,home\nu,2,cart\n").load("who,step,page\nu,2,cart\nu,3,pay\n")
    assert shop.sql("SELECT position, item FROM events ORDER BY 1") == [
        (1, "home"),
        (2, "cart"),
        (3, "pay"),
    ]


def test_files_without_ids_count_equal_lines_but_not_equal_files(shop):
    shop.configure(kind="baskets", columns=None)
    baskets = "SELECT count(DISTINCT basket) FROM transactions"
    shop.load("tea,milk\ntea,milk\n", "a.csv").load("tea,milk\n", "b.csv").load(
        "tea,milk\n", "c.csv"
    )
    assert shop.sql(baskets) == [(3,)]
    assert shop.sql("SELECT rows_read, rows_duplicate FROM loads") == [(2, 0), (1, 0), (1, 1)]
    assert shop.load("jam\n", "b.csv").sql(baskets) == [(4,)]
    assert "data/inbox/b.csv has no ids, so it replaces its 1 earlier rows." in shop.summary().notes


@pytest.mark.parametrize("second_file", ["tuesday.csv", "today.csv"])
def test_till_numbers_that_start_again_are_refused(shop, second_file):
    shop.load(export(["1a", "2a"], "2026-01-15"), "today.csv")
    with pytest.raises(lf.LodeflowError, match=r"Use `basket: \[Date, Order\]`"):
        shop.load(export(["1b", "2b"], "16.01.2026"), second_file)
    shop.configure(columns=SALES_COLUMNS | {"basket": ["Date", "Order"]})
    shop.update()
    assert [basket for basket, _ in shop.sql(LINES)] == [
        f"2026-01-{day}|{ticket}" for day in (15, 16) for ticket in (1, 2)
    ]


def test_till_numbers_shared_by_customers_are_refused(shop):
    rows = "".join(f"{ticket},tea,{who},2026-01-15,1,1\n" for ticket in (1, 2) for who in "xy")
    with pytest.raises(lf.LodeflowError, match="span different customers"):
        shop.load(HEADER + rows)


WRITER = """
import sys, time
file = open(sys.argv[1], "a")
file.write("2,a,,2026-01-15,1,1\\n"); file.flush(); print(flush=True)
sys.stdin.read()
file.write("2,b,,2026-01-15,1,1\\n")
file.close()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows who has a file open to write")
def test_a_file_still_being_written_waits(shop):
    shop.deliver(export(["1a"]), "a.csv")
    shop.deliver(export(["3a"]), "c.csv.part")
    command = [sys.executable, "-c", WRITER, shop.deliver(HEADER, "b.csv")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        shop.update()
        assert shop.sql(LINES) == [("1", "a")]
        assert "b.csv is still being written" in shop.summary().notes[0]
    shop.update()
    assert shop.sql(LINES) == [("1", "a"), ("2", "a"), ("2", "b")]
