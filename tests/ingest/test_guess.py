"""The columns that are guessed in the layouts of common tills and web shops."""

from itertools import product

import pytest

from lodeflow.cli.starter import columns_of
from lodeflow.errors import InputError
from lodeflow.one_off import loaded

SHOPIFY = (
    "Name,Email,Financial Status,Paid at,Currency,Subtotal,Shipping,Taxes,Total,Discount Code,"
    "Created at,Lineitem quantity,Lineitem name,Lineitem price,Billing Name,Id,Receipt Number\n",
    "#{n},c{n}@example.com,paid,2026-01-{n} 09:05:00 -0500,USD,9,0,0,9,,"
    "2026-01-{n} 09:00:00 -0500,1,Tea,4.50,A B,5{n},\n"
    "#{n},c{n}@example.com,,,,,,,,,2026-01-{n} 09:00:00 -0500,1,Mug,4.50,,,\n",
    {"basket": "Name", "item": "Lineitem name", "customer": "Email", "time": "Created at"}
    | {"quantity": "Lineitem quantity", "price": "Lineitem price"},
)
SQUARE = (
    "Date,Time,Category,Item,Qty,SKU,Gross Sales,Discounts,Net Sales,Transaction ID,Customer ID\n",
    "2026-01-{n},09:00:00,Drinks,Tea,1.0,,$4.50,-$0.50,$4.00,T{n},C{n}\n",
    {"basket": "Transaction ID", "item": "Item", "customer": "Customer ID"}
    | {"time": ("Date", "Time"), "quantity": "Qty", "amount": "Net Sales"},
)
WOO = (
    "Order Number,Order Date,Customer User ID,Email (Billing),Item #,SKU,Item Name,"
    "Quantity (- Refund),Unit Cost,Item Cost\n",
    "{n},2026-01-{n},7{n},c{n}@example.com,1,T,Tea,1,2,4.50\n"
    "{n},2026-01-{n},7{n},c{n}@example.com,2,M,Mug,1,2,4.50\n",
    {"basket": "Order Number", "item": "SKU", "label": "Item Name", "time": "Order Date"}
    | {"customer": "Customer User ID", "quantity": "Quantity (- Refund)", "price": "Item Cost"},
)
FIRST_LINE_ONLY = (
    "Order #,Paid at,Created at,Item,Qty,Price (old),Price,Tax\n",
    "{n},2026-01-{n},2026-01-{n},Tea,1,5,4,0\n{n},,,Mug,1,5,4,0\n",
    {"basket": "Order #", "item": "Item", "time": "Created at"}
    | {"quantity": "Qty", "price": "Price"},
)


@pytest.mark.parametrize(
    ("header", "order", "columns"),
    [SHOPIFY, SQUARE, WOO, FIRST_LINE_ONLY],
    ids=["shopify", "square", "woocommerce", "first line only"],
)
def test_an_export_needs_no_column_named(shop, header, order, columns):
    path = shop.deliver(header + "".join(order.format(n=n) for n in range(10, 20)))
    with loaded(str(path), None, {}, {}) as found:
        assert columns_of(found.source) == columns


def receipts(header, line):
    """Two lines on each of two receipts, for two tills in two stores on two days: 16 baskets."""
    return header + "".join(
        line.format(*place, pos=pos, who=f"c{number}" * bool(number % 3))
        for number, place in enumerate(product((13, 14), "AB", (1, 2), (1, 2)))
        for pos in (1, 2)
    )


@pytest.mark.parametrize("customer", ["Kunden-Nr.", "Notiz"])
def test_receipt_numbers_are_joined_with_day_store_and_till(shop, customer):
    header = f"Datum;Pos;Filiale;Kasse;Bon-Nr.;{customer};Artikel\n"
    path = shop.deliver(receipts(header, "{}.01.2026;{pos};{};{};{};{who};a{pos}\n"))
    with loaded(str(path), None, {}, {}) as found:
        assert set(found.source.columns.basket) == {"Datum", "Filiale", "Kasse", "Bon-Nr."}
        assert found.version.frame()["basket"].value_counts()["count"].to_list() == [2] * 16


def test_guests_keep_the_customer_out_of_a_guessed_basket_id(shop):
    header = "Datum;X;Y;Bon-Nr.;Kunden-Nr.;Artikel\n"
    path = shop.deliver(receipts(header, "{}.01.2026;{};{};{};{who};a{pos}\n"))
    with pytest.raises(InputError, match="each with --basket"), loaded(str(path), None, {}, {}):
        pass


@pytest.mark.parametrize(("day", "time"), [("2026-01-13", ("Day",)), ("13", ())])
def test_a_part_of_a_named_basket_id_may_also_say_who_or_when(shop, day, time):
    path = shop.deliver(f"Customer,Day,Item\nann,{day},tea\n")
    with loaded(str(path), None, {"basket": ["customer", "day"]}, {}) as found:
        assert (found.source.columns.customer, found.source.columns.time) == ("Customer", time)


@pytest.mark.parametrize(
    ("name", "values", "is_entity"),
    [
        ("customer", [f"c{n % 100}" for n in range(200)], True),
        ("device", ["ios", "android"] * 100, False),
        ("visit", [n % 100 for n in range(200)], False),
        ("account", [n + 0.5 for n in range(200)], False),
        ("customer_id", [*range(199), ""], False),
        ("customer_id", [*range(100), *[""] * 100], False),
    ],
)
def test_a_tables_entity_is_guessed_only_from_ids_without_blanks(shop, name, values, is_entity):
    path = shop.deliver(f"x,{name}\n" + "".join(f"1,{value}\n" for value in values))
    with loaded(str(path), "table", {}, {}) as found:
        assert columns_of(found.source) == ({"entity": name} if is_entity else {})
        assert len(found.version.frame()) == 200


def test_an_orders_lines_from_several_warehouses_stay_one_basket(shop):
    lines = (f"{n},tea,north\n{n},jam,north\n{n},milk,south\n" for n in range(20))
    path = shop.deliver("Order ID,Item,Location\n" + "".join(lines))
    with loaded(str(path), None, {}, {}) as found:
        assert found.source.columns.basket == ("Order ID",)
