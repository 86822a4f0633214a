"""The `cnn` step: a convolutional net on images, weekly purchase histories or event sequences."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from lodeflow.config.nets import CnnStep
from lodeflow.errors import ConfigError
from lodeflow.learning.arrays import Prepared
from lodeflow.nn import deconvolution, pictures, recipes
from lodeflow.nn.rows import Rows
from lodeflow.steps import nets
from lodeflow.steps.entities import id_column, shared_id_column
from lodeflow.steps.histories import Histories, Reader
from lodeflow.steps.job import Job
from lodeflow.steps.pixels import read_pixels, usual_shape, weights_of
from lodeflow.steps.training import Fitted, Lesson, Predictor, Stored, train
from lodeflow.store.result import Result
from lodeflow.store.version import Version

THUMBNAIL_SIDE, ITEMS_COUNTED = 8, 200  # what the linear baselines read
IMAGES_PICTURED = 2000


def run(job: Job[CnnStep]) -> Result:
    family = _Images(job) if job.input.manifest.kind == "images" else _Histories(job)
    return train(job, family.fit, family.stand_in)


def load(model: Stored, inputs: Mapping[str, Version]) -> Predictor:
    network, source = nets.stored_network(model), inputs["input"]
    if shape := model.details.get("shape"):
        if source.manifest.kind != "images":
            raise ConfigError("input: the model reads images.")
        return lambda examples: network.predict(
            read_pixels(source, examples.rows["checksum"], tuple(shape))
        )
    reader, history = Reader(**model.details["reader"]), inputs.get("history", source)
    reader.check(history)
    _require_ids(source)
    return lambda examples: network.predict(Rows.of(reader.read(history, examples.rows)))


def _require_ids(table: Version) -> None:
    """Without ids rows go by their number, which a history could mistake for one."""
    if "entity" in table.columns:
        return
    rows = table.frame()
    if not (id_column(table, rows) or shared_id_column(rows)):
        raise ConfigError(
            f'input: no column of "{table.manifest.name}" says whose history to read. Call it '
            "entity, or name it with `columns: {entity: ...}`."
        )


class _Images:
    def __init__(self, job: Job[CnnStep]) -> None:
        self._job, self._channels = job, 3

    def fit(self, lesson: Lesson) -> Fitted:
        job, own = self._job, usual_shape(lesson.train.rows)
        step = job.step.model_copy(update={"pretrained": weights_of(job.step, job.input)})
        self._channels, (_, *sides) = own[2], recipes.image_shape(step, own)
        # Small images stay small, and the net enlarges a batch at a time.
        factor = min(1, max(own[:2]) / max(sides))
        shape = (*(max(1, round(side * factor)) for side in sides), self._channels)
        step = step.model_copy(update={"image_size": max(sides)})
        training, validation = (
            read_pixels(job.input, side.rows["checksum"], shape)
            for side in (lesson.train, lesson.validation)
        )
        task = nets.task_of(lesson, training, validation)
        if step.feature_maps:
            deconvolution.check_choice(recipes.image_design(task, step), step.feature_maps)
        trained = recipes.fit_images(task, step, step.seed, nets.session_of(job))
        network, shown = trained.network, task.validation.sample(IMAGES_PICTURED)
        drawn = {
            "filters.png": pictures.filters(network),
            "deconvolution.png": pictures.feature_maps(network, shown.rows, step.feature_maps),
            "mistakes.png": pictures.mistakes(network, shown, lesson.target.classes),
        }
        return nets.as_fitted(trained, {n: p for n, p in drawn.items() if p}, shape=shape)

    def stand_in(self, rows: pl.DataFrame) -> Prepared:
        shape = (THUMBNAIL_SIDE, THUMBNAIL_SIDE, self._channels)
        thumbnails = read_pixels(self._job.input, rows["checksum"], shape).read()
        return np.asarray(thumbnails.reshape(len(rows), -1) / 255, np.float32)


class _Histories:
    _reader: Reader

    def __init__(self, job: Job[CnnStep]) -> None:
        self._job, self._history = job, job.inputs.get("history", job.input)
        self._held: dict[bytes, Histories] = {}
        _require_ids(job.input)

    def fit(self, lesson: Lesson) -> Fitted:
        job, step = self._job, self._job.step
        self._reader = reader = Reader.fit(
            self._history, lesson.train.rows, step.length, step.split
        )
        training, validation = (
            Rows.of(self._read(side.rows)) for side in (lesson.train, lesson.validation)
        )
        task = nets.task_of(lesson, training, validation)
        trained = recipes.fit_sequences(task, step, step.seed, nets.session_of(job), reader.numbers)
        fitted, notes = nets.as_fitted(trained, reader=reader.model_dump()), []
        if reader.numbers and not (reader.has_positions or reader.until):
            notes.append("The input has no column as_of, so the net read even the latest events.")
        return replace(fitted, notes=fitted.notes + notes)

    def stand_in(self, rows: pl.DataFrame) -> Prepared:
        """The weekly totals; or how often each common item occurs, in whatever order."""
        histories = self._read(rows)
        if not self._reader.numbers:
            return histories.reshape(len(rows), -1)
        counts = np.zeros((len(rows), min(self._reader.numbers, ITEMS_COUNTED)), np.float32)
        items = histories[:, 0].astype(int).clip(max=counts.shape[1] - 1)
        np.add.at(counts, (np.arange(len(rows))[:, None], items), 1)
        return np.column_stack([np.log1p(counts), histories[:, 1, -1]])

    def _read(self, rows: pl.DataFrame) -> Histories:
        """The net and each baseline ask for the same rows, and a reading scans all the events."""
        key = (
            rows.select("entity", *filter(None, [self._reader.until]))
            .hash_rows()
            .to_numpy()
            .tobytes()
        )
        if key not in self._held:
            self._held[key] = self._reader.read(self._history, rows)
        return self._held[key]
