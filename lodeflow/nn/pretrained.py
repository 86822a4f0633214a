"""ResNet-18 with weights from Hugging Face or a file, named as timm and torchvision name them."""

import re
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from lodeflow import importing, progress
from lodeflow.config.nets import RESNET, WEIGHTS_SUFFIX
from lodeflow.errors import ConfigError, InputError, PassingError
from lodeflow.nn import devices
from lodeflow.nn.architectures import layers_of
from lodeflow.nn.design import Design
from lodeflow.nn.network import Network
from lodeflow.nn.rows import Rows

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
OVERSHOOT = 0.25  # of black and white, which resizing may leave at sharp edges
THEIR_STEM = {"conv1": "conv1", "batch_norm1": "bn1"}
# By the branch of our residual block, and the place in it.
THEIR_PARTS = {"0.0": "conv1", "0.1": "bn1", "0.3": "conv2", "0.4": "bn2"}
THEIR_PARTS |= {"1.0": "downsample.0", "1.1": "downsample.1"}


def resnet(weights: str, side: int, brightest: float, classes: int) -> Network:
    """All but the output layer is pretrained. `brightest` is the value of white."""
    shape = (3, side, side)
    network = Network(
        Design(
            layers=tuple(layers_of("resnet18", shape)),
            shape=shape,
            classes=classes,
            centre=[brightest * value for value in IMAGENET_MEAN],
            scale=[brightest * value for value in IMAGENET_DEVIATION],
            keeps_statistics=True,
        )
    )
    given = read_weights(weights)
    for name, tensor in network.layers[:-1].state_dict().items():
        if not tensor.is_floating_point():
            continue
        found = given.pop(theirs := their_name(name), None)
        if found is None or found.shape != tensor.shape:
            raise _other_net(weights, f"has no {theirs} of shape {list(tensor.shape)}")
        tensor.copy_(found)
    if extra := [name for name in given if re.fullmatch(r"layer.*\.weight", name)]:
        raise _other_net(weights, f"also has {min(extra)}")
    return network


def brightest(images: Rows) -> float:
    """The value of white: 1 for floats and flags, unless their values say otherwise, or 255."""
    if images.array.dtype == np.uint8:
        return 255.0
    darkest, lightest = float(images.array.min()), float(images.array.max())
    white = 1.0 if images.array.dtype.kind in "fb" and lightest < 2 else 255.0
    if darkest < -OVERSHOOT * white or lightest > (1 + OVERSHOOT) * white:
        raise InputError(
            "A pretrained net reads values from 0 to 255, or floats from 0 to 1, and these run "
            f"from {darkest:.5g} to {lightest:.5g}."
        )
    return white


def take_output_layer(network: Network, probe: Network) -> None:
    """`probe` is one dense layer that was trained on the embeddings. Its scaling is folded in."""
    with torch.no_grad(), devices.computing():
        weights = probe.output.weight / probe.scale
        network.output.weight.copy_(weights)
        network.output.bias.copy_(probe.output.bias - weights @ probe.centre)
    network.design.target_centre = probe.design.target_centre
    network.design.target_scale = probe.design.target_scale


def read_weights(name: str) -> dict[str, Tensor]:
    path = Path(name).expanduser() if name.lower().endswith(WEIGHTS_SUFFIX) else _download(name)
    if not path.is_file():
        raise ConfigError(f'pretrained: there is no file "{name}".')
    try:
        return safetensors.torch.load_file(path)
    except SafetensorError:
        raise ConfigError(f'pretrained: "{name}" is damaged, or no safetensors file.') from None


def their_name(name: str) -> str:
    layer, *place, tensor = name.split(".")
    if layer in THEIR_STEM:
        return f"{THEIR_STEM[layer]}.{tensor}"
    stage, block = divmod(int(layer.removeprefix("residual")) - 1, 2)
    return f"layer{stage + 1}.{block}.{THEIR_PARTS['.'.join(place[1:])]}.{tensor}"


def _download(name: str) -> Path:
    with importing.alone:
        from huggingface_hub import errors, hf_hub_download

    progress.report(f"fetching {name}")
    instead = f"Give a name like {RESNET}, or a {WEIGHTS_SUFFIX} file."
    if Path(name).suffix.lower() in (".pt", ".pth", ".bin", ".ckpt"):
        raise ConfigError(f'pretrained: "{name}" is a pickle, which can run code. {instead}')
    try:
        return Path(hf_hub_download(name, f"model{WEIGHTS_SUFFIX}"))
    except (
        errors.HFValidationError,
        errors.RepositoryNotFoundError,
        errors.RemoteEntryNotFoundError,
    ):
        raise ConfigError(f'pretrained: Hugging Face has no weights "{name}". {instead}') from None
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError, errors.XetDownloadError):
        raise PassingError(f'Hugging Face does not hand out "{name}" just now. {instead}') from None


def _other_net(weights: str, sign: str) -> ConfigError:
    return ConfigError(f'pretrained: "{weights}" is no ResNet-18, since it {sign}.')
