"""The training loop, through the estimators."""

import pickle
import subprocess
import sys
from itertools import count

import numpy as np
import pytest
import safetensors.numpy
import torch
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.utils.estimator_checks import check_estimator
from torch.nn.functional import cross_entropy

from lodeflow import machine, threads
from lodeflow.errors import BudgetError, ConfigError, InputError
from lodeflow.nn import checkpoints, devices, loop
from lodeflow.nn.augmentation import augment, mirrors_mislead
from lodeflow.nn.estimators import CNNClassifier, MLPClassifier, MLPRegressor
from lodeflow.nn.loop import DivergedError
from lodeflow.nn.network import Network
from lodeflow.nn.optimisers import Optimiser
from lodeflow.nn.rows import Labelled, Rows
from lodeflow.nn.shards import Shards
from tests.nn.drawings import drawings

MOONS, OTHER_MOONS = (make_moons(400, noise=0.1, random_state=seed) for seed in (0, 1))
DRAWINGS, OTHER_DRAWINGS = drawings(330), drawings(90, seed=1)


@pytest.mark.parametrize(
    "settings",
    [
        {"epochs": 15},
        {"activation": "tanh", "batch_size": "full", "epochs": 150, "learning_rate": 0.05},
        {
            "activation": "sigmoid",
            "hidden_layer_sizes": 16,
            "epochs": 30,
            "learning_rate": 0.2,
            "dropout": 0,
            "weight_decay": 0,
        },
        {"optimizer": "sgd", "batch_size": 1, "momentum": 0, "epochs": 5, "learning_rate": 0.1},
        {"optimizer": "sgd", "epochs": 25, "learning_rate": 0.1},
    ],
)
def test_each_way_of_training_separates_what_no_line_can(settings):
    assert MLPClassifier(**settings).fit(*MOONS).score(*OTHER_MOONS) > 0.95


def test_regression_copes_with_any_units():
    inputs = np.random.default_rng(0).uniform(-3, 3, (600, 1))
    points, values = inputs * 1e4 + 1e5, np.sin(inputs[:, 0]) * 1e6 + 1e8
    net = MLPRegressor(epochs=25).fit(points[:500], values[:500])
    assert net.score(points[500:], values[500:]) > 0.97


@pytest.mark.parametrize("estimator", [MLPClassifier, MLPRegressor])
def test_scikit_learns_checks_pass(estimator):
    check_estimator(estimator((16,), epochs=8, learning_rate=0.05, dropout=0), on_skip=None)


@pytest.mark.parametrize("kind", ["adam", "sgd"])
def test_the_optimisers_take_the_textbook_steps(kind):
    ours = torch.linspace(-1, 2, 5).requires_grad_()
    optimiser = Optimiser([ours], kind, momentum=0.8, weight_decay=0.1)
    expected, mean, square = ours.detach().clone(), 0, 0
    for step in (1, 2, 3):
        (ours**3).sum().backward()
        optimiser.step(0.1)
        gradient = 3 * expected**2
        if kind == "sgd":
            mean = 0.8 * mean + gradient + 0.1 * expected
            expected = expected - 0.1 * mean
        else:
            mean, square = 0.8 * mean + 0.2 * gradient, 0.99 * square + 0.01 * gradient**2
            direction = mean / (1 - 0.8**step) / (square / (1 - 0.99**step)).sqrt()
            expected = expected * (1 - 0.1 * 0.1) - 0.1 * direction
    assert torch.allclose(ours, expected, atol=1e-6)


def test_early_stopping_keeps_the_best_weights():
    random = np.random.default_rng(0)
    points, noise = random.normal(size=(400, 20)), random.integers(2, size=400)
    seen = []
    net = MLPClassifier(epochs=200, patience=3)
    net.fit(points, noise, lambda so_far: seen.append(so_far.predict_proba(points)))
    curve = net.learning_curve_
    best = curve["validation_loss"].arg_min()
    assert curve["is_kept"].arg_true().to_list() == [best]
    assert len(curve) == best + 4 < 50
    assert np.array_equal(net.predict_proba(points), seen[best])


def test_a_time_budget_ends_the_schedule(monkeypatch):
    ticks = count()
    monkeypatch.setattr(loop._Training, "_seconds", lambda _: next(ticks) / 100)
    net = MLPClassifier(epochs=10_000, time_budget=4).fit(*MOONS)
    assert net.learning_curve_["seconds"][-1] == pytest.approx(4, abs=0.2)
    assert net.score(*OTHER_MOONS) > 0.95


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_divergence_names_the_learning_rate(optimizer):
    with pytest.raises(
        DivergedError, match=r"diverged in epoch 1.*`learning_rate`, which is 1e\+03"
    ):
        MLPClassifier(optimizer=optimizer, learning_rate=1000).fit(*MOONS)


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints.Checkpoint, "is_due", property(lambda _: next(steps) % 7 == 6))
    steps, layers = count(), [{"conv": 4}, "batch_norm", "max_pool", "dropout"]
    net = CNNClassifier(layers, epochs=3, augment="both", checkpoints=tmp_path)
    checks = []

    def interrupt(_):
        checks.append(None)
        if len(checks) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        net.fit(*DRAWINGS, interrupt)
    net.fit(*DRAWINGS, interrupt)
    assert len(checks) == 4 + 3  # of six in all, three lay before the checkpoint
    assert not list(tmp_path.iterdir())
    whole = clone(net).set_params(checkpoints=None).fit(*DRAWINGS)
    assert net.network_.save() == whole.network_.save()
    assert net.learning_curve_.drop("seconds").equals(whole.learning_curve_.drop("seconds"))


@pytest.fixture(scope="module")
def sorter():
    return CNNClassifier(epochs=5).fit(*DRAWINGS)


def test_a_cnn_sorts_drawings_and_survives_saving(sorter, tmp_path):
    assert sorter.score(*OTHER_DRAWINGS) > 0.95
    chances = sorter.predict_proba(OTHER_DRAWINGS[0])
    assert np.allclose(chances.sum(axis=1), 1)
    assert np.median(chances.max(axis=1)) > 0.95, "label smoothing must not show"
    assert np.array_equal(
        pickle.loads(pickle.dumps(sorter)).predict_proba(OTHER_DRAWINGS[0]), chances
    )
    sorter.save_weights(file := tmp_path / "net.safetensors")
    assert safetensors.numpy.load_file(file)["layers.conv1.weight"].shape == (16, 1, 3, 3)
    loaded = Network.load(sorter.network_.design, file.read_bytes(), "cpu")
    assert np.allclose(loaded.predict(Rows.of(OTHER_DRAWINGS[0][..., None])), chances, atol=1e-4)


def test_a_named_net_takes_other_sizes_colours_and_floats():
    images, others = (
        np.stack([x / 255] * 3, axis=3)[:, :, 1:] for x, _ in (DRAWINGS, OTHER_DRAWINGS)
    )
    net = CNNClassifier("lenet5", epochs=8).fit(images, DRAWINGS[1])
    assert net.network_.design.shape == (3, 32, 32)
    assert net.score(others, OTHER_DRAWINGS[1]) > 0.6


def test_the_number_of_threads_changes_no_weight(monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 2)
    monkeypatch.setattr(devices, "HEAVY_FLOPS", 0.1)
    net = CNNClassifier([{"conv": 8}, "batch_norm", "max_pool", "dropout"], epochs=2)
    with threads.at_most(1):
        alone = clone(net).fit(*DRAWINGS).network_.save()
    with threads.at_most(2):
        assert net.fit(*DRAWINGS).network_.save() == alone


def test_shards_add_up_to_the_gradient_of_the_whole_batch(monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 3)
    monkeypatch.setattr(devices, "HEAVY_FLOPS", 0.1)
    monkeypatch.setattr(devices, "has_bfloat16", lambda _: False)
    network = MLPClassifier(8, dropout=0, epochs=1).fit(*MOONS).network_
    batch, truth = torch.tensor(MOONS[0][:10]).float(), torch.tensor(MOONS[1][:10])
    whole = cross_entropy(network(batch), truth)
    expected = torch.autograd.grad(whole, list(network.parameters()))
    with devices.computing():
        loss = Shards(network, 10, cross_entropy).backpropagate(batch, truth)
    assert torch.allclose(loss, whole)
    for weights, gradient in zip(network.parameters(), expected, strict=True):
        assert torch.allclose(weights.grad, gradient, atol=1e-6)


def test_training_leaves_pytorch_as_it_found_it():
    state, before = torch.get_rng_state(), torch.get_num_threads()
    first, again, other = (
        MLPClassifier(epochs=1, random_state=seed).fit(*MOONS).network_.save() for seed in (1, 1, 2)
    )
    assert first == again != other
    assert torch.equal(state, torch.get_rng_state())
    assert before == torch.get_num_threads()


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.zeros((9, 144)), "shape"),
        (np.zeros((9, 3, 12, 12)), "channels first"),
        (np.full((9, 12, 12), np.nan), "NaN"),
        ([np.zeros((3, 3)), np.zeros((4, 4))], "resize them alike"),
        (np.zeros((9, 13, 12)), "reads images of"),
        (OTHER_DRAWINGS[0] / 255, "Scale them alike"),
    ],
)
def test_unfit_images_are_refused(sorter, images, message):
    with pytest.raises(InputError, match=message):
        sorter.predict(images)


def test_unfit_settings_are_refused_before_training():
    with pytest.raises(ConfigError, match="batch norm needs at least 2"):
        CNNClassifier(batch_size=1).fit(*DRAWINGS)
    with pytest.raises(ConfigError, match='Did you mean "sigmoid"'):
        MLPClassifier(activation="sigmod").fit(*MOONS)
    with pytest.raises(BudgetError, match="parameters"):
        MLPClassifier((10**6, 10**6)).fit(*MOONS)


def test_augmentation_only_shifts_and_mirrors():
    image = np.arange(8 * 6 * 3, dtype=np.uint8).reshape(8, 6, 3)
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge")
    crops = [padded[top : top + 8, left : left + 6] for top in range(3) for left in range(3)]
    with devices.seeded(0):
        batch = torch.tensor(np.stack([image] * 300))
        for crop, flip in ((True, False), (False, True), (True, True)):
            expected = crops if crop else [image]
            expected = expected + [each[:, ::-1] for each in expected] * flip
            made = augment(batch, crop=crop, flip=flip).numpy()
            assert {each.tobytes() for each in made} == {each.tobytes() for each in expected}


def test_images_are_not_mirrored_where_left_and_right_are_the_classes(sorter):
    assert sorter.recipe_.flip
    images, sides = drawings(200)[0] // 4, np.arange(200) % 2
    images[sides == 0, :, :3] = images[sides == 1, :, -3:] = 200
    assert mirrors_mislead(Labelled(Rows.of(images[..., None]), sides))


def test_bfloat16_is_used_only_where_the_processor_has_it(monkeypatch):
    cpu = torch.device("cpu")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "avx512_bf16": False})
    assert not devices.has_bfloat16(cpu)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_bf16": True})
    monkeypatch.setattr(devices, "HEAVY_FLOPS", 1e6)
    assert devices.has_bfloat16(cpu)
    net = MLPClassifier(epochs=15, device="cpu").fit(*MOONS)
    assert net.score(*OTHER_MOONS) > 0.95
    assert net.network_.output.weight.dtype == torch.float32


def test_a_gpu_is_preferred_and_a_missing_one_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert devices.choose_device().type == "mps"
    with pytest.raises(ConfigError, match="no cuda device"):
        devices.choose_device("cuda")


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("MPS backend out of memory")],
)
def test_a_full_gpu_is_named_in_training_and_in_scoring(sorter, monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(Network, "fetch", fail)
    with pytest.raises(ConfigError, match="GPU's memory is full"):
        MLPClassifier().fit(*MOONS)
    with pytest.raises(ConfigError, match="GPU's memory is full"):
        sorter.predict(OTHER_DRAWINGS[0])


@pytest.mark.skipif(devices.choose_device().type == "cpu", reason="there is no GPU")
def test_a_net_from_a_gpu_scores_on_a_cpu(sorter):
    on_cpu = Network.load(sorter.network_.design, sorter.network_.save(), "cpu")
    chances = on_cpu.predict(Rows.of(OTHER_DRAWINGS[0][..., None]))
    assert np.allclose(chances, sorter.predict_proba(OTHER_DRAWINGS[0]), atol=0.02)


def test_without_the_extra_the_nets_say_how_to_add_it():
    script = """
import sys
from lodeflow import LodeflowError
from lodeflow.nn import architectures, embedding, estimators
import lodeflow.steps.embeddings
assert not {"torch", "skimage", "huggingface_hub"} & set(sys.modules)
sys.modules.update(torch=None, skimage=None)
for call in (lambda: estimators.MLPClassifier().fit([[0]], [0]), lambda: embedding.hog_features(0)):
    try:
        call()
    except LodeflowError as error:
        print(error)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert printed.stdout.count("install the nn extra") == 2, printed.stderr
