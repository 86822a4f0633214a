"""The image CNN on Fashion-MNIST: beside a plain PyTorch loop, and with ten minutes to spend."""

import gzip
import multiprocessing
import os
import sys
import time
from pathlib import Path

import numpy as np

FOLDER = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
MILESTONE, LEAST_SPEEDUP, DEFAULT_ACCURACY = 0.91, 3, 0.92
BUDGET, BUDGET_ACCURACY = 600, 0.94
MOST_PLAIN_EPOCHS = 8

Curve = list[tuple[float, float]]  # seconds of training, and the test accuracy then


def fashion(part: str) -> tuple[np.ndarray, np.ndarray]:
    if not FOLDER.is_dir():
        raise OSError("Install dataset-fashion-mnist, or name its folder in FASHION_MNIST.")
    images, labels = (
        np.frombuffer(gzip.decompress((FOLDER / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8)
        for name in ("images-idx3", "labels-idx1")
    )
    return images[16:].reshape(-1, 28, 28), labels[8:]


def ours(time_budget: float | None = None) -> Curve:
    """The last point is the finished fit. The test images decide nothing."""
    import torch  # noqa: F401  # neither side's import is timed

    from lodeflow.nn.estimators import CNNClassifier

    training, test, curve = fashion("train"), fashion("t10k"), []

    def measure(net: CNNClassifier) -> None:
        nonlocal began
        paused = time.perf_counter()
        curve.append((paused - began, net.score(*test)))
        began += time.perf_counter() - paused

    def until_milestone(net: CNNClassifier) -> None:
        if not reached(curve):
            measure(net)

    began = time.perf_counter()
    net = CNNClassifier(time_budget=time_budget)
    measure(net.fit(*training, callback=None if time_budget else until_milestone))
    epochs, parameters = net.learning_curve_["epoch"][-1], net.layers_["parameters"].sum()
    print(f"{parameters:,} parameters, {epochs:.1f} epochs", file=sys.stderr)
    return curve


def plain() -> Curve:
    """The usual tutorial's loop. Like ours, it is tested twice an epoch, off the clock."""
    import torch
    from torch import nn
    from torch.utils.data import DataLoader, TensorDataset

    (images, labels), (test_images, test_labels) = (
        (torch.tensor((x[:, None] / 255 - 0.286) / 0.353).float(), torch.tensor(y).long())
        for x, y in map(fashion, ("train", "t10k"))
    )
    images = images.flatten().view(-1, 1, 28, 28)  # in PyTorch's usual layout, as ToTensor gives
    torch.manual_seed(0)
    net = nn.Sequential(
        *(nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(64 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)),
    )
    optimiser = torch.optim.Adam(net.parameters())
    batches = DataLoader(TensorDataset(images, labels), batch_size=64, shuffle=True)
    curve: Curve = []
    began = time.perf_counter()
    for _ in range(MOST_PLAIN_EPOCHS):
        for step, (batch, truth) in enumerate(batches, 1):
            optimiser.zero_grad()
            nn.functional.cross_entropy(net(batch), truth).backward()
            optimiser.step()
            if step in (len(batches) // 2, len(batches)):
                paused = time.perf_counter()
                with torch.no_grad():
                    said = torch.cat([net(some).argmax(1) for some in test_images.split(100)])
                curve.append((paused - began, float((said == test_labels).double().mean())))
                began += time.perf_counter() - paused
                if reached(curve):
                    return curve
    return curve


def reached(curve: Curve) -> float | None:
    return next((seconds for seconds, accuracy in curve if accuracy >= MILESTONE), None)


def _apart(contender, *arguments) -> Curve:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(contender, arguments)


def beside_a_plain_loop() -> bool:
    curves = {"CNNClassifier()": _apart(ours), "plain loop": _apart(plain)}
    print(f"\n| Fashion-MNIST | to {MILESTONE:.0%}, s | test accuracy, by seconds |\n|---|---|---|")
    for name, curve in curves.items():
        points = ", ".join(f"{accuracy:.2%} at {seconds:.1f}" for seconds, accuracy in curve)
        print(f"| {name} | {reached(curve) or float('nan'):.1f} | {points} |")
    own, theirs = curves.values()
    # A plain loop that never gets there counts as if it had at its end.
    speedup = theirs[-1][0] / (reached(own) or float("inf"))
    print(f"\n{MILESTONE:.0%} comes {speedup:.1f}x sooner.")
    return speedup >= LEAST_SPEEDUP and own[-1][1] >= DEFAULT_ACCURACY


def with_a_budget() -> bool:
    ((seconds, accuracy),) = _apart(ours, BUDGET)
    print(f"\nCNNClassifier(time_budget={BUDGET}): {accuracy:.2%} after {seconds:.0f} s.")
    return accuracy >= BUDGET_ACCURACY


SUITES = {"nets": beside_a_plain_loop, "nets-budget": with_a_budget}
