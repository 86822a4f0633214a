"""The named nets, up to their output layer, as lists of the layers that a user may write too."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from lodeflow.config.layers import (
    ACTIVATIONS,
    Activation,
    AvgPool,
    BatchNorm,
    Conv,
    Conv1x1,
    Dense,
    Dropout,
    GlobalPool,
    HistoryPool,
    Inception,
    Layer,
    MaxPool,
    Relu,
    Residual,
    Tanh,
)
from lodeflow.nn.shapes import Shape

LARGEST_SMALL_SIDE = 64
LEAST_DEEP_SIDE = 96  # five halvings leave 3x3
FIRST_WIDTH, MOST_WIDTH = 16, 128


class Native(NamedTuple):
    """What a net was published for."""

    side: int
    channels: int
    classes: int


IMAGENET = Native(224, 3, 1000)
NATIVE = {
    "small": Native(28, 1, 10),
    "lenet5": Native(32, 1, 10),
    "alexnet": Native(227, 3, 1000),
    "zfnet": IMAGENET,
    "vgg16": IMAGENET,
    "googlenet": IMAGENET,
    "resnet18": IMAGENET,
}


def default_side(architecture: str | Sequence[Layer], own: int) -> int:
    """The longer side at which a net reads images whose longer side is `own`."""
    if not isinstance(architecture, str) or architecture == "small":
        return min(own, LARGEST_SMALL_SIDE)
    native = NATIVE[architecture].side
    takes_any_size = architecture in ("googlenet", "resnet18")
    return min(native, max(own, LEAST_DEEP_SIDE)) if takes_any_size else native


def layers_of(architecture: str | Sequence[Layer], shape: Shape, growth: int = 0) -> list[Layer]:
    if not isinstance(architecture, str):
        return _with_activations(architecture)
    if architecture == "small":
        return _small(shape, growth) if len(shape) == 3 else _small_for_sequences()
    return _with_activations(_PUBLISHED[architecture]())


def fully_connected(sizes: Sequence[int], activation: str, dropout: float) -> list[Layer]:
    after = [ACTIVATIONS[activation](), *[Dropout(rate=dropout)] * bool(dropout)]
    return [layer for units in sizes for layer in (Dense(units=units), *after)]


def _with_activations(layers: Sequence[Layer]) -> list[Layer]:
    """A list that names no activation gets a ReLU after each weighted layer, or its batch norm."""
    if any(isinstance(layer, Activation) for layer in layers):
        return list(layers)
    completed: list[Layer] = []
    is_owed = False
    for layer, following in zip_longest(layers, layers[1:]):
        completed.append(layer)
        is_owed |= isinstance(layer, Conv | Conv1x1 | Dense)
        if is_owed and not isinstance(following, BatchNorm):
            completed.append(Relu())
            is_owed = False
    return completed


def _small(shape: Shape, growth: int) -> list[Layer]:
    """Halve the image down to 4x4. Any `growth` doubles the convolutions, and each step widens."""
    layers: list[Layer] = []
    side, width = max(shape[1:]), FIRST_WIDTH + FIRST_WIDTH // 2 * max(0, growth - 1)
    most = width * MOST_WIDTH // FIRST_WIDTH
    while side > 4 or not layers:
        convolution = Conv(filters=width, bias=False)
        if growth and layers:
            layers += [convolution, BatchNorm(), Relu()]
        # Pooling first leaves batch norm and the ReLU, which wait on memory, a quarter of the work.
        layers += [convolution, MaxPool(round_up=True), BatchNorm(), Relu()]
        side, width = -(-side // 2), min(2 * width, most)
    regulariser = [Dropout(rate=0.25)] * bool(growth)
    return [*layers, *regulariser, Dense(units=128, bias=False), BatchNorm(), Relu()]


def _small_for_sequences() -> list[Layer]:
    convolution = [Conv(filters=32, size=5), Relu()]
    return [*convolution, *convolution, HistoryPool(), Dropout(rate=0.2)]


def _lenet5() -> list[Layer]:
    return [
        *(Conv(filters=6, size=5, padding=0), Tanh(), AvgPool()),
        *(Conv(filters=16, size=5, padding=0), Tanh(), AvgPool()),
        *(Dense(units=120), Tanh(), Dense(units=84), Tanh()),
    ]


def _wide_head() -> list[Layer]:
    return [Dense(units=4096), Dropout(), Dense(units=4096), Dropout()]


def _five_convolutions(first: Conv, second: Conv, pool: MaxPool) -> list[Layer]:
    rest = (Conv(filters=filters) for filters in (384, 384, 256))
    return [first, pool, second, pool, *rest, pool, *_wide_head()]


def _alexnet() -> list[Layer]:
    first = Conv(filters=96, size=11, stride=4, padding=0)
    return _five_convolutions(first, Conv(filters=256, size=5), MaxPool(size=3, stride=2))


def _zfnet() -> list[Layer]:
    return _five_convolutions(
        Conv(filters=96, size=7, stride=2, padding=1),
        Conv(filters=256, size=5, stride=2, padding=0),
        MaxPool(size=3, stride=2, round_up=True),
    )


def _vgg16() -> list[Layer]:
    layers: list[Layer] = []
    for filters, repeats in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        layers += [*[Conv(filters=filters)] * repeats, MaxPool()]
    return layers + _wide_head()


def _googlenet() -> list[Layer]:
    def block(*filters: int) -> Inception:
        return Inception(**dict(zip(Inception.model_fields, filters, strict=True)))

    pool = MaxPool(size=3, stride=2, round_up=True)
    return [
        *(Conv(filters=64, size=7, stride=2), pool, Conv1x1(filters=64), Conv(filters=192), pool),
        block(64, 96, 128, 16, 32, 32),
        block(128, 128, 192, 32, 96, 64),
        pool,
        block(192, 96, 208, 16, 48, 64),
        block(160, 112, 224, 24, 64, 64),
        block(128, 128, 256, 24, 64, 64),
        block(112, 144, 288, 32, 64, 64),
        block(256, 160, 320, 32, 128, 128),
        pool,
        block(256, 160, 320, 32, 128, 128),
        block(384, 192, 384, 48, 128, 128),
        GlobalPool(),
        Dropout(rate=0.4),
    ]


def _resnet18() -> list[Layer]:
    stem = Conv(filters=64, size=7, stride=2, bias=False)
    layers = [stem, BatchNorm(), MaxPool(size=3, stride=2, padding=1)]
    for filters, stride in ((64, 1), (128, 2), (256, 2), (512, 2)):
        layers += [Residual(filters=filters, stride=stride), Residual(filters=filters)]
    return [*layers, GlobalPool()]


_PUBLISHED = {
    "lenet5": _lenet5,
    "alexnet": _alexnet,
    "zfnet": _zfnet,
    "vgg16": _vgg16,
    "googlenet": _googlenet,
    "resnet18": _resnet18,
}
