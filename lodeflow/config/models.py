"""The `svm`, `cnn` and `score` steps of `lodeflow.yaml`."""

from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import ClassVar

from pydantic import Field

from lodeflow.config.features import TABLE_KINDS, FeatureReader, FeaturesStep, unlabelled
from lodeflow.config.steps import AutoNumber, Node, Step
from lodeflow.errors import suggest

HOW_TO_ADD_NN = 'install the nn extra: `pip install ".[nn]"` in a clone of Lodeflow'


def has_nn_extra() -> bool:
    return find_spec("torch") is not None


class ModelStep(FeatureReader):
    target: str
    """The column to predict."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from super().problems(inputs)
        table = inputs["input"]
        if not (isinstance(table, FeaturesStep) and table.label):
            yield f'input: "{self.input}" has no label. Add `label: {{churn: 28d}}` to it.'
        elif len(table.label.cutoffs) == 1:
            yield f'input: "{self.input}" needs two cutoffs, one to train and a later one to test.'
        if self.target != "churn":
            yield f'target: there is no label "{self.target}". {suggest(self.target, ["churn"])}'


class SvmStep(ModelStep):
    revision: ClassVar = 2

    C: AutoNumber = "auto"
    """The cost of a margin violation; `auto` tunes it."""
    gamma: AutoNumber = "auto"
    """The RBF kernel's inverse width; `auto` tunes it."""


class ScoreStep(Step):
    accepts: ClassVar = {"input": TABLE_KINDS, "model": ("svm", "cnn", "segments")}

    model: str = Field(exclude=True)

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from unlabelled(self.input, inputs["input"])
        if inputs["model"].kind != "segments" and inputs["input"].kind != "features":
            yield f'input: the model "{self.model}" scores only the result of a features step.'
