"""`lodeflow.compat` beside mlxtend itself."""

import numpy as np
import pandas as pd
import pytest
from mlxtend import frequent_patterns as mlxtend

from lodeflow import compat

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")


def one_hot(seed):
    cells = np.random.default_rng(seed).random((64, 7)) < [0.1, 0.3, 0.5, 0.5, 0.6, 0.8, 0.9]
    cells[:3] = False
    return pd.DataFrame(cells, columns=list("gfedcba")).assign(**{"always": True} if seed else {})


def in_order(frame):
    keys = frame.select_dtypes(object).map(sorted).astype(str)
    return frame.loc[keys.sort_values(list(keys)).index].reset_index(drop=True)


@pytest.mark.parametrize("function", ["apriori", "fpgrowth", "fpmax"])
@pytest.mark.parametrize("options", [{}, {"use_colnames": True}, {"max_len": 3}], ids=str)
@pytest.mark.parametrize("dtype", [bool, int, pd.SparseDtype(bool, False)], ids=str)
@pytest.mark.parametrize("seed", [0, 1])
def test_itemsets_equal_mlxtends(function, options, dtype, seed):
    frame = one_hot(seed).astype(dtype)
    ours, theirs = (
        getattr(module, function)(frame, 0.125, **options) for module in (compat, mlxtend)
    )
    if function != "apriori":
        ours, theirs = in_order(ours), in_order(theirs)
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=not theirs.empty)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "lift", "min_threshold": 1.0501},
        {
            "metric": "zhangs_metric",
            "min_threshold": -1,
            "return_metrics": ["support", "certainty"],
        },
        {"support_only": True, "min_threshold": 0.2},
    ],
    ids=str,
)
@pytest.mark.parametrize("seed", [0, 1])
def test_rules_equal_mlxtends(options, seed):
    itemsets = mlxtend.apriori(one_hot(seed), 0.125, use_colnames=True)
    ours, theirs = (
        in_order(module.association_rules(itemsets, **options)) for module in (compat, mlxtend)
    )
    assert len(ours) > 10
    pd.testing.assert_frame_equal(ours, theirs)


def test_mistakes_raise_what_mlxtend_raises():
    with pytest.raises(ValueError, match="allowed values"):
        compat.apriori(pd.DataFrame({"a": [2, 1]}))
    with pytest.raises(ValueError, match="min_support"):
        compat.apriori(one_hot(0), 0)
    with pytest.raises(KeyError, match="support_only"):
        compat.association_rules(compat.fpmax(one_hot(0), 0.125))
