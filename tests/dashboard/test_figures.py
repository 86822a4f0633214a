"""What the figures and tables say, against the warehouse's views and SciPy."""

import html
import socket
from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import dendrogram

import lodeflow as lf
from lodeflow import plots
from lodeflow.plots import grid, style
from lodeflow.plots.names import group_name
from lodeflow.report import changes
from lodeflow.report import rules as rule_tables
from lodeflow.report.document import report_of
from tests.dashboard.conftest import COLUMNS, HOSTILE, STEPS, sales
from tests.shop import HEADER


@pytest.fixture(scope="module")
def results(odd_shop):
    return plots.Results(odd_shop)


@pytest.fixture(scope="module")
def sql(odd_shop):
    return lf.open(odd_shop).sql


@pytest.mark.parametrize("name", HOSTILE.values())
def test_text_has_no_markup_left_and_reads_the_same(name):
    assert not set(style.text(name)) & set("<>${")
    assert html.unescape(style.text(name)) == name


@settings(max_examples=60)
@given(st.lists(st.permutations(range(25)).map(lambda nodes: tuple(nodes[:2])), max_size=60))
def test_each_node_of_a_network_has_its_own_cell_beside_a_partner(links):
    families = grid.families(links, largest=7, nodes=20)
    cells = grid.place(families, links)
    assert len(set(cells.values())) == len(cells) <= 20
    assert all(len(family) <= 7 for family in families)
    drawn = [
        link for link in links if {*link} <= {*cells} and grid.are_adjacent(*map(cells.get, link))
    ]
    assert {node for link in drawn for node in link} == set(cells)
    assert bool(cells) == bool(links)


def test_filters_choose_what_sql_does(results, sql):
    only = plots.RuleFilter("DROP table", min_confidence=0.2, min_count=100)
    table = rule_tables.table(results.step("pairs"), only, "confidence", 2)
    expected = sql(
        "select confidence from rules where 'jam' in antecedent || consequent "
        "and confidence >= 0.2 and support_count >= 100 order by confidence desc"
    )["confidence"]
    assert table.size == len(expected) > len(table.rows) == 2
    assert table.whole()["How often"].to_list() == expected.to_list()


def test_a_rules_history_has_each_versions_confidence(results, sql):
    line = plots.rule_history(results.step("pairs"), ["milk"], ["tea"]).data[0]
    where = "antecedent = ['milk'] and consequent = ['tea']"
    expected = sql(f"select confidence from history.rules where {where} order by version")
    assert list(line.y) == expected["confidence"].to_list()
    assert len(set(line.y)) == 2


def test_a_journey_is_drawn_with_its_shares_and_waits(results, sql):
    labels = plots.journey_flow(results.step("journeys")).layout.annotations
    by_step = [[label.text for label in labels if int(label.x) == step] for step in range(3)]
    best = sql(
        "from sequences where size > 1 and not is_repurchase "
        "order by rank nulls last, q_value, lift desc limit 1"
    ).row(0, named=True)
    start = sql("from sequences where pattern = $start", {"start": best["pattern"][:1]})
    assert f"<br>{start['support_count'][0]} customers" in "".join(by_step[0])
    last = "".join(by_step[best["size"] - 1])
    assert f"{best['confidence']:.0%}, after {best['wait_median']:.0f} day" in last


def test_moves_count_everyone_once(results, sql):
    cells = plots.segment_moves(results.step("tiers")).data[0].text
    paths = sql(
        "select list(segment order by version) from history.segments "
        "where step = 'tiers' group by entity"
    )
    expected = Counter(map(tuple, paths.to_series().to_list())).values()
    assert sorted(int(cell) for row in cells for cell in row if cell) == sorted(expected)


def test_the_tree_is_scipys_and_its_boxes_are_the_segments(results, sql):
    tiers = results.step("tiers")
    matrix = sql("select left_node, right_node, height, size from segment_tree order by node")
    theirs = dendrogram(matrix.to_numpy(), 24, "lastp", no_plot=True)
    ours = plots.dendrogram(tiers)
    sizes = [leaf.strip("()") if "(" in leaf else "1" for leaf in theirs["ivl"]]
    assert list(ours.layout.xaxis.ticktext) == sizes
    assert {y for line in ours.data for y in line.y} - {None} == set(np.ravel(theirs["dcoord"]))

    boxes = plots.nested_clusters(tiers).data[0]
    named = {
        int(name[3]): size
        for name, size in zip(boxes.labels, boxes.values, strict=True)
        if "<b>" in name
    }
    assert named == dict(
        sql("select segment, size from segment_profiles where step = 'tiers'").rows()
    )


def test_no_two_steps_share_a_place_and_inputs_come_first(results):
    labels = plots.step_graph(results).layout.annotations
    places = {label.text[3:].split("</b>")[0]: (label.x, label.y) for label in labels}
    assert all(one != other for one, other in combinations(places.values(), 2))
    assert [places[name][0] for name in ("sales", "history", "churn", "at_risk")] == [0, 1, 2, 3]


def test_steps_come_in_the_order_of_the_settings(own_shop):
    own_shop.configure({"outliers": STEPS["outliers"]} | STEPS, columns=COLUMNS)
    found = plots.Results(own_shop.folder).current("segments")
    assert [result.name for result in found] == ["outliers", "tiers"]


def test_changes_are_counted_as_the_tables_show_them(results, sql):
    old, new = results.step("journeys", 1), results.step("journeys")
    count = len(sql("from sequence_changes('journeys') where len(pattern) > 1"))
    assert changes.sentences(old, new).sentences[0].startswith(f"{count:,} journeys changed")
    assert sum(table.size for table in changes.tables(old, new, 5)) == count


def test_the_report_names_one_new_rule_for_each_set_of_products(shop):
    shop.configure({"pairs": {"kind": "rules", "input": "sales", "min_count": 20}})

    def baskets(items, start):
        numbers = range(start, start + 100)
        return "".join(f"{n},{item},,2026-01-01,1,1\n" for n in numbers for item in items)

    shop.load(HEADER + baskets("ab", 0) + baskets("cd", 100))
    results = plots.Results(shop.load(HEADER + baskets("xy", 200), "more.csv").folder)
    old, new = results.step("pairs", 1), results.step("pairs")
    (table,) = changes.comings_and_goings(old, new, 5)
    assert table.rows["antecedent_text", "consequent_text"].rows() in ([("x", "y")], [("y", "x")])
    assert changes.sentences(old, new).sentences == [
        "6 rules changed: 2 appeared and 4 moved.",
        "Of those that clearly beat chance, 2 appeared and 4 moved.",
    ]


def test_what_is_missing_is_named(results):
    with pytest.raises(plots.NothingToDrawError, match="method: hierarchical"):
        plots.dendrogram(results.step("outliers"))
    with pytest.raises(lf.LodeflowError, match='Did you mean "pairs"'):
        results.step("pair")
    with pytest.raises(lf.LodeflowError, match="no version 9"):
        results.step("pairs", 9)


def test_groups_are_reported_apart(shop):
    step = {"kind": "rules", "input": "sales", "min_support": 0.02, "by": "Store"}
    shop.configure({"pairs": step}, columns=COLUMNS)
    rows = sales().with_columns(Store=pl.format("<i>{}", pl.col("Order") % 2))
    results = plots.Results(shop.load(rows).folder)
    report = report_of(results)
    for store, own in rows.group_by("Store"):
        assert f"Group: {html.escape(store[0])}" in report
        tile = rule_tables.tiles(results.step("pairs"), store[0]).tiles[0]
        assert tile.value == f"{own['Order'].n_unique():,}"


def test_a_segment_that_is_mined_apart_is_named(own_shop):
    step = STEPS["pairs"] | {"by_segment": "tiers"}
    own_shop.configure(STEPS | {"pairs": step}, columns=COLUMNS)
    own_shop.update()
    ((name,),) = own_shop.sql(
        "SELECT name FROM segment_profiles WHERE step = 'tiers' AND segment = 0"
    )
    pairs = plots.Results(own_shop.folder).step("pairs")
    assert group_name(pairs, "0") == f"Segment 0, {name}"
    assert group_name(pairs, "(none)") == "In no segment"


def test_the_report_lists_no_customers(results):
    assert "c299" not in report_of(results).split("<script>")[0]


def test_a_port_in_use_is_named(cli, odd_shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        reply = cli("dashboard", "--project", odd_shop, "--port", port)
    assert (reply.status, f"port {port}" in reply.err) == (2, True)


def test_the_report_refuses_what_it_cannot_write(cli, shop, odd_shop):
    early = cli("report", "--project", shop.folder, "-o", shop.folder / "report.html")
    assert (early.status, "lodeflow run" in early.err) == (2, True)
    assert cli("report", "--project", odd_shop, "-o", odd_shop / "lodeflow.yaml").status == 2
