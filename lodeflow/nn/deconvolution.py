"""What in an image makes a feature map respond, as Zeiler and Fergus showed it for ZFNet.

One activation is sent back down: through the transposed filters, through each max pooling to the
place of its maximum, and through a ReLU. That is backpropagation, except at the ReLUs.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lodeflow.config.layers import Conv, Inception, Residual
from lodeflow.errors import ConfigError, suggest
from lodeflow.nn import devices
from lodeflow.nn.design import Design
from lodeflow.nn.network import Network
from lodeflow.nn.rows import Rows

MAPS_A_LAYER, IMAGES_A_MAP, MOST_MAPS = 4, 4, 64
SEARCH_FLOPS, LEAST_SEARCHED, MOST_SEARCHED, SEARCHED_AT_ONCE = 60e9, 16, 1000, 16
Choice = Mapping[str, Sequence[int]]


class Response(NamedTuple):
    """Patches of the images that excite a map most, each beside its reconstruction."""

    layer: str
    map: int
    pairs: list[tuple[NDArray[np.float32], NDArray[np.float32]]]  # (height, width, channels)


class _Rectify(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        return values.relu()

    @staticmethod
    def backward(context: Any, *signals: Tensor) -> Tensor:
        return signals[0].relu()


class _TwoWayRelu(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        rectified: Tensor = _Rectify.apply(values)  # type: ignore[no-untyped-call]
        return rectified


def check_choice(design: Design, choice: Choice) -> None:
    maps = {one.name: one.output[0] for one in design.placed if len(one.output) == 3}
    for layer, numbers in choice.items():
        if layer not in maps:
            raise ConfigError(f'feature_maps: no layer "{layer}" has any. {suggest(layer, maps)}')
        if max(numbers, default=0) >= maps[layer]:
            raise ConfigError(f"feature_maps: {layer} has the maps 0 to {maps[layer] - 1}.")
    if sum(map(len, choice.values())) > MOST_MAPS:
        raise ConfigError(f"feature_maps: one picture holds at most {MOST_MAPS}.")


def responses(network: Network, rows: Rows, choice: Choice | None) -> Iterator[Response]:
    """By default, of the strongest maps of the first, a middle and the last convolution."""
    design = network.design
    if choice is None:
        filtering = [
            p.name for p in design.placed if isinstance(p.layer, Conv | Inception | Residual)
        ]
        choice = {filtering[n]: () for n in (0, len(filtering) // 2, -1) if filtering}
    count = min(max(int(SEARCH_FLOPS / design.flops), LEAST_SEARCHED), MOST_SEARCHED, len(rows))
    names = [placed.name for placed in design.placed]
    for layer, maps in choice.items():
        below = with_two_way_relus(network.layers[: names.index(layer) + 1])
        with devices.computing():
            peaks = _peaks(network, below, rows, count)
            best = peaks.topk(min(IMAGES_A_MAP, count), dim=0)
            strongest = best.values.mean(0).topk(min(MAPS_A_LAYER, peaks.shape[1])).indices
            found = []
            for number in maps or sorted(strongest.tolist()):
                images = network.prepare(network.fetch(rows, best.indices[:, number].numpy()))
                signals = reconstruct(below, images, number)
                shown = images * network.scale + network.centre
                found.append(Response(layer, number, list(map(_patches, shown, signals))))
        yield from found


def reconstruct(below: nn.Module, images: Tensor, map_number: int) -> Tensor:
    """Each image's strongest activation of one map of the last layer, sent back to its pixels."""
    with torch.enable_grad():
        images = images.detach().requires_grad_()
        peaks = below(images)[:, map_number].flatten(1).max(1).values
        return torch.autograd.grad(peaks.sum(), images)[0]


def with_two_way_relus(layers: nn.Module) -> nn.Module:
    copy = deepcopy(layers)
    for module in list(copy.modules()):
        for name, child in list(module.named_children()):
            if isinstance(child, nn.ReLU):
                setattr(module, name, _TwoWayRelu())
    return copy


@torch.no_grad()
def _peaks(network: Network, below: nn.Module, rows: Rows, count: int) -> Tensor:
    pieces = np.array_split(np.arange(count), -(-count // SEARCHED_AT_ONCE))
    return torch.cat([below(network.prepare(network.fetch(rows, p))).amax((2, 3)) for p in pieces])


def _patches(image: Tensor, signal: Tensor) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Both cut to the pixels that the activation depends on."""
    reached = signal.abs().sum(0).nonzero()
    if len(reached):
        (top, left), (bottom, right) = reached.amin(0).tolist(), reached.amax(0).tolist()
        image, signal = (each[:, top : bottom + 1, left : right + 1] for each in (image, signal))
    return image.permute(1, 2, 0).numpy(), signal.permute(1, 2, 0).numpy()
