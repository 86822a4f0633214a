"""A net with its weights: it predicts, and is saved and loaded as safetensors."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from more_itertools import chunked
from numpy.typing import NDArray
from torch import Tensor, nn

from lodeflow import progress, threads
from lodeflow.nn import devices
from lodeflow.nn.design import Design
from lodeflow.nn.modules import Dense, build
from lodeflow.nn.rows import Rows

BYTES_PER_PASS = 24_000_000  # of activations, so that they stay in the processor's cache
LEAST_ROWS_PER_PASS, MOST_ROWS_PER_PASS = 4, 4096


class Network(nn.Module):
    """It reads rows as stored: (n, columns), (n, channels, steps) or (n, h, w, channels)."""

    centre: Tensor
    scale: Tensor

    def __init__(self, design: Design, seed: int = 0) -> None:
        super().__init__()
        self.design = design
        with devices.seeded(seed):
            self.layers = nn.Sequential(OrderedDict((p.name, build(p)) for p in design.placed))
        per_channel = (-1, *[1] * (len(design.shape) - 1))
        for name, values in (("centre", design.centre), ("scale", design.scale)):
            self.register_buffer(name, torch.tensor(values).view(per_channel), persistent=False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.eval()

    @classmethod
    def load(cls, design: Design, weights: bytes, trained_on: str = "auto") -> Self:
        network = cls(design)
        network.load_state_dict(safetensors.torch.load(weights))
        return network.on(devices.device_to_score_on(trained_on))

    def on(self, device: torch.device) -> Self:
        with devices.within_memory():
            return self.to(device)

    def save(self) -> bytes:
        return safetensors.torch.save(for_saving(self.state_dict()))

    @property
    def device(self) -> torch.device:
        return self.centre.device

    @property
    def output(self) -> Dense:
        last = self.layers[-1]
        assert isinstance(last, Dense)
        return last

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.modules() if self.design.keeps_statistics else ():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def fetch(self, rows: Rows, places: NDArray[np.intp]) -> Tensor:
        return torch.from_numpy(rows.read(places)).to(self.device)

    def prepare(self, batch: Tensor) -> Tensor:
        """What the first layer reads."""
        if batch.ndim < 4:
            return (batch - self.centre) / self.scale
        channels, *sides = self.design.shape
        images = batch.permute(0, 3, 1, 2).float()
        if list(images.shape[2:]) != sides:
            shrinks = images.shape[2] > sides[0]
            images = nn.functional.interpolate(images, sides, mode="bilinear", antialias=shrinks)
        images = (images.expand(-1, channels, -1, -1) - self.centre).div_(self.scale)
        # With one channel the strides fit both layouts, and only these make oneDNN see the faster.
        return (
            images.permute(0, 2, 3, 1).contiguous().view(-1, *sides, channels).permute(0, 3, 1, 2)
        )

    def forward(self, batch: Tensor) -> Tensor:
        outputs: Tensor = self.layers(self.prepare(batch))
        return outputs

    def outputs(self, rows: Rows, *, mirrors: bool = True) -> Tensor:
        """The logits, or a regression's scaled values."""
        if self.design.mirrors and mirrors:
            return self._over(rows, lambda batch: (self(batch) + self(batch.flip(2))) / 2)
        return self._over(rows, self)

    def predict(self, rows: Rows) -> NDArray[np.float64]:
        """Each class's probability, or the values of a regression."""
        outputs, design = self.outputs(rows).double(), self.design
        if design.classes:
            return outputs.softmax(1).numpy()
        return (outputs[:, 0] * design.target_scale + design.target_centre).numpy()

    def embed(self, rows: Rows) -> NDArray[np.float32]:
        """What the output layer reads."""
        body = self.layers[:-1]
        return self._over(rows, lambda batch: body(self.prepare(batch)), "embedding").numpy()

    def _over(
        self, rows: Rows, function: Callable[[Tensor], Any], activity: str | None = None
    ) -> Tensor:
        fitting = BYTES_PER_PASS * (1 if self.device.type == "cpu" else 16)
        size = fitting // self.design.activation_bytes
        size = min(max(size, LEAST_ROWS_PER_PASS), MOST_ROWS_PER_PASS)
        pieces = np.split(np.arange(len(rows)), range(size, len(rows), size))

        @torch.no_grad()
        def work(places: NDArray[np.intp]) -> Tensor:
            found: Tensor = function(self.fetch(rows, places)).cpu()
            return found

        found: list[Tensor] = []
        with devices.computing():
            if self.device.type != "cpu" or len(pieces) == 1:
                return torch.cat(list(map(work, pieces)))
            for some in chunked(pieces, threads.thread_count()):
                if activity:
                    progress.report(activity, len(found), len(pieces))
                found += devices.side_by_side(work, some)
        return torch.cat(found)


def for_saving(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """On the CPU and in the plain layout, so that they load on any machine."""
    return {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
