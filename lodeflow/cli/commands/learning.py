"""Training and scoring with no project."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lodeflow.cli.arguments import HERE, FileArgument, Given, ProjectOption
from lodeflow.cli.options import with_settings
from lodeflow.cli.output import Destination, Format, FormatOption, OutputOption
from lodeflow.config.base import Settings
from lodeflow.config.models import ModelSettings, ScoreSettings, SvmSettings
from lodeflow.config.nets import EMBEDDING_SETTINGS, NET_SETTINGS
from lodeflow.config.sources import ItemChoice, Reading, TableColumns, TransactionColumns

commands = typer.Typer()


class Family(StrEnum):
    SVM = "svm"
    MLP = "mlp"
    CNN = "cnn"


class Shown(StrEnum):
    METRICS = "metrics"
    OVERVIEW = "overview"
    CONFUSION = "confusion"
    IMPORTANCE = "importance"
    CURVES = "curves"
    TUNING = "tuning"


ModelKindOption = Annotated[
    str | None,
    typer.Option(help="The file's kind: table, transactions or images. Guessed if not given."),
]
FILE_SETTINGS: dict[str, tuple[type[Settings], ...]] = {
    "columns": (TableColumns, TransactionColumns),
    "reading": (Reading, ItemChoice),
}


@commands.command()
@with_settings(
    step=(ModelSettings, SvmSettings, *NET_SETTINGS, *EMBEDDING_SETTINGS), **FILE_SETTINGS
)
def train(
    file: FileArgument,
    *,
    model: Annotated[
        Family | None, typer.Option(help="By default cnn for images, and otherwise svm.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(help="The model's folder. By default NAME.model, after the file.")
    ] = None,
    churn: Annotated[
        str | None,
        typer.Option(help="On sales: how long without a purchase is churn, such as 28d."),
    ] = None,
    show: Annotated[Shown, typer.Option(help="Which table to give.")] = Shown.METRICS,
    kind: ModelKindOption = None,
    format: FormatOption = None,
    output: OutputOption = None,
    **given: Given,
) -> None:
    """Train, test and save a model of a table's column, of churn in sales, or of images."""
    from lodeflow.cli import learning, model_folder

    if output and not format and output.suffix in ("", model_folder.SUFFIX) and not save:
        save, output = output, None  # no table goes by such a name
    destination = Destination(format, output, source=file)
    table = learning.train_file(file, kind, model, save, churn, f"model_{show}", **given)
    is_on_screen = format in (None, Format.TABLE) and not output
    destination.write(learning.at_a_glance(table) if is_on_screen and show == "metrics" else table)


@commands.command()
@with_settings(step=(ScoreSettings,), **FILE_SETTINGS)
def score(
    model: Annotated[
        str, typer.Argument(help="A folder that `train` saved, or the name of a project's step.")
    ],
    file: FileArgument,
    *,
    drift: Annotated[
        bool, typer.Option("--drift", help="Give each column's drift from training instead.")
    ] = False,
    kind: ModelKindOption = None,
    project: ProjectOption = HERE,
    format: FormatOption = None,
    output: OutputOption = None,
    **given: Given,
) -> None:
    """Apply a trained model to the rows, customers or images of a file."""
    from lodeflow.cli.learning import score_file

    destination = Destination(format, output, source=file)
    table = "model_drift" if drift else "predictions"
    destination.write(score_file(model, project, file, kind, table, **given))
