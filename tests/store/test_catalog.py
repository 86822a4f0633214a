"""The catalog's comments, its manual, its clients, and what it costs to publish."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest

import lodeflow as lf
from lodeflow.store import documents
from lodeflow.store.catalog import publish_catalog
from lodeflow.store.store import Store
from tests.shop import Shop
from tests.store.conftest import lines

ROOT = Path(__file__).parents[2]
MANUAL = ROOT / "docs/sql.md"
EXAMPLES = sorted(ROOT.glob("sql/examples/*.sql"))
RECORDS = ("FROM versions", "FROM runs", "FROM history.rules")
CLIENT = """
import duckdb, json, sys
connection = duckdb.connect(sys.argv[1], read_only=True)
for query in json.load(sys.stdin):
    print(connection.sql(query).fetchall())
"""


def connect(folder):
    return duckdb.connect(folder / "data/warehouse.duckdb", read_only=True)


@pytest.fixture
def copy(tea_shop, tmp_path):
    shop = Shop(tmp_path / "copy")
    shutil.copytree(tea_shop.folder, shop.folder, symlinks=True, dirs_exist_ok=True)
    shop.update()
    return shop


def test_every_view_column_and_macro_has_a_comment(demo_project):
    with connect(demo_project) as connection:
        uncommented = connection.sql("""
            SELECT view_name FROM duckdb_views() WHERE NOT internal AND coalesce(comment, '') = ''
            UNION ALL SELECT table_name FROM duckdb_tables() WHERE coalesce(comment, '') = ''
            UNION ALL SELECT concat_ws('.', schema_name, table_name, column_name)
                FROM duckdb_columns() WHERE NOT internal AND comment IS NULL
            UNION ALL SELECT function_name FROM duckdb_functions()
                WHERE NOT internal AND schema_name = 'main' AND comment IS NULL
        """).fetchall()
    assert uncommented == []


def test_a_view_has_every_column_that_its_declaration_has(tea_shop):
    with duckdb.connect() as declared, connect(tea_shop.folder) as published:
        for path in ROOT.glob("sql/views/*.sql"):
            declared.execute(path.read_text("utf-8"))
            shape = f"SELECT column_name, column_type FROM (DESCRIBE {path.stem})"
            assert published.sql(shape).fetchall() == declared.sql(shape).fetchall()


def test_the_manual_has_the_catalogs_views_columns_and_macros(tea_shop):
    manual = MANUAL.read_text("utf-8")
    views, macros = (
        manual.split(f"\n## {title}\n")[1].split("\n## ")[0] for title in ("Views", "Macros")
    )
    documented = {
        name: re.findall(r"`(\w+)`", columns)
        for name, columns in re.findall(r"(?m)^\| `(\w+)` \|.*\| (.*) \|$", views)
    }
    with connect(tea_shop.folder) as connection:
        real = {}
        for (name,) in connection.sql("SHOW TABLES").fetchall():
            columns = connection.sql(f"FROM {name}").columns
            real[name] = columns[2:] if columns[:2] == ["step", "version"] else columns
        signatures = connection.sql(
            "SELECT function_name, parameters FROM duckdb_functions() "
            "WHERE NOT internal AND schema_name = 'main'"
        ).fetchall()
    for name, columns in documented.items():
        documented[name] = real[columns[0]] if len(columns) == 1 else columns  # "as `rules`"
    assert documented == real
    calls = re.findall(r"(?m)^\| `(\w+)\((.*?)\)`", macros)
    assert {name: given.split(", ") for name, given in calls} == dict(signatures)
    assert re.findall(r"\(\.\./sql/examples/(.*?)\)", manual) == [path.name for path in EXAMPLES]


def test_the_manuals_queries_and_the_examples_have_answers_on_the_demo(demo_project):
    blocks = re.findall(r"(?s)```sql\n(.*?)```", MANUAL.read_text("utf-8"))
    queries = [query for block in blocks for query in block.split(";\n") if query.strip()]
    with lf.open(demo_project).snapshot() as snapshot:
        answers = {path.stem: snapshot.sql(path.read_text("utf-8")) for path in EXAMPLES}
        answers |= {query: snapshot.sql(query) for query in queries}
    assert [name for name, answer in answers.items() if answer.is_empty()] == []
    assert answers["basket_suggestions"]["label"][0] == "LAYER CAKE MIX"
    assert answers["segment_worth"]["revenue_share"].sum() == pytest.approx(1)
    assert answers["customers_to_call"]["revenue_at_risk"].null_count() == 0


def test_a_duckdb_1_client_sees_the_same(tea_shop, cli, tmp_path):
    if not (old := os.environ.get("LODEFLOW_OLD_DUCKDB")):
        pytest.skip("LODEFLOW_OLD_DUCKDB does not name a folder with DuckDB 1.x installed in it")
    cli("export", "-o", tmp_path / "shop.duckdb", "--history", "--project", tea_shop.folder)
    with connect(tea_shop.folder) as connection:
        views = connection.sql("SELECT schema || '.' || name FROM (SHOW ALL TABLES)").fetchall()
        queries = [f"FROM {view} ORDER BY ALL" for (view,) in views if view != "internal.layouts"]
        queries += [
            "FROM rules_for('milk')",
            "FROM recommend(['J'])",
            "FROM next_items(['J'])",
            "FROM next_items([['J'], ['T']])",
            "FROM rule_trend('T', ['J'])",
            "FROM customer('ann')",
            "FROM rule_changes('pairs', old_version := 2, new_version := 1)",
            "FROM sequence_changes('journeys')",
            *(
                f"FROM {kind}_changes('pairs') LIMIT 0"
                for kind in ("segment", "prediction", "metric")
            ),
            "SELECT comment FROM duckdb_columns() WHERE table_name = 'loads'",
        ]
        expected = [str(connection.sql(query).fetchall()) for query in queries]
    for file in (tea_shop.folder / "data/warehouse.duckdb", tmp_path / "shop.duckdb"):
        done = subprocess.run(
            [sys.executable, "-c", CLIENT + "assert duckdb.__version__ < '2'", file],
            input=json.dumps(queries),
            env={"PYTHONPATH": old, "PYTHONUTF8": "1"},
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
        )
        assert (done.stderr, done.stdout.splitlines()) == ("", expected)


def test_no_old_record_is_read_again_and_a_rebuilt_catalog_is_the_same(copy, monkeypatch):
    store, read, opened = Store(copy.folder / "data"), documents.read, []
    state = store.state()
    with monkeypatch.context() as patch:
        patch.setattr(documents, "read", lambda kind, path: opened.append(path) or read(kind, path))
        for manifest in store.root.rglob("manifest.json"):
            manifest.touch()  # so that no cache of this process hides a reading
        carried = list(map(copy.sql, RECORDS))
        assert opened == []
        publish_catalog(store, state)
    current = {store.root / id / "manifest.json" for id in state.current.values()}
    assert set(opened) == {*current, store.root / "runs/3.json"}

    (own,) = (store.root / "catalogs/readers").iterdir()
    own.write_bytes(b"damaged")
    assert list(map(copy.sql, RECORDS)) == carried
    shutil.rmtree(store.root / "catalogs")
    assert list(map(copy.sql, RECORDS)) == carried
    publish_catalog(store, state)
    with connect(copy.folder) as connection:
        assert [connection.sql(query).fetchall() for query in RECORDS] == carried


def test_a_warehouse_that_is_no_database_is_nobodys_work(copy):
    (copy.folder / "data/warehouse.duckdb").write_bytes(b"damaged" * 100)
    assert copy.update().notes == []
    assert len(list(copy.folder.glob("data/catalogs/*.duckdb"))) == 1


def test_versions_follow_the_state(copy):
    store = Store(copy.folder / "data")
    state, first, second = store.state(), "artifacts/pairs/1", "artifacts/pairs/2"
    marks = "SELECT version, is_current, is_previous, is_pinned FROM versions WHERE step = 'pairs'"
    assert copy.sql(marks) == [(1, False, True, False), (2, True, False, False)]
    state.pins["pairs"] = state.current["pairs"] = first
    state.kept.remove(second)
    store.save(state)
    shutil.rmtree(store.root / second)
    for _ in ("before it is published", "and after"):
        assert copy.sql(marks) == [(1, True, False, True)]
        assert copy.sql("SELECT DISTINCT version FROM history.rules") == [(1,)]
        publish_catalog(store, state)


def test_a_query_of_some_versions_opens_no_other(copy):
    copy.load(lines((8, "cat", "TM")), "last.csv")
    (copy.folder / "data/artifacts/pairs/2/rules.parquet").write_text("damaged")
    assert copy.sql("SELECT count(*) FROM history.rules WHERE version = 3") == [(2,)]
    assert len(copy.sql("FROM rule_changes('pairs', old_version := 1)")) == 3


def test_a_damaged_file_stops_only_the_queries_that_need_it(copy):
    store = Store(copy.folder / "data")
    (store.root / "artifacts/pairs/2/rules.parquet").unlink()
    publish_catalog(store, store.state())
    assert copy.sql("SELECT count(*) FROM itemsets") == [(5,)]
    with pytest.raises(lf.LodeflowError, match=r"2/rules\.parquet.*lodeflow verify"):
        copy.sql("SELECT count(*) FROM rules")


def test_a_snapshot_stays_as_it_was_for_any_thread(copy):
    warehouse, baskets = (
        lf.open(copy.folder),
        "SELECT max(basket) FROM transactions WHERE item = $item",
    )
    stamp = warehouse.stamp()
    with warehouse.snapshot() as snapshot, ThreadPoolExecutor(2) as pool:
        copy.load(lines((8, "cat", "TM")), "last.csv")
        seen = pool.map(lambda item: snapshot.sql(baskets, {"item": item}).item(), "TMJ")
        assert list(seen) == ["6", "7", "2"]
    assert warehouse.sql(baskets, {"item": "T"}).item() == "8"
    assert warehouse.stamp() != stamp
