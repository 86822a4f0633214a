import pytest

from tests.shop import HEADER

STEPS = {
    "pairs": {"kind": "rules", "input": "sales", "min_count": 1, "min_confidence": 0.1},
    "count": {"kind": "sql", "input": "pairs", "query": "SELECT count(*) AS n FROM rules"},
}
DAYS = [("tea", "milk"), ("tea", "jam"), ("rice", "soap"), ("eggs", "bread")]


def day_of_sales(number):
    """One basket of two items, and so two more rules."""
    return HEADER + "".join(f"{number},{i},c1,2026-01-0{number},1,1\n" for i in DAYS[number - 1])


@pytest.fixture
def after_days(shop):
    def load(count):
        shop.configure(STEPS)
        for number in range(1, count + 1):
            shop.load(day_of_sales(number), f"{number}.csv")
        return shop

    return load


@pytest.fixture
def command(cli, shop):
    return lambda *arguments: cli(*arguments, "--project", shop.folder)


def current(shop):
    return dict(shop.sql("SELECT step, version FROM versions WHERE is_current"))
