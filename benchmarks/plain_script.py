"""The demo's job as a team would write it without Lodeflow: `plain_script.py INBOX OUTPUT`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder
from scipy.stats import skew
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

EPS = 0.35
TRAIN_AT, TEST_AT = pd.Timestamp("2017-11-06"), pd.Timestamp("2017-12-04")
DAY, HORIZON = pd.Timedelta(days=1), pd.Timedelta(days=28)


def read_lines(inbox):
    products = pd.read_parquet(inbox / "products.parquet")
    # One type name can sit under two categories.
    path = products[["department", "product_category", "product_type"]]
    products["kind"] = (
        path.groupby(list(path), dropna=False).ngroup().where(path.product_type.notna())
    )
    lines = pd.read_parquet(inbox / "transactions.parquet").merge(products, how="left")
    shelf = lines.department.fillna("") + lines.product_category.fillna("")
    return lines[~shelf.str.contains("FUEL|COUPON")]


def mine_rules(lines):
    bought = lines[lines.quantity > 0]
    baskets = bought.groupby("basket_id").kind.agg(lambda kinds: list(kinds.dropna())).tolist()
    encoder = TransactionEncoder().fit(baskets)
    table = pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_)
    itemsets = fpgrowth(table, min_support=0.002, use_colnames=True)
    rules = association_rules(itemsets, len(baskets), min_threshold=0.25)
    rules = rules[rules.consequents.map(len) == 1]
    return rules.assign(support_count=(rules.support * len(baskets)).round().astype(int))


def to_baskets(lines):
    items = lines.product_id.where(lines.quantity > 0)
    return (
        lines.assign(item=items)
        .groupby(["household_id", "basket_id"], as_index=False)
        .agg(
            at=("transaction_timestamp", "min"),
            items=("item", "nunique"),
            spend=("sales_value", "sum"),
        )
    )


def features(baskets, as_of):
    past = baskets[baskets["at"] <= as_of]
    bought = past[past["items"] > 0].groupby("household_id")
    table = pd.DataFrame(
        {
            "recency_days": (as_of - bought["at"].max()) / DAY,
            "frequency": bought.size(),
            "tenure_days": (as_of - bought["at"].min()) / DAY,
            "basket_size": bought["items"].mean(),
        }
    )
    table["monetary"] = past.groupby("household_id").spend.sum()
    for days in (28, 84):
        recent = past[past["at"] >= as_of - days * DAY]
        table[f"baskets_{days}d"] = recent[recent["items"] > 0].groupby("household_id").size()
        table[f"spend_{days}d"] = recent.groupby("household_id").spend.sum()
    return table.fillna(0)


def segment(customers):
    def tamed(values):
        return np.log1p(values / values[values > 0].quantile(0.1)) if skew(values) > 1 else values

    rfm = customers[["recency_days", "frequency", "monetary"]].apply(tamed)
    points = StandardScaler().fit_transform(rfm)
    methods = {
        "tiers": KMeans(5, n_init=10, random_state=0),
        "tiers_ward": AgglomerativeClustering(5),
        "outliers": DBSCAN(EPS),
    }
    return pd.DataFrame({name: m.fit_predict(points) for name, m in methods.items()}, rfm.index)


def labelled(baskets, as_of):
    table = features(baskets, as_of).query("recency_days <= 28")
    later = baskets[baskets["at"].between(as_of, as_of + HORIZON) & (baskets["items"] > 0)]
    return table, ~table.index.isin(later.household_id)


def train(baskets):
    logs = FunctionTransformer(lambda values: np.sign(values) * np.log1p(np.abs(values)))
    grid = {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.001, 0.01, 0.1, 1]}
    model = make_pipeline(logs, StandardScaler(), SVC(class_weight="balanced"))
    search = GridSearchCV(model, grid, scoring="roc_auc").fit(*labelled(baskets, TRAIN_AT))
    table, churned = labelled(baskets, TEST_AT)
    return search, roc_auc_score(churned, search.decision_function(table))


def main(inbox, output):
    lines = read_lines(inbox)
    mine_rules(lines)[["support_count", "confidence", "lift"]].to_parquet(output / "rules.parquet")
    baskets = to_baskets(lines)
    customers = features(baskets, lines.transaction_timestamp.max())
    customers.join(segment(customers)).to_parquet(output / "customers.parquet")
    model, roc_auc = train(baskets)
    active = customers.query("recency_days <= 28")
    active.assign(score=model.decision_function(active)).to_parquet(output / "at_risk.parquet")
    (output / "roc_auc").write_text(str(roc_auc))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
