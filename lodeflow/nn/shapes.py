"""What each layer makes of its input: shapes, parameters and FLOPs. It needs no PyTorch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod

import polars as pl

from lodeflow.config import layers as kinds
from lodeflow.config.layers import BatchNorm, Conv, Layer, MaxPool, Relu
from lodeflow.errors import ConfigError

Shape = tuple[int, ...]  # channels, then height and width, or steps, or nothing more


@dataclass(frozen=True)
class Placed:
    """A layer with all its settings filled in. A block's totals include its branches'."""

    layer: Layer
    input: Shape
    output: Shape
    parameters: int = 0
    flops: int = 0
    branches: tuple[tuple["Placed", ...], ...] = ()
    name: str = ""

    def parts(self) -> Iterator["Placed"]:
        """Itself, and every layer inside it."""
        yield self
        for branch in self.branches:
            for inner in branch:
                yield from inner.parts()


class _MisfitError(Exception):
    pass


def place_all(layers: Sequence[Layer], shape: Shape, outputs: int) -> list[Placed]:
    """The layers on an input of `shape`, and after them a dense one named `output`."""
    placed: list[Placed] = []
    seen = Counter[str]()
    for layer in (*layers, kinds.Dense(units=outputs)):
        stem = "conv" if isinstance(layer, kinds.Conv1x1) else layer.kind
        seen[stem] += 1
        name = "output" if len(placed) == len(layers) else f"{stem}{seen[stem]}"
        try:
            placed.append(replace(_place(layer, shape), name=name))
        except _MisfitError as misfit:
            raise ConfigError(
                f"architecture: the layer {name} ({describe(layer)}) does not fit its input of "
                f"{in_words(shape)}: {misfit}"
            ) from None
        shape = placed[-1].output
    return placed


def layer_table(placed: Sequence[Placed]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "position": position,
            "layer": one.name,
            "settings": describe(one.layer),
            "output_shape": in_words(one.output),
            "parameters": one.parameters,
            "flops": one.flops,
        }
        for position, one in enumerate(placed, 1)
    )


def in_words(shape: Shape) -> str:
    """With the channels last, as pictures are described."""
    return "x".join(map(str, (*shape[1:], shape[0])))


def describe(layer: Layer) -> str:
    said = [
        name if value is True else f"{name} {value}"
        for name, value in layer
        if value and name != "bias" and (name, value) != ("stride", 1)
    ]
    return ", ".join(said)


def _place(layer: Layer, shape: Shape) -> Placed:
    channels, *sides = shape
    match layer:
        case kinds.Dense(units=units):
            weights = prod(shape) * units
            return Placed(layer, shape, (units,), weights + units * layer.bias, 2 * weights)
        case BatchNorm():
            return Placed(layer, shape, shape, 2 * channels)
        case kinds.Activation() | kinds.Dropout():
            return Placed(layer, shape, shape)
        case _ if not sides:
            raise _MisfitError("that is flat by now. Put it before the dense and global layers.")
        case kinds.Conv1x1():
            return _place(Conv(filters=layer.filters, size=1), shape)
        case Conv(filters=filters, size=size):
            padding = (size - 1) // 2 if layer.padding is None else layer.padding
            after = [_windows(side, size, layer.stride, padding) for side in sides]
            weights = size ** len(sides) * channels * filters
            filled = layer.model_copy(update={"padding": padding})
            parameters = weights + filters * layer.bias
            return Placed(filled, shape, (filters, *after), parameters, 2 * weights * prod(after))
        case kinds.Pool(size=size, padding=padding):
            if 2 * padding > size:
                raise _MisfitError("the padding may be at most half the size.")
            stride = layer.stride or size
            after = [_windows(side, size, stride, padding, layer.round_up) for side in sides]
            return Placed(layer.model_copy(update={"stride": stride}), shape, (channels, *after))
        case kinds.GlobalPool():
            return Placed(layer, shape, (channels,))
        case kinds.Inception() | kinds.Residual():
            return _place_block(layer, shape)
        case _ if len(sides) > 1:
            raise _MisfitError("it is for sequences, not images.")
        case kinds.Embedding(items=items, size=size):
            return Placed(layer, shape, (channels - 1 + size, *sides), items * size)
    return Placed(layer, shape, (3 * channels,))


def _windows(side: int, size: int, stride: int, padding: int, round_up: bool = False) -> int:
    count = (side + 2 * padding - size + (stride - 1) * round_up) // stride + 1
    if round_up and (count - 1) * stride >= side + padding:
        count -= 1  # a window may hang over the edge, but not begin beyond it
    if count < 1:
        raise _MisfitError("its window is the larger. Use a larger input, or fewer poolings.")
    return count


def _place_block(block: kinds.Inception | kinds.Residual, shape: Shape) -> Placed:
    branches = []
    for layers in _branches(block, shape[0]):
        branch: list[Placed] = []
        for layer in layers:
            branch.append(_place(layer, branch[-1].output if branch else shape))
        branches.append(tuple(branch))
    channels, *sides = branches[0][-1].output
    if isinstance(block, kinds.Inception):
        channels = sum(branch[-1].output[0] for branch in branches)
    inner = [one for branch in branches for one in branch]
    totals = sum(one.parameters for one in inner), sum(one.flops for one in inner)
    return Placed(block, shape, (channels, *sides), *totals, tuple(branches))


def _branches(block: kinds.Inception | kinds.Residual, channels: int) -> list[list[Layer]]:
    """A ReLU follows where they meet."""
    if isinstance(block, kinds.Inception):
        return [
            [Conv(filters=block.conv1, size=1)],
            [Conv(filters=block.reduce3, size=1), Relu(), Conv(filters=block.conv3, size=3)],
            [Conv(filters=block.reduce5, size=1), Relu(), Conv(filters=block.conv5, size=5)],
            [MaxPool(size=3, stride=1, padding=1), Conv(filters=block.pool, size=1)],
        ]

    def normed(size: int, stride: int) -> list[Layer]:
        return [Conv(filters=block.filters, size=size, stride=stride, bias=False), BatchNorm()]

    keeps_shape = block.stride == 1 and block.filters == channels
    shortcut = [] if keeps_shape else normed(1, block.stride)
    return [[*normed(3, block.stride), Relu(), *normed(3, 1)], shortcut]
