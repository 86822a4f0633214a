"""A real year of invoices gives the same, known answers however it arrives."""

from decimal import Decimal

import pytest

from tests.shop import Shop

COLUMNS = {
    "basket": "InvoiceNo",
    "item": "StockCode",
    "label": "Description",
    "customer": "CustomerID",
    "time": "InvoiceDate",
    "quantity": "Quantity",
    "price": "UnitPrice",
}
STEPS = {"pairs": {"kind": "rules", "input": "sales", "min_support": 0.01}}
RULES = "SELECT * EXCLUDE (version) FROM rules"


def joined(days):
    texts = [day.read_text() for day in days]
    return texts[0] + "".join(text.split("\n", 1)[1] for text in texts[1:])


@pytest.fixture(scope="module")
def days(online_retail):
    return sorted(online_retail.iterdir())


@pytest.fixture(scope="module")
def at_once(tmp_path_factory, days):
    shop = Shop(tmp_path_factory.mktemp("shop"))
    shop.configure(STEPS, columns=COLUMNS)
    return shop.load(joined(days))


def test_the_known_answers(at_once):
    assert at_once.sql(
        "SELECT count(*), count(DISTINCT basket), count(*) FILTER (quantity < 0), "
        "count(*) - count(customer), round(sum(amount), 2), bool_or(customer LIKE '%.0') FROM "
        "transactions"
    ) == [(541_909, 25_900, 10_624, 135_080, Decimal("9747747.93"), False)]
    assert at_once.summary("pairs").headline.startswith(
        "781 rules from 1,866 itemsets in 20,728 baskets;"
    )


def test_letter_case_can_keep_items_apart(shop, days):
    shop.configure(STEPS, columns=COLUMNS, case_sensitive=True)
    assert shop.load(joined(days)).summary("pairs").headline.startswith("775 rules from 1,840 ")


@pytest.mark.parametrize(("stride", "length"), [(1, 1), (30, 50)], ids=["daily", "overlapping"])
def test_pieces_give_identical_rules(shop, at_once, days, stride, length):
    shop.configure(STEPS, columns=COLUMNS)
    for first in range(0, len(days), stride):
        shop.deliver(joined(days[first : first + length]), days[first].name)
        if first in (120, 270):
            shop.update()
    shop.update()
    assert shop.sql(RULES) == at_once.sql(RULES)
    assert shop.sql("SELECT count(*) FROM transactions") == [(541_909,)]
