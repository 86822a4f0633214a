"""`lodeflow serve`, and `prefect.yaml` with a worker, on one real server."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil

from tests.shop import HEADER, LODEFLOW, Shop, eventually, is_alive

SALE = HEADER + "1,tea,c1,2026-01-01,1,1\n"
COUNT = {"n": {"kind": "sql", "input": "sales", "query": "SELECT count(*) AS n FROM sales"}}
PREFECT = [sys.executable, "-m", "prefect", "--no-prompt"]


def client_of(api):
    """Prefect's own, which asks again when the server's SQLite is busy."""
    from prefect.client.orchestration import SyncPrefectClient

    return SyncPrefectClient(api)


def test_serve_and_a_worker_run_the_flows(shop, tmp_path, prefect_server):
    shop.settings["schedule"] = {"cron": "0 2 * * *", "timezone": "Asia/Tokyo", "on_arrival": True}
    shop.configure(COUNT)
    shop.deliver(SALE)
    log = tmp_path / "serve.log"
    with log.open("w") as output:
        command = [*LODEFLOW, "serve", "--port", "0"]
        serving = subprocess.Popen(command, cwd=shop.folder, stdout=output, stderr=output)
    try:
        eventually(lambda: "Ctrl-C stops" in log.read_text() or serving.poll() is not None)
        address = log.read_text().split("Prefect is at ")[1].split()[0]
        assert address.startswith("http://127.0.0.1:")
        assert (
            "<title>Prefect"
            in httpx.get(address, headers={"Accept": "text/html"}, follow_redirects=True).text
        )

        deploy_and_work(Shop(tmp_path / "other"), f"{address}/api")

        eventually((shop.folder / "data/warehouse.duckdb").exists)
        assert shop.sql("FROM steps.n") == [(1,)]
        with client_of(f"{address}/api") as client:
            planned = eventually(
                lambda: {
                    (run.expected_start_time.hour, run.expected_start_time.minute)
                    for run in client.read_flow_runs()
                    if run.auto_scheduled
                    and run.parameters["project"] == str(shop.folder)
                    and client.read_flow(run.flow_id).name == "lodeflow"
                }
            )
        assert planned == {(17, 0)}  # in UTC
        children = psutil.Process(serving.pid).children(recursive=True)
    finally:
        serving.send_signal(signal.SIGINT)
        status = serving.wait(60)
    assert status == 0, log.read_text()
    eventually(lambda: not any(map(is_alive, children)), 10)


def deploy_and_work(shop, api):
    shop.settings["retention"] = {"keep": 1}
    table = {"kind": "sql", "input": "sales", "query": "SELECT range AS x FROM range(9)"}
    scoring = {
        "points": table,
        "tiers": {"kind": "segments", "input": "points", "method": "gmm", "k": 2, "features": "x"},
        "placed": {"kind": "score", "input": "points", "model": "tiers"},
    }
    shop.configure(COUNT | scoring)
    shop.load(SALE).load(SALE + "2,jam,c1,2026-01-02,1,1\n").deliver(
        SALE + "3,tea,c1,2026-01-03,1,1\n"
    )
    shutil.copy(Path(__file__).parents[2] / "prefect.yaml", shop.folder)
    environment = os.environ | {"PREFECT_API_URL": api, "PWD": str(shop.folder)}

    def prefect(*arguments):
        subprocess.run([*PREFECT, *arguments], cwd=shop.folder, env=environment, check=True)

    prefect("work-pool", "create", "lodeflow", "--type", "process")
    prefect("deploy", "--all")
    with client_of(api) as client:
        deployed = {d.name: d.id for d in client.read_deployments() if d.work_pool_name}
        assert deployed.keys() == {"nightly", "ingest", "score", "housekeeping"}
        runs = [client.create_flow_run_from_deployment(id) for id in deployed.values()]
        prefect("worker", "start", "--pool", "lodeflow", "--run-once")
        assert [client.read_flow_run(run.id).state_name for run in runs] == ["Completed"] * 4
    assert shop.sql("FROM steps.n") == [(3,)]
    assert shop.sql("FROM versions WHERE step = 'n' AND version = 1") == []


def test_a_missing_or_wrong_schedule_is_named(shop, cli):
    assert "has no schedule" in cli("serve", "--project", shop.folder).err
    for schedule, message in [
        ("at night", '"at night" is no cron line'),
        ({"cron": "0 2 * * *", "timezone": "Europe/Londres"}, 'Did you mean "Europe/London"?'),
    ]:
        shop.settings["schedule"] = schedule
        shop.configure()
        status, _, err = cli("serve", "--project", shop.folder)
        assert (status, message in err) == (2, True), err
