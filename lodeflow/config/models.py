"""The `svm` and `score` steps of `lodeflow.yaml`, and what all model steps share."""

from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import ClassVar, Literal

from pydantic import Field, ValidatorFunctionWrapHandler, field_serializer, field_validator

from lodeflow.config.base import Seed, Settings
from lodeflow.config.features import (
    FEATURES,
    SHARE,
    TABLE_KINDS,
    FeatureReader,
    FeaturesStep,
    unlabelled,
)
from lodeflow.config.sources import Names
from lodeflow.config.steps import AutoNumber, Node, Step
from lodeflow.errors import suggest

MODEL_KINDS = ("svm", "mlp", "cnn")
USUAL_TARGETS = {"features": "churn", "images": "label", "embeddings": "label"}
HOW_TO_ADD_NN = 'install the nn extra: `pip install ".[nn]"` in a clone of Lodeflow'


def has_nn_extra() -> bool:
    return find_spec("torch") is not None


class ModelSettings(Settings):
    target: str | None = None
    """The column to predict. By default `churn` for labelled features, and `label` for images."""
    features: Names = ()
    """The columns to read; `x*` names several. By default all but the ids."""
    exclude: Names = ()
    """Columns not to read."""
    task: Literal["auto", "classification", "regression"] = "auto"
    """classification or regression. With auto, text and a few whole numbers are classes."""
    positive: str | None = None
    """Of two classes, the one to score. By default yes, true or 1, or else the rarer."""
    metric: Literal[
        "auto",
        "roc_auc",
        "average_precision",
        "f1",
        "balanced_accuracy",
        "accuracy",
        "log_loss",
        "rmse",
        "mae",
        "r2",
    ] = "auto"
    """What to tune and promote by. auto is roc_auc for two classes, f1 for more, and rmse for a
    quantity."""
    split: str = "auto"
    """A column of times, or of the words train, validation and test; or hash. auto seeks one."""
    threshold: float | None = Field(None, gt=0, lt=1)
    """The score from which to predict the positive class. By default validation rows choose it."""
    seed: Seed = 0
    """The seed of everything random. The split does not depend on it."""

    @field_validator("positive", mode="wrap")
    @classmethod
    def _yes_is_a_class(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        """YAML reads a bare yes or true as a flag."""
        return validate(str(value).lower() if isinstance(value, bool) else value)


class ModelStep(ModelSettings, FeatureReader):
    revision: ClassVar = 5
    accepts: ClassVar = {"input": (*TABLE_KINDS, "images")}
    reads_columns: ClassVar = True

    promote: Literal["auto", "always"] = "auto"
    """With auto, a new version that is significantly worse leaves the last one current."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from super().problems(inputs)
        table = inputs["input"]
        if not self.target and table.kind not in USUAL_TARGETS:
            yield "target: name the column to predict."
        if table.kind == "images" and self.reads_columns:
            yield f"input: a model of kind {self.kind} reads images through an embeddings step."
        if not isinstance(table, FeaturesStep):
            return
        target, known = self.target or "churn", ["churn", *FEATURES]
        if target not in known and not target.startswith(SHARE):
            yield f'target: there is no label "{target}". {suggest(target, known)}'
        elif target == "churn" and not table.label:
            yield f'input: "{self.input}" has no label. Add `label: {{churn: 28d}}` to it.'
        elif table.label and len(table.label.cutoffs) == 1 and self.split != "hash":
            yield (
                f'input: "{self.input}" needs two cutoffs, one to train and a later one to test.'
            )


class SvmSettings(Settings):
    kernel: Literal["rbf", "linear", "poly", "sigmoid"] = "rbf"
    """rbf, linear, poly or sigmoid."""
    C: AutoNumber = "auto"
    """The cost of a margin violation; auto tunes it, and inf asks for a hard margin."""
    gamma: AutoNumber = "auto"
    """The kernel's inverse width, on the prepared columns; auto tunes it."""
    degree: int = Field(3, ge=1, le=10)
    """The degree of the poly kernel."""
    coef0: float | None = None
    """The constant in the poly kernel, by default 1, or in the sigmoid one, by default 0."""
    class_weight: Literal["auto", "balanced", "none"] = "auto"
    """balanced makes each class count equally, and none each row; auto tries both."""
    epsilon: float | None = Field(None, ge=0)
    """In regression, the error that costs nothing. By default a tenth of the target's deviation."""
    solver: Literal["auto", "exact", "approximate"] = "auto"
    """exact or approximate; auto is exact while that is practical."""

    @field_validator("C", mode="wrap")
    @classmethod
    def _infinity_is_a_word(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        """JSON has no such number."""
        return "inf" if str(value).lower() in ("inf", "infinity") else validate(value)

    @field_serializer("C")
    def _as_given(self, value: float | str) -> float | str:
        return value


class SvmStep(SvmSettings, ModelStep):
    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from super().problems(inputs)
        if str(self.C) == "inf" and self.solver == "approximate":
            yield "solver: a hard margin can only be solved exactly."


class ScoreSettings(Settings):
    reasons: int = Field(3, ge=0, le=6)
    """How many reasons to give for each prediction. With 0, scoring is several times as fast."""
    revenue: str | None = None
    """The column of what each row is worth, for `revenue_at_risk`. Churn needs none."""


class ScoreStep(ScoreSettings, Step):
    revision: ClassVar = 4
    accepts: ClassVar = {
        "input": (*TABLE_KINDS, "images"),
        "model": (*MODEL_KINDS, "segments"),
        "history": ("features", "events", "transactions"),
    }

    model: str = Field(exclude=True)
    """The model, or the `segments` step, to apply."""
    history: str | None = Field(None, exclude=True)
    """Where a cnn finds the histories of the rows, if not in the input."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from unlabelled(self.input, inputs["input"])
        if inputs["input"].kind == "images" and inputs["model"].kind != "cnn":
            yield f'input: the model "{self.model}" reads images through an embeddings step.'
        if self.history and inputs["model"].kind != "cnn":
            yield "history: only a cnn reads one."
