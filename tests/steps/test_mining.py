import duckdb
import pytest

import lodeflow as lf
from lodeflow.steps import partitions
from tests.patterns.test_assessment import printer_shop
from tests.shop import HEADER, Shop, purchases

PRODUCTS = {"path": "data/inbox/products.csv", "item": "sku", "hierarchy": ["aisle", "type"]}


def lines(*rows):
    return HEADER + "".join(f"{row},1\n" for row in rows)


def mine(shop, kind, settings=None, /, **source):
    shop.configure(
        {"found": {"kind": kind, "input": "sales", "min_count": 1} | (settings or {})}, **source
    )


def test_support_divides_by_the_baskets_in_scope_that_have_a_purchase(shop):
    mine(shop, "rules", {"max_basket_size": 2})
    day = "2026-01-01"
    shop.load(
        lines(
            *(f"1,tea,,{day},1", f"1,tea,,{day},1", f"1,jam,,{day},1", f"1,soap,,{day},0"),
            f"2,tea,c,{day},1",
            f"3,tea,c,{day},-1",
            *(f"4,{item},c,{day},1" for item in ("tea", "jam", "soap")),
        )
    )
    assert shop.sql("SELECT items, support FROM itemsets ORDER BY ALL") == [
        (["jam"], 0.5),
        (["jam", "tea"], 0.5),
        (["tea"], 1.0),
    ]


def test_a_level_is_a_path_and_a_missing_category_keeps_its_basket(shop):
    mine(shop, "rules", {"level": "type", "max_length": 1}, products=PRODUCTS)
    shop.deliver(
        "sku,aisle,type\na,Fresh,Peas\nb,Frozen,Peas\nc,Fresh,Kale\nd,Fresh,Kale\ne,Fresh,\n",
        "products.csv",
    )
    shop.load(lines(*(f"{n},{sku},,2026-01-01,1" for n, sku in enumerate("abcdezzz"))))
    assert shop.sql("SELECT items[1], support FROM itemsets ORDER BY 1") == [
        ("Fresh > Peas", 1 / 8),
        ("Frozen > Peas", 1 / 8),
        ("Kale", 2 / 8),
    ]


TWO_ITEMS = "SELECT pattern FROM sequences WHERE length = 2 ORDER BY 1"
EVENING_AND_NIGHT = lines(
    "1,a,c,2026-01-01 18:00,1", "2,b,c,2026-01-01 23:00,1", "3,z,,2026-01-05,1"
)


def test_the_baskets_of_one_local_day_form_one_element(shop):
    mine(shop, "sequences", timezone="America/New_York")
    assert shop.load(EVENING_AND_NIGHT).sql(TWO_ITEMS) == [([["a", "b"]],)]
    assert "Lines left out for having no customer: 1." in shop.summary("found").notes


def test_a_finer_time_unit_keeps_baskets_apart_but_whole(shop):
    mine(shop, "sequences", {"time_unit": "0s"})
    shop.load(EVENING_AND_NIGHT + "1,a,c,2026-01-01 23:30,1,1\n")
    assert shop.sql(TWO_ITEMS) == [([["a"], ["b"]],)]


STORES = (
    HEADER.strip()
    + ",Store\n"
    + "\n".join(
        f"{basket},{item},{who},{day},1,2,{store}"
        for basket, (day, store, who, items) in enumerate(
            [
                ("2026-01-05", "north", "ann", "tm"),
                ("2026-02-20", "north", "ann", "t"),
                ("2026-03-01", "", "bob", "mj"),
            ]
        )
        for item in items
    )
)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"where": "item = 'j'"}, {None: "jm"}),
        ({"where": "Store <> 'north'"}, {None: "jm"}),
        ({"last": "10d"}, {None: "jmt"}),
        ({"last": "9d"}, {None: "jm"}),
        ({"holdout": "9d"}, {None: "mt"}),
        ({"by": "store"}, {"north": "mt", "(none)": "jm"}),
        (
            {"by": ["Store", "month"], "last": "10d"},
            {"north | 2026-02": "t", "(none) | 2026-03": "jm"},
        ),
        ({"ban_items": ["M"], "require_items": ["t", "j"]}, {None: "jt"}),
        ({"where": "false", "by": "store"}, {}),
    ],
    ids=str,
)
def test_baskets_are_chosen_whole_and_grouped(shop, settings, expected):
    mine(shop, "rules", settings | {"max_length": 1})
    found = "SELECT group_key, string_agg(items[1], '' ORDER BY items) FROM itemsets GROUP BY 1"
    assert dict(shop.load(STORES).sql(found)) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "stor"}, r'steps\.found\.by: .*"Store"'),
        ({"where": "Stor = 1"}, r'steps\.found\.where: .*"Stor"'),
    ],
)
def test_a_wrong_column_is_found_before_any_work(shop, settings, message):
    mine(shop, "rules", settings)
    with pytest.raises(lf.LodeflowError, match=message):
        shop.load(STORES)


def test_revenue_is_net_of_returns_in_the_basket(shop):
    mine(shop, "rules")
    shop.load(
        HEADER
        + "1,t,,2026-01-01,3,2\n1,t,,2026-01-01,-1,2\n1,m,,2026-01-01,1,0.1\n1,j,,2026-01-01,-1,9\n"
    )
    assert shop.sql("SELECT revenue FROM rules") == [(4.1,), (4.1,)]


def test_all_levels_at_once(shop):
    mine(shop, "rules", {"level": "all", "min_length": 2}, products=PRODUCTS)
    shop.deliver("sku,aisle,type\na,Fresh,Peas\nb,Fresh,\n", "products.csv")
    shop.load(lines("1,a,,2026-01-01,1", "1,b,,2026-01-01,1"))
    assert shop.sql("SELECT items FROM itemsets ORDER BY 1") == [
        (["a", "b"],),
        (["b", "type: Peas"],),
    ]


def test_data_beyond_memory_gives_identical_results(tmp_path, monkeypatch):
    found = {"input": "sales", "min_support": 0.05, "max_length": 3}
    steps = {
        "customers": {"kind": "features", "input": "sales"},
        "tiers": {"kind": "segments", "input": "customers", "k": 2},
        "pairs": {
            "kind": "rules",
            "holdout": "28d",
            "min_confidence": 0.1,
            "by_segment": "tiers",
            **found,
        },
        "journeys": {"kind": "sequences", "max_gap": "9d", "window": "1d", **found},
    }
    shops = [Shop(tmp_path / name) for name in ("in memory", "on disk")]
    for shop in shops:
        shop.configure(steps)
        shop.load(purchases(60))
        monkeypatch.setattr(partitions, "lines_in_memory", lambda: 1500)
    assert shops[0].sql("SELECT DISTINCT group_key FROM rules ORDER BY 1") == [("0",), ("1",)]
    for view in ("itemsets", "rules", "sequences", "sequence_rules"):
        assert shops[0].sql(f"FROM {view}") == shops[1].sql(f"FROM {view}") != []


def test_the_best_rule_is_told_beside_chance_and_recommended(shop):
    mine(shop, "rules", {"min_confidence": 0.7})
    baskets = ["tm"] * 60 + ["tx"] * 20 + ["my"] * 40 + ["xz", "yz", "wx", "wy"] * 70
    shop.load(
        lines(*(f"{n},{item},,2026-01-01,1" for n, items in enumerate(baskets) for item in items))
    )
    assert shop.summary("found").findings == [
        "75% of baskets with t also hold m, against 13% of baskets of their size."
    ]
    assert shop.sql("SELECT rank, antecedent FROM best_rules") == [(1, ["t"])]
    with duckdb.connect(shop.folder / "data/warehouse.duckdb", read_only=True) as warehouse:
        assert warehouse.sql("SELECT item, confidence FROM recommend(['t'])").fetchall() == [
            ("m", 0.75)
        ]
    assert lf.open(shop.folder).recommend(["t"])["step", "item"].rows() == [("found", "m")]


def test_a_journey_is_told_and_its_audience_listed(shop, cli):
    columns = {"entity": "who", "time": "when", "item": "what"}
    mine(shop, "sequences", {"min_count": 60, "max_length": 2}, kind="events", columns=columns)
    summary = shop.load(printer_shop()).summary("found")
    assert summary.findings[0].startswith(
        "Of 200 entities who had printer, 75% had ink next, typically 10 days later; chance"
    )
    assert shop.sql("SELECT pattern FROM best_sequences") == [([["printer"], ["ink"]],)]
    assert {item for (item,) in shop.sql("SELECT item FROM repurchase_cycles")} == {
        "milk",
        "tea",
        "jam",
    }
    for history in ("['printer']", "[['printer', 'tea'], ['jam']]"):
        assert (0.75, 10) in shop.sql(
            f"SELECT confidence, wait_median FROM next_items({history}) WHERE item = 'ink'"
        )
    assert "ink" in lf.open(shop.folder).next_items(["printer"])["item"]
    reply = cli(
        "audience",
        "found",
        "Printer",
        '["ink"]',
        "--pending",
        "--project",
        shop.folder,
        "--format",
        "csv",
    )
    assert sorted(map(int, reply.out.split()[1:])) == list(range(0, 600, 12))


def test_the_summary_says_when_order_carries_little_signal(shop):
    mine(shop, "sequences", {"min_count": 10, "max_length": 2})
    assert "Order carries little signal" in shop.load(purchases(100)).summary("found").notes[0]


def test_a_gap_finer_than_a_day_uses_exact_times(shop):
    mine(shop, "sequences", {"max_gap": "6h"})
    assert shop.load(EVENING_AND_NIGHT).sql(TWO_ITEMS) == [([["a"], ["b"]],)]


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"where": "false"}, "nothing to mine after where."),
        ({"min_count": 9}, "Try a lower min_count."),
    ],
)
def test_an_empty_result_has_a_hint(shop, settings, hint):
    mine(shop, "rules", settings)
    assert shop.load(STORES).summary("found").notes[0].endswith(hint)
