from tests.shop import HEADER

PRODUCTS = {"path": "data/inbox/products.csv", "item": "sku", "hierarchy": ["aisle", "type"]}


def lines(*rows):
    return HEADER + "".join(f"{row},1\n" for row in rows)


def mine(shop, kind, settings=None, **source):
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


def test_a_rule_is_told_in_words_beside_chance(shop):
    mine(shop, "rules", {"min_confidence": 0.7})
    baskets = ["tm", "tm", "tm", "t", "m", "m", "j", "j", "j", "j"]
    shop.load(
        lines(*(f"{n},{item},,2026-01-01,1" for n, items in enumerate(baskets) for item in items))
    )
    assert shop.summary("found").findings == [
        "75% of baskets with t also hold m, against 50% of all baskets."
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
