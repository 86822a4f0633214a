import json
from datetime import timedelta

import duckdb
import pytest

from lodeflow.store import retention
from tests.operations.conftest import STEPS, current, day_of_sales
from tests.shop import purchases

INBOX = "data/inbox/"


def rows(reply):
    assert reply.status == 0, reply.err
    return json.loads(reply.out)


def test_a_rollback_lasts_until_it_is_released_and_dependants_follow(after_days, command):
    shop = after_days(3)
    assert command("rollback", "pairs").status == 0
    assert current(shop) == {"sales": 3, "pairs": 2, "count": 3}
    states = {row["step"]: row["state"] for row in rows(command("status", "--format", "json"))}
    assert states == {"sales": "current", "pairs": "pinned", "count": "due"}

    shop.load(day_of_sales(4), "4.csv")
    assert current(shop) == {"sales": 4, "pairs": 2, "count": 2}
    assert shop.sql("FROM steps.count") == [(4,)]

    command("release", "pairs")
    shop.update()
    assert shop.sql("FROM steps.count") == [(8,)]
    command("rollback", "pairs")
    assert current(shop)["pairs"] == 2  # the one that was current before, and not the one withdrawn
    command("rollback", "pairs")
    command("pin", "pairs", "v1")
    assert current(shop)["pairs"] == 1
    assert "no version before version 1" in command("rollback", "pairs").err


def test_a_source_that_was_rolled_back_loses_no_file_that_has_left(after_days, command):
    shop = after_days(2)
    (shop.inbox / "2.csv").unlink()
    command("rollback", "sales")
    shop.load(day_of_sales(3), "3.csv")
    assert shop.sql("SELECT count(*) FROM transactions") == [(2,)]
    command("release", "sales")
    shop.update()
    assert shop.sql("SELECT count(*) FROM transactions") == [(6,)]


def test_a_wrong_content_of_an_overwritten_file_can_be_forgotten(after_days, command):
    shop = after_days(1).load(day_of_sales(2), "1.csv").load(day_of_sales(3), "1.csv")
    command("rollback", "sales")
    shop.deliver(day_of_sales(4), "1.csv")
    assert f"later loads of {INBOX}1.csv" in command("release", "sales", "--forget").out
    shop.update()
    assert shop.sql("SELECT DISTINCT basket::INT FROM transactions ORDER BY 1") == [
        (1,),
        (2,),
        (4,),
    ]
    command("pin", "pairs")
    assert "not pinned at a load" in command("release", "pairs", "--forget").err
    assert command("release", "pairs").status == 0


def test_the_changes_of_a_table_with_several_rows_per_entity_add_up(shop, command):
    for values in ("('a', 1), ('a', 2), ('a', 3), ('b', 1)", "('a', 4), ('b', 2), ('b', 3)"):
        query = f"FROM (VALUES {values}) AS t (entity, n)"
        shop.configure({"table": {"kind": "sql", "input": "sales", "query": query}})
        shop.load(day_of_sales(1))
    changes = [row["change"] for row in rows(command("diff", "table", "--format", "json"))]
    assert sorted(changes) == ["came", "changed", "changed", "went", "went"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pin", "pairs", "7"], "pairs has no version 7. Its latest are: 1."),
        (["pin", "../../x"], 'There is no version of "../../x"'),
        (["rollback", "pair"], 'Did you mean "pairs"?'),
        (["release", "pairs"], "pairs is not pinned."),
        (["diff", "pairs"], "pairs has no earlier version"),
        (["gc", "--keep", "0"], "keep: should be greater than or equal to 1"),
    ],
)
def test_a_mistake_is_named(after_days, command, arguments, message):
    after_days(1)
    status, _, err = command(*arguments)
    assert (status, message in err) == (2, True), err


def test_versions_lead_back_to_the_files(after_days, command):
    after_days(3)
    listed = rows(command("versions", "count", "--format", "json"))
    assert [(row["version"], row["state"], row["made_from"], row["files"]) for row in listed] == [
        (3, "current", "pairs v3", f"{INBOX}3.csv, {INBOX}2.csv and 1 more"),
        (2, "earlier", "pairs v2", f"{INBOX}2.csv, {INBOX}1.csv"),
        (1, "earlier", "pairs v1", f"{INBOX}1.csv"),
    ]
    traced = rows(command("versions", "count", "2", "--format", "json"))
    assert [row["made_from"] for row in traced] == [
        "pairs v2",
        "sales v2",
        f"{INBOX}1.csv",
        f"{INBOX}2.csv",
    ]


def test_diff_speaks_of_rules_files_rows_and_settings(after_days, command):
    shop = after_days(2)
    assert "2 rules appeared and 1 rule moved." in command("diff", "pairs").out
    assert rows(command("diff", "sales", "--format", "json")) == [
        {"change": "came", "file": f"{INBOX}2.csv"}
    ]
    assert rows(command("diff", "count", "--format", "json")) == [
        {"change": "came", "n": 4},
        {"change": "went", "n": 2},
    ]
    shop.configure(STEPS | {"pairs": STEPS["pairs"] | {"min_confidence": 0.9}})
    shop.update()
    told = command("diff", "pairs").out
    assert "2 rules vanished." in told
    assert "The setting min_confidence went from 0.1 to 0.9." in told
    backwards = rows(command("diff", "pairs", 3, 1, "--format", "json"))
    assert [(row["change"], row["antecedent"], row["consequent"]) for row in backwards] == [
        ("appeared", ["tea"], ["milk"]),
        ("vanished", ["jam"], ["tea"]),
    ]


def test_diff_counts_the_customers_who_changed_segment(shop, command):
    shop.configure(
        {
            "customers": {"kind": "features", "input": "sales"},
            "tiers": {"kind": "segments", "input": "customers", "k": 3},
        }
    )
    sales = purchases(customers=60)
    shop.load(sales.filter(sales["Date"].dt.month() < 6), "1.csv")
    before = dict(shop.sql("SELECT entity, segment FROM segments"))
    shop.load(sales.filter(sales["Date"].dt.month() >= 6), "2.csv")
    after = dict(shop.sql("SELECT entity, segment FROM segments"))
    moved = sum(before.get(entity, segment) != segment for entity, segment in after.items())
    assert f"{moved} customers changed segment" in command("diff", "tiers").out
    assert f"{len(before)} rows changed" in command("diff", "customers").out


def test_gc_spares_what_is_needed_and_deletes_a_day_later(after_days, command, monkeypatch):
    shop = after_days(4)
    command("pin", "count", "1")
    reader = duckdb.connect(shop.folder / "data/warehouse.duckdb", read_only=True)
    assert "Would unpublish 2 versions of pairs" in command("gc", "--keep", "1", "--dry-run").out
    assert len(shop.sql("FROM versions")) == 12

    command("gc", "--keep", "1")
    kept = [(step, version) for step in ("count", "pairs", "sales") for version in (1, 4)]
    assert shop.sql("SELECT step, version FROM versions ORDER BY ALL") == kept
    assert reader.sql("SELECT count(DISTINCT version) FROM history.rules").fetchall() == [(4,)]
    reader.close()

    monkeypatch.setattr(retention, "GRACE", timedelta(0))
    shop.update()
    assert sorted(path.name for path in shop.folder.glob("data/artifacts/pairs/*")) == ["1", "4"]
    assert shop.sql("SELECT count(*) FROM transactions") == [(8,)]
    assert command("verify").status == 0


def test_gc_frees_the_files_that_only_old_loads_had(shop, command, monkeypatch):
    monkeypatch.setattr(retention, "GRACE", timedelta(0))
    shop.configure(mode="mirror")
    for number in (1, 2):
        shop.load(day_of_sales(number))
    command("gc", "--keep", "1", "--keep-for", "1h")
    assert len(list(shop.folder.glob("data/loads/sales/originals/*"))) == 2
    command("gc", "--keep", "1")
    for folder in ("originals", "parts"):
        assert len(list(shop.folder.glob(f"data/loads/sales/{folder}/*"))) == 1
    assert command("verify").status == 0


def test_a_version_number_is_never_given_twice(after_days, command, monkeypatch):
    monkeypatch.setattr(retention, "GRACE", timedelta(0))
    shop = after_days(1)
    for confidence in (0.2, 0.1):
        shop.configure({"pairs": STEPS["pairs"] | {"min_confidence": confidence}})
        shop.update()
    command("gc", "--keep", "1")
    assert not (shop.folder / "data/artifacts/pairs/2").exists()
    shop.load(day_of_sales(2), "2.csv")
    assert current(shop)["pairs"] == 3


def test_a_dry_run_says_what_and_why_and_writes_nothing(after_days, command):
    shop = after_days(1)
    shop.deliver(day_of_sales(2), "2.csv")
    before = {path: path.stat().st_mtime_ns for path in shop.folder.rglob("*")}
    assert [
        tuple(row.values()) for row in rows(command("run", "--dry-run", "--format", "json"))
    ] == [
        ("sales", "transactions", "run", "new or changed files: 1"),
        ("pairs", "rules", "run", "it follows sales"),
        ("count", "sql", "run", "it follows pairs"),
    ]
    assert {path: path.stat().st_mtime_ns for path in shop.folder.rglob("*")} == before
