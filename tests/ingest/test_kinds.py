"""Basket, event and table sources."""

from datetime import datetime

import polars as pl
import pytest

import lodeflow as lf

BASKETS = "SELECT list(item ORDER BY item) FROM transactions GROUP BY basket ORDER BY ALL"


@pytest.mark.parametrize(
    ("name", "content", "items"),
    [
        ("ragged.csv", "a,b\n\nb,,\n", "ab"),
        ("semicolons.csv", 'a;"b"\r\nb\r\n', "ab"),
        ("titled.csv", "Baskets of May\n\na,b\nb\n", "ab"),
        ("header.csv", "# Exported today\nItem 1,Item 2\na,b\nb,\n", "ab"),
        ("fenced.csv", "```csv\na,b\nb\n```\n", "ab"),
        ("wrapped.csv", '"a,b"\n"b,"\n', "ab"),
        ("commas.csv", "a;b 1,5%\nb 1,5%\n", ["a", "b 1,5%"]),
        ("breaks.csv", 'a,"b\nc"\n"b\nc"\n', ["a", "b\nc"]),
        ("fimi.dat", "# a comment\n3 7 \n7\n", "37"),
        ("one-hot.csv", "a,b,c\n1,1,0\n0,1,0\n", "ab"),
        ("pandas.csv", ",a,b\n0,True,True\n1,False,True\n", "ab"),
        ("one-hot.parquet", pl.DataFrame({"id": [7, 8], "a": [True, False], "b": [1, 1]}), "ab"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_basket_files(shop, name, content, items):
    shop.configure(kind="baskets", columns=None)
    assert shop.load(content, name).sql(BASKETS) == [(list(items),), ([items[1]],)]
    assert shop.sql("SELECT rows_read FROM loads") == [(2,)]


def test_spmf_has_positions_or_stamps_and_may_name_its_items(shop):
    shop.configure(kind="events", columns=None, max_rejected=0.5)
    shop.load("@ITEM=1=tea\n1 2 -1 3 -1 -2\n<10> 1 -1 <25> 2 -1 -2\nnonsense\n", "a.spmf")
    assert shop.sql("SELECT right(entity, 1), position, item FROM events ORDER BY ALL") == [
        ("2", 1, "2"),
        ("2", 1, "tea"),
        ("2", 2, "3"),
        ("3", 10, "tea"),
        ("3", 25, "2"),
    ]
    assert shop.sql("SELECT line, raw FROM rejects") == [(4, "data/inbox/a.spmf:4,nonsense")]


def test_a_table_is_typed_on_purpose_and_replaced_whole(shop):
    shop.configure(kind="table", columns={"entity": "ID"})
    shop.load(
        "Id;Zip;Age;Spend;Note\n7.0;01234;30;1.234,5;NA\n8.0;99999; ;2;ok\n\nTotal;;;1.236,5;\n"
    )
    assert shop.sql("FROM steps.sales") == [
        ("7", "01234", 30, 1234.5, "NA"),
        ("8", "99999", None, 2.0, "ok"),
    ]
    assert shop.load("Id,Age\n9,41\n").sql("FROM steps.sales") == [("9", 41)]


def test_a_plus_sign_makes_no_text_of_a_signed_number(shop):
    shop.configure(kind="table", columns=None)
    shop.load("growth,vote,phone\n+1.25%,+1,+4930123\n0%,-1,+1555012\n")
    assert shop.sql("FROM steps.sales") == [(0.0125, 1, "+4930123"), (0, -1, "+1555012")]


def test_numbers_with_one_unit_are_numbers_but_codes_and_ranges_are_not(shop):
    shop.configure(kind="table", columns=None)
    header = "weight;age;seat;net;band;size;share\n"
    shop.deliver(header + "1.052,5 kg;1 year;12A;4G;1-2 years;500 g;12,3%\n", "a.csv")
    shop.load(header + "20,25KG;2 Years;14A;5G;3 years;1 kg;45\nNA;;;;;;\n", "b.csv")
    assert shop.sql("FROM steps.sales") == [
        (1052.5, 1, "12A", "4G", "1-2 years", "500 g", 0.123),
        (20.25, 2, "14A", "5G", "3 years", "1 kg", 0.45),
        (None,) * 7,
    ]
    assert shop.summary().notes == ['"size" stays text, since its units differ: g and kg.']


def test_libsvm_is_a_table(shop):
    shop.configure(kind="table", columns=None)
    shop.load("+1 1:0.5 3:2\n-1 2:1\n", "train")
    assert shop.sql("SELECT label, x1, x2, x3 FROM steps.sales") == [(1, 0.5, 0, 2), (-1, 0, 1, 0)]


def test_dates_and_percentages_in_a_table_get_their_types(shop):
    shop.configure(kind="table", columns=None)
    shop.load(
        "first;last;share;code\n2026-01-02;25.03.2026;4,5 %;20.2.2000\n;04.03.2026;5%;1.40.20\n"
    )
    assert shop.sql("FROM steps.sales") == [
        (datetime(2026, 1, 2), datetime(2026, 3, 25), 0.045, "20.2.2000"),
        (None, datetime(2026, 3, 4), 0.05, "1.40.20"),
    ]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("```csv\nname,kg,area\nann,61,2\nbob,70,3\n```\n", []),
        ("name,kg,area\n,[kg],m2\nann,61,2\nbob,70,3\n", []),
        ("name,kg,area\ncat,-,-\nann,61,2\nbob,70,3\n", [("cat", None, None)]),
        ("name,kg,area\n,NA,NA\nann,61,2\nbob,70,3\n", [(None, None, None)]),
    ],
)
def test_a_code_fence_and_a_row_of_units_are_no_rows_of_a_table(shop, content, first):
    shop.configure(kind="table", columns=None)
    assert shop.load(content).sql("FROM steps.sales") == [*first, ("ann", 61, 2), ("bob", 70, 3)]


def test_a_file_of_another_layout_is_named_once_with_what_to_do(shop):
    with pytest.raises(lf.LodeflowError) as refusal:
        shop.load("Item,Shelf,Stock\ntea,4,20\n", "stock.csv")
    (_, problem) = str(refusal.value).splitlines()
    assert "stock.csv lacks the columns Order, Customer, Date" in problem
    assert "list it under `ignore`" in problem
