"""From settings and data to a design and a recipe: every default that depends on the data."""

from collections.abc import Sequence
from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np

from lodeflow import threads
from lodeflow.config.layers import Embedding, Layer
from lodeflow.config.nets import Cnn, Mlp, TrainingSettings
from lodeflow.nn import architectures, devices, pretrained
from lodeflow.nn.augmentation import mirrors_mislead
from lodeflow.nn.design import Design
from lodeflow.nn.loop import MOST_VALIDATION_ROWS, Recipe, Session, Trained, check_fit, train
from lodeflow.nn.network import Network
from lodeflow.nn.rows import Labelled, Rows, Task
from lodeflow.nn.shapes import Shape

VALUES_FOR_STATISTICS = 8_000_000
BATCH_BYTES = 1_000_000_000  # of activations
# Unless epochs are given: so many steps on a table or on sequences, and so many images seen.
TABLE_STEPS, SEQUENCE_STEPS, IMAGES_SEEN, IMAGES_SEEN_IN_FINE_TUNING = 4000, 1500, 220_000, 5000
EPOCHS_WITH_A_BUDGET = 10  # times the default, at most
EPOCHS_WORTH_CROPPING, EPOCHS_BEFORE_GROWING, MOST_GROWTH = 8, 12, 5
# Planning goes by these and not by the clock, so that a busy machine trains the same net.
FLOPS_OF_A_THREAD, FLOPS_OF_A_GPU = 50e9, 2e12
SMOOTHING, FINE_TUNING_RATE = 0.1, 1e-4
MOST_EMBEDDING_SIZE = 24
SHARE_FOR_VALIDATION, LEAST_WATCHED = 0.02, 50  # of a time budget, each time; and in rows


def fit_table(task: Task, settings: Mlp, seed: int, session: Session) -> Trained:
    layers = architectures.fully_connected(
        settings.hidden_layer_sizes, settings.activation, settings.dropout
    )
    sample = _sample(task.training)
    # A rare flag would be blown up by its small deviation.
    is_flag = np.isin(sample, (0, 1)).all(axis=0)
    design = _design(task, layers, sample.shape[1:], sample.mean(0), sample.std(0) * ~is_flag)
    return _fit_in_steps(design, task, settings, seed, session, TABLE_STEPS)


def fit_sequences(
    task: Task, settings: Cnn, seed: int, session: Session, items: int = 0
) -> Trained:
    """Rows are (channels, steps), oldest first. With `items`, the first channel numbers them."""
    sample = _sample(task.training)
    centre, scale = sample.mean((0, 2)), sample.std((0, 2))
    layers = architectures.layers_of(settings.architecture, sample.shape[1:])
    if items:
        centre[0], scale[0] = 0, 1
        layers.insert(0, Embedding(items=items, size=min(items, MOST_EMBEDDING_SIZE)))
    design = _design(task, layers, sample.shape[1:], centre, scale)
    return _fit_in_steps(design, task, settings, seed, session, SEQUENCE_STEPS)


def fit_images(task: Task, settings: Cnn, seed: int, session: Session) -> Trained:
    """Rows are (height, width, channels)."""
    if settings.pretrained:
        return _transfer(task, settings, settings.pretrained, seed, session)
    design, rows = image_design(task, settings), len(task.training.truth)
    if settings.architecture == "small" and settings.time_budget and not settings.epochs:
        affordable = _flops_in(settings.time_budget, session) / (3 * rows * EPOCHS_BEFORE_GROWING)
        for growth in range(1, MOST_GROWTH + 1):
            larger = image_design(task, settings, growth)
            design = larger if larger.flops <= affordable else design
    epochs = _within(IMAGES_SEEN / rows, 3, 60)
    recipe = _recipe(design, rows, settings, seed, _image_batch(design, rows), epochs)
    recipe.smoothing = SMOOTHING if task.classes else 0
    return _train_on_images(Network(design, seed), task, recipe, settings.augment, session)


def image_shape(settings: Cnn, own: Sequence[int]) -> Shape:
    """What the net reads, for images of shape (height, width, channels)."""
    *sides, channels = own
    side = settings.image_size or architectures.default_side(settings.architecture, max(sides))
    if not isinstance(settings.architecture, str) or settings.architecture == "small":
        return (channels, *(max(1, round(one * side / max(sides))) for one in sides))
    return (3 if settings.pretrained else channels, side, side)


def image_design(task: Task, settings: Cnn, growth: int = 0) -> Design:
    sample = _sample(task.training)
    shape = image_shape(settings, sample.shape[1:])
    layers = architectures.layers_of(settings.architecture, shape, growth)
    return _design(task, layers, shape, sample.mean((0, 1, 2)), sample.std((0, 1, 2)))


def _transfer(task: Task, settings: Cnn, weights: str, seed: int, session: Session) -> Trained:
    """First the output layer alone, whose random weights would otherwise spoil the others."""
    side = image_shape(settings, task.training.rows.shape)[1]
    brightest = pretrained.brightest(task.training.rows)
    network = pretrained.resnet(weights, side, brightest, task.classes)
    network.on(devices.choose_device(session.device))
    task = task._replace(validation=task.validation.sample(MOST_VALIDATION_ROWS))
    training, validation = (
        Labelled(Rows.of(network.embed(rows)), truth) for rows, truth in task[:2]
    )
    embedded, sample = Task(training, validation, task.classes), _sample(training)
    spread = np.full(sample.shape[1], np.sqrt(sample.var(0).mean()))
    head = _design(embedded, [], sample.shape[1:], sample.mean(0), spread)
    own = TrainingSettings() if settings.fine_tune else settings
    probe = _fit_in_steps(head, embedded, own, seed, Session(session.device), SEQUENCE_STEPS)
    pretrained.take_output_layer(network.cpu(), probe.network)
    if not settings.fine_tune:
        return replace(probe, network=network)
    design, rows = network.design, len(training.truth)
    epochs, batch = _within(IMAGES_SEEN_IN_FINE_TUNING / rows, 2, 8), min(32, rows)
    if not settings.learning_rate and settings.optimizer == "adam":
        settings = settings.model_copy(update={"learning_rate": FINE_TUNING_RATE})
    recipe = _recipe(design, rows, settings, seed, batch, epochs)
    return _train_on_images(network, task, recipe, settings.augment, session)


def _train_on_images(
    network: Network, task: Task, recipe: Recipe, augment: str, session: Session
) -> Trained:
    design, epochs = network.design, float(recipe.epochs)
    if recipe.time_budget:
        passes = _flops_in(recipe.time_budget, session) / design.flops
        epochs = min(epochs, passes / (3 * len(task.training.truth)))
        watched = max(LEAST_WATCHED, int(SHARE_FOR_VALIDATION * passes))
        task = task._replace(validation=task.validation.sample(watched))
    recipe.crop, recipe.flip = augment in ("crop", "both"), augment in ("flip", "both")
    if augment == "auto":
        # In a short run a net has no time to learn its images by heart, and shifts only slow it.
        recipe.crop = epochs >= EPOCHS_WORTH_CROPPING
        recipe.flip = bool(task.classes) and not mirrors_mislead(task.training)
    design.mirrors = recipe.flip
    return train(network, task, recipe, session)


def _fit_in_steps(
    design: Design, task: Task, settings: TrainingSettings, seed: int, session: Session, steps: int
) -> Trained:
    rows = len(task.training.truth)
    batch = 2 ** _within(np.log2(rows / 64), 5, 10)
    steps_per_epoch = max(1, rows // _batch_size(settings, rows, batch))
    epochs = _within(steps / steps_per_epoch, 6, 300)
    recipe = _recipe(design, rows, settings, seed, batch, epochs)
    return train(Network(design, seed), task, recipe, session)


def _recipe(
    design: Design, rows: int, settings: TrainingSettings, seed: int, batch: int, epochs: int
) -> Recipe:
    """`batch` and `epochs` are the defaults."""
    batch = _batch_size(settings, rows, batch)
    check_fit(design, batch)
    epochs = settings.epochs or epochs * (EPOCHS_WITH_A_BUDGET if settings.time_budget else 1)
    is_adam = settings.optimizer == "adam"
    decay = settings.weight_decay
    return Recipe(
        epochs=epochs,
        batch_size=batch,
        optimizer=settings.optimizer,
        learning_rate=settings.learning_rate or _learning_rate(design, batch, is_adam=is_adam),
        momentum=settings.momentum,
        weight_decay=(0.1 if is_adam else 1e-4) if decay is None else decay,
        patience=(settings.patience or max(5, epochs // 4)) if settings.early_stopping else None,
        time_budget=settings.time_budget,
        seed=seed,
    )


def _learning_rate(design: Design, batch: int, *, is_adam: bool) -> float:
    """Batch norm bears a higher one; small batches and large nets need a lower."""
    if not is_adam:
        return (0.02 if design.classes else 0.005) * min(1, batch / 32)
    large = 1e6 if design.batch_norms else 25_000
    return 0.01 * sqrt(min(2, batch / 128) * min(1, large / design.parameters))


def _flops_in(seconds: float, session: Session) -> float:
    on_cpu = devices.choose_device(session.device).type == "cpu"
    return seconds * (FLOPS_OF_A_THREAD * threads.thread_count() if on_cpu else FLOPS_OF_A_GPU)


def _batch_size(settings: TrainingSettings, rows: int, default: int) -> int:
    asked = settings.batch_size
    return min(rows, rows if asked == "full" else default if asked == "auto" else asked)


def _image_batch(design: Design, rows: int) -> int:
    wanted: int = 2 ** _within(np.log2(rows / 64), 5, 7)
    return max(2, min(wanted, BATCH_BYTES // design.activation_bytes))


def _design(task: Task, layers: Sequence[Layer], shape: Shape, centre: Any, scale: Any) -> Design:
    truth = task.training.truth
    return Design(
        layers=tuple(layers),
        shape=shape,
        classes=task.classes,
        centre=centre.tolist(),
        scale=np.where(scale > 1e-7 * np.abs(centre), scale, 1).tolist(),
        target_centre=0 if task.classes else truth.mean(),
        target_scale=1 if task.classes else truth.std() or 1,
    )


def _sample(examples: Labelled) -> Any:
    most = max(16, VALUES_FOR_STATISTICS // int(np.prod(examples.rows.shape)))
    return examples.sample(most).rows.read().astype(np.float64)


def _within(value: float, least: int, most: int) -> int:
    return min(max(round(value), least), most)
