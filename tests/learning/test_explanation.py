"""The quick screen for giveaways, beside the tree that it spares."""

import numpy as np
import pytest

from lodeflow.learning import explanation


@pytest.mark.parametrize("kind", ["even", "rare", "many", "quantity"])
def test_the_screen_lets_through_whatever_the_tree_would_name(kind, monkeypatch):
    draw = np.random.default_rng(0)
    places = draw.random(1_000)
    truth = {
        "even": (places < 0.5).astype(int),
        "rare": (places < 0.03).astype(int),
        "many": (places * 20).astype(int),
        "quantity": np.sin(9 * places),
    }[kind]
    spoilt = [
        np.where(draw.random(1_000) < share, draw.permutation(column), column)
        for share in (0, 0.005, 0.02, 0.05, 1)
        for column in (places, truth)
    ]
    points = np.column_stack(spoilt).astype(np.float32)
    blocks = {str(place): slice(place, place + 1) for place in range(len(spoilt))}
    screened = explanation.giveaways(points, truth, blocks)
    monkeypatch.setattr(explanation, "_sorts_truth", lambda *_: True)
    assert screened == explanation.giveaways(points, truth, blocks) != []
