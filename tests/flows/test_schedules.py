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
        query = {
            "flows": {"name": {"any_": ["lodeflow"]}},
            "deployments": {"name": {"like_": "shop-"}},
        }
        planned = eventually(
            lambda: [
                run["expected_start_time"]
                for run in httpx.post(f"{address}/api/flow_runs/filter", json=query).json()
                if run["auto_scheduled"]
            ]
        )
        assert {time[11:16] for time in planned} == {"17:00"}
        children = psutil.Process(serving.pid).children(recursive=True)
    finally:
        serving.send_signal(signal.SIGINT)
        status = serving.wait(60)
    assert status == 0, log.read_text()
    eventually(lambda: not any(map(is_alive, children)), 10)


def deploy_and_work(shop, api):
    shop.settings["retention"] = {"keep": 1}
    shop.configure(COUNT)
    shop.load(SALE).load(SALE + "2,jam,c1,2026-01-02,1,1\n").deliver(
        SALE + "3,tea,c1,2026-01-03,1,1\n"
    )
    shutil.copy(Path(__file__).parents[2] / "prefect.yaml", shop.folder)
    environment = os.environ | {"PREFECT_API_URL": api, "PWD": str(shop.folder)}

    def prefect(*arguments):
        subprocess.run([*PREFECT, *arguments], cwd=shop.folder, env=environment, check=True)

    prefect("work-pool", "create", "lodeflow", "--type", "process")
    prefect("deploy", "--all")
    only = {"work_pools": {"name": {"any_": ["lodeflow"]}}}
    deployed = {
        d["name"]: d["id"] for d in httpx.post(f"{api}/deployments/filter", json=only).json()
    }
    assert deployed.keys() == {"nightly", "ingest", "score", "housekeeping"}
    runs = [
        httpx.post(f"{api}/deployments/{deployed[name]}/create_flow_run", json={}).json()["id"]
        for name in ("nightly", "housekeeping")
    ]
    prefect("worker", "start", "--pool", "lodeflow", "--run-once")
    assert [httpx.get(f"{api}/flow_runs/{id}").json()["state_name"] for id in runs] == [
        "Completed"
    ] * 2
    assert shop.sql("FROM steps.n") == [(3,)]
    assert shop.sql("FROM versions WHERE version = 1") == []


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
