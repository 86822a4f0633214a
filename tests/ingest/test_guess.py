"""The columns that are guessed in the layouts of common tills and web shops."""

import pytest

from lodeflow.cli.starter import columns_of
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


@pytest.mark.parametrize(
    ("header", "order", "columns"), [SHOPIFY, SQUARE], ids=["shopify", "square"]
)
def test_an_export_needs_no_column_named(shop, header, order, columns):
    path = shop.deliver(header + "".join(order.format(n=n) for n in range(10, 20)))
    with loaded(str(path), None, {}, {}) as found:
        assert columns_of(found.source) == columns
