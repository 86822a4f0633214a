"""A generated chain: what was planted is found, in memory, in partitions and on Dask alike."""

import os
import signal
import socket
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import lodeflow as lf
from benchmarks.purchases import COLUMNS, JOURNEYS, RULES, Chain
from lodeflow.config.resources import Executor, Resources
from lodeflow.project import Project
from lodeflow.run import start_run
from lodeflow.steps import partitions, score
from lodeflow.work import perform
from tests.shop import Shop, purchases

CHAIN = Chain(150_000)
MINING = {"input": "sales", "max_length": 3}
STEPS = {
    "pairs": {"kind": "rules", "min_support": 0.002, "holdout": "28d", "method": "levelwise"}
    | MINING,
    "daily": {"kind": "rules", "min_support": 0.01, "by": "weekday"} | MINING,
    "journeys": {"kind": "sequences", "min_support": 0.035, "max_gap": "31d", "method": "levelwise"}
    | MINING,
    "customers": {"kind": "features", "input": "sales"},
}
TABLES = ("loads", "itemsets", "rules", "sequences", "sequence_rules", "steps.customers")


def stocked(folder, steps=STEPS, **settings):
    shop = Shop(folder)
    shop.settings |= settings
    shop.configure(steps, columns=COLUMNS)
    weeks = list(CHAIN.weeks())
    for third in range(3):
        shop.deliver(pl.concat(weeks[18 * third : 18 * (third + 1)]), f"{third}.csv")
    return shop


def results(shop):
    order = {"rules": "step", "itemsets": "step"}
    with_rows = {table: lf.open(shop.folder).sql(f"FROM {table}") for table in TABLES}
    return {
        table: (rows.sort(order[table], maintain_order=True) if table in order else rows)
        .drop("loaded_at", strict=False)
        .rows()
        for table, rows in with_rows.items()
    }


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    features = ["recency_days", "frequency", "basket_size"]
    tiers = {"kind": "segments", "input": "customers", "k": 4, "features": features}
    shop = stocked(tmp_path_factory.mktemp("alone"), STEPS | {"tiers": tiers})
    shop.update()
    return shop


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "memory_limit": "4GB"}
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(**options, **quiet) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_the_same_seed_gives_the_same_purchases_and_another_others():
    first, again, other = (next(Chain(20_000, seed).weeks()) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_the_planted_rules_are_found_and_no_others_stand_out(alone):
    best = alone.sql(
        "SELECT antecedent, consequent, confidence FROM rules WHERE step = 'pairs' AND rank NOTNULL"
    )
    found = {(tuple(left), right): confidence for left, (right,), confidence in best}
    for rule in RULES:
        assert found[rule.antecedent, rule.consequent] == pytest.approx(rule.confidence, abs=0.08)
    families = [{*rule.antecedent, rule.consequent} for rule in RULES]
    assert all(any({*left, right} <= family for family in families) for left, right in found)


def test_the_planted_journeys_are_found_with_their_pace(alone):
    best = alone.sql("SELECT flatten(pattern), wait_median FROM sequences WHERE rank NOTNULL")
    found = {tuple(items): wait for items, wait in best}
    for journey in JOURNEYS:
        assert found[journey.items] == journey.days_apart
    assert all(any(set(items) <= set(journey.items) for journey in JOURNEYS) for items in found)


def test_the_planted_segments_are_found(alone):
    found = lf.open(alone.folder).sql("SELECT entity AS customer, segment FROM segments")
    both = found.join(CHAIN.customers(), on="customer")
    assert adjusted_rand_score(both["planted"], both["segment"]) > 0.8


def test_partitions_on_disk_give_the_same_rows(alone, tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "lines_in_memory", lambda: 90_000)
    shop = stocked(tmp_path, threads=2)
    shop.update()
    assert results(shop) == results(alone)


def test_fractional_times_are_on_one_clock_in_all_partitions(tmp_path, monkeypatch):
    sizes = {"a": 0.5, "b": 70.25, "c": 9000.5, "d": 1.5, "e": 300}
    events = "".join(f"{who},{at},tea\n{who},{at + 0.25},jam\n" for who, at in sizes.items())
    monkeypatch.setattr(partitions, "lines_in_memory", lambda: 4)
    shop = Shop(tmp_path)
    step = {"kind": "sequences", "input": "sales", "min_count": 5}
    shop.configure(
        {"steps": step}, kind="events", columns={"entity": "who", "time": "at", "item": "what"}
    )
    shop.load("who,at,what\n" + events)
    assert shop.sql("SELECT wait_q1, wait_q3 FROM sequences WHERE size = 2") == [(0.25, 0.25)]


def one_death_while_counting(scratch, obituary):
    from distributed import WorkerPlugin

    class OneDeath(WorkerPlugin):
        def transition(self, key, start, finish, **details):
            # Another step may be clearing its folder, and another worker may have died first.
            with suppress(FileNotFoundError, FileExistsError):
                if finish == "executing" and "_piece" in str(key) and any(scratch.glob("*/lines")):
                    obituary.touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)

    return OneDeath()


def test_dask_gives_the_same_rows_though_a_worker_is_killed(
    alone, client, tmp_path, cli, prefect_server
):
    shop = stocked(tmp_path, executor={"kind": "dask", "address": client.scheduler.address})
    obituary = tmp_path / "killed"
    client.register_plugin(one_death_while_counting(shop.folder / "data/scratch", obituary))
    reply = cli("run", "--project", shop.folder)
    assert reply.status == 0, reply
    assert obituary.exists()
    assert results(shop) == results(alone)


def set_rows_a_piece(rows):
    score.ROWS_AT_ONCE = rows


def test_tuning_and_scoring_are_spread_and_give_the_same_rows(client, tmp_path, monkeypatch):
    def tasks_done():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    steps = {
        "now": {"kind": "features", "input": "sales"},
        "then": {"kind": "features", "input": "sales", "label": {"churn": "40d"}},
        "churn": {"kind": "svm", "input": "then", "target": "churn"},
        "at_risk": {"kind": "score", "input": "now", "model": "churn"},
    }
    here, there = Shop(tmp_path / "here"), Shop(tmp_path / "there")
    there.settings["executor"] = {"kind": "dask", "address": client.scheduler.address}
    for shop in (here, there):
        shop.configure(steps)
        shop.deliver(purchases(150))
    monkeypatch.setattr(score, "ROWS_AT_ONCE", 50)
    here.update()
    client.wait_for_workers(2)
    client.run(set_rows_a_piece, 50)
    pieces = {}
    with start_run(Project(there.folder)) as run:
        while orders := run.ready():
            run.begin(order := orders[0])
            before = tasks_done()
            run.finish(order.name, client.submit(perform, order).result().id)
            pieces[order.name] = tasks_done() - before - 1
        run.publish()
    assert pieces["churn"] > 1
    assert pieces["at_risk"] > 1
    for table in ("model_tuning", "model_metrics", "predictions"):
        assert there.sql(f"FROM {table}") == here.sql(f"FROM {table}") != []


def set_version(version):
    lf.__version__ = version


def test_a_worker_with_another_version_is_reported_before_any_work(
    client, tmp_path, cli, prefect_server
):
    client.wait_for_workers(2)
    shop = stocked(tmp_path, executor={"kind": "dask", "address": client.scheduler.address})
    odd, sound = client.nthreads()
    client.run(set_version, "0.0.9", workers=[odd])
    try:
        reply = cli("run", "--project", shop.folder)
    finally:
        client.run(set_version, lf.__version__)
    message = " ".join(reply.err.split())
    assert f"{odd} has Lodeflow 0.0.9, and this is {lf.__version__}" in message
    assert sound not in message
    assert not (shop.folder / "data/loads/sales/parts").exists()


def test_a_worker_that_cannot_see_the_data_is_reported(client, tmp_path, monkeypatch):
    from lodeflow.flows.executor import check_workers

    monkeypatch.chdir(tmp_path)  # the workers stay where they were, so the path is not theirs
    with pytest.raises(lf.LodeflowError, match=r"127\.0\.0\.1:\d+ cannot see elsewhere"):
        check_workers(client, Executor(kind="dask", workers=2), Path("elsewhere/scratch"))


def test_a_worker_that_cannot_reach_prefect_is_reported(client, tmp_path):
    from prefect.settings import PREFECT_API_URL, temporary_settings

    from lodeflow.flows.executor import check_workers

    with socket.socket() as deaf:  # it holds a port, and does not listen
        deaf.bind(("127.0.0.1", 0))
        with (
            temporary_settings({PREFECT_API_URL: f"http://127.0.0.1:{deaf.getsockname()[1]}/api"}),
            pytest.raises(lf.LodeflowError, match="cannot reach Prefect's server"),
        ):
            check_workers(client, Executor(kind="dask", workers=2), tmp_path / "scratch")


def test_a_local_cluster_listens_on_loopback_behind_keys_of_its_own(client):
    from distributed import Client

    from lodeflow.flows.executor import local_cluster

    with local_cluster(Resources(executor={"kind": "dask", "workers": 1})) as cluster:
        assert cluster.scheduler_address.startswith("tls://127.0.0.1:")
        with Client(cluster, set_as_default=False) as own:
            assert own.submit(abs, -1).result() == 1


def test_more_local_workers_than_the_memory_holds_are_refused(client, tmp_path):
    from lodeflow.flows.executor import task_runner

    settings = Resources(memory_limit="2GB", executor={"kind": "dask", "workers": 4})
    with (
        pytest.raises(lf.LodeflowError, match=r"4 would need a memory_limit of 3\.1GB"),
        task_runner(settings, tmp_path),
    ):
        pass


def test_a_loss_in_the_cluster_is_told_in_words(client):
    from distributed import KilledWorker

    from lodeflow.flows.executor import explained

    future = client.submit(abs, 1, workers=["nobody"])
    future.cancel()
    with pytest.raises(CancelledError) as cancelled:
        future.result()
    assert "scheduler went away, or cancelled" in str(explained(cancelled.value))
    assert "workers in turn died" in str(explained(KilledWorker("work", None, 3)))
