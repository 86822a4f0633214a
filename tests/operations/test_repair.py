import os
import shutil

import pytest

from lodeflow.run import RunFailedError
from tests.operations.conftest import current, day_of_sales
from tests.shop import HEADER

EVERYTHING = ["FROM history.rules ORDER BY ALL", "FROM transactions ORDER BY ALL", "FROM loads"]


def results(shop):
    return [shop.sql(query) for query in EVERYTHING], current(shop)


def rot(path):
    """Flip one bit, as a disk might: the file's size and time stay."""
    status, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_verify_names_every_damaged_file_and_the_next_run_puts_all_back(after_days, command):
    shop = after_days(2)
    # This basket is there already, so that the store rewrites a part without it.
    shop.load(day_of_sales(3) + day_of_sales(2).removeprefix(HEADER), "3.csv")
    before = results(shop)
    data = shop.folder / "data"
    patterns = ["*/*/[0-9]/*.parquet", "*/*/1/*.json", "*/*/2/*.spare", "loads/*/parts/**/*.*"]
    damaged = [path for pattern in patterns for path in data.glob(pattern)]
    assert command("verify").status == 0
    for path in damaged:
        path.unlink() if path.name == "manifest.json" else rot(path)

    status, out, _ = command("verify")
    assert status == 1
    assert [path for path in damaged if str(path.relative_to(shop.folder)) not in out] == []
    for path in shop.inbox.iterdir():
        path.unlink()
    assert "pairs v1 was damaged, and is repaired." in shop.update().notes
    assert command("verify").status == 0
    assert results(shop) == before


@pytest.mark.parametrize(
    "lost", ["artifacts/pairs/2/rules.parquet", "state.json", "warehouse.duckdb", "catalogs"]
)
def test_a_run_notices_by_itself_what_is_missing(after_days, command, lost):
    shop = after_days(2)
    before, path = results(shop), shop.folder / "data" / lost
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    shop.update()
    assert (results(shop), path.exists(), command("verify").status) == (before, True, 0)


def test_a_version_that_is_gone_whole_is_withdrawn_and_made_anew(after_days, command):
    shop = after_days(2)
    for folder in ("artifacts/pairs/1", "artifacts/pairs/2", "loads/sales/2"):
        shutil.rmtree(shop.folder / "data" / folder)
    assert command("verify").status == 1
    assert "pairs v1 is damaged and cannot be repaired" in " ".join(shop.update().notes)
    assert current(shop) == {"sales": 3, "pairs": 3, "count": 2}
    assert shop.sql("SELECT count(*) FROM history.rules") == [(4,)]
    assert command("verify").status == 0


def test_rows_that_exist_nowhere_else_are_never_dropped_silently(after_days, command):
    shop = after_days(1)
    (shop.inbox / "1.csv").unlink()
    for path in shop.folder.glob("data/loads/sales/*/**/*"):
        if path.name == "lines.parquet" or path.parent.name == "originals":
            rot(path)
    command("verify")
    for _ in range(2):
        with pytest.raises(RunFailedError, match="put the file that it came from back"):
            shop.update()
    shop.load(day_of_sales(1), "1.csv")
    assert command("verify").status == 0
    assert shop.sql("SELECT count(*) FROM transactions") == [(2,)]


def test_no_stored_name_can_lead_outside_the_store(after_days, command):
    shop = after_days(1)
    (shop.folder / "data/state.spare").unlink()
    state = shop.folder / "data/state.json"
    outside = '"retired": {"../../1": "2000-01-01T00:00:00Z"}'
    state.write_text(state.read_text().replace('"retired": {}', outside))
    (precious := shop.folder.parent / "1").mkdir()
    assert (command("gc").status, precious.exists()) == (2, True)


@pytest.mark.parametrize("arguments", [["run"], ["gc"], ["verify"], ["rollback", "pairs"]])
def test_every_command_leaves_a_newer_format_untouched(after_days, command, arguments):
    shop = after_days(1)
    state = shop.folder / "data/state.json"
    state.write_text(state.read_text().replace('"format": 1', '"format": 2'))
    before = {path: path.stat().st_mtime_ns for path in shop.folder.rglob("*")}
    status, _, err = command(*arguments)
    assert (status, "Upgrade Lodeflow" in err) == (2, True)
    assert {path: path.stat().st_mtime_ns for path in shop.folder.rglob("*")} == before


def test_lost_checksums_hide_no_damage(after_days, command):
    shop = after_days(1)
    before = results(shop)
    for path in shop.folder.glob("data/loads/sales/shared.*"):
        path.unlink()
    rot(next(shop.folder.glob("data/loads/sales/parts/*/lines.parquet")))
    (shop.folder / "data/warehouse.duckdb").unlink()
    status, out, _ = command("verify")
    assert (status, "its checksum is lost" in out, "warehouse.duckdb" in out) == (1, True, True)
    shop.update()
    assert (command("verify").status, results(shop)) == (0, before)
