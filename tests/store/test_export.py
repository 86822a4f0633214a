import csv
import shutil

import duckdb
import fastexcel
import polars as pl
import pytest

from lodeflow.store import sheets


@pytest.fixture
def export(tea_shop, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: cli("export", *arguments, "--project", tea_shop.folder)


def test_a_database_stands_alone_with_its_comments_and_macros(tea_shop, cli, tmp_path):
    project = shutil.copytree(tea_shop.folder, tmp_path / "project", symlinks=True)
    cli("export", "-o", tmp_path / "shop.duckdb", "--history", "--project", project)
    shutil.rmtree(project)
    queries = [
        "FROM history.rules",
        "FROM steps.customers",
        "FROM customer('ann')",
        "FROM rule_changes('pairs')",
        "SELECT comment FROM duckdb_columns() WHERE table_name = 'transactions'",
    ]
    with duckdb.connect(
        tmp_path / "shop.duckdb", config={"enable_external_access": False}
    ) as alone:
        assert [alone.sql(query).fetchall() for query in queries] == list(
            map(tea_shop.sql, queries)
        )


def test_an_export_replaces_an_earlier_one_but_nobodys_work(export, tea_shop):
    assert export("rules", "customers", "-o", "a.duckdb").status == 0
    assert export("items", "-o", "a.duckdb").status == 0
    with duckdb.connect("a.duckdb") as connection:
        assert connection.sql("SHOW TABLES").fetchall() == [("items",)]
        connection.execute("CREATE TABLE mine AS SELECT 1")
    assert 'holds "mine"' in export("items", "-o", "a.duckdb").err
    assert "data folder" in export("-o", tea_shop.folder / "data/warehouse.duckdb").err


def test_a_folder_gets_a_file_for_each_view_with_rows(export, tea_shop, tmp_path):
    export("-o", "out")
    export("items", "-o", "out", "--format", "csv")
    assert pl.read_parquet("out/rules.parquet").rows() == tea_shop.sql("FROM rules")
    assert not (tmp_path / "out/events.parquet").exists()
    with (tmp_path / "out/items.csv").open() as file:
        labels = [row["label"] for row in csv.DictReader(file)]
    assert labels == ["Jam, red", "Milk", "Green tea", "'=1+1"]


def test_a_folders_other_files_are_never_replaced(export, tmp_path):
    arguments = ["-o", ".", "--format", "csv"]
    assert [export("rules", *arguments).status for _ in range(2)] == [0, 0]
    (tmp_path / "items.csv").write_text("mine")
    assert "not from an earlier export" in export(*arguments).err
    assert (tmp_path / "items.csv").read_text() == "mine"


def test_a_long_view_continues_on_further_sheets(export, tea_shop, monkeypatch):
    monkeypatch.setattr(sheets, "SHEET_ROWS", 6)
    assert "transactions, transactions (2)\n" in export("transactions", "-o", "a.xlsx").out
    book = fastexcel.read_excel("a.xlsx")
    rows = pl.concat(book.load_sheet(name).to_polars() for name in book.sheet_names)
    expected = tea_shop.sql("SELECT label, occurred_at, amount FROM transactions")
    assert sorted(rows.select("label", "occurred_at", "amount").rows()) == sorted(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Say where"),
        (["rulez", "-o", "a.xlsx"], 'Did you mean "rules"'),
        (["-o", "a.csv"], "holds one view"),
        (["-o", "a.doc"], "end the name in"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(export, tmp_path, arguments, message):
    status, _, err = export(*arguments)
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert message in err
