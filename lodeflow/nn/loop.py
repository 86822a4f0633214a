"""The one training loop.

The learning rate rises briefly, and then falls in a line to zero at the last epoch or the end of
the time budget, whichever comes first. What is validated, and kept, is a running average of the
weights, which shows at any time about what the net would be with its learning rate run down.
"""

import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from math import ceil, inf, isfinite
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn
from xxhash import xxh3_128

from lodeflow import progress, resources
from lodeflow.errors import ConfigError, LodeflowError
from lodeflow.nn import devices
from lodeflow.nn.augmentation import augment
from lodeflow.nn.checkpoints import Checkpoint
from lodeflow.nn.design import Design
from lodeflow.nn.network import Network
from lodeflow.nn.optimisers import Optimiser
from lodeflow.nn.rows import Labelled, Places, Task
from lodeflow.nn.shards import Shards, shard_count

WARM_UP = 0.03  # of the schedule
AVERAGED = 0.05  # the share of the steps so far that the average remembers
STEPS_BETWEEN_AVERAGES, STEPS_BETWEEN_REPORTS = 4, 16
MOST_VALIDATION_ROWS = 5000
FEW_EPOCHS = 8  # fewer are validated twice each
DIVERGED = 100  # times the loss of an untrained net
WEIGHT_COPIES = 5  # the net, two moments, the average and the best; and gradients for each shard
TEMPERATURES = np.geomspace(0.5, 2, 29)
CURVE = ("epoch", "seconds", "train_loss", "validation_loss", "validation_accuracy")


class DivergedError(LodeflowError):
    """The loss grew without bound."""


class Recipe(BaseModel):
    """How to train, with nothing left to choose."""

    epochs: int
    batch_size: int
    optimizer: str
    learning_rate: float
    momentum: float
    weight_decay: float
    patience: int | None  # None trains to the end, and keeps the last weights
    time_budget: float | None
    seed: int
    smoothing: float = 0.0
    crop: bool = False
    flip: bool = False


@dataclass(frozen=True)
class Session:
    """The circumstances of a training."""

    device: str = "auto"
    checkpoints: Path | None = None
    on_check: Callable[[Network], object] | None = None  # its time does not count
    began: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Trained:
    network: Network
    recipe: Recipe
    curve: pl.DataFrame
    ended_by: Literal["epochs", "time_budget", "early_stopping"]
    resumed_at: float | None  # the epoch
    checkpoint: Path | None


class _Position(BaseModel):
    """All of the loop's state that is no tensor."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    step: int = 0
    seconds: float = 0.0
    seconds_to_validate: float = 0.0
    checked_step: int = 0
    least_loss: float = inf
    best_epoch: float = 0.0
    curve: list[tuple[float, float, float, float | None, float | None]] = []


def train(network: Network, task: Task, recipe: Recipe, session: Session) -> Trained:
    """Train on the session's device, and return the kept weights on the CPU."""
    device = devices.choose_device(session.device)
    with devices.computing(), devices.seeded(recipe.seed, device):
        return _Training(network.to(device), task, recipe, session).run()


def check_fit(design: Design, batch_size: int) -> None:
    """Refuse, before any weight is made, a net that cannot be trained in such batches."""
    if batch_size == 1 and any(np.prod(norm.input[1:]) == 1 for norm in design.batch_norms):
        raise ConfigError("batch_size: this net's batch norm needs at least 2 rows at a time.")
    copies = WEIGHT_COPIES + shard_count(design, batch_size)
    resources.require_memory(
        4 * copies * design.parameters + 2 * batch_size * design.activation_bytes,
        f"Training {design.parameters:,} parameters on {batch_size:,} rows at a time",
        "Use a smaller batch_size or net.",
    )


class _Training:
    def __init__(self, network: Network, task: Task, recipe: Recipe, session: Session) -> None:
        self._training = task.training
        self._validation = task.validation.sample(MOST_VALIDATION_ROWS)
        self._recipe, self._session, self._design = recipe, session, network.design
        self._network, self._average, self._best = network, deepcopy(network), deepcopy(network)
        self._optimiser = Optimiser(
            network.parameters(), recipe.optimizer, recipe.momentum, recipe.weight_decay
        )
        self._truth = self._targets(task.training).to(network.device)
        self._loss_sum = torch.zeros((), device=network.device)
        loss = partial(self._loss, smoothing=recipe.smoothing)
        self._shards = Shards(network, recipe.batch_size, loss)
        # Batches are evened out, and never smaller than asked, so that none is a lone row.
        self._batches = max(1, len(self._truth) // recipe.batch_size)
        self._at = _Position()
        self._began = session.began

    def run(self) -> Trained:
        recipe, batches = self._recipe, self._batches
        checkpoint = self._open_checkpoint()
        at, steps = self._at, recipe.epochs * batches
        resumed_at = at.step / batches if at.step else None
        checks = {0, ceil(batches / 2) % batches} if recipe.epochs < FEW_EPOCHS else {0}
        learnt, averaged = _floats(self._network), _floats(self._average)
        order: list[Places] = []
        self._network.train()
        while True:
            epoch, batch = divmod(at.step, batches)
            if not (batch and order):
                shuffled = np.random.default_rng([recipe.seed, epoch]).permutation(len(self._truth))
                order = np.array_split(shuffled, batches)
            done = max(at.step / steps, self._share_of_time())
            rate = min((done + 1 / steps) / WARM_UP, max(1 - done, 1 / steps))
            self._learn(order[batch], recipe.learning_rate * rate)
            at.step += 1
            is_last = at.step == steps or self._share_of_time() >= 1
            is_check = is_last or at.step % batches in checks
            if is_check or at.step % STEPS_BETWEEN_AVERAGES == 0:
                weight = min(1.0, STEPS_BETWEEN_AVERAGES / (AVERAGED * at.step))
                torch._foreach_lerp_(averaged, learnt, weight)
            if is_check or at.step % STEPS_BETWEEN_REPORTS == 0:
                self._refuse_divergence(float(self._loss_sum), inf)
                progress.report("training", round(100 * done), 100)
            if is_check:
                self._check()
                if is_last or self._has_stalled():
                    break
            if checkpoint and checkpoint.is_due:
                at.seconds = self._seconds()
                checkpoint.save(self._state(), at.model_dump_json())
        curve = pl.DataFrame(at.curve, dict.fromkeys(CURVE, pl.Float64), orient="row")
        return Trained(
            self._calibrated(self._best).cpu(),
            recipe,
            curve.with_columns(is_kept=pl.col("epoch") == at.best_epoch),
            "epochs" if at.step == steps else "time_budget" if is_last else "early_stopping",
            resumed_at,
            checkpoint.path if checkpoint else None,
        )

    def _learn(self, places: Places, rate: float) -> None:
        network, recipe = self._network, self._recipe
        batch = network.fetch(self._training.rows, places)
        if recipe.crop or recipe.flip:
            batch = augment(batch, crop=recipe.crop, flip=recipe.flip)
        loss = self._shards.backpropagate(batch, self._truth[torch.from_numpy(places)])
        self._optimiser.step(rate)
        self._loss_sum += loss  # read only now and then, since reading waits for a GPU

    def _check(self) -> None:
        """Add a point to the curve, and keep the average if it is the best so far."""
        at, epoch = self._at, self._at.step / self._batches
        train_loss = float(self._loss_sum) / (at.step - at.checked_step)
        self._refuse_divergence(train_loss, DIVERGED * max(1.0, np.log1p(self._design.classes)))
        self._loss_sum.zero_()
        at.checked_step, began = at.step, time.monotonic()
        loss = accuracy = None
        if len(self._validation.truth):
            outputs = self._average.outputs(self._validation.rows, mirrors=False)
            truth = self._targets(self._validation)
            loss = float(self._loss(outputs, truth, self._recipe.smoothing))
            self._refuse_divergence(loss, inf)
            if self._design.classes:
                accuracy = float((outputs.argmax(1) == truth).double().mean())
        at.seconds_to_validate = time.monotonic() - began
        if loss is None or self._recipe.patience is None or loss < at.least_loss:
            at.least_loss, at.best_epoch = inf if loss is None else loss, epoch
            torch._foreach_copy_(_floats(self._best), _floats(self._average))
        at.curve.append((epoch, self._seconds(), train_loss, loss, accuracy))
        if self._session.on_check:
            paused = time.monotonic()
            self._session.on_check(self._average)
            self._began += time.monotonic() - paused

    def _has_stalled(self) -> bool:
        epochs_without_gain = self._at.step / self._batches - self._at.best_epoch
        return self._recipe.patience is not None and epochs_without_gain >= self._recipe.patience

    def _refuse_divergence(self, loss: float, limit: float) -> None:
        if not isfinite(loss) or loss > limit:
            rate = self._recipe.learning_rate
            raise DivergedError(
                f"Training diverged in epoch {ceil(self._at.step / self._batches)}: the loss "
                f"became {loss:.3g}. Lower `learning_rate`, which is {rate:.3g}, tenfold or more."
            )

    def _calibrated(self, network: Network) -> Network:
        """Label smoothing makes a net timid, so scale its logits to fit the validation rows."""
        if self._recipe.smoothing and len(self._validation.truth):
            outputs, truth = network.outputs(self._validation.rows), self._targets(self._validation)
            best = min(TEMPERATURES, key=lambda t: float(self._loss(outputs / t, truth, 0.0)))
            for weights in network.output.parameters():
                weights.detach().div_(best)
        return network

    def _loss(self, outputs: Tensor, truth: Tensor, smoothing: float) -> Tensor:
        if self._design.classes:
            return nn.functional.cross_entropy(outputs, truth, label_smoothing=smoothing)
        return nn.functional.mse_loss(outputs[:, 0], truth)

    def _targets(self, examples: Labelled) -> Tensor:
        design = self._design
        if design.classes:
            return torch.tensor(examples.truth, dtype=torch.int64)
        scaled = (examples.truth - design.target_centre) / design.target_scale
        return torch.tensor(scaled, dtype=torch.float32)

    def _seconds(self) -> float:
        return time.monotonic() - self._began

    def _share_of_time(self) -> float:
        """The last validation, and the calibration on mirror images too, need their time."""
        if not (budget := self._recipe.time_budget):
            return 0.0
        return self._seconds() / max(budget - 4 * self._at.seconds_to_validate, budget / 2)

    def _state(self) -> list[Tensor]:
        nets = (self._network, self._average, self._best)
        weights = [tensor for net in nets for tensor in net.state_dict().values()]
        return [*weights, *self._optimiser.state, self._loss_sum]

    def _open_checkpoint(self) -> Checkpoint | None:
        if self._session.checkpoints is None:
            return None
        plans = self._design.model_dump_json() + self._recipe.model_dump_json()
        signature = xxh3_128(plans.encode())
        for examples in (self._training, self._validation):
            signature.update(examples.truth.tobytes() + examples.sample(64).rows.read().tobytes())
        checkpoint = Checkpoint(self._session.checkpoints, signature.hexdigest())
        if position := checkpoint.restore(self._state()):
            self._at = _Position.model_validate_json(position)
            self._began = time.monotonic() - self._at.seconds
        return checkpoint


def _floats(network: Network) -> list[Tensor]:
    """The weights, and the statistics of batch norm."""
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
