"""Items, their labels, the product table, and the filters of a source."""

import pytest

import lodeflow as lf
from tests.shop import HEADER

SPELLINGS = ["Café", "Café", "CAFÉ", " Café\t", "Cafe\N{COMBINING ACUTE ACCENT}", "Cafe"]
PRODUCTS = {
    "path": "data/inbox/products.csv",
    "item": "sku",
    "label": "name",
    "hierarchy": ["aisle", "shelf"],
}


def sales(*items):
    return HEADER + "".join(f"{n},{item},,2026-01-01,1,1\n" for n, item in enumerate(items))


@pytest.mark.parametrize(
    ("case_sensitive", "counts", "merged"),
    [(False, {"Café": 5, "Cafe": 1}, 3), (True, {"Café": 4, "CAFÉ": 1, "Cafe": 1}, 2)],
)
def test_spellings_merge_into_the_commonest(shop, case_sensitive, counts, merged):
    shop.configure(case_sensitive=case_sensitive)
    shop.load(sales(*SPELLINGS))
    assert dict(shop.sql("SELECT item, count(*) FROM transactions GROUP BY item")) == counts
    assert shop.summary().notes[0].endswith(f": {merged}.")


def test_a_label_is_the_commonest_on_purchases_then_the_first(shop):
    shop.configure(columns={"basket": "b", "item": "i", "label": "l", "quantity": "q"})
    shop.load("b,i,l,q\n1,7,Tea,1\n2,7,Chai,1\n3,7,damaged,-1\n4,7,damaged,-1\n5,8,,1\n")
    assert shop.sql("SELECT item, label FROM items") == [("7", "Chai"), ("8", "8")]


def test_the_product_table_gives_labels_and_a_hierarchy(shop):
    shop.configure(products=PRODUCTS)
    shop.deliver("sku,name,aisle,shelf\nA1,Tea,Drinks,Hot\n", "products.csv")
    shop.load(sales("a1", "b2"))
    assert shop.sql("SELECT item, label, hierarchy FROM items") == [
        ("a1", "Tea", ["Drinks", "Hot"]),
        ("b2", "b2", None),
    ]
    shop.load("sku,name,aisle,shelf\nA1,Chai,Drinks,Hot\n", "products.csv")
    assert shop.sql("SELECT label FROM transactions ORDER BY item") == [("Chai",), ("b2",)]
    with pytest.raises(lf.LodeflowError, match="several rows that differ"):
        shop.load("sku,name,aisle,shelf\nA1,Chai,Drinks,Hot\nA1,Tea,Drinks,Hot\n", "products.csv")


@pytest.mark.parametrize(
    "choice",
    [
        {"exclude_items": ["post"]},
        {"where": "Price < 10 -- postage is dear"},
        {"where": "\"Sales Channel\" = 'shop'"},
        {"where": "Date < '2026-01-02' and amount < 10"},
    ],
)
def test_filters_keep_lines_out_but_count_them_as_loaded(shop, choice):
    shop.configure(**choice)
    shop.load(
        HEADER.strip() + ",Sales Channel\n1,tea,,2026-01-01,1,2,shop\n1,POST,,2026-01-01,1,18,web\n"
    )
    assert shop.sql("SELECT item FROM transactions") == [("tea",)]
    assert shop.sql("SELECT rows_loaded FROM loads") == [(2,)]


@pytest.mark.parametrize(
    ("where", "message"),
    [("Prize > 1", 'where: .*"Prize"'), ("true); SELECT (1", "where: "), ("false", "leave none")],
)
def test_a_wrong_filter_is_named(shop, where, message):
    shop.configure(where=where)
    with pytest.raises(lf.LodeflowError, match=message):
        shop.load(sales("tea"))


def test_items_in_the_yaml_stay_as_written(shop):
    shop.configure(exclude_items="PLACE")
    config = shop.folder / "lodeflow.yaml"
    config.write_text(config.read_text().replace('"PLACE"', "[0042, 1.10, 12E3]"))
    shop.load(sales("0042", "42", "1.10", "1.1", "12E3"))
    assert shop.sql("SELECT item FROM items") == [("1.1",), ("42",)]


@pytest.mark.parametrize(
    ("where", "kept"),
    [("i <> 'tea'", ["2", "3"]), ("user = 'ann'", ["1", "3"]), ("columns('^[iu]') < 'k'", ["3"])],
)
def test_a_condition_may_be_about_items_about_lines_or_both(shop, where, kept):
    shop.configure(columns={"basket": "b", "item": "i"}, where=where)
    shop.load("b,i,user\n1,tea,ann\n2,jam,tom\n3,jam,ann\n")
    assert shop.sql("SELECT basket FROM transactions ORDER BY ALL") == [(id,) for id in kept]


def test_the_lines_own_columns_give_a_hierarchy_by_each_items_commonest_path(shop):
    columns = {"basket": "b", "item": "i"}
    shop.configure(columns=columns, hierarchy=["aisle", "Shelf name"])
    lines = (
        "1,tea,Drinks,Hot\n2,TEA,Drinks, Hot\n3,tea,Gifts,Boxes\n4,jam,,\n5,jam,,\n6,jam,Food,\n"
    )
    shop.load("b,i,Aisle,shelf_name\n" + lines)
    assert shop.sql("SELECT item, hierarchy FROM items") == [
        ("jam", ["Food", None]),
        ("tea", ["Drinks", "Hot"]),
    ]
    shop.configure(columns=columns, hierarchy="Aisel")
    with pytest.raises(lf.LodeflowError, match='Did you mean "Aisle"'):
        shop.update()
