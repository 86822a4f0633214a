"""Files as people save them give the same rows as the clean file."""

import bz2
import csv
import gzip
import io
import json
from datetime import datetime, timedelta
from decimal import Decimal
from unittest import mock

import polars as pl
import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

import lodeflow as lf
from lodeflow.ingest import cells, json_lines
from lodeflow.ingest.text import File
from tests.shop import HEADER, Shop

LINES = (
    "SELECT basket, item, customer, occurred_at, quantity, amount FROM transactions ORDER BY ALL"
)
NAMES = HEADER.strip().split(",")
ROWS = [
    ["0042", "NA", "7", datetime(2026, 1, 13, 9, 30), 2, 1.25],
    ["12E3", "café, noir", None, datetime(2026, 2, 3), 1, 1234.5],
]
CLEAN = [
    ("0042", "NA", "7", datetime(2026, 1, 13, 9, 30), 2, Decimal("2.5")),
    ("12E3", "café, noir", None, datetime(2026, 2, 3), 1, Decimal("1234.5")),
]

some_rows = st.lists(
    st.tuples(
        st.sampled_from(
            ["NONE", "NA", "0042", "42", "12E3", 'a "b"', "x,y;z|", "two\nlines", "é€"]
        ),
        st.sampled_from(["007", "c1", None]),
        st.datetimes(datetime(1990, 1, 1), datetime(2026, 1, 1)).map(
            lambda t: t.replace(microsecond=0)
        ),
        st.integers(-5, 5000),
        st.decimals(0, 20_000, places=2),
    ),
    max_size=6,
)
dialects = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "ending": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "date": st.sampled_from(
            [
                "%Y-%m-%d %H:%M:%S",
                "%Y-%m-%dT%H:%M:%SZ",
                "%d.%m.%Y %H:%M:%S",
                "%m/%d/%Y %I:%M:%S %p",
                "%d-%b-%y %H:%M:%S",
                "%A, %B %d, %Y %H:%M:%S",
            ]
        ),
        "money": st.sampled_from(["{}", "{:,}", "${:,}", "{:,} €", "EUR {}"]),
        "decimal_comma": st.booleans(),
        "order": st.permutations(range(6)),
        "header": st.sampled_from([str, str.upper, lambda name: f" {name.lower()} "]),
        "extras": st.sets(st.sampled_from(["title", "empty rows", "totals", "trailing separator"])),
        "pack": st.sampled_from([bytes, gzip.compress, bz2.compress]),
    }
)


def save(rows, dialect):
    def money(value):
        text = dialect["money"].format(value)
        return text.translate(str.maketrans(",.", ".,")) if dialect["decimal_comma"] else text

    table = [[dialect["header"](name) for name in NAMES]]
    for basket, item, customer, time, quantity, price in rows:
        table.append(
            [basket, item, customer, time.strftime(dialect["date"]), quantity, money(price)]
        )
    if "totals" in dialect["extras"]:
        table.append(["Total", "", "", "", sum(row[4] for row in rows), ""])
    table = [[row[place] for place in dialect["order"]] for row in table]
    if "trailing separator" in dialect["extras"]:
        table = [[*row, ""] for row in table]
    if "empty rows" in dialect["extras"]:
        table = [each for row in table for each in (row, [], [""] * 6)]
    if "title" in dialect["extras"]:
        table = [["Sales report, all stores"], ["Printed", "today"], [], *table]
    text = io.StringIO()
    csv.writer(
        text, delimiter=dialect["separator"], quoting=dialect["quoting"], lineterminator="\n"
    ).writerows(table)
    return dialect["pack"](
        text.getvalue().replace("\n", dialect["ending"]).encode(dialect["encoding"])
    )


@settings(max_examples=60)
@given(some_rows, dialects, st.booleans())
def test_random_tables_in_random_dialects_read_back(tmp_path_factory, rows, dialect, in_pieces):
    settles_dates = ("tea", "c1", datetime(2026, 1, 31), 1, Decimal("1.50"))
    rows = [(f"0{number}", *row) for number, row in enumerate([*rows, settles_dates])]
    with pytest.MonkeyPatch.context() as patch:
        if in_pieces:  # as a file does that is far larger than its head
            patch.setattr("lodeflow.ingest.text.BLOCK_CHARACTERS", 30)
            patch.setattr(cells, "HEAD_ROWS", 1)
        shop = Shop(tmp_path_factory.mktemp("shop")).load(save(rows, dialect))
    assert shop.sql(LINES) == [(*row[:5], row[4] * row[5]) for row in rows]
    assert shop.sql("SELECT rows_read, rows_loaded FROM loads") == [(len(rows), len(rows))]


def xlsx(*sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy hh:mm"}) as workbook:
        for rows in sheets:
            sheet = workbook.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return content.getvalue()


def xls(rows):
    workbook, content = xlwt.Workbook(), io.BytesIO()
    sheet = workbook.add_sheet("Sales")
    for number, row in enumerate(rows):
        for place, value in enumerate(row):
            style = xlwt.easyxf(
                num_format_str="D-MMM-YY" if isinstance(value, datetime) else "General"
            )
            sheet.write(number, place, value, style)
    workbook.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.parquet", pl.DataFrame(ROWS, NAMES, orient="row")),
        (
            "a.jsonl",
            "".join(json.dumps(dict(zip(NAMES, r, strict=True)), default=str) + "\n" for r in ROWS),
        ),
        (
            "a.xlsx",
            xlsx(
                [["About"]], [["Sales of 2026"], [], NAMES, *ROWS, ["Total", None, None, None, 3]]
            ),
        ),
        ("a.xls", xls([NAMES, *ROWS])),
    ],
    ids=["parquet", "jsonl", "xlsx", "xls"],
)
def test_other_formats_give_the_same_rows(shop, name, content):
    assert shop.load(content, name).sql(LINES) == CLEAN


def test_a_reject_in_a_workbook_has_the_sheets_row_number(shop):
    shop.configure(max_rejected=0.5)
    shop.load(xlsx([NAMES, *ROWS, ["3", "tea", None, "soon", 1, 1]]), "a.xlsx")
    assert shop.sql("SELECT line, reason FROM rejects") == [(5, "Date: not a date: soon")]


def test_two_sheets_of_sales_need_a_choice(shop):
    shop.deliver(xlsx([NAMES, ROWS[0]], [NAMES, ROWS[1]]), "a.xlsx")
    with pytest.raises(lf.LodeflowError, match="Choose one with `sheet`"):
        shop.update()
    shop.configure(sheet="Sheet2")
    shop.update()
    assert shop.sql(LINES) == CLEAN[1:]


def test_dates_in_any_common_spelling(shop):
    noon, day = datetime(2026, 3, 4, 12, 30), datetime(2026, 3, 4)
    spellings = {
        "2026/03/04 12:30": noon,
        "2026-3-4T12:30:00.250": noon + timedelta(milliseconds=250),
        "20260304": day,
        "20260304T123000Z": noon,
        "4.3.26": day,
        "04/03/2026 12:30 PM": noon,
        "04/03/2026 12:30 am": noon - timedelta(hours=12),
        "25/03/2026 9:05": datetime(2026, 3, 25, 9, 5),
        "March 4th, 2026 at 12:30": noon,
        "Mar 4,2026": day,
        "4. März 2026": day,
        "Wed, 04 Mar 2026 13:30:00 +0100": noon,
        "Wed Mar 4 12:30:00 UTC 2026": noon,
        "2026-03-04 07:00:00-05:30": noon,
        "2026-03-04 13:30+01": noon,
        "2026-03-04 07:30:00 EST": noon,
        "2026-03-04 21:30 Asia/Tokyo": noon,
        "202603041230": noon,
        "2026-03-04 1230": noon,
        "04MAR2026": day,
        "12:30 04/03/2026": noon,
        "2026-03-04 12:30:00 +0000 UTC": noon,
        "4 maart 2026": day,
        "04/03/2026 12:30:59": noon + timedelta(seconds=59),
        "2026-03-04T13:30+01:00": noon,
        "46085 12:30": noon,
        "1772627400000000": noon,
        "46085": day,
        "46085.520833333": noon,
        "1772627400": noon,
        "1772627400000": noon,
    }
    shop.load(HEADER + "".join(f'{n},"{text}",,"{text}",1,1\n' for n, text in enumerate(spellings)))
    assert dict(shop.sql("SELECT item, occurred_at FROM transactions")) == spellings


def test_times_without_a_zone_are_in_the_sources(shop):
    shop.configure(timezone="Europe/Berlin")
    shop.load(
        HEADER
        + "1,a,,2026-01-15 12:00,1,1\n2,a,,15.07.2026 12:00,1,1\n3,a,,2026-07-15T12:00Z,1,1\n"
    )
    assert shop.sql("SELECT hour(occurred_at) FROM transactions ORDER BY basket") == [
        (11,),
        (10,),
        (12,),
    ]


def test_the_date_order_is_decided_from_all_files_or_refused(shop):
    shop.deliver(HEADER + "1,tea,,03/04/2026,1,1\n", "a.csv")
    with pytest.raises(lf.LodeflowError, match=r"03/04/2026 .*`date_order: day_first`"):
        shop.update()
    shop.load(HEADER + "2,tea,,04/13/2026,1,1\n", "b.csv").load(
        HEADER + "3,tea,,05/06/2026,1,1\n", "c.csv"
    )
    assert shop.sql("SELECT month(occurred_at) FROM transactions ORDER BY basket") == [
        (3,),
        (4,),
        (5,),
    ]
    with pytest.raises(lf.LodeflowError, match="13/06/2026 has the day first"):
        shop.load(HEADER + "4,tea,,13/06/2026,1,1\n", "d.csv")


def test_a_changed_setting_reads_files_again_that_have_left(shop):
    shop.configure(date_order="month_first")
    shop.load(HEADER + "1,tea,,03/04/2026,1,1\n")
    (shop.inbox / "sales.csv").unlink()
    shop.configure(date_order="day_first")
    shop.update()
    assert shop.sql("SELECT month(occurred_at) FROM transactions") == [(4,)]


@pytest.mark.parametrize(("separator", "price"), [(",", '"1,234"'), (";", "1.234"), (";", "1,234")])
def test_a_mark_that_reads_both_ways_is_refused(shop, separator, price):
    shop.deliver((HEADER + "1,tea,,2026-01-01,1,").replace(",", separator) + price)
    with pytest.raises(lf.LodeflowError, match="decimal_mark"):
        shop.update()


def test_negative_amounts_in_accounting_spellings(shop):
    prices = ["(1.50)", "1.50-", "-$1.50", "\N{MINUS SIGN}1.50", "$ (1.50)"]
    shop.load(HEADER + "".join(f"1,tea,,2026-01-01,1,{price}\n" for price in prices))
    assert shop.sql("SELECT amount FROM transactions") == [(Decimal("-1.5"),)] * 5


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["17850.0", "", "12.0"], ["17850", None, "12"]),
        (["17850.0", "12.0", "7"], ["17850", "12", "7"]),
        (["17850", "12", "17850.0"], ["17850", "12", "17850"]),
        (["17850.0", "17850", "1.5"], ["17850.0", "17850", "1.5"]),
        (["17850", "NA", "NULL"], ["17850", None, None]),
        (["17850.0", "staff", "NULL"], ["17850", "staff", None]),
        (["Al", "Na", "NA"], ["Al", "Na", "NA"]),
        (["17", "Na", "18", "Al"], ["17", "Na", "18", "Al"]),
        (["17", "Na", "18", "2B"], ["17", "Na", "18", "2B"]),
    ],
)
@pytest.mark.parametrize("head_rows", [1, 100])
def test_ids_change_only_where_the_whole_column_says_so(
    shop, monkeypatch, written, read, head_rows
):
    monkeypatch.setattr("lodeflow.ingest.text.BLOCK_CHARACTERS", 1)
    monkeypatch.setattr(cells, "HEAD_ROWS", head_rows)
    shop.load(HEADER + "".join(f"{n},tea,{who},2026-01-01,1,1\n" for n, who in enumerate(written)))
    assert [who for (who,) in shop.sql("SELECT customer FROM transactions ORDER BY basket")] == read


def test_a_late_accent_decides_the_encoding(shop):
    text = HEADER + "1,tea,,2026-01-01,1,1\n" * 60_000 + "2,café,,2026-01-01,1,1\n"
    assert shop.load(text.encode("cp1252")).sql("SELECT item FROM items") == [("café",), ("tea",)]


def test_short_dates_with_the_year_first_are_not_spread_over_decades(shop):
    shop.deliver(HEADER + "".join(f"{day},tea,,24/01/{day:02},1,1\n" for day in range(1, 20)))
    with pytest.raises(lf.LodeflowError, match="date_order: year_first"):
        shop.update()
    shop.configure(date_order="year_first")
    shop.update()
    assert shop.sql("SELECT max(occurred_at) FROM transactions") == [(datetime(2024, 1, 19),)]


@pytest.mark.parametrize(
    ("content", "numbers"),
    [
        (HEADER + '1,tea,,2026-01-01,2.0,"0,90 €"\n', (2, Decimal("1.8"))),
        (HEADER + '1,tea,,2026-01-01,"1,200",0.5\n', (1200, 600)),
        (HEADER + '1,tea,,2026-01-01,1,"12,-"\n', (1, 12)),
        (
            xlsx([NAMES, ["1", "tea", None, "2026-01-01", 1.125, "2,00 €"]]),
            (1.125, Decimal("2.25")),
        ),
    ],
    ids=["each its own", "from another", "whole", "number cell"],
)
def test_a_column_decides_its_decimal_mark_before_the_file_does(shop, content, numbers):
    assert shop.load(content).sql("SELECT quantity, amount FROM transactions") == [numbers]


def test_a_point_is_not_presumed_in_a_source_with_decimal_commas(shop):
    shop.load(HEADER + '1,tea,,2026-01-01,1,"1.299,50"\n', "a.csv")
    with pytest.raises(
        lf.LodeflowError, match=r"points in data/inbox/b\.csv may set off thousands"
    ):
        shop.load(HEADER + "2,tea,,2026-01-01,1,1.299\n", "b.csv")


JSON_VALUES = st.recursive(
    st.sampled_from(["1.10", "-0", "12E3", "true", "null", '":5"', '"a\\":1"', '"é"', "[1]", "01"]),
    lambda values: st.dictionaries(st.sampled_from("ab"), values).map(
        lambda fields: "{" + ", ".join(f'"{key}": {text}' for key, text in fields.items()) + "}"
    ),
    max_leaves=3,
)


@settings(max_examples=300)
@given(st.lists(st.builds('{{"id":7,"x":{}}}'.format, JSON_VALUES), min_size=1, max_size=3))
def test_json_lines_read_in_blocks_as_they_do_one_by_one(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "lines.jsonl"
    path.write_text("\n".join([*lines, '{"id":8}']), "utf-8")

    def read():
        json_lines._keys.cache_clear()
        grid = json_lines.read_json_lines(File(path, path.name), "utf-8")
        rows = (row.values() for batch in grid.batches() for row in batch.to_pylist())
        names = ["line", "problem", *grid.names]
        return [{n: cell for n, cell in zip(names, row, strict=True) if cell} for row in rows]

    in_blocks = read()
    with mock.patch.object(json_lines, "_regular_fields", return_value=None):
        assert in_blocks == read()
