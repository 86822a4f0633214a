"""The layers of a neural net, as an `architecture:` list writes them."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, PlainSerializer, PlainValidator

from lodeflow.config.base import Settings
from lodeflow.errors import suggest

NAMED = ("small", "lenet5", "alexnet", "zfnet", "vgg16", "googlenet", "resnet18")
MOST_LAYERS = 1_000

Count = Annotated[int, Field(ge=1)]


class Layer(Settings):
    """`kind: value` is short for giving only its first setting."""

    kind: ClassVar[str]


class Conv(Layer):
    kind = "conv"

    filters: Count
    size: Count = 3
    stride: Count = 1
    padding: int | None = Field(None, ge=0)
    """By default (size - 1) / 2, rounded down, which keeps the height and width."""
    bias: bool = True


class Conv1x1(Layer):
    kind = "conv1x1"

    filters: Count


class Pool(Layer):
    size: Count = 2
    stride: Count | None = None
    """By default the size."""
    padding: int = Field(0, ge=0)
    round_up: bool = False
    """Keep a last window that hangs over the edge."""


class MaxPool(Pool):
    kind = "max_pool"


class AvgPool(Pool):
    kind = "avg_pool"


class GlobalPool(Layer):
    """The mean of each channel."""

    kind = "global_pool"


class HistoryPool(Layer):
    """The mean, the peak and the last step of each channel of a sequence."""

    kind = "history_pool"


class BatchNorm(Layer):
    kind = "batch_norm"


class Dropout(Layer):
    kind = "dropout"

    rate: float = Field(0.5, ge=0, lt=1)


class Dense(Layer):
    kind = "dense"

    units: Count
    bias: bool = True


class Activation(Layer):
    pass


class Relu(Activation):
    kind = "relu"


class Tanh(Activation):
    kind = "tanh"


class Sigmoid(Activation):
    kind = "sigmoid"


class Inception(Layer):
    """Four branches side by side, whose channels are joined. Each number counts filters."""

    kind = "inception"

    conv1: Count
    reduce3: Count
    conv3: Count
    reduce5: Count
    conv5: Count
    pool: Count


class Residual(Layer):
    """Two 3x3 convolutions with batch norm, to which the block's input is added."""

    kind = "residual"

    filters: Count
    stride: Count = 1


class Embedding(Layer):
    """A learnt vector in place of the first channel of a sequence, which holds item numbers."""

    kind = "embedding"

    items: Count
    size: Count


ACTIVATIONS = {layer.kind: layer for layer in (Relu, Tanh, Sigmoid)}
LAYERS: dict[str, type[Layer]] = {
    layer.kind: layer
    for layer in (Conv, Conv1x1, MaxPool, AvgPool, GlobalPool, HistoryPool, BatchNorm, Dropout)
} | {layer.kind: layer for layer in (Dense, *ACTIVATIONS.values(), Inception, Residual, Embedding)}


def read_layer(entry: object, number: int) -> Layer:
    if isinstance(entry, Layer):
        return entry
    place = f"layer {number}"
    if isinstance(entry, str):
        entry = {entry: None}
    if not isinstance(entry, dict) or len(entry) != 1:
        raise ValueError(
            f"{place}: write one like `relu`, `conv: 32` or `conv: {{filters: 32, size: 5}}`"
        )
    ((kind, given),) = entry.items()
    if kind not in LAYERS:
        raise ValueError(f'{place}: there is no layer "{kind}". {suggest(str(kind), LAYERS)}')
    names = list(LAYERS[kind].model_fields)
    if given is not None and not isinstance(given, dict):
        values = given if isinstance(given, list | tuple) else [given]
        if len(values) > len(names):
            raise ValueError(f"{place}: {kind} takes {', '.join(names) or 'no settings'}")
        given = dict(zip(names, values, strict=False))
    layer, problems = LAYERS[kind].salvage(given or {}, kind)
    if layer is None or problems:
        raise ValueError(f"{place}, {' '.join(problems)}")
    return layer


def read_layers(entries: object) -> tuple[Layer, ...]:
    if not isinstance(entries, list | tuple) or len(entries) > MOST_LAYERS:
        raise ValueError(f"expected a name, or a list of up to {MOST_LAYERS:,} layers")
    return tuple(read_layer(entry, number) for number, entry in enumerate(entries, 1))


def read_architecture(value: object) -> str | tuple[Layer, ...]:
    if not isinstance(value, str):
        if any(isinstance(layer, Embedding) for layer in read_layers(value)):
            raise ValueError("leave the embedding out: a net for events gets one by itself")
        return read_layers(value)
    name = value.lower().replace("-", "").replace("_", "")
    if name not in NAMED:
        raise ValueError(f'there is no architecture "{value}". {suggest(value, NAMED)}')
    return name


def _written(value: str | tuple[Layer, ...]) -> object:
    return value if isinstance(value, str) else [{v.kind: v.model_dump()} for v in value]


Layers = Annotated[tuple[Layer, ...], PlainValidator(read_layers), PlainSerializer(_written, Any)]
Architecture = Annotated[
    str | tuple[Layer, ...], PlainValidator(read_architecture), PlainSerializer(_written, Any)
]
