"""What an analyst sees in data/warehouse.duckdb."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import duckdb
import pytest

from lodeflow.store import files
from lodeflow.store.database import Database
from tests.shop import HEADER, Shop

CONTRACT = {
    "transactions": "source basket item label customer occurred_at quantity amount",
    "events": "source entity occurred_at position item",
    "itemsets": "step version items length support_count support",
    "rules": "step version antecedent consequent support_count support confidence lift",
    "sequences": "step version pattern length size support_count support",
    "segments": "step version entity segment",
    "predictions": "step version entity prediction score",
    "model_metrics": "step version model split metric value",
    "versions": "step version created_at is_current",
    "runs": "run started_at step state seconds",
    "loads": "source file rows_read rows_loaded rows_duplicate rows_rejected",
    "rejects": "source file line reason raw",
}
SALES = HEADER + "1,tea,,2026-01-01,1,1\n1,jam,,2026-01-01,1,1\n2,tea,,2026-01-01,1,1\n"


def mine(shop, min_count):
    shop.configure({"pairs": {"kind": "rules", "input": "sales", "min_count": min_count}})
    shop.deliver(SALES)
    return shop.update()


def ask(folder, query):
    with duckdb.connect(folder / "data/warehouse.duckdb", read_only=True) as connection:
        return connection.sql(query).fetchall()


@contextmanager
def analyst(shop):
    """Another process with the warehouse open for writing, which at last saves a table."""
    code = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read();"
        "c.sql('CREATE TABLE mine AS SELECT count(*) AS n FROM itemsets'); c.close()"
    )
    command = [sys.executable, "-c", code, shop.folder / "data/warehouse.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield


def test_every_view_of_the_contract_is_there_even_when_empty(shop):
    mine(shop, 1)
    for view, names in CONTRACT.items():
        columns = [row[0] for row in ask(shop.folder, f"DESCRIBE {view}")]
        assert set(names.split()) <= set(columns), view
        if names.startswith("step"):
            assert columns[:2] == ["step", "version"]
        assert ask(shop.folder, f"FROM {view}") == shop.sql(f"FROM {view}")


def test_views_show_the_current_version_and_history_all(shop):
    for min_count in (1, 2, 1):
        mine(shop, min_count)
    counts = "SELECT version, count(*) FROM {} GROUP BY 1 ORDER BY 1"
    assert ask(shop.folder, counts.format("itemsets")) == [(1, 3)]
    assert ask(shop.folder, counts.format("history.itemsets")) == [(1, 3), (2, 1)]
    assert ask(shop.folder, "SELECT version, is_current FROM versions WHERE step = 'pairs'") == [
        (1, True),
        (2, False),
    ]
    assert ask(shop.folder, "SELECT state FROM runs WHERE step = 'pairs'") == [
        ("done",),
        ("done",),
        ("reused",),
    ]
    assert len(list((shop.folder / "data/catalogs").glob("*.duckdb"))) == 1


def test_a_manifest_has_lineage_and_true_checksums(shop):
    mine(shop, 1)
    folder = shop.folder / "data/artifacts/pairs/1"
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["inputs"], manifest["parameters"]["min_count"]) == (
        {"input": "loads/sales/1"},
        1,
    )
    assert manifest["checksums"] == {
        path.name: files.checksum(path) for path in folder.glob("*.parquet")
    }


def test_an_open_warehouse_blocks_nothing_and_loses_nothing(shop):
    mine(shop, 1)
    with analyst(shop):
        assert shop.sql("SELECT count(*) FROM itemsets") == [(3,)]
        assert mine(shop, 2).notes == []
        assert ask(shop.folder, "SELECT count(*) FROM itemsets") == [(1,)]
    (note,) = shop.update().notes
    assert "data/catalogs/1.duckdb" in note
    with duckdb.connect(shop.folder / "data/catalogs/1.duckdb") as kept:
        assert kept.sql("FROM mine").fetchall() == [(3,)]


@pytest.mark.parametrize("keeps_links", [True, False])
def test_a_project_can_be_copied_anywhere(tmp_path, keeps_links):
    first, second = Shop(tmp_path / "first"), Shop(tmp_path / "k=auto/it's [a] *shop")
    mine(first, 1)
    shutil.copytree(first.folder, second.folder, symlinks=keeps_links, dirs_exist_ok=True)
    shutil.rmtree(first.folder)
    report = second.update()
    assert ({outcome.state for outcome in report.outcomes}, report.notes) == ({"unchanged"}, [])
    assert ask(second.folder, "SELECT step, version, count(*) FROM itemsets GROUP BY ALL") == [
        ("pairs", 1, 3)
    ]
    mine(second, 2)
    assert ask(second.folder, "SELECT count(*) FROM transactions") == [(3,)]


def test_ctrl_c_in_a_query_is_no_mere_failure():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])

    def ask_without_end(database):
        with database.relation("SELECT sum(hash(range)) FROM range(1_000_000_000_000)") as rows:
            timer.start()
            rows.fetchall()

    with Database() as database, pytest.raises(KeyboardInterrupt):
        ask_without_end(database)
    timer.join()
