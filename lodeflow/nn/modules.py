"""Placed layers as PyTorch modules."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lodeflow.config import layers as kinds
from lodeflow.nn.shapes import Placed


class Block(nn.Module):
    """Branches that are added up, as in a residual block, or else joined, as in an inception."""

    def __init__(self, branches: Sequence[Sequence[Placed]], *, adds: bool) -> None:
        super().__init__()
        self.branches = nn.ModuleList(nn.Sequential(*map(build, branch)) for branch in branches)
        self.activation = nn.ReLU()
        self.adds = adds

    def forward(self, batch: Tensor) -> Tensor:
        found = [branch(batch) for branch in self.branches]
        met: Tensor = self.activation(found[0] + found[1] if self.adds else torch.cat(found, 1))
        return met


class Dense(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        # Channels last, as images lie in memory, so that flattening copies nothing.
        return super().forward(input.movedim(1, -1).flatten(1) if input.ndim > 2 else input)


class Dropout(nn.Dropout):
    generator: torch.Generator | None = None  # for threads, which must not share one

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        draws = torch.empty_like(input, dtype=torch.float32).uniform_(generator=self.generator)
        return input * draws.ge_(self.p).div_(1 - self.p).to(input.dtype)


class GlobalPool(nn.Module):
    def forward(self, batch: Tensor) -> Tensor:
        return batch.mean(list(range(2, batch.ndim)))


class HistoryPool(nn.Module):
    def forward(self, batch: Tensor) -> Tensor:
        # What is usual, what ever happened, and what happened last.
        return torch.cat([batch.mean(2), batch.amax(2), batch[:, :, -1]], 1)


class Embedding(nn.Embedding):
    def reset_parameters(self) -> None:
        # Nearly alike at first, or the items' noise would drown the times.
        super().reset_parameters()
        self.weight.detach().mul_(0.02)

    def forward(self, input: Tensor) -> Tensor:
        vectors = super().forward(input[:, 0].long())
        return torch.cat([vectors.transpose(1, 2), input[:, 1:]], 1)


def build(placed: Placed) -> nn.Module:
    channels, rank = placed.input[0], len(placed.input) - 1
    match layer := placed.layer:
        case kinds.Conv():
            convolution = (nn.Conv1d, nn.Conv2d)[rank - 1]
            geometry = layer.size, layer.stride, layer.padding or 0
            return _initialised(convolution(channels, layer.filters, *geometry, bias=layer.bias))
        case kinds.Dense():
            dense = Dense(torch.Size(placed.input).numel(), layer.units, layer.bias)
            return dense if placed.name == "output" else _initialised(dense)
        case kinds.MaxPool():
            largest = (nn.MaxPool1d, nn.MaxPool2d)[rank - 1]
            return largest(layer.size, layer.stride, layer.padding, ceil_mode=layer.round_up)
        case kinds.AvgPool():
            mean = (nn.AvgPool1d, nn.AvgPool2d)[rank - 1]
            return mean(layer.size, layer.stride or layer.size, layer.padding, layer.round_up)
        case kinds.BatchNorm():
            return nn.BatchNorm2d(channels) if rank == 2 else nn.BatchNorm1d(channels)
        case kinds.Dropout():
            return Dropout(layer.rate)
        case kinds.Embedding():
            return Embedding(layer.items, layer.size, padding_idx=0)
        case kinds.Inception() | kinds.Residual():
            return Block(placed.branches, adds=isinstance(layer, kinds.Residual))
    return _WITHOUT_SETTINGS[layer.kind]()


def _initialised(module: nn.Conv1d | nn.Conv2d | nn.Linear) -> nn.Module:
    """He's scale, without which a deep net stalls. A layer without bias has batch norm to come."""
    if module.bias is not None:
        nn.init.kaiming_uniform_(module.weight, nonlinearity="relu")
    return module


_WITHOUT_SETTINGS: dict[str, type[nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "global_pool": GlobalPool,
    "history_pool": HistoryPool,
}
