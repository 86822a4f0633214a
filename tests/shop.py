"""A project in a temporary folder, and purchases to fill it with."""

import json
import os
import random
import sys
import time
from datetime import datetime, timedelta

import httpx
import polars as pl
import psutil

import lodeflow as lf
from lodeflow.project import Project, Request
from lodeflow.run import RunFailedError, start_run
from lodeflow.work import perform

SALES_COLUMNS = {
    "basket": "Order",
    "item": "Item",
    "customer": "Customer",
    "time": "Date",
    "quantity": "Quantity",
    "price": "Price",
}
LODEFLOW = [sys.executable, "-c", "from lodeflow.cli.app import main; main()"]
HEADER = "Order,Item,Customer,Date,Quantity,Price\n"


class Shop:
    def __init__(self, folder):
        self.folder = folder
        self.inbox = folder / "data/inbox"
        self.inbox.mkdir(parents=True)
        self.settings = {"retry_after": []}
        self.configure()

    def configure(self, steps=None, **source):
        """One source, `sales`. A setting of None is left out."""
        source = {"kind": "transactions", "path": "data/inbox", "columns": SALES_COLUMNS} | source
        source = {key: value for key, value in source.items() if value is not None}
        document = {"sources": {"sales": source}, "steps": steps or {}} | self.settings
        (self.folder / "lodeflow.yaml").write_text(json.dumps(document))

    def deliver(self, content, name="sales.csv"):
        """Put text, bytes or a frame in the inbox, old enough to count as finished."""
        path = self.inbox / name
        if isinstance(content, pl.DataFrame):
            content.write_parquet(path) if name.endswith(".parquet") else content.write_csv(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(path, (time.time() - 60,) * 2)
        return path

    def update(self, **request):
        """A run in which any error is raised. The tests of `lodeflow run` go through Prefect."""
        with start_run(Project(self.folder, Request(**request))) as run:
            if run.damaged:
                run.repair()
            while orders := run.ready():
                run.begin(orders[0])
                run.finish(orders[0].name, perform(orders[0]).id)
            report = run.publish()
        if report.failures:
            raise RunFailedError(report)
        return report

    def load(self, content, name="sales.csv"):
        self.deliver(content, name)
        self.update()
        return self

    def sql(self, query):
        return lf.open(self.folder).sql(query).rows()

    def summary(self, name="sales"):
        store = Project(self.folder).store
        return store.version(store.state().current[name]).manifest.summary


def purchases(customers=300, days=240, seed=0):
    """Regulars and occasional shoppers, some of whom drift away. Tea comes with milk."""
    draw, rows, order = random.Random(seed), [], 0
    for customer in range(customers):
        gap = 4 if customer % 2 else 25
        last_day = draw.uniform(30, 3 * days)
        day = draw.uniform(0, gap)
        while day < min(days, last_day):
            order += 1
            items = set(draw.sample(["bread", "eggs", "jam", "milk", "rice", "soap", "tea"], 2))
            items |= {"milk"} if "tea" in items else set()
            when = datetime(2026, 1, 1) + timedelta(seconds=int(day * 86_400))
            rows += [(order, item, f"c{customer}", when, 1, 2.5) for item in sorted(items)]
            day += draw.expovariate(1 / gap)
    return pl.DataFrame(rows, HEADER.strip().split(","), orient="row")


def eventually(condition, seconds=120):
    """Wait for something that another process does, and return it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def flow_runs(api, shop):
    runs = httpx.post(f"{api}/flow_runs/filter", json={"sort": "START_TIME_DESC"}).json()
    return [run for run in runs if run["parameters"]["project"] == str(shop.folder)]
