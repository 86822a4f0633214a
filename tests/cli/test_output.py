import csv
import io
import json
from contextlib import redirect_stdout

import fastexcel
import polars as pl
import pytest
from rich.console import Console

from lodeflow.cli.output import print_table
from tests.shop import HEADER, Shop

TEXTS = [
    "=1+1",
    "{=1+1}",
    "[bold]x[/bold] :smile:",
    "<r><b>x</b></r>",
    "**x** `y`",
    "'; DROP TABLE x; --",
    "\x1b[2Jgone",
]


@pytest.fixture(scope="module")
def odd_shop(tmp_path_factory):
    lines = "".join(f"{n},{text},,2026-01-01,1,1.5\n" for n, text in enumerate(TEXTS))
    return Shop(tmp_path_factory.mktemp("odd") / "shop").load(HEADER + lines)


@pytest.fixture
def sql(odd_shop, cli):
    return lambda *arguments: cli("sql", *arguments, "--project", odd_shop.folder)


def read_sheet(path):
    return fastexcel.read_excel(path).load_sheet(0).to_polars()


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
    assert read_sheet(tmp_path / "a.xlsx")["item"].to_list()[:-1] == TEXTS[:-1]
    assert [row["item"] for row in json.loads(sql(query, "--format", "json").out)] == TEXTS


def test_a_csv_file_holds_no_formula_and_a_pipe_gets_the_exact_text(sql, tmp_path):
    formulas, harmless = ["=1+1", "@SUM(1)", "+A1", "-1+1", "\t=1"], ["-1", "+4412", "-", "a=b"]
    listed = ", ".join(f"'{text}'" for text in formulas + harmless)
    query = f'SELECT unnest([{listed}]) AS "=A1"'
    sql(query, "-o", tmp_path / "a.csv")
    guarded = [f"'{text}" for text in ["=A1", *formulas]] + harmless
    assert (tmp_path / "a.csv").read_text().splitlines() == guarded
    assert sql(query, "--format", "csv").out.splitlines() == ["=A1", *formulas, *harmless]


def test_csv_that_is_redirected_to_a_file_holds_no_formula(sql, tmp_path):
    with (tmp_path / "out.csv").open("w") as file, redirect_stdout(file):
        sql("SELECT '=1+1' AS a", "--format", "csv")
    assert (tmp_path / "out.csv").read_text() == "a\n'=1+1\n"


def test_an_empty_result_says_so(sql):
    assert sql("FROM rules").err == "No rows.\n"


def test_a_folder_within_a_project_leads_to_it(odd_shop, cli):
    status, _, err = cli("status", "--project", odd_shop.inbox)
    assert status == 2
    assert f"The project's folder is {odd_shop.folder}." in err


def test_numbers_that_a_format_lacks_are_not_changed_into_others(sql, tmp_path):
    query = "SELECT sum(12345678901234567) AS long, 'inf'::DOUBLE AS sure, ['nan'::DOUBLE] AS list"
    assert sql(query, "--format", "json").out == (
        '[{"long":12345678901234567,"sure":null,"list":[null]}]\n'
    )
    for ending in ("xlsx", "parquet"):
        sql(query, "-o", tmp_path / f"a.{ending}")
    assert read_sheet(tmp_path / "a.xlsx").row(0)[:2] == ("12345678901234567", "inf")
    assert pl.read_parquet(tmp_path / "a.parquet")["long"].item() == 12345678901234567


def test_a_narrow_terminal_folds_text_and_names_the_columns_left_out(capsys):
    console = Console(file=io.StringIO(), force_terminal=True, width=30, color_system=None)
    table = pl.DataFrame({"step": "a", "name": ["a long name of an item"], "n": 12345.5, "more": 1})
    print_table(table, console, 10)
    assert console.file.getvalue().splitlines() == [
        "name                         n",
        "──────────────────────────────",
        "a long name of an      12345.5",
        "item",
    ]
    assert "No room for step, more." in capsys.readouterr().err


def test_no_query_lists_the_views_and_a_name_explains_one(sql):
    listed = json.loads(sql("--format", "json").out)
    assert {"rules", "versions", "recommend(basket)"} < {row["name"] for row in listed}
    assert all(row["comment"] in sql(row["name"]).out for row in listed if row["name"] == "items")
    assert "Where it lies within data/." in sql("versions").out
    assert len(sql().out.splitlines()) == 2 + len({row["name"] for row in listed})
    assert 'Did you mean "rules"' in sql("rulez").err


def test_a_query_may_begin_with_a_comment_or_come_from_stdin(sql, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(query := "-- Why?\nSELECT 42 AS n;"))
    assert sql(query, "--format", "csv").out == sql("-", "--format", "csv").out == "n\n42\n"
    assert "no option --formt" in sql("--formt").err


@pytest.mark.parametrize("ending", ["txt", "csv", "json", "parquet", "xlsx"])
def test_any_type_of_column_can_be_written(sql, tmp_path, ending):
    query = (
        "SELECT INTERVAL 1 DAY AS a, sum(1) AS b, now() AS c, {'x': [1]} AS d, MAP {1: 2} AS e, "
        "NULL AS f, 'x'::BLOB AS g, uuid() AS h, TIME '10:00' AS i, "
        "'nan'::DOUBLE AS j, 1 AS j, []::INT[] AS k"
    )
    assert sql(query, "-o", tmp_path / f"a.{ending}").status == 0
    assert (tmp_path / f"a.{ending}").stat().st_size > 0


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("FROM rulez", 'Did you mean "rules"'),
        ("FROM Sales", "That source's rows are in the view transactions."),
        ("SELECT confidense FROM rules", 'Candidate bindings: "confidence"'),
        ("FROM recomend(['tea'])", 'Did you mean "recommend"'),
        ("SELECT item::INT FROM items", "Could not convert"),
    ],
)
def test_a_mistake_in_a_query_is_named(sql, query, words):
    status, out, err = sql(query)
    assert (status, out) == (2, "")
    assert words in err


@pytest.mark.parametrize(
    "options", [["-o", "a.doc"], ["-o", "a.csv", "--format", "json"], ["-o", "no/a.csv"]]
)
def test_a_doubtful_destination_is_refused(sql, options):
    assert sql("SELECT 1", *options).status == 2
