"""What the `mlp` and `cnn` steps share: a trained net as a version's files, tables and words."""

from collections.abc import Mapping
from typing import Any

from lodeflow.config.nets import CnnStep, MlpStep
from lodeflow.nn import pictures
from lodeflow.nn.design import Design
from lodeflow.nn.loop import Session, Trained
from lodeflow.nn.network import Network
from lodeflow.nn.pictures import Picture
from lodeflow.nn.rows import Labelled, Rows, Task
from lodeflow.nn.shapes import layer_table
from lodeflow.steps.job import Job
from lodeflow.steps.training import Fitted, Lesson, Stored
from lodeflow.steps.training.family import WEIGHTS

DESIGN = "net.json"
ENDINGS = {
    "epochs": "",
    "time_budget": ", when its time was up",
    "early_stopping": ", when it had stopped improving",
}


def session_of(job: Job[MlpStep] | Job[CnnStep]) -> Session:
    return Session(job.step.device, job.checkpoints)


def task_of(lesson: Lesson, training: Rows, validation: Rows) -> Task:
    return Task(
        Labelled(training, lesson.train.truth),
        Labelled(validation, lesson.validation.truth),
        len(lesson.target.classes),
    )


def as_fitted(
    trained: Trained, drawn: Mapping[str, Picture] | None = None, **details: Any
) -> Fitted:
    network, curve = trained.network, trained.curve
    drawn = {"learning_curves.png": pictures.learning_curves(curve), **(drawn or {})}
    kept, last = curve.filter("is_kept")["epoch"][0], curve["epoch"][-1]
    notes = [
        f"The net has {network.design.parameters:,} parameters. Training ended after epoch "
        f"{last:.3g}{ENDINGS[trained.ended_by]}"
        + ("." if kept == last else f", and the weights of epoch {kept:.3g} were kept.")
    ]
    if trained.resumed_at:
        notes.append(f"It resumed from a checkpoint at epoch {trained.resumed_at:.3g}.")
    return Fitted(
        files={WEIGHTS: network.save(), DESIGN: network.design.model_dump_json().encode()}
        | {name: picture.png for name, picture in drawn.items()},
        details=details | {"pictures": {name: picture.caption for name, picture in drawn.items()}},
        tables={
            # The same input gives the same tables, so the clock stays out of them.
            "learning_curves": curve.drop("seconds"),
            "net_layers": layer_table(network.design.placed),
        },
        chosen=trained.recipe.model_dump(
            exclude={"seed"}, exclude_none=True, exclude_defaults=True
        ),
        notes=notes,
    )


def stored_network(model: Stored) -> Network:
    design = Design.model_validate_json(model.read(DESIGN))
    return Network.load(design, model.read(WEIGHTS), model.parameters["device"])
