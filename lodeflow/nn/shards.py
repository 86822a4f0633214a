"""The gradient of a batch, in shards that are computed side by side and added up in order.

PyTorch's own threads would cut each sum by their number, and so change the result with `threads`.
The number of shards depends only on the machine. They also never spin waiting for each other.
"""

from collections.abc import Callable
from copy import deepcopy

import torch
from torch import Tensor

from lodeflow import machine, threads
from lodeflow.nn import devices
from lodeflow.nn.design import Design
from lodeflow.nn.modules import Dropout
from lodeflow.nn.network import Network

LEAST_ROWS_FOR_BATCH_NORM = 16


def shard_count(design: Design, batch_size: int) -> int:
    measures_batches = design.batch_norms and not design.keeps_statistics
    by_rows = batch_size // (LEAST_ROWS_FOR_BATCH_NORM if measures_batches else 1)
    by_work = int(2 * design.flops * batch_size / devices.HEAVY_FLOPS)
    return max(1, min(machine.cores(), by_rows, by_work))


class Shards:
    def __init__(
        self, network: Network, batch_size: int, loss: Callable[[Tensor, Tensor], Tensor]
    ) -> None:
        device, self._loss = network.device, loss
        is_heavy = network.design.flops * batch_size > devices.HEAVY_FLOPS
        self._in_bfloat16 = is_heavy and devices.has_bfloat16(device)
        count = shard_count(network.design, batch_size) if device.type == "cpu" else 1
        # Only a machine with more cores than a batch has shards gives a shard several threads.
        spare = min(machine.cores() // count, threads.thread_count())
        self._threads_each = max(1, spare) if count > 1 else 1
        self._twins = [network, *(_twin(network) for _ in range(count - 1))]
        self._weights = [list(twin.parameters()) for twin in self._twins]
        self._dropouts = [[m for m in t.modules() if isinstance(m, Dropout)] for t in self._twins]

    def backpropagate(self, batch: Tensor, truth: Tensor) -> Tensor:
        """Leave the gradient of the mean loss on the network's weights, and return that loss."""
        if len(self._twins) == 1:
            return self._shard(self._twins[0], batch, truth, 1.0)
        for dropouts in self._dropouts:
            for dropout in dropouts:
                dropout.generator = torch.Generator().manual_seed(int(torch.randint(2**31, ())))
        count = len(self._twins)
        losses = devices.side_by_side(
            lambda shard: self._shard(*shard, len(shard[2]) / len(truth)),
            list(
                zip(self._twins, batch.tensor_split(count), truth.tensor_split(count), strict=True)
            ),
            self._threads_each,
        )
        for dropout in self._dropouts[0]:
            dropout.generator = None
        for weights in self._weights[1:]:
            for own, other in zip(self._weights[0], weights, strict=True):
                assert own.grad is not None
                assert other.grad is not None
                own.grad += other.grad
                other.grad = None
        return torch.stack(losses).sum()

    def _shard(self, twin: Network, batch: Tensor, truth: Tensor, share: float) -> Tensor:
        if self._in_bfloat16:
            with torch.autocast(twin.device.type, torch.bfloat16):
                outputs = twin(batch).float()
        else:
            outputs = twin(batch)
        loss = self._loss(outputs, truth) * share
        torch.autograd.backward(loss)
        return loss.detach()


def _twin(network: Network) -> Network:
    """It has the very same weights, but gradients and statistics of its own."""
    twin = deepcopy(network)
    for own, shared in zip(twin.parameters(), network.parameters(), strict=True):
        own.data = shared.data
    return twin.train()
