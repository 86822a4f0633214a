"""What `lodeflow run` and `lodeflow diff` tell of a whole project."""

import json
import shlex

from tests.shop import HEADER

STEPS = {
    "pairs": {"kind": "rules", "input": "sales", "min_count": 1},
    "count": {"kind": "sql", "input": "sales", "query": "select count(*) as n from sales"},
}
BASKET = HEADER + "{0},tea,,2026-01-0{0},1,1\n{0},{1},,2026-01-0{0},1,1\n"


def test_the_suggested_query_has_rows_where_no_rule_beats_chance(shop, run, cli):
    shop.configure(STEPS)
    shop.deliver(BASKET.format(1, "milk"))
    (line,) = (line for line in run().out.splitlines() if "select" in line)
    assert "tea" in cli(*shlex.split(line)[1:]).out
    assert "steps.count" in cli("sql", "from count", "--project", shop.folder).err


def test_a_bad_file_is_not_buried_under_the_steps_that_it_stops(shop, run):
    shop.configure(STEPS)
    shop.load(BASKET.format(1, "milk")).deliver("<html>Please log in.</html>", "2.csv")
    status, _, err = run()
    assert status == 2
    failure, _, skipped, comfort = err.splitlines()[-4:]
    assert "2.csv" in failure
    assert skipped == "Skipped, since an input has no new result: pairs, count."
    assert comfort == "What failed keeps its last good result."


def test_diff_with_no_step_gives_a_line_for_each(shop, cli):
    shop.configure({"pairs": STEPS["pairs"]})
    shop.load(BASKET.format(1, "milk")).configure(STEPS)
    shop.load(BASKET.format(2, "jam"), "2.csv")
    rows = json.loads(cli("diff", "--project", shop.folder, "--format", "json").out)
    assert {row["step"]: (row["old_version"], row["change"]) for row in rows} == {
        "sales": (1, "1 file came."),
        "pairs": (1, "2 rules appeared and 1 rule moved."),
        "count": (None, "count has no earlier version to compare with."),
    }
    assert "group_key" not in cli("diff", "pairs", "--project", shop.folder).out
