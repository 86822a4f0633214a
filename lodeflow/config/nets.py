"""The neural nets' steps of `lodeflow.yaml`."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from pydantic import Field

from lodeflow.config.models import HOW_TO_ADD_NN, ModelStep, has_nn_extra
from lodeflow.config.steps import Node


class CnnStep(ModelStep):
    reads_columns: ClassVar = False

    epochs: int = Field(30, ge=1)
    """Passes over the training rows. The weights of the best one are kept."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from super().problems(inputs)
        if self.features:
            yield "features: a cnn reads weekly histories, not columns."
        if not has_nn_extra():
            yield f"kind: a cnn needs PyTorch, so {HOW_TO_ADD_NN}."
