"""Strong rules. Each peer gets its own input format ready-made; Lodeflow gets the lines."""

from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa

import lodeflow as lf
from benchmarks.harness import Case, cases_of, digest
from benchmarks.itemsets import baskets_of, lines_of

CONFIDENCE = 0.5
MIN_COUNTS = {"groceries": 10, "retail": 9, "T10I4D100K": 10, "chess": 2237, "Complete Journey": 15}
# mlxtend needs a dense one-hot frame and minutes at those thresholds.
MLXTEND_MIN_COUNTS = {"groceries": 10, "T10I4D100K": 100, "chess": 2717}


def digest_rules(lefts: Any, rights: Any, counts: Any) -> object:
    """A consequent stands in the list as a negative number."""
    rules = pl.DataFrame({"left": pl.Series(lefts), "right": pl.Series(rights)})
    both = rules.select(
        pl.concat_list(pl.col("left").cast(pl.List(pl.Int64)), -1 - pl.col("right").cast(pl.Int64))
    )
    return digest(both.to_series(), pl.Series(counts), ordered=False)


def with_lodeflow(name: str, min_count: int, *, plain: bool = True, **options: Any) -> Any:
    lines = lines_of(baskets_of(name), plain=plain)

    def summarise(found: Any) -> object:
        found = pl.DataFrame(found).filter(pl.col("consequent").list.len() == 1)
        return digest_rules(
            found["antecedent"], found["consequent"].list.first(), found["support_count"]
        )

    options |= {"basket": "basket", "item": "item", "min_confidence": CONFIDENCE}
    return lambda: lf.association_rules(lines, min_count=min_count, **options), summarise


def with_pyfim(name: str, min_count: int) -> Any:
    import fim

    baskets = baskets_of(name)

    def summarise(found: list[Any]) -> object:
        rights, lefts, counts, *_ = zip(*found, strict=True)
        return digest_rules(pa.array(lefts), rights, counts)

    # Mode "o" counts a rule's support on both its sides, as everyone else does.
    options = {
        "supp": -min_count,
        "conf": 100 * CONFIDENCE,
        "zmin": 2,
        "mode": "o",
        "report": "acl",
    }
    return lambda: fim.arules(baskets, **options), summarise


def with_mlxtend(name: str, min_count: int) -> Any:
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth
    from mlxtend.preprocessing import TransactionEncoder

    baskets, encoder = baskets_of(name), TransactionEncoder()
    one_hot = pd.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_)

    def mine() -> Any:
        itemsets = fpgrowth(one_hot, (min_count - 0.5) / len(baskets), use_colnames=True)
        return association_rules(itemsets, min_threshold=CONFIDENCE - 1e-9)

    def summarise(found: Any) -> object:
        found = found[found["consequents"].map(len) == 1]
        counts = (found["support"] * len(baskets)).round()
        return digest_rules(
            pa.array(found["antecedents"].map(list)), found["consequents"].map(min), counts
        )

    return mine, summarise


def cases() -> list[Case]:
    ours = {
        "integers, Polars": with_lodeflow,
        "text, pandas": partial(with_lodeflow, plain=False),
        "integers, Polars, assessed": partial(with_lodeflow, assess=True),
    }
    return cases_of(MIN_COUNTS, ours, {"pyfim arules": with_pyfim})


def mlxtend_cases() -> list[Case]:
    ours = {"text, pandas": partial(with_lodeflow, plain=False, max_consequent=None)}
    return cases_of(MLXTEND_MIN_COUNTS, ours, {"mlxtend": with_mlxtend})
