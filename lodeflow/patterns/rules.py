"""Association rules."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lodeflow.arrays import Bools, Int32s, Ints
from lodeflow.config.mining import LARGEST_COUNT, RuleSettings, exact
from lodeflow.patterns import baskets, itemsets, lattice, search, trie
from lodeflow.patterns.baskets import Baskets
from lodeflow.patterns.cells import Columns, from_cells, nest
from lodeflow.patterns.dataset import Dataset
from lodeflow.patterns.lists import Lists
from lodeflow.patterns.measures import rule_measures
from lodeflow.patterns.rule_order import by_lift, take_rows
from lodeflow.patterns.runs import WORTH_A_THREAD
from lodeflow.patterns.search import Quota
from lodeflow.patterns.selection import Patterns
from lodeflow.sharing import share

WHOLE, LEFT, RIGHT = 0, 1, 2
RULES_IN_A_PIECE = 2000


class Rules(NamedTuple):
    itemsets: Patterns
    links: lattice.Links  # of their trie
    splits: Int32s  # a rule's nodes: WHOLE, LEFT and RIGHT

    def counts(self, side: int = WHOLE) -> Int32s:
        return self.itemsets.nodes[:, trie.COUNT].take(self.splits[:, side])


def find_rules(data: Dataset[Baskets], settings: RuleSettings) -> Rules:
    required = settings.require_items or settings.require_consequent or settings.require_antecedent
    least = lattice.Confidence(*exact(settings.min_confidence).as_integer_ratio())
    most_right = settings.max_consequent or LARGEST_COUNT

    def attempt(quota: Quota) -> Rules:
        found = itemsets.mine(data, settings, quota, required)
        if not found.has_subsets:
            found = _with_sides(data, found, most_right)
        links, chosen = lattice.link(found.nodes), np.flatnonzero(found.chosen)
        splits = search.collect(
            "rules",
            lambda piece, out: lattice.split_itemsets(
                links, chosen[slice(*piece)], least, most_right, links.work(), out
            ),
            search.pieces_of(len(chosen), RULES_IN_A_PIECE),
            quota,
        )
        return Rules(found, links, _with_wanted_sides(splits, found, settings))

    return search.solve(settings, data.population, attempt, Rules.counts)


def rule_columns(rules: Rules, population: int, more: pl.DataFrame | None = None) -> Columns:
    """The rules, highest lift first. `more` has further columns, in the order of `rules`."""
    nodes = rules.itemsets.nodes
    order, splits, counts, sides = by_lift(nodes, rules.splits)
    table, items = itemsets.spell(nodes, sides, rules.itemsets.vocabulary)

    def side_column(side: int) -> pl.Series:
        offsets, cells = take_rows(table, splits[side])
        return nest(from_cells(cells, items), offsets)

    each: Callable[..., Iterable[pl.Series]] = share if len(order) >= WORTH_A_THREAD else map
    return {
        **dict(zip(("antecedent", "consequent"), each(side_column, (LEFT, RIGHT)), strict=True)),
        "support_count": counts[WHOLE],
        **rule_measures(counts, float(population)),
        "antecedent_count": counts[LEFT],
        "consequent_count": counts[RIGHT],
        "basket_count": np.full(len(order), population, np.int64),
        **({} if more is None else more[order].to_dict()),
    }


def counted_trie(
    data: Dataset[Baskets], found: Patterns, *groups: Lists
) -> tuple[Int32s, list[Ints]]:
    """A trie of the lists with true counts, and each group's nodes in it."""
    nodes, node_of_list = Lists.joined(*groups).as_trie()
    nodes[:, trie.COUNT] = baskets.count(data, found.vocabulary, nodes)
    return nodes, np.split(node_of_list, np.cumsum([len(group.lengths) for group in groups[:-1]]))


def subsets(lists: Lists, most_dropped: int, quota: Quota) -> list[Lists]:
    """The subsets that lack one item, those that lack two, and so on."""
    found, most = [lists], max(quota.most, search.MOST_PATTERNS // 10)
    while len(found) <= most_dropped and len(found[-1].tokens):
        # Each is spelled out before equal ones merge, and 20 tokens take a pattern's memory.
        quota._replace(most=most).check(
            int((found[-1].lengths ** 2).sum()) // 20, "subsets to count"
        )
        found.append(found[-1].without_one().distinct())
    return found[1:]


def _with_sides(data: Dataset[Baskets], found: Patterns, most_right: int) -> Patterns:
    """Add what may be a side of a rule to a trie that has only the rules' whole itemsets."""
    wholes = trie.as_lists(found.nodes, found.chosen)[0]
    lefts = subsets(wholes, most_right, found.quota)
    rights = [Lists.of_rows(np.arange(len(found.vocabulary.items), dtype=np.int32)[:, None])]
    if 1 < most_right < wholes.lengths.max(initial=0) - 1:
        quota = found.quota._replace(max_length=most_right)
        short = data.first().mine(found.vocabulary, len(found.vocabulary.items), quota)
        rights = [trie.as_lists(short, np.ones(len(short), np.bool_))[0]]
    nodes, (chosen, *_) = counted_trie(data, found, wholes, *lefts, *rights)
    return found._replace(nodes=nodes, chosen=trie.marked(nodes, chosen))


def _with_wanted_sides(splits: Int32s, found: Patterns, settings: RuleSettings) -> Int32s:
    def has_any(side: int, items: Sequence[Any]) -> Bools:
        return trie.count_tokens(found.nodes, found.vocabulary.marks(items))[splits[:, side]] > 0

    for side, required, banned in (
        (LEFT, settings.require_antecedent, settings.ban_antecedent),
        (RIGHT, settings.require_consequent, settings.ban_consequent),
    ):
        if required:
            splits = splits[has_any(side, required)]
        if banned:
            splits = splits[~has_any(side, banned)]
    return splits
