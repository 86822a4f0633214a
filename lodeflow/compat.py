"""The functions of `mlxtend.frequent_patterns`, with its frames, on Lodeflow's miners.

Thresholds are exact here, so a support of 0.07 takes in 7 of 100 baskets.
"""

from collections.abc import Sequence
from itertools import chain, combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from lodeflow.errors import ConfigError, InputError, suggest
from lodeflow.patterns import lattice
from lodeflow.patterns.api import frequent_itemsets
from lodeflow.patterns.lists import Lists
from lodeflow.patterns.measures import rule_measures

__all__ = ["apriori", "association_rules", "fpgrowth", "fpmax"]

METRICS = (
    "antecedent support",
    "consequent support",
    "support",
    "confidence",
    "lift",
    "representativity",
    "leverage",
    "conviction",
    "zhangs_metric",
    "jaccard",
    "certainty",
    "kulczynski",
)
ROUNDING = 1e-12  # the supports in a frame are floats already


def apriori(
    df: pd.DataFrame,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int = 1,
) -> pd.DataFrame:
    """The frequent itemsets of a one-hot frame. The last three arguments have no effect."""
    return _mine(df, min_support, use_colnames, max_len, "all")


def fpgrowth(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """The same as `apriori`."""
    _refuse_unknowns(null_values)
    return _mine(df, min_support, use_colnames, max_len, "all")


def fpmax(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """The maximal frequent itemsets of a one-hot frame."""
    _refuse_unknowns(null_values)
    return _mine(df, min_support, use_colnames, max_len, "maximal")


def association_rules(
    df: pd.DataFrame,
    num_itemsets: int | None = 1,
    df_orig: pd.DataFrame | None = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: Sequence[str] = METRICS,
) -> pd.DataFrame:
    """The rules of a frame of itemsets whose `metric` is at least `min_threshold`."""
    _refuse_unknowns(null_values)
    if df.empty or not {"support", "itemsets"} <= set(df.columns):
        raise InputError("The frame must have rows, and the columns support and itemsets.")
    metric = "support" if support_only else metric
    if metric not in METRICS:
        raise ConfigError(f'There is no metric "{metric}". {suggest(metric, METRICS)}')
    items = list(dict.fromkeys(chain.from_iterable(df["itemsets"])))
    token_of = {item: token for token, item in enumerate(items)}
    rows = [sorted(map(token_of.__getitem__, itemset)) for itemset in df["itemsets"]]
    itemsets = Lists.of_lengths(np.array(list(map(len, rows))), np.fromiter(chain(*rows), np.int32))
    wholes, lefts, rights = _all_splits(itemsets)

    nodes, node_of_row = itemsets.as_trie()
    supports = np.full(len(nodes) + 2, np.nan)  # a subset that is absent has a negative node
    supports[node_of_row] = np.nan if support_only else df["support"].to_numpy()
    links = lattice.link(nodes)
    left, right = (supports[lattice.find(links, side)] for side in (lefts, rights))
    if not support_only and np.isnan(left + right).any():
        raise KeyError("The frame lacks subsets of its itemsets. Pass support_only=True.")
    table = _metrics(df["support"].to_numpy(float)[wholes], left, right)
    kept = np.flatnonzero(table[metric] >= min_threshold - ROUNDING)

    names = np.fromiter(items, object, len(items))
    sides = {
        "antecedents": _frozensets(lefts.take(kept), names),
        "consequents": _frozensets(rights.take(kept), names),
    }
    shown: dict[str, Any] = {name: table[name][kept] for name in return_metrics}
    if support_only:
        shown = {name: values if name == "support" else np.nan for name, values in shown.items()}
    return pd.DataFrame(sides | shown)


def _refuse_unknowns(null_values: bool) -> None:
    if null_values:
        raise ConfigError("null_values=True is not supported. Fill or drop the unknown cells.")


def _mine(
    df: pd.DataFrame, min_support: float, use_colnames: bool, max_len: int | None, target: str
) -> pd.DataFrame:
    if hasattr(df, "sparse") and df.size:
        cells = df.sparse.to_coo()
        rows, columns, values = cells.row, cells.col, cells.data
    else:
        matrix = df.to_numpy(na_value=np.nan) if df.isna().any(axis=None) else df.to_numpy()
        rows, columns = np.nonzero(matrix)
        values = matrix[rows, columns]
    if not np.isin(values, (0, 1)).all():
        raise InputError("The allowed values of the frame are True, False, 0 and 1.")
    # Unlike Lodeflow, mlxtend counts empty baskets. An item that is in all keeps them in.
    lines = pl.DataFrame(
        {
            "basket": np.append(np.arange(len(df)), rows[values == 1]),
            "item": np.append(np.full(len(df), df.shape[1]), columns[values == 1]),
        }
    )
    found = frequent_itemsets(
        lines,
        basket="basket",
        item="item",
        min_support=min_support,
        max_length=max_len or None,
        target=target,
        ban_items=[df.shape[1]],
    )
    lists = Lists.of_lengths(
        found["length"].to_numpy(), found["items"].explode().drop_nulls().to_numpy()
    )
    order = np.lexsort([lists.as_trie()[1], lists.lengths])
    names = np.fromiter(df.columns if use_colnames else range(df.shape[1]), object, df.shape[1])
    return pd.DataFrame(
        {
            "support": found["support"].to_numpy()[order],
            "itemsets": _frozensets(lists.take(order), names),
        }
    )


def _frozensets(lists: Lists, names: np.ndarray) -> pd.Series:
    items, bounds = names[lists.tokens].tolist(), lists.offsets.tolist()
    return pd.Series([frozenset(items[a:b]) for a, b in pairwise(bounds)], dtype=object)


def _all_splits(itemsets: Lists) -> tuple[np.ndarray, Lists, Lists]:
    """Every way to cut an itemset in two: its row, and the two parts."""
    nothing = Lists.of_rows(np.empty((0, 1), np.int32))
    wholes, lefts, rights = [np.empty(0, np.int64)], [nothing], [nothing]
    for length in np.unique(itemsets.lengths[itemsets.lengths > 1]).tolist():
        rows = np.flatnonzero(itemsets.lengths == length)
        matrix = itemsets.take(rows).tokens.reshape(-1, length)
        for size in range(length - 1, 0, -1):
            for places in combinations(range(length), size):
                wholes.append(rows)
                lefts.append(Lists.of_rows(matrix[:, places]))
                rights.append(Lists.of_rows(np.delete(matrix, places, axis=1)))
    order = np.argsort(np.concatenate(wholes), kind="stable")
    return (
        np.concatenate(wholes)[order],
        Lists.joined(*lefts).take(order),
        Lists.joined(*rights).take(order),
    )


def _metrics(both: Any, left: Any, right: Any) -> dict[str, Any]:
    measures = rule_measures(np.stack([both, left, right]), 1.0)
    gain = measures["confidence"] - right
    return measures | {
        "antecedent support": left,
        "consequent support": right,
        "representativity": np.ones(len(both)),
        "certainty": np.divide(gain, 1 - right, out=np.zeros(len(both)), where=right < 1),
    }
