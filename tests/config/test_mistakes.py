"""Mistakes in lodeflow.yaml are all reported at once, before any work."""

import pytest

from lodeflow.config import models
from tests.shop import HEADER

MANY_MISTAKES = """
sources:
  sales:
    kind: transactions
    path: data/inbox/*.csv
    timezone: Europe/Berlyn
    colums: {basket: Ordr, item: Item, custmer: Customer, time: Date}
  clicks: {kind: event, path: data/inbx/sales.csv, columns: {entity: a, time: b, item: c}}
steps:
  pairs: {kind: rules, input: sale, min_suport: 0.1, min_confidence: 1.5}
  tiers: {kind: segments, input: sales, method: k-means}
  journeys: {kind: sequences, input: sales, min_support: 7, max_gap: 30, level: aisle}
"""


def test_all_mistakes_come_at_once_with_the_nearest_name(shop, cli):
    shop.deliver(HEADER + "1,tea,,2026-01-01,1,1\n")
    (shop.folder / "lodeflow.yaml").write_text(MANY_MISTAKES)
    status, out, err = cli("run", "--project", shop.folder)
    assert (status, out) == (2, "")
    mistakes = dict(line.strip().split(": ", 1) for line in err.splitlines()[1:])
    assert {
        place: text[text.rindex(". ", 0, -1) + 2 :]
        for place, text in mistakes.items()
        if "?" in text
    } == {
        "sources.sales.timezone": 'Did you mean "Europe/Berlin"?',
        "sources.sales.colums": 'Did you mean "columns"?',
        "sources.sales.columns.custmer": 'Did you mean "customer"?',
        "sources.sales.columns.basket": 'Did you mean "Order"?',
        "sources.clicks.kind": 'Did you mean "events"?',
        "sources.clicks.path": 'Did you mean "data/inbox/sales.csv"?',
        "steps.pairs.input": 'Did you mean "sales"?',
        "steps.pairs.min_suport": 'Did you mean "min_support"?',
        "steps.tiers.method": 'Did you mean "kmeans"?',
    }
    assert {place for place, text in mistakes.items() if "?" not in text} == {
        "steps.pairs.min_confidence",
        "steps.tiers.input",
        "steps.journeys.min_support",
        "steps.journeys.max_gap",
        "steps.journeys.level",
    }
    assert [path.name for path in (shop.folder / "data").iterdir()] == ["inbox"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must hold the sections"),
        ("sources: [a]", "expected `name: settings` pairs"),
        ("sources:\n  a: {kind: baskets\n", "lodeflow.yaml, line 3"),
        ("steps:\n  a: {}\n  a: {}", 'line 3: found duplicate key "a"'),
        ("source: {}", 'Did you mean "sources"'),
        ("sources: {../x: {kind: baskets, path: a}}", "a name is a letter"),
        ("sources: {a: {kind: baskets, path: x}, A: {kind: baskets, path: x}}", "has this name"),
        ("sources: {a: {path: x}}", "sources.a.kind: this setting is required"),
        ("steps: {a: {kind: rules, input: a, min_count: 1}}", '"a" is of kind rules'),
        ("steps: {a: {kind: rules, input: b}}", "exactly one of min_support"),
        ("steps: {a: {kind: features, input: b, label: {churn: 28}}}", '"28" is not a duration'),
        (
            "steps: {a: {kind: features, input: b, label: {churn: 9d, cutoffs: [2026-01-01, "
            "2026-01-09]}}}",
            "closer than the churn period",
        ),
    ],
)
def test_each_kind_of_mistake_is_named(shop, cli, text, message):
    (shop.folder / "lodeflow.yaml").write_text(text)
    status, _, err = cli("run", "--project", shop.folder)
    assert status == 2
    assert message in err


def test_a_cnn_without_pytorch_says_how_to_add_it(shop, cli, monkeypatch):
    monkeypatch.setattr(models, "has_nn_extra", lambda: False)
    shop.configure(
        {
            "history": {"kind": "features", "input": "sales", "label": {"churn": "28d"}},
            "net": {"kind": "cnn", "input": "history", "target": "churn"},
        }
    )
    assert (
        "steps.net.kind: a cnn needs PyTorch, so install the nn extra"
        in cli("run", "--project", shop.folder).err
    )


def test_a_folder_without_a_project_says_how_to_start(tmp_path, cli):
    status, _, err = cli("status", "--project", tmp_path)
    assert status == 2
    assert "lodeflow init" in err
