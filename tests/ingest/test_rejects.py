"""Every row is accounted for, and bad files are refused in plain words."""

import gzip
import io
import zipfile

import polars as pl
import pytest
import xlsxwriter

import lodeflow as lf
from lodeflow.ingest import limits
from tests.shop import HEADER

GOOD = "1,tea,,2026-01-01,1,1\n"


def test_rejects_have_file_line_and_reason(shop):
    shop.configure(max_rejected=0.9)
    rows = [
        '1,"green\ntea",,2026-01-01,1,1',
        "",
        ",tea,,2026-01-01,1,1",
        "2, ,,2026-01-01,1,1",
        "3,tea,,2026-02-30,1,1",
        "4,tea,,2026-01-01,two,1",
        "5,tea,,2026-01-01,1,1,1",
        "6,tea,,2026-01-01",
        '7,"tea,,2026-01-01,1,1',
        "8,tea,,2026-01-01,1,inf",
        HEADER.strip(),
        '9,"jam",,2026-01-01,,N/A',
        ",,,,17,23.5",
        "Printed by the back office",
    ]
    shop.load("Report\n" + HEADER + "\n".join(rows))
    assert shop.sql("SELECT DISTINCT file FROM rejects") == [("data/inbox/sales.csv",)]
    assert shop.sql("SELECT line, reason FROM rejects") == [
        (6, "Order: it is blank"),
        (7, "Item: it is blank"),
        (8, "Date: not a date: 2026-02-30"),
        (9, "Quantity: not a number: two"),
        (10, "it has 7 fields, and the header has 6"),
        (11, "Quantity: the row ends before this column"),
        (12, "a quotation mark is not closed"),
        (13, "Price: not a number: inf"),
    ]
    assert shop.sql("SELECT raw FROM rejects WHERE line IN (6, 10)") == [(rows[2],), (rows[6],)]
    assert shop.sql("SELECT rows_read, rows_loaded, rows_rejected, notes FROM loads") == [
        (
            10,
            2,
            8,
            [
                "lines above the header skipped: 1",
                "empty rows skipped: 1",
                "repeated headers skipped: 1",
                "footers skipped: 2",
            ],
        )
    ]


def test_total_is_an_item_but_no_basket(shop):
    shop.configure(columns={"basket": "Order", "item": "Item"})
    shop.load("Order,Item\n1,Total\n2,tea\nTotal,2\n")
    assert shop.sql("SELECT basket, item FROM transactions ORDER BY 1") == [
        ("1", "Total"),
        ("2", "tea"),
    ]


def test_past_max_rejected_nothing_is_published(shop):
    shop.load(HEADER + GOOD * 19 + "2,,,2026-01-01,1,1\n", "a.csv")
    with pytest.raises(lf.LodeflowError, match=r"(?s)1 of 19 rows.*b.csv, line 20: Item"):
        shop.load(HEADER + GOOD * 18 + "2,,,2026-01-01,1,1\n", "b.csv")
    assert shop.sql("SELECT file, rows_loaded FROM loads") == [("data/inbox/a.csv", 19)]


def test_one_ruined_file_cannot_hide_among_good_ones(shop):
    shop.deliver(HEADER + GOOD * 200, "a.csv")
    with pytest.raises(lf.LodeflowError, match="2 of 2 rows"):
        shop.load(HEADER + "2,tea,,soon,1,1\n" * 2, "b.csv")


def far_cell_workbook():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "Order")
        sheet.write("XFD1048576", "stray")
    return content.getvalue()


def archive():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as packed:
        packed.writestr("notes.txt", "hello")
    return content.getvalue()


REFUSED = {
    "it is empty": b"",
    "is empty": b"\n\n ,\n",
    "no rows to load": HEADER.encode(),
    "it is a PDF": b"%PDF-1.7 ...",
    "it is not text": bytes(range(256)) * 10,
    "damaged or unfinished Parquet": b"PAR1 and no more",
    "not an Excel workbook": archive(),
    "cannot be read to its end": gzip.compress((HEADER + GOOD * 1000).encode())[:-20],
    "longer than the limit": gzip.compress(b"x" * 50_000_000, 1),
    "limit of 20,000 columns": ",".join(map(str, range(20_001))).encode(),
    "nested deeper": b'{"a":' * 5000 + b"1" + b"}" * 5000,
    "a sheet spans more": far_cell_workbook(),
    '2 columns are called "Item"': (HEADER.strip() + ",Item\n").encode(),
    "not all in one text encoding": (HEADER + "1,é,,2026-01-01,1,1\n" + GOOD * 60_000).encode()
    + b"\xe9,",
}


@pytest.mark.parametrize("message", REFUSED)
def test_unusable_files_are_refused_with_the_cause(shop, message):
    with pytest.raises(lf.LodeflowError, match=message):
        shop.load(REFUSED[message])


def test_a_workbook_that_unpacks_past_the_limit_is_refused(shop, monkeypatch):
    content = far_cell_workbook()
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", len(content))
    with pytest.raises(lf.LodeflowError, match="unpacks to more"):
        shop.load(content, "a.xlsx")


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ('{"Order": 1, "Item": "tea"}\n{"Order": 2, "Item": "ja', 2),
        ("Item,Order\ntea,1\nwhole milk,\n", 3),
        ("Order,Item\n,Total: Whitening Toothpaste\n1,tea\n", 2),
    ],
)
def test_a_bad_row_does_not_pass_for_a_footer_or_a_total(shop, content, line):
    shop.configure(columns={"basket": "Order", "item": "Item"}, max_rejected=0.5)
    assert shop.load(content).sql("SELECT line FROM rejects") == [(line,)]


def test_a_blank_item_is_not_blamed_on_the_date(shop):
    shop.configure(max_rejected=0.5)
    shop.load(HEADER + "1,tea,,01/15/2026,1,1\n2,,,01/16/2026,1,1\n")
    assert shop.sql("SELECT reason FROM rejects") == [("Item: it is blank",)]


def test_lists_of_items_are_not_taken_for_one_item(shop):
    shop.configure(columns={"basket": "Order", "item": "Item"})
    with pytest.raises(lf.LodeflowError, match="holds lists"):
        shop.load('{"Order": 1, "Item": ["tea", "milk"]}\n')


def test_columns_without_a_role_stay_with_their_rows_among_rejects(shop, monkeypatch):
    monkeypatch.setattr("lodeflow.ingest.parquet.BATCH_ROWS", 700)
    monkeypatch.setattr("lodeflow.ingest.cells.HEAD_ROWS", 1)
    monkeypatch.setattr("lodeflow.ingest.cells.BATCH_BYTES", 1)
    number = pl.int_range(5_000)
    lines = pl.select(
        b=number,
        i=pl.when(number % 999 > 0).then(pl.lit("tea")),
        half=number / 2,
        tag=number.cast(str),
    )
    shop.configure(columns={"basket": "b", "item": "i"})
    shop.load(lines, "sales.parquet")
    shop.configure(
        columns={"basket": "b", "item": "i"}, where="half::DOUBLE * 2 = b::INT AND tag = b"
    )
    shop.update()
    assert shop.sql("SELECT count(*) FROM transactions") == [(4_994,)]
    assert shop.sql("SELECT line FROM rejects") == [(line,) for line in range(1, 5_000, 999)]
