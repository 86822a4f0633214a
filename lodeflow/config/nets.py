"""The neural nets' settings, and the `mlp`, `cnn` and `embeddings` steps of `lodeflow.yaml`."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from lodeflow.config import models
from lodeflow.config.base import Settings, parse_duration
from lodeflow.config.layers import Architecture, Count
from lodeflow.config.models import HOW_TO_ADD_NN, ModelStep
from lodeflow.config.steps import Node, Step

RESNET = "timm/resnet18.a1_in1k"
WEIGHTS_SUFFIX = ".safetensors"
HISTORY_KINDS = ("features", "events", "transactions")
FOR_IMAGES = ("image_size", "pretrained", "fine_tune", "augment", "feature_maps")


def _batch_size(value: object) -> object:
    if value in ("auto", "full"):
        return value
    if isinstance(value, Integral) and int(value) >= 1:
        return int(value)
    raise ValueError(f'"{value}" is not auto, full or a number of rows')


def _seconds(value: object) -> object:
    has_unit = isinstance(value, str) and value[-1:].isalpha()
    return parse_duration(value).total_seconds() if has_unit else value


def _listed(value: object) -> object:
    if isinstance(value, list | tuple):  # the command line gives "64,32" as one item
        return [n for item in value for n in (item.split(",") if isinstance(item, str) else [item])]
    return [value]


Device = Literal["auto", "cpu", "cuda", "mps"]
MapNumbers = Annotated[tuple[Annotated[int, Field(ge=0)], ...], BeforeValidator(_listed)]


class DeviceSettings(Settings):
    device: Device = "auto"
    """cpu, cuda or mps; auto takes a GPU if there is one."""


class TrainingSettings(DeviceSettings):
    epochs: Count | None = None
    """Passes over the training rows. By default more for fewer rows."""
    batch_size: Annotated[int | Literal["auto", "full"], PlainValidator(_batch_size)] = "auto"
    """Rows per step: 1 is stochastic descent, and full takes them all."""
    optimizer: Literal["adam", "sgd"] = "adam"
    """adam (AdamW) or sgd."""
    learning_rate: float | None = Field(None, gt=0)
    """The peak of the schedule. By default it suits the net, the optimizer and the batch."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """How much of the last step's direction is kept."""
    weight_decay: float | None = Field(None, ge=0)
    """By default 0.1 with adam, and 0.0001 with sgd."""
    early_stopping: bool = True
    """Keep the weights of least validation loss, and stop when it no longer falls."""
    patience: Count | None = None
    """Epochs without a gain before stopping. By default a quarter of them, and at least 5."""
    time_budget: Annotated[float | None, BeforeValidator(_seconds)] = Field(None, gt=0)
    """Seconds to train for, at most."""


class MlpSettings(Settings):
    hidden_layer_sizes: Annotated[tuple[Count, ...], BeforeValidator(_listed)] = (128, 128)
    """The units of each hidden layer."""
    activation: Literal["relu", "tanh", "sigmoid"] = "relu"
    """relu, tanh or sigmoid."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """The share of hidden units left out at each step."""


class ImageSettings(Settings):
    image_size: int | None = Field(None, ge=1, le=1024)
    """The longer side, in pixels, at which images are read. By default it suits the net."""
    pretrained: str | None = Field(None, min_length=1)
    """ResNet-18 weights: a name on Hugging Face, or a .safetensors file."""

    def files(self) -> tuple[str, ...]:
        is_file = self.pretrained and self.pretrained.lower().endswith(WEIGHTS_SUFFIX)
        return (self.pretrained,) if self.pretrained and is_file else ()


class CnnSettings(ImageSettings):
    architecture: Architecture = "small"
    """small, lenet5, alexnet, zfnet, vgg16, googlenet, resnet18, or a list of layers."""
    fine_tune: bool = False
    """Train all of a pretrained net, and not only its output layer."""
    augment: Literal["auto", "none", "crop", "flip", "both"] = "auto"
    """none, crop, flip or both. auto flips unless that confuses classes, and crops in long runs."""

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, values: dict[str, Any]) -> dict[str, Any]:
        values = dict(values)
        if values.get("pretrained") is True:
            values["pretrained"] = RESNET
        elif values.get("pretrained") is False:
            values["pretrained"] = None
        if values.get("pretrained") and values.get("architecture", "small") == "small":
            values["architecture"] = "resnet18"
        if isinstance(augment := values.get("augment"), bool):
            values["augment"] = "both" if augment else "none"
        return values

    @model_validator(mode="after")
    def _transfer_fits(self) -> Self:
        if self.pretrained and self.architecture != "resnet18":
            raise ValueError("Pretrained weights are for `architecture: resnet18`")
        if self.fine_tune and not self.pretrained:
            raise ValueError(f"fine_tune needs weights to start from, as in `pretrained: {RESNET}`")
        if self.pretrained and not self.fine_tune and self.augment not in ("auto", "none"):
            raise ValueError(
                "A frozen net sees each image once, so augment needs `fine_tune: true`"
            )
        return self


class Mlp(MlpSettings, TrainingSettings):
    """All that an MLP is trained by."""


class Cnn(CnnSettings, TrainingSettings):
    """All that a CNN is trained by."""


class HistorySettings(Settings):
    length: int = Field(64, ge=1, le=10_000)
    """How many of each entity's last events a cnn reads."""


class EmbeddingSettings(ImageSettings, DeviceSettings):
    method: Literal["hog", "resnet18"] = "hog"
    """How images become numbers: hog, or a pretrained resnet18."""

    @model_validator(mode="before")
    @classmethod
    def _weights_mean_a_resnet(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("pretrained") and values.get("method") == "hog":
            raise ValueError("Pretrained weights are for `method: resnet18`")
        return {"method": "resnet18"} | values if values.get("pretrained") else values


def _needs_extra(what: str) -> Iterator[str]:
    if not models.has_nn_extra():
        yield f"kind: {what} needs PyTorch, so {HOW_TO_ADD_NN}."


class MlpStep(Mlp, ModelStep):
    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from super().problems(inputs)
        yield from _needs_extra("an mlp")


class CnnStep(Cnn, HistorySettings, ModelStep):
    accepts: ClassVar = ModelStep.accepts | {"history": HISTORY_KINDS}
    reads_columns: ClassVar = False

    history: str | None = Field(None, exclude=True)
    """The features step, or source, that has the rows' histories. By default the input."""
    feature_maps: dict[str, MapNumbers] | None = None
    """The feature maps to picture, as in `{conv2: [0, 5]}`. By default some of the strongest."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from super().problems(inputs)
        yield from _needs_extra("a cnn")
        if self.features or self.exclude:
            yield "features: a cnn reads images or histories, not columns."
        if inputs["input"].kind == "images":
            if self.history:
                yield "history: images have none."
            return
        history = inputs.get("history", inputs["input"])
        if history.kind not in HISTORY_KINDS:
            yield (
                f'history: name the events, transactions or features that "{self.input}" labels. '
                "For its own columns, use `kind: mlp`."
            )
        for role in ("customer", "time") if history.kind == "transactions" else ():
            if role not in getattr(history, "roles", ()):
                yield f'history: this step needs a {role} column in the source "{self.history}".'
        for name in FOR_IMAGES:
            if getattr(self, name) != type(self).model_fields[name].default:
                yield f"{name}: this is for images, and the step reads histories."
        if isinstance(self.architecture, str) and self.architecture != "small":
            yield "architecture: for histories, use small or a list of layers."


class EmbeddingsStep(EmbeddingSettings, Step):
    revision: ClassVar = 2
    accepts: ClassVar = {"input": ("images",)}

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from _needs_extra("a resnet18") if self.method != "hog" else ()


NET_SETTINGS: tuple[type[Settings], ...] = (Mlp, Cnn)
EMBEDDING_SETTINGS: tuple[type[Settings], ...] = (EmbeddingSettings,)
