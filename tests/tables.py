"""Tables of members, in which what predicts what is known."""

import numpy as np
import polars as pl

import lodeflow as lf
from lodeflow.project import Project
from tests.shop import Shop

UNTUNED = {"C": 3, "gamma": 0.2, "class_weight": "none"}


def members(rows=900, seed=0, first_id=0):
    """Those leave who are outside a circle, which no line can tell, or on a trial."""
    draw = np.random.default_rng(seed)
    x, y, noise = draw.normal(size=(3, rows)).round(3)
    plan = draw.choice(["basic", "gold", "trial"], rows, p=[0.5, 0.4, 0.1])
    leaves = (np.hypot(x, y) > 1.5) | (plan == "trial")
    return pl.DataFrame(
        {
            "member_id": [f"m{first_id + row}" for row in range(rows)],
            "x": x,
            "y": y,
            "noise": pl.Series(noise).scatter(np.arange(0, rows, 9), None),
            "plan": plan,
            "leaves": np.where(leaves, "Yes", "No"),
        }
    )


class Club(Shop):
    """A project whose source is a table, with a `model` of it and its `scores`."""

    def train(self, table, scoring=None, **model):
        steps = {"model": {"kind": "svm", "input": "sales", "target": "leaves"} | model}
        if scoring is not None:
            steps["scores"] = {"kind": "score", "input": "sales", "model": "model"} | scoring
        self.configure(steps, kind="table", columns=None)
        return self.load(table)

    def record(self, query):
        return lf.open(self.folder).sql(query).row(-1, named=True)

    def tested(self, metric):
        where = f"split = 'test' AND metric = '{metric}'"
        return dict(self.sql(f"SELECT model, value FROM model_metrics WHERE {where}"))

    def current(self, name="model"):
        store = Project(self.folder).store
        return store.version(store.state().current[name])
