"""The `mlp` step: a fully connected net on the prepared columns."""

from collections.abc import Mapping

from lodeflow.config.nets import MlpStep
from lodeflow.nn.recipes import fit_table
from lodeflow.nn.rows import Rows
from lodeflow.steps import nets
from lodeflow.steps.job import Job
from lodeflow.steps.training import Fitted, Lesson, Predictor, Stored, train
from lodeflow.store.result import Result
from lodeflow.store.version import Version


def run(job: Job[MlpStep]) -> Result:
    def fit(lesson: Lesson) -> Fitted:
        task = nets.task_of(lesson, Rows.of(lesson.train.points), Rows.of(lesson.validation.points))
        return nets.as_fitted(fit_table(task, job.step, job.step.seed, nets.session_of(job)))

    return train(job, fit)


def load(model: Stored, inputs: Mapping[str, Version]) -> Predictor:
    network = nets.stored_network(model)
    return lambda examples: network.predict(Rows.of(examples.points))
