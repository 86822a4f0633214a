"""Pretrained weights, HOG and deconvolution."""

from unittest.mock import Mock

import numpy as np
import pytest
import safetensors.torch
import torch
from huggingface_hub import errors
from skimage import data, transform
from sklearn.linear_model import LogisticRegression
from torch import nn

from lodeflow.config.nets import RESNET
from lodeflow.errors import ConfigError, InputError, PassingError
from lodeflow.nn import pretrained
from lodeflow.nn.deconvolution import reconstruct, with_two_way_relus
from lodeflow.nn.embedding import hog_features, image_embeddings
from lodeflow.nn.estimators import CNNClassifier
from tests.nn.drawings import drawings

DRAWINGS, OTHER_DRAWINGS = drawings(45), drawings(30, seed=1)
CATS, ESPRESSO = range(281, 286), 967  # ImageNet's classes


@pytest.fixture(scope="module")
def weights():
    try:
        return pretrained.read_weights(RESNET)
    except (PassingError, ConfigError) as error:
        pytest.skip(str(error))


def test_the_real_weights_know_a_cat_and_a_coffee(weights):
    photos = np.stack([transform.resize(p, (224, 224)) for p in (data.chelsea(), data.coffee())])
    scores = torch.tensor(image_embeddings(photos)) @ weights["fc.weight"].T + weights["fc.bias"]
    cat, coffee = scores.argmax(1).tolist()
    assert cat in CATS
    assert coffee == ESPRESSO


def test_a_frozen_net_changes_only_its_output_and_a_fine_tuned_one_all(weights, tmp_path):
    safetensors.torch.save_file(weights, file := tmp_path / "mine.safetensors")
    frozen = CNNClassifier(pretrained=file, image_size=32, epochs=30).fit(*DRAWINGS)
    assert frozen.score(*OTHER_DRAWINGS) > 0.7
    assert torch.equal(frozen.network_.layers.conv1.weight.cpu(), weights["conv1.weight"])
    tuned = CNNClassifier(pretrained=RESNET, fine_tune=True, image_size=32, epochs=2).fit(*DRAWINGS)
    change = (tuned.network_.layers.conv1.weight.cpu() - weights["conv1.weight"]).abs().max()
    assert 0 < change < 0.01


def test_other_weights_are_refused(tmp_path):
    safetensors.torch.save_file({"conv1.weight": torch.zeros(3)}, tmp_path / "other.safetensors")
    (tmp_path / "text.safetensors").write_text("no weights")
    for name, message in {
        "other.safetensors": "is no ResNet-18, since it has no conv1.weight of shape",
        "text.safetensors": "is damaged",
        "gone.safetensors": "there is no file",
        "old.pth": "is a pickle",
    }.items():
        with pytest.raises(ConfigError, match=message):
            CNNClassifier(pretrained=tmp_path / name).fit(*DRAWINGS)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [(errors.HfHubHTTPError, PassingError), (errors.GatedRepoError, ConfigError)],
)
def test_a_download_is_tried_again_unless_there_are_no_such_weights(monkeypatch, theirs, ours):
    refusal = theirs("refused", response=Mock(headers={}))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", Mock(side_effect=refusal))
    with pytest.raises(ours):
        pretrained.read_weights(RESNET)


def test_a_pretrained_net_refuses_values_on_another_scale():
    for images in (DRAWINGS[0].astype(np.uint16) * 257, DRAWINGS[0] / 127.5 - 1):
        with pytest.raises(InputError, match="reads values from 0 to 255"):
            image_embeddings(images)


def test_hog_tells_the_direction_of_edges():
    stripes = np.tile(np.arange(24) // 3 % 2 * 200, (24, 1))
    upright, lying = hog_features([stripes, stripes.T]).reshape(2, -1, 9).sum(axis=1)
    assert (upright.nonzero()[0].tolist(), lying.nonzero()[0].tolist()) == ([0], [4])
    images, kinds = drawings(150, side=24)
    features = hog_features(images // 100)
    assert (
        LogisticRegression().fit(features[:120], kinds[:120]).score(features[120:], kinds[120:])
        > 0.8
    )


def test_deconvolution_unpools_rectifies_and_transposes():
    torch.manual_seed(0)
    first, second = nn.Conv2d(3, 4, 3, padding=1), nn.Conv2d(4, 2, 3)
    images = torch.randn(1, 3, 10, 10)
    layers = nn.Sequential(first, nn.ReLU(), nn.MaxPool2d(2), second)

    pooled, switches = nn.functional.max_pool2d(first(images).relu(), 2, return_indices=True)
    maps = second(pooled)
    signal = (maps == maps[:, 1].max()).float()
    signal = nn.functional.max_unpool2d(
        nn.functional.conv_transpose2d(signal, second.weight), switches, 2
    )
    expected = nn.functional.conv_transpose2d(signal.relu(), first.weight, padding=1)
    assert torch.allclose(reconstruct(with_two_way_relus(layers), images, 1), expected, atol=1e-7)
