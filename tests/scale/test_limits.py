"""`threads` and `memory_limit` on one machine."""

import json
import platform
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import lodeflow as lf
from lodeflow import machine, resources, threads
from lodeflow.config.resources import Resources
from lodeflow.errors import BudgetError
from lodeflow.spreading import spread
from lodeflow.store.database import Database
from tests.shop import HEADER

SMALL = Resources(memory_limit="1GB", threads=2)
COUNT_THREADS = """
import json, sys
from importlib.util import find_spec
from pathlib import Path
import numpy, polars, pyarrow, threadpoolctl
from lodeflow import resources, threads
from lodeflow.config.resources import Resources
from lodeflow.store.database import Database

with resources.limited(Resources(threads=1), Path(sys.argv[1])):
    import scipy.linalg
    counts = {
        "kernels": threads.pool()._max_workers,
        "duckdb": Database().rows("SELECT current_setting('threads')")[0][0],
        "polars": polars.thread_pool_size(),
        "arrow": pyarrow.cpu_count(),
        "blas": max(each["num_threads"] for each in threadpoolctl.threadpool_info()),
    }
    if find_spec("torch"):
        import torch
        counts["torch"] = torch.get_num_threads()
print(json.dumps(counts))
"""
COUNT_KEPT_BYTES = """
from concurrent.futures import ThreadPoolExecutor
import psutil
from lodeflow import resources
from lodeflow.config.resources import Resources

with resources.limited(Resources(memory_limit="1GB"), None), ThreadPoolExecutor(1) as pool:
    before = psutil.Process().memory_info().rss
    for _ in range(3):
        pool.submit(lambda: len(b"x" * 25_000_000)).result()
    print(psutil.Process().memory_info().rss - before)
"""


def test_libraries_obey_threads_whether_they_load_before_the_run_or_in_it(tmp_path):
    counts = json.loads(subprocess.check_output([sys.executable, "-c", COUNT_THREADS, tmp_path]))
    assert counts == dict.fromkeys(counts, 1)


@pytest.mark.parametrize(
    ("written", "size"), [("2GB", 2e9), ("1500 mb", 1.5e9), ("1.5GiB", 3 * 2**29), (10**9, 1e9)]
)
def test_sizes_are_read_as_people_write_them(written, size):
    assert Resources.checked(memory_limit=written).memory_limit == size


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"memory_limit": 4}, "4 is less than the 1GB that a run needs"),
        ({"memory_limit": "lots"}, '"lots" is not a size'),
        ({"threads": 0}, "threads: should be greater than or equal to 1"),
        ({"executor": {"kind": "dask"}}, "give either `address`"),
        ({"executor": {"kind": "dask", "address": "head"}}, "like tcp://"),
    ],
)
def test_wrong_resources_are_explained(settings, message):
    with pytest.raises(lf.LodeflowError, match=message):
        Resources.checked(**settings)


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/pod/job", {"pod/memory.max": "1200000000", "pod/job/memory.max": "max"}),
        ("4:memory:/docker/job", {"memory/memory.limit_in_bytes": "1200000000"}),
    ],
)
def test_a_containers_memory_counts_and_not_its_hosts(tmp_path, monkeypatch, own, files):
    for name, text in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    assert machine.memory.__wrapped__() == 1_200_000_000


def test_a_containers_quota_counts_and_not_its_hosts_cores(tmp_path, monkeypatch):
    (tmp_path / "own").write_text("0::/")
    (tmp_path / "cpu.max").write_text("50000 100000")
    monkeypatch.setattr(machine, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    assert machine.cores.__wrapped__() == 1


def test_a_step_that_cannot_fit_is_refused_with_a_limit_that_would_do(shop):
    shop.settings["memory_limit"] = "1GB"
    query = "select range as entity, range % 7 as x from range(1500000) order by 1"
    rows = {"kind": "sql", "input": "sales", "query": query}
    shop.configure({"rows": rows, "tiers": {"kind": "segments", "input": "rows"}})
    with pytest.raises(BudgetError) as refusal:
        shop.load(HEADER + "1,tea,ann,2026-01-01,2,3\n")
    assert str(refusal.value) == (
        "Segmenting 1,500,000 rows needs about 546MB of memory, and the limit of 1GB leaves 300MB "
        "for it. Choose fewer rows or columns in a `sql` step. "
        "It would fit with `memory_limit: 1.3GB`."
    )


def test_a_query_that_cannot_spill_is_refused_and_not_killed(tmp_path):
    query = "SELECT len(list(range)) FROM range(1000000000)"
    with resources.limited(SMALL, tmp_path), pytest.raises(BudgetError, match="limit of 1GB"):
        Database().rows(query)


def test_steps_that_fit_only_one_at_a_time_take_turns(tmp_path):
    has_room = Event()

    def other_step():
        with resources.for_step(SMALL, tmp_path):
            resources.require_memory(200e6, "The other")
            has_room.set()

    with ThreadPoolExecutor(1) as pool:
        with resources.for_step(SMALL, tmp_path):
            resources.require_memory(200e6, "One")
            other = pool.submit(other_step)
            assert not has_room.wait(0.2)
        other.result(60)


def test_the_error_of_a_failed_step_does_not_keep_its_data(tmp_path):
    held = []

    def step():
        data = np.ones(9)
        held.append(weakref.ref(data))
        raise BudgetError("Too many.")

    with pytest.raises(BudgetError) as failure, resources.for_step(SMALL, tmp_path):
        step()
    assert failure.traceback[-1].name == "step"
    assert held[0]() is None


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It is a habit of glibc's.")
def test_under_a_tight_limit_threads_do_not_keep_what_they_have_freed():
    assert int(subprocess.check_output([sys.executable, "-c", COUNT_KEPT_BYTES])) < 5_000_000


def test_large_steps_run_alone(tmp_path):
    with resources.limited(Resources(memory_limit="4GB", threads=2), tmp_path):
        assert [resources.steps_at_once(size) for size in (10**6, 10**9)] == [2, 1]


def threads_of(item):
    if item in ("bad", "worse"):
        raise ValueError(item)
    return item, threads.thread_count()


def test_pieces_side_by_side_have_a_thread_each_and_keep_their_order(tmp_path):
    with resources.for_step(SMALL, tmp_path):
        assert spread(threads_of, range(9)) == [(n, 2) for n in range(9)]
        assert spread(threads_of, range(9), side_by_side=2) == [(n, 1) for n in range(9)]
        with pytest.raises(ValueError, match="bad"):
            spread(threads_of, [1, "bad", "worse"], side_by_side=2)


def test_blas_keeps_one_thread_until_the_last_step_that_needs_that_ends():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    first, second = threads.one_blas_thread(), threads.one_blas_thread()
    with threads.at_most(2), ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        assert counts() == {1}
        with threads.at_most(2):  # as a library has that is loaded only now
            other.submit(second.__enter__).result()
            one.submit(first.__exit__, None, None, None).result()
            assert counts() == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert counts() == {2}
