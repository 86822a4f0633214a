import os
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from lodeflow.cli.app import main
from lodeflow.cli.demo import write_demo
from lodeflow.cli.running import run_project
from lodeflow.compiling import announcer
from tests.shop import Shop

# Before Prefect is imported, so that no test touches the developer's own server or database.
PREFECT_HOME = TemporaryDirectory(prefix="lodeflow-tests-", ignore_cleanup_errors=True)
for name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[name]
os.environ |= {
    "PREFECT_HOME": PREFECT_HOME.name,
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "DO_NOT_TRACK": "1",
    "OMP_WAIT_POLICY": "PASSIVE",  # a spinning thread would take the other worker's core
}

announcer.words = None  # or what a test prints would depend on which kernels are cached

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


class Reply(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def public_data():
    if not (folder := os.environ.get("LODEFLOW_PUBLIC_DATA")):
        pytest.skip("LODEFLOW_PUBLIC_DATA does not name the folder of public data")
    return Path(folder)


@pytest.fixture(scope="session")
def online_retail(public_data, tmp_path_factory):
    """The folder of its 305 daily files."""
    folder = tmp_path_factory.mktemp("online-retail")
    with tarfile.open(public_data / "retail/online-retail-by-day.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "by-day"


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "shop")


@pytest.fixture(scope="session")
def prefect_server():
    """One real server for all tests, since each start costs seconds."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    from lodeflow.flows.server import embedded_server

    with embedded_server() as url, temporary_settings({PREFECT_API_URL: url}):
        yield url


@pytest.fixture(scope="session")
def demo_project(tmp_path_factory, worker_id, prefect_server):
    """The folder of a finished demo, made once for all workers. Copy it before you change it."""
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "demo"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            write_demo(folder)
            assert run_project(folder) == 0
    return folder


@pytest.fixture
def cli(monkeypatch, capsys):
    """Call `lodeflow ...` in this process."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["lodeflow", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Reply(stop.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def run(cli, shop, prefect_server):
    """Call `lodeflow run` on the shop."""
    return lambda *steps: cli("run", *steps, "--project", shop.folder)


def pytest_unconfigure():
    PREFECT_HOME.cleanup()
