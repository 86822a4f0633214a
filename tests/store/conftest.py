import pytest

from tests.shop import SALES_COLUMNS, Shop

LABELS = {"T": "Green tea", "J": "Jam, red", "M": "Milk", "X": "=1+1"}
STEPS = {
    "pairs": {"kind": "rules", "input": "sales", "min_count": 2, "max_length": 2},
    "journeys": {"kind": "sequences", "input": "sales", "min_count": 2, "max_length": 2},
    "customers": {"kind": "features", "input": "sales"},
}


def lines(*baskets):
    """Each basket is its number, which is its day too, its customer and its items."""
    return "Order,Item,Name,Customer,Date,Quantity,Price\n" + "".join(
        f'{number},{item},"{LABELS[item]}",{customer},2026-01-{number:02},1,2.5\n'
        for number, customer, items in baskets
        for item in items
    )


@pytest.fixture(scope="session")
def tea_shop(tmp_path_factory):
    """Two runs on baskets few enough to count by hand. Copy it before you change it."""
    shop = Shop(tmp_path_factory.mktemp("tea") / "shop")
    shop.configure(STEPS, columns=SALES_COLUMNS | {"label": "Name"})
    shop.load(lines((1, "ann", "TJ"), (2, "bob", "TJ"), (3, "ann", "T"), (4, "bob", "T")))
    later = (5, "ann", "TM"), (6, "bob", "TM"), (7, "cat", "MX")
    return shop.load(lines(*later), "later.csv")
