"""A seeded year of a chain's purchases, with planted rules, sequences and segments.

`python -m benchmarks.purchases FOLDER LINES` writes it as a CSV file per week.
"""

import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

START, WEEKS = datetime(2025, 1, 6), 52
DAY, OPENS, CLOSES = 86_400, 8 * 3_600, 21 * 3_600
PRODUCTS, FAVOURITES, CUSTOMERS_PER_STORE = 20_000, 30, 2_000
FAVOURITE_SHARE, RETURN_SHARE, GUEST_SHARE = 0.3, 0.01, 0.05
COLUMNS = {role: role for role in ("basket", "customer", "time", "item", "quantity", "price")}


class Segment(NamedTuple):
    name: str
    share: float
    visits_per_week: float
    basket_size: float
    last_week: int


class Rule(NamedTuple):
    antecedent: tuple[str, ...]
    consequent: str
    share: float  # of the baskets, which hold the antecedent
    confidence: float


class Journey(NamedTuple):
    items: tuple[str, ...]
    share: float  # of the customers
    days_apart: int


SEGMENTS = (
    Segment("regular", 0.12, 1.0, 12, WEEKS),
    Segment("top-up", 0.18, 0.9, 2, WEEKS),
    Segment("occasional", 0.40, 0.15, 9, WEEKS),
    Segment("lapsed", 0.30, 0.5, 7, 16),
)
RULES = (
    Rule(("pasta",), "pesto", 0.03, 0.7),
    Rule(("gin",), "tonic", 0.02, 0.85),
    Rule(("flour", "yeast"), "seeds", 0.015, 0.6),
)
JOURNEYS = (
    Journey(("camera", "lens", "tripod"), 0.05, 14),
    Journey(("cot", "pram"), 0.08, 30),
)
PLANTED = sorted(
    {item for rule in RULES for item in (*rule.antecedent, rule.consequent)}
    | {item for journey in JOURNEYS for item in journey.items}
)
ITEMS = pl.Series([*(f"P{number:05}" for number in range(PRODUCTS)), *PLANTED])


class Chain:
    """Products sell by a power law, customers have favourites, and some lines are returns."""

    def __init__(self, lines: int, seed: int = 0) -> None:
        """The year has about so many lines."""
        self._seed, random = seed, np.random.default_rng(seed)
        _, shares, rates, sizes, last_weeks = map(np.array, zip(*SEGMENTS, strict=True))
        planted = sum(r.share * (3 * len(r.antecedent) - 2 + r.confidence) for r in RULES)
        count = round(lines / (shares * rates * (sizes + planted) * last_weeks).sum())
        self._segments = random.choice(len(SEGMENTS), count, p=shares)
        self._rates = rates[self._segments] * random.gamma(25, 1 / 25, count)
        self._sizes, self._last_weeks = sizes[self._segments], last_weeks[self._segments]
        self._prices = random.lognormal(1, 0.6, len(ITEMS)).round(2)
        popularity = np.cumsum(1 / (np.arange(PRODUCTS) + 20))
        self._by_popularity = np.searchsorted(popularity, np.linspace(0, popularity[-1], 2**20))
        self._journeys = pl.concat(self._steps_of(journey, random) for journey in JOURNEYS)

    def customers(self) -> pl.DataFrame:
        """Each customer, and the segment that they were drawn from."""
        names = pl.Series([segment.name for segment in SEGMENTS]).gather(self._segments)
        return names.to_frame("planted").select(_customer(pl.int_range(pl.len())), "planted")

    def weeks(self) -> Iterator[pl.DataFrame]:
        first_basket = 1
        for week in range(WEEKS):
            random = np.random.default_rng([self._seed, week])
            visits = self._visits(week, random)
            yield self._lines(visits, first_basket, random)
            first_basket += len(visits)

    def write(self, folder: Path) -> int:
        """Returns the number of lines."""
        folder.mkdir(parents=True, exist_ok=True)
        lines = 0
        for week, sales in enumerate(self.weeks(), 1):
            sales.write_csv(folder / f"week-{week:02}.csv")
            lines += len(sales)
        return lines

    def _steps_of(self, journey: Journey, random: np.random.Generator) -> pl.DataFrame:
        who = np.flatnonzero(random.random(len(self._segments)) < journey.share)
        length = journey.days_apart * (len(journey.items) - 1)
        start = random.integers(7 * self._last_weeks[who] - length)
        return pl.concat(
            pl.DataFrame(
                {"customer": who, "day": start + step * journey.days_apart, "wish": _code(item)}
            )
            for step, item in enumerate(journey.items)
        )

    def _visits(self, week: int, random: np.random.Generator) -> pl.DataFrame:
        """In order of time. A visit that is a step of a journey has its item as a `wish`."""
        counts = random.poisson(self._rates * (week < self._last_weeks))
        who = np.repeat(np.arange(len(counts)), counts)
        usual = pl.DataFrame({"customer": who, "day": 7 * week + random.integers(7, size=len(who))})
        visits = pl.concat(
            [usual, self._journeys.filter(pl.col("day") // 7 == week)], how="diagonal"
        )
        return visits.with_columns(
            second=visits["day"] * DAY + random.integers(OPENS, CLOSES, len(visits)),
            is_guest=visits["wish"].is_null() & pl.Series(random.random(len(visits)) < GUEST_SHARE),
        ).sort("second", "customer", maintain_order=True)

    def _lines(
        self, visits: pl.DataFrame, first_basket: int, random: np.random.Generator
    ) -> pl.DataFrame:
        who = visits["customer"].to_numpy()
        sizes = 1 + random.negative_binomial(3, 3 / (2 + self._sizes[who]))
        baskets = np.repeat(np.arange(len(who)), sizes)
        lots = random.integers(2**20, size=len(baskets))
        # A favourite is one of a few lots that the customer's number fixes.
        own = (who[baskets] * FAVOURITES + lots % FAVOURITES) * 2_654_435_761 % 2**20
        products = self._by_popularity[
            np.where(random.random(len(lots)) < FAVOURITE_SHARE, own, lots)
        ]
        wishful = visits["wish"].is_not_null().arg_true().to_numpy()
        parts = [(baskets, products), (wishful, visits["wish"].drop_nulls().to_numpy())]
        parts += [
            (chosen, np.full(len(chosen), _code(item)))
            for rule in RULES
            for chosen, item in _baskets_with(rule, len(who), random)
        ]
        baskets, products = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(baskets, kind="stable")
        baskets, products = baskets[order], products[order]
        is_return = (random.random(len(baskets)) < RETURN_SHARE) & (products < PRODUCTS)
        heads = visits.select(
            basket=pl.int_range(pl.len()) + first_basket,
            store=1 + pl.col("customer") % -(-len(self._segments) // CUSTOMERS_PER_STORE),
            customer=pl.when(~pl.col("is_guest")).then(_customer(pl.col("customer"))),
            time=(pl.lit(START) + pl.duration(seconds="second")).dt.to_string("%F %T"),
        )
        return heads[baskets].with_columns(
            item=ITEMS.gather(products),
            quantity=np.where(is_return, -1, random.geometric(0.75, len(baskets))),
            price=self._prices[products],
        )


def _baskets_with(
    rule: Rule, count: int, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, str]]:
    together = np.flatnonzero(random.random(count) < rule.share)
    yield together[random.random(len(together)) < rule.confidence], rule.consequent
    # Each of several items also sells alone, so that only all of them together make the rule.
    alone = np.setdiff1d(np.arange(count), together, assume_unique=True)
    lots = random.random(len(alone)) // (2 * rule.share)
    for place, item in enumerate(rule.antecedent):
        yield together, item
        if len(rule.antecedent) > 1:
            yield alone[lots == place], item


def _code(item: str) -> int:
    return PRODUCTS + PLANTED.index(item)


def _customer(number: pl.Expr) -> pl.Expr:
    return pl.format("C{}", number).alias("customer")


if __name__ == "__main__":
    print(f"{Chain(int(float(sys.argv[2]))).write(Path(sys.argv[1])):,} lines")
