"""`lodeflow run`, through a real Prefect server."""

import json
import os
import subprocess

import httpx
import pytest

from tests.shop import HEADER, LODEFLOW, flow_runs, purchases

STEPS = {
    "pairs": {"kind": "rules", "input": "sales", "min_support": 0.05},
    "journeys": {"kind": "sequences", "input": "sales", "min_support": 0.5, "max_length": 2},
    "customers": {"kind": "features", "input": "sales"},
    "history": {"kind": "features", "input": "sales", "label": {"churn": "28d"}},
    "churn": {"kind": "svm", "input": "history", "target": "churn"},
    "at_risk": {"kind": "score", "input": "customers", "model": "churn"},
}
LAST_RUN = (
    "SELECT step, state FROM runs WHERE run = (SELECT max(run) FROM runs) AND state <> 'unchanged'"
)


def changed(step, **settings):
    return STEPS | {step: STEPS[step] | settings}


@pytest.fixture
def stocked(shop):
    shop.configure(STEPS)
    shop.deliver(purchases())
    return shop


def states(cli, shop):
    rows = json.loads(cli("status", "--project", shop.folder, "--format", "json").out)
    return {row["step"]: row["state"] for row in rows if row["state"] != "current"}


def test_only_what_changed_runs_again(stocked, run, cli):
    status, out, _ = run()
    assert status == 0
    assert "100% of baskets with tea also hold milk" in out
    assert dict(stocked.sql(LAST_RUN)) == dict.fromkeys(["sales", *STEPS], "done")

    assert "no new version" in run().out
    assert stocked.sql("SELECT max(version) FROM versions") == [(1,)]

    stocked.configure(changed("pairs", min_support=0.1))
    run()
    assert stocked.sql(LAST_RUN) == [("pairs", "done")]

    stocked.configure(changed("history", label={"churn": "21d"}))
    assert states(cli, stocked) == dict.fromkeys(["pairs", "history", "churn", "at_risk"], "due")
    run()
    assert dict(stocked.sql(LAST_RUN)) == {
        "pairs": "reused",
        "history": "done",
        "churn": "done",
        "at_risk": "done",
    }


def test_a_named_step_brings_only_what_it_needs(stocked, run):
    run("churn")
    assert [step for step, _ in stocked.sql(LAST_RUN)] == ["sales", "history", "churn"]
    status, _, err = run("chrun")
    assert (status, err.strip()) == (2, 'There is no source or step "chrun". Did you mean "churn"?')


def test_scoring_alone_loads_the_new_data_and_trains_nothing(stocked, run):
    sales = purchases()
    stocked.deliver(sales.filter(sales["Date"].dt.month() < 8))
    assert "has not been trained yet" in run("--only", "score").err
    run("at_risk")
    stocked.deliver(sales)
    assert run("--only", "score").status == 0
    assert dict(stocked.sql(LAST_RUN)) == dict.fromkeys(["sales", "customers", "at_risk"], "done")


def test_a_failed_step_keeps_its_version_and_stops_only_its_dependants(stocked, run, cli):
    run()
    broken = changed("history", label={"churn": "28d", "cutoffs": ["2020-01-01", "2021-01-01"]})
    stocked.configure(broken | {"pairs": STEPS["pairs"] | {"min_support": 0.1}})
    status, _, err = run()
    assert status == 1
    assert "history failed: The data runs from 2026-01-01" in err
    assert dict(stocked.sql(LAST_RUN)) == {
        "pairs": "done",
        "history": "failed",
        "churn": "skipped",
        "at_risk": "skipped",
    }
    assert stocked.sql("SELECT DISTINCT version FROM predictions") == [(1,)]
    assert states(cli, stocked) == dict.fromkeys(["history", "churn", "at_risk"], "stale")
    stocked.configure(STEPS)
    assert (run().status, states(cli, stocked)) == (0, {})


def test_a_bad_load_exits_2_and_replaces_nothing(stocked, run):
    run("pairs")
    stocked.deliver(HEADER + "9,tea,,soon,1,1\n", "bad.csv")
    status, _, err = run("pairs")
    assert status == 2
    assert "bad.csv, line 2: Date: not a date: soon" in err
    assert stocked.sql("SELECT max(version) FROM versions") == [(1,)]


def test_a_model_waits_for_enough_history(stocked, run, cli):
    stocked.deliver(purchases(days=40))
    status, _, err = run()
    assert status == 0
    assert "churn waiting: The data is too short" in err
    assert states(cli, stocked) == {"churn": "waiting", "at_risk": "due"}


def test_groceries_gives_the_published_counts(shop, run, public_data):
    step = {"kind": "rules", "input": "sales", "min_support": 0.001, "min_confidence": 0.5}
    shop.configure(
        {"pairs": step},
        kind="baskets",
        columns=None,
        path=str(public_data / "baskets/groceries.csv"),
    )
    assert run().status == 0
    assert shop.sql("SELECT (SELECT count(*) FROM itemsets), count(*) FROM rules") == [
        (13_492, 5_668)
    ]


def test_a_server_that_does_not_answer_is_named(stocked):
    environment = os.environ | {
        "PREFECT_API_URL": "http://127.0.0.1:1/api",
        "PREFECT_CLIENT_MAX_RETRIES": "0",
    }
    reply = subprocess.run(
        [*LODEFLOW, "run"], cwd=stocked.folder, env=environment, capture_output=True, text=True
    )
    assert reply.returncode == 2
    assert "http://127.0.0.1:1/api does not answer" in reply.stderr


def test_the_embedded_server_records_every_task(stocked, prefect_server):
    # It shares its database with the tests' server, through which the records can be read.
    subprocess.run([*LODEFLOW, "run", "customers"], cwd=stocked.folder, check=True)
    (flow_run,) = flow_runs(prefect_server, stocked)
    assert flow_run["state_name"] == "Completed"
    tasks = httpx.post(
        f"{prefect_server}/task_runs/filter", json={"flow_runs": {"id": {"any_": [flow_run["id"]]}}}
    ).json()
    assert {task["name"]: task["state_name"] for task in tasks} == dict.fromkeys(
        ["sales", "customers", "publish"], "Completed"
    )
    (own,) = (task["id"] for task in tasks if task["name"] == "customers")
    for kind, field in (("logs", "message"), ("artifacts", "data")):
        only = {kind: {"task_run_id": {"any_": [own]}}}
        found = httpx.post(f"{prefect_server}/{kind}/filter", json=only).json()
        assert any("Version 1: 300 customers" in entry[field] for entry in found), kind
