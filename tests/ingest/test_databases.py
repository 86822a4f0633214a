"""Tables and queries in DuckDB, SQLite and a real PostgreSQL."""

import os
import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import duckdb
import psycopg
import pytest

import lodeflow as lf

CREATE = (
    'CREATE TABLE sales ("Order" TEXT, item TEXT, customer INT, date TIMESTAMP, quantity INT, '
    "price NUMERIC(9, 3))"
)
INSERT = "INSERT INTO sales VALUES ('{}', 'tea', NULL, '2026-01-15 09:30:00', 2, 1.125)"


@pytest.fixture
def postgres():
    if not (address := os.environ.get("LODEFLOW_TEST_POSTGRES")):
        pytest.skip(
            "LODEFLOW_TEST_POSTGRES does not name a PostgreSQL database; .ci/run starts one"
        )
    with psycopg.connect(address) as connection:
        connection.execute("DROP TABLE IF EXISTS sales")
    return address


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def database(request, shop):
    """The address of a database with one sale, and a function that runs a statement there."""
    is_server = request.param == "postgres"
    address = request.getfixturevalue("postgres") if is_server else "shop.db"
    driver = {"duckdb": duckdb, "sqlite": sqlite3, "postgres": psycopg}[request.param]

    def execute(statement):
        with closing(driver.connect(address if is_server else shop.folder / address)) as connection:
            connection.execute(statement)
            connection.commit()

    execute(CREATE)
    execute(INSERT.format("01"))
    return address, execute


@pytest.mark.parametrize("choice", [{"table": "sales"}, {"query": "SELECT * FROM sales;"}])
def test_a_database_loads_like_a_file(shop, database, choice):
    address, execute = database
    shop.configure(path=None, database=address, **choice)
    shop.update()
    assert shop.sql("SELECT basket, item, customer, occurred_at, amount FROM transactions") == [
        ("01", "tea", None, datetime(2026, 1, 15, 9, 30), Decimal("2.25"))
    ]
    assert shop.update().outcomes[0].state == "unchanged"
    execute(INSERT.format("02"))
    shop.update()
    assert shop.sql("SELECT basket FROM transactions ORDER BY 1") == [("01",), ("02",)]


@pytest.mark.parametrize("choice", [{"table": "sails"}, {"query": "DELETE FROM sales"}])
def test_a_wrong_table_or_a_write_is_refused(shop, database, choice):
    shop.configure(path=None, database=database[0], **choice)
    with pytest.raises(lf.LodeflowError, match=r"sources\.sales\.database: "):
        shop.update()


def test_the_password_comes_from_the_environment_and_is_stored_nowhere(shop, postgres, monkeypatch):
    password = os.environ["PGPASSWORD"]
    shop.configure(path=None, database=postgres, query="SELECT 1 AS a", kind="table", columns=None)
    shop.update()
    stored = [path.read_bytes() for path in shop.folder.rglob("*") if path.is_file()]
    assert not any(password.encode() in content for content in stored)

    monkeypatch.setenv("PGPASSWORD", "not-the-password")
    with pytest.raises(lf.LodeflowError, match="authentication failed") as refusal:
        shop.update()
    assert "not-the-password" not in str(refusal.value)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:s3cret@127.0.0.1/shop",
        "postgresql://127.0.0.1/shop?password=s3cret",
        "postgresql://me:s3cret#/@127.0.0.1/shop",
        "host=127.0.0.1 password=s3cret",
    ],
)
def test_a_password_in_the_address_is_refused_and_not_repeated(shop, address):
    shop.configure(path=None, database=address, table="sales")
    with pytest.raises(lf.LodeflowError, match="PGPASSWORD") as refusal:
        shop.update()
    assert "s3cret" not in str(refusal.value)
