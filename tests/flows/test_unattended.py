"""Retries, alerts, and runs that meet each other or are stopped."""

import json
import os
import random
import signal
import sqlite3
import subprocess
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Barrier, Thread

import duckdb
import psutil
import pytest

from lodeflow import threads
from lodeflow.errors import PassingError
from lodeflow.ingest import databases
from lodeflow.project import Project
from lodeflow.steps.job import Job
from tests.shop import HEADER, LODEFLOW, SALES_COLUMNS, eventually, flow_runs, is_alive, purchases

SALE = HEADER + "1,tea,c1,2026-01-01,1,1\n"
COUNT = {"kind": "sql", "input": "sales", "query": "SELECT count(*) AS n FROM sales"}
ENDLESS = COUNT | {"query": "SELECT sum(hash(range)) AS n FROM range(1_000_000_000_000)"}


@pytest.fixture
def webhook(shop, monkeypatch):
    """The messages that the shop's webhook receives."""
    messages = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        Thread(target=server.serve_forever, args=[0.05]).start()
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}/secret")
        shop.settings["on_failure"] = {"webhook": "$HOOK"}
        yield messages
        server.shutdown()


def start(shop, server=None):
    return subprocess.Popen(
        [*LODEFLOW, "run"],
        cwd=shop.folder,
        env=os.environ | ({"PREFECT_API_URL": server} if server else {}),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def hear(process, words):
    assert any(line.startswith(words) for line in process.stderr), words


def test_a_bad_file_stops_only_its_own_source_and_the_webhook_hears_once(shop, run, webhook):
    sales = {"kind": "transactions", "columns": SALES_COLUMNS}
    sources = {name: sales | {"path": f"data/inbox/{name}*"} for name in ("sales", "web")}
    config = shop.folder / "lodeflow.yaml"
    config.write_text(json.dumps({"sources": sources, "steps": {"n": COUNT}} | shop.settings))
    shop.deliver(SALE, "sales.csv"), shop.deliver(SALE, "web.csv")
    assert (run().status, webhook) == (0, [])

    shop.deliver(SALE.replace("1,tea", "2,jam"), "sales 2.csv")
    shop.deliver(SALE.replace("Item", "Thing"), "web <!channel>.csv")
    assert run().status == 2
    assert shop.sql("FROM steps.n") == [(2,)]
    (message,) = webhook
    assert (message["run"], [failed["step"] for failed in message["failures"]]) == (2, ["web"])
    assert "web &lt;!channel&gt;.csv" in message["text"]

    config.write_text(config.read_text().replace('"sql"', '"sequel"'))
    assert run().status == 2
    assert 'there is no kind "sequel"' in webhook[1]["error"]


def test_prefect_hears_of_a_wait_as_no_failure_and_of_ours_without_a_traceback(
    shop, run, prefect_server, caplog
):
    young = {"kind": "features", "input": "sales", "label": {"churn": "28d"}}
    shop.configure({"young": young, "wrong": COUNT | {"query": "SELECT nothing"}})
    shop.deliver(SALE)
    assert run().status
    assert shop.sql("SELECT state FROM runs WHERE step = 'young'") == [("waiting",)]
    assert "Finished in state Waiting(" in caplog.text
    assert "RunFailedError('wrong: " in caplog.text
    assert "Traceback" not in caplog.text


def test_a_locked_database_is_retried_and_bad_input_is_not(shop, run, monkeypatch):
    shop.settings["retry_after"] = ["0s", "0s"]
    shop.configure(path=None, database="till.db", table="lines", kind="table", columns=None)
    holder = sqlite3.connect(shop.folder / "till.db", isolation_level=None, check_same_thread=False)
    holder.executescript("CREATE TABLE lines AS SELECT 1 AS id; BEGIN EXCLUSIVE")
    export, connect, tries = databases.export, sqlite3.connect, []
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, timeout=0))

    def counted_export(*arguments, **options):
        tries.append(True)
        return export(*arguments, **options)

    monkeypatch.setattr(databases, "export", counted_export)
    status, _, err = run()
    assert (status, "database is locked" in err) == (1, True)

    def unlock_after_a_failure(*arguments, **options):
        try:
            return counted_export(*arguments, **options)
        except PassingError:
            if "header_only" not in options:
                holder.execute("COMMIT")
            raise

    monkeypatch.setattr(databases, "export", unlock_after_a_failure)
    assert run().status == 0

    holder.execute("DROP TABLE lines")
    tries.clear()
    assert (run().status, len(tries)) == (2, 1)


@pytest.mark.skipif(threads.thread_count() < 2, reason="it takes two cores")
def test_independent_steps_run_side_by_side_but_no_more_than_the_threads(shop, run, monkeypatch):
    shop.settings["threads"] = 2
    shop.configure(dict.fromkeys("abcd", COUNT))
    shop.deliver(SALE)
    work, pair, running, most = Job.run, Barrier(2, timeout=60), set(), []

    def in_pairs(job):
        running.add(job.name)
        pair.wait()
        most.append(len(running))
        result = work(job)
        running.remove(job.name)
        return result

    monkeypatch.setattr(Job, "run", in_pairs)
    assert (run().status, max(most)) == (0, 2)


def test_a_second_run_waits_and_ctrl_c_stops_at_once(shop, prefect_server):
    shop.configure({"n": COUNT})
    shop.load(SALE).configure({"n": ENDLESS})
    with Project(shop.folder).store.lock():
        second = start(shop, prefect_server)
        hear(second, "Waiting for another run")
    with second:
        hear(second, "n ...")
        second.send_signal(signal.SIGINT)
        assert (second.wait(60), "Interrupted" in second.stderr.read()) == (130, True)
    assert [run["state_name"] for run in flow_runs(prefect_server, shop)] == ["Cancelled"]
    assert shop.sql("FROM steps.n") == [(1,)]


def test_the_next_run_tells_prefect_of_one_that_was_killed(shop, run, prefect_server):
    shop.load(SALE).configure({"n": ENDLESS})
    with start(shop, prefect_server) as killed:
        hear(killed, "n ...")
        killed.kill()
    shop.configure({"n": COUNT})
    assert run().status == 0
    found = [(run["name"], run["state_name"]) for run in flow_runs(prefect_server, shop)]
    assert found == [("shop-2", "Completed"), ("shop-2", "Crashed")]


def test_runs_killed_at_random_leave_whole_results_and_no_server(shop, prefect_server):
    pairs = {"kind": "rules", "input": "sales", "min_support": 0.05}
    shop.configure({"pairs": pairs, "n": COUNT})
    sales, draw = purchases(), random.Random(0)
    shop.load(sales.head(1000)).deliver(sales)
    for server in (prefect_server, prefect_server, None):
        shop.configure({"pairs": pairs | {"min_support": draw.uniform(0.01, 0.05)}, "n": COUNT})
        with start(shop, server) as killed:
            hear(killed, ("sales ...", "pairs ..."))
            children = psutil.Process(killed.pid).children()
            time.sleep(draw.uniform(0, 1))
            killed.kill()
        with duckdb.connect(shop.folder / "data/warehouse.duckdb", read_only=True) as warehouse:
            whole = "SELECT n = (SELECT count(*) FROM transactions) FROM steps.n"
            assert warehouse.sql(whole).fetchall() == [(True,)]
    assert children
    eventually(lambda: not any(map(is_alive, children)))
    shop.update()
    assert shop.sql("FROM steps.n") == [(len(sales),)]
    assert not (shop.folder / "data/scratch").exists()
