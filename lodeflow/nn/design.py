"""All of a net but its weights."""

from functools import cached_property
from math import prod

from pydantic import BaseModel

from lodeflow.config.layers import BatchNorm, Layers
from lodeflow.nn.shapes import Placed, Shape, place_all


class Design(BaseModel):
    layers: Layers
    shape: Shape
    classes: int  # 0 for regression
    # The net reads (input - centre) / scale, channel by channel.
    centre: list[float]
    scale: list[float]
    # A regression learns (value - centre) / scale.
    target_centre: float = 0.0
    target_scale: float = 1.0
    # It learnt from mirror images too, and so predicts from both.
    mirrors: bool = False
    # Batch norm keeps its pretrained statistics, which the output layer was fitted to.
    keeps_statistics: bool = False

    @cached_property
    def placed(self) -> list[Placed]:
        return place_all(self.layers, self.shape, self.classes or 1)

    @property
    def parameters(self) -> int:
        return sum(layer.parameters for layer in self.placed)

    @property
    def flops(self) -> int:
        """For one row, forwards. Training takes three times as many."""
        return sum(layer.flops for layer in self.placed)

    @property
    def activation_bytes(self) -> int:
        """Of all that the layers make of one row."""
        made = (prod(part.output) for layer in self.placed for part in layer.parts())
        return 4 * (prod(self.shape) + sum(made))

    @property
    def batch_norms(self) -> list[Placed]:
        parts = (part for layer in self.placed for part in layer.parts())
        return [part for part in parts if isinstance(part.layer, BatchNorm)]
