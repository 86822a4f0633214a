import csv
import io
import json

import fastexcel
import polars as pl
import pytest

from tests.shop import HEADER

TEXTS = ["=1+1", "{=1+1}", "[bold]x[/bold] :smile:", "\x1b[2Jgone", "'; DROP TABLE x; --"]


@pytest.fixture
def sql(shop, cli):
    shop.load(HEADER + "".join(f"{n},{text},,2026-01-01,1,1.5\n" for n, text in enumerate(TEXTS)))
    return lambda *arguments: cli("sql", *arguments, "--project", shop.folder)


def test_json_and_csv_print_every_row(sql):
    query = "SELECT range AS n, ['a', 'b,\"c'] AS items, 1.5::DECIMAL AS money FROM range(100)"
    expected = [{"n": n, "items": ["a", 'b,"c'], "money": 1.5} for n in range(100)]
    assert json.loads(sql(query, "--format", "json").out) == expected
    rows = csv.DictReader(io.StringIO(sql(query, "--format", "csv").out))
    assert [{name: json.loads(cell) for name, cell in row.items()} for row in rows] == expected
    assert "first 40 of 100 rows" in sql(query).err


def test_users_text_stays_text(sql, tmp_path):
    query = "SELECT item FROM transactions ORDER BY basket"
    shown = [line.strip() for line in sql(query).out.splitlines()[2:]]
    assert shown == [text.replace("\x1b", "\\x1b") for text in TEXTS]
    sql(query, "-o", tmp_path / "a.parquet")
    assert pl.read_parquet(tmp_path / "a.parquet")["item"].to_list() == TEXTS
    sql(query, "-o", tmp_path / "a.xlsx")
    assert (
        fastexcel.read_excel(tmp_path / "a.xlsx").load_sheet(0).to_polars()["item"].to_list()[:3]
        == TEXTS[:3]
    )


@pytest.mark.parametrize("ending", ["txt", "csv", "json", "parquet", "xlsx"])
def test_any_type_of_column_can_be_written(sql, tmp_path, ending):
    query = (
        "SELECT INTERVAL 1 DAY AS a, sum(1) AS b, now() AS c, {'x': [1]} AS d, MAP {1: 2} AS e, "
        "NULL AS f, 'x'::BLOB AS g, uuid() AS h, TIME '10:00' AS i, "
        "'nan'::DOUBLE AS j, 1 AS j, []::INT[] AS k"
    )
    assert sql(query, "-o", tmp_path / f"a.{ending}").status == 0
    assert (tmp_path / f"a.{ending}").stat().st_size > 0


def test_a_mistake_in_a_query_has_duckdbs_words(sql):
    status, out, err = sql("FROM rulez")
    assert (status, out) == (2, "")
    assert 'Did you mean "rules"' in err


@pytest.mark.parametrize(
    "options", [["-o", "a.doc"], ["-o", "a.csv", "--format", "json"], ["-o", "no/a.csv"]]
)
def test_a_doubtful_destination_is_refused(sql, options):
    assert sql("SELECT 1", *options).status == 2
