"""Shapes, parameters and FLOPs: against publications, and against PyTorch itself."""

import json

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from lodeflow.config.layers import read_layers
from lodeflow.errors import ConfigError
from lodeflow.nn.architectures import NATIVE, layers_of
from lodeflow.nn.modules import build
from lodeflow.nn.shapes import place_all


def table(cli, *arguments):
    reply = cli("net", *arguments, "--format", "json")
    assert reply.status == 0, reply.err
    return {row["layer"]: row for row in json.loads(reply.out)}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("lenet5", 61_706),
        ("alexnet", 62_378_344),
        ("vgg16", 138_357_544),
        ("googlenet", 6_998_552),
        ("ResNet-18", 11_689_512),
    ],
)
def test_named_nets_have_their_published_parameters(cli, name, parameters):
    assert sum(row["parameters"] for row in table(cli, name).values()) == parameters
    assert f"{parameters:,} parameters" in cli("net", name).out


def test_flops_and_shapes_are_as_worked_by_hand(cli):
    lenet = table(cli, "lenet5")
    assert (lenet["conv2"]["output_shape"], lenet["conv2"]["flops"]) == (
        "10x10x16",
        2 * 5 * 5 * 6 * 10 * 10 * 16,
    )
    assert lenet["dense1"]["flops"] == 2 * 400 * 120
    zfnet = table(cli, "zfnet")
    sides = [zfnet[name]["output_shape"] for name in ("conv1", "max_pool1", "conv2", "max_pool3")]
    assert sides == ["110x110x96", "55x55x96", "26x26x256", "6x6x256"]


def test_a_list_of_layers_comes_from_yaml_and_gets_its_relus(cli, tmp_path):
    (file := tmp_path / "net.yaml").write_text("- conv: 8\n- batch_norm\n- max_pool\n- dense: 5\n")
    rows = table(cli, file, "--input", "10x6x3", "--classes", 2)
    assert list(rows) == ["conv1", "batch_norm1", "relu1", "max_pool1", "dense1", "relu2", "output"]
    assert rows["max_pool1"]["output_shape"] == "5x3x8"
    assert list(table(cli, "[{dense: 5}, tanh, {dense: 4}]")) == [
        "dense1",
        "tanh1",
        "dense2",
        "output",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["vgg16", "--input", "28"], "max_pool5 (size 2) does not fit its input of 1x1x512"),
        (["[{dense: 5}, {conv: 3}]"], "conv1 (filters 3, size 3) does not fit its input of 5"),
        (
            ["[relu, {conv: {filter: 3}}]"],
            'layer 2, conv.filter: there is no such setting. Did you mean "filters"',
        ),
        (["[maxpool]"], 'Did you mean "max_pool"'),
        (["[{conv: 0}]"], "conv.filters"),
        (["vg16"], 'Did you mean "vgg16"'),
        (["small", "--input", "big"], "is not a size"),
        (["[{conv: 3"], "not valid YAML"),
    ],
)
def test_a_mistake_is_named(cli, arguments, message):
    reply = cli("net", *arguments)
    assert reply.status == 2
    assert message in " ".join(reply.err.split())


def check_against_pytorch(placed, device="cpu"):
    with torch.device(device):
        batch = torch.zeros(2, *placed[0].input)
        for layer in placed:
            module, counted = build(layer), []

            def count(inner, _, output, counted=counted):
                counted.append(2 * inner.weight[0].numel() * output[0].numel())

            for inner in module.modules():
                if isinstance(inner, nn.Conv1d | nn.Conv2d | nn.Linear):
                    inner.register_forward_hook(count)
            batch = module(batch)
            assert batch.shape[1:] == layer.output
            assert sum(each.numel() for each in module.parameters()) == layer.parameters
            assert sum(counted) == layer.flops


@pytest.mark.parametrize("name", NATIVE)
def test_named_nets_build_as_described(name):
    shape = (NATIVE[name].channels, NATIVE[name].side, NATIVE[name].side)
    check_against_pytorch(place_all(layers_of(name, shape), shape, 10), "meta")


small = st.integers(1, 4)
window = {"size": small, "stride": small, "padding": st.integers(0, 2)}
pool = st.fixed_dictionaries(window | {"round_up": st.booleans()})
any_layer = st.one_of(
    st.fixed_dictionaries({kind: values})
    for kind, values in {
        "conv": st.fixed_dictionaries(window | {"filters": small, "bias": st.booleans()}),
        "conv1x1": small,
        "max_pool": pool,
        "avg_pool": pool,
        "batch_norm": st.none(),
        "inception": st.lists(small, min_size=6, max_size=6),
        "residual": st.lists(small, min_size=2, max_size=2),
    }.items()
)


@settings(max_examples=120)
@given(
    st.lists(any_layer, max_size=3),
    st.sampled_from([[], ["global_pool"], ["history_pool"], ["dropout", {"dense": 3}]]),
    st.lists(st.integers(1, 9), min_size=2, max_size=3),
)
def test_any_list_that_fits_builds_as_described(layers, ending, shape):
    try:
        placed = place_all(read_layers(layers + ending), tuple(shape), 2)
    except ConfigError as error:
        assert "does not fit" in str(error)  # noqa: PT017
    else:
        check_against_pytorch(placed)
