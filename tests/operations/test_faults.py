"""A kill, or a full disk, at each write and rename of a run."""

import errno
import os
import shutil
import sys
from contextlib import contextmanager, suppress
from threading import RLock

import duckdb
import pytest

from lodeflow.errors import LodeflowError
from lodeflow.store.database import Database
from tests.operations.conftest import STEPS, day_of_sales

COUNTS = "SELECT (SELECT count(*) FROM transactions), count(*) FROM rules"
BEFORE, AFTER = [(2, 2)], [(4, 4)]
_watchers = []


def _audit(event, arguments):
    is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if _watchers and (is_write or event in ("os.rename", "os.symlink", "lodeflow.write")):
        _watchers[0](str(arguments[1 if event == "os.symlink" else 0]))


sys.addaudithook(_audit)


@contextmanager
def at_each_write(shop, monkeypatch, act):
    """Call `act` before each write or rename in the store, by Python or by DuckDB."""
    lock, is_acting = RLock(), []

    def watch(path):
        with lock:
            if path.startswith(f"{shop.folder}/data") and not is_acting:
                is_acting.append(True)
                try:
                    act()
                finally:
                    is_acting.clear()

    write = Database.write
    with monkeypatch.context() as patch:
        patch.setattr(
            Database,
            "write",
            lambda self, sql, path: sys.audit("lodeflow.write", path) or write(self, sql, path),
        )
        _watchers.append(watch)
        try:
            yield
        finally:
            _watchers.clear()


def as_an_analyst(shop):
    with duckdb.connect(shop.folder / "data/warehouse.duckdb", read_only=True) as warehouse:
        return warehouse.sql(COUNTS).fetchall()


def stored(data):
    """All that lasts, but for what counts runs."""
    names = (path.relative_to(data) for path in data.rglob("*") if path.is_file())
    return sorted(str(name) for name in names if name.parts[0] not in ("runs", "catalogs"))


def restore(copy, data):
    shutil.rmtree(data)
    shutil.copytree(copy, data, symlinks=True)


@pytest.fixture
def midway(shop):
    shop.configure({"pairs": STEPS["pairs"]})
    shop.load(day_of_sales(1), "1.csv").deliver(day_of_sales(2), "2.csv")
    return shop


def assert_recovers(shop, undisturbed):
    assert as_an_analyst(shop) in (BEFORE, AFTER)
    assert shop.update().notes == []
    assert as_an_analyst(shop) == shop.sql(COUNTS) == AFTER
    assert stored(shop.folder / "data") == undisturbed


def test_a_kill_at_any_write_leaves_whole_results_and_no_debris(midway, monkeypatch, tmp_path):
    data, moments = midway.folder / "data", {}

    def remember():
        # Whatever is in scratch is thrown away, so moments that differ only there are alike.
        outside = [name for name in data.rglob("*") if "scratch" not in name.parts]
        key = frozenset((name, name.lstat().st_ino) for name in outside)
        if key not in moments:
            moments[key] = tmp_path / f"moment {len(moments)}"
            with suppress(shutil.Error):  # another thread's draft went meanwhile
                shutil.copytree(data, moments[key], symlinks=True)

    with at_each_write(midway, monkeypatch, remember):
        midway.update()
    undisturbed = stored(data)
    assert len(moments) >= 10
    for moment in moments.values():
        restore(moment, data)
        assert_recovers(midway, undisturbed)


def test_a_disk_that_fills_at_any_write_loses_nothing(midway, monkeypatch, tmp_path):
    data, start, writes = midway.folder / "data", tmp_path / "start", []
    shutil.copytree(data, start, symlinks=True)
    with at_each_write(midway, monkeypatch, lambda: writes.append(True)):
        midway.update()
    undisturbed = stored(data)
    assert len(writes) >= 20
    aftermaths = []
    for room in range(len(writes)):
        restore(start, data)
        left = iter(range(room))

        def fill(left=left):
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with at_each_write(midway, monkeypatch, fill), suppress(OSError, LodeflowError):
            midway.update()
        if (aftermath := (stored(data), as_an_analyst(midway))) not in aftermaths:
            aftermaths.append(aftermath)
            assert_recovers(midway, undisturbed)
