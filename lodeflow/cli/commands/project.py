"""Starting and running a project."""

from pathlib import Path
from typing import Annotated

import typer

from lodeflow.cli.arguments import HERE, FileArgument, Given, KindOption, ProjectOption
from lodeflow.cli.console import out, plain, showing_progress, tell
from lodeflow.cli.options import with_settings
from lodeflow.cli.output import Destination, FormatOption, OutputOption
from lodeflow.config.models import HOW_TO_ADD_NN, has_nn_extra
from lodeflow.config.sources import (
    EventColumns,
    ItemChoice,
    Reading,
    TransactionColumns,
)

commands = typer.Typer()


@commands.command()
def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="By default the current folder.")
    ] = None,
    project: ProjectOption = HERE,
) -> None:
    """Write a project on a year of real grocery purchases, and run it."""
    from lodeflow.cli.demo import write_demo
    from lodeflow.cli.running import run_project

    write_demo(folder or project)
    status = run_project(folder or project, [], in_full=True)
    if not has_nn_extra():
        out.print(
            f"\nThe CNN is left out. To add it, {HOW_TO_ADD_NN}, and run the demo again.",
            soft_wrap=True,
        )
    raise typer.Exit(status)


@commands.command()
@with_settings(columns=(TransactionColumns, EventColumns), reading=(Reading, ItemChoice))
def init(
    file: FileArgument,
    *,
    kind: KindOption = None,
    project: ProjectOption = HERE,
    columns: Given,
    reading: Given,
) -> None:
    """Look at a file, and write a lodeflow.yaml that suits it."""
    from lodeflow.cli.starter import write_starter

    with showing_progress() as display:
        display.begin(file)
        text = write_starter(project, file, kind, columns, reading)
    out.print(plain(text), soft_wrap=True)
    tell(f"This is now {project / 'lodeflow.yaml'}. Check the columns, then type: lodeflow run")


@commands.command()
def run(
    steps: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STEP]...", help="Only these, and what they need."),
    ] = None,
    project: ProjectOption = HERE,
) -> None:
    """Bring the project up to date, redoing only what changed."""
    from lodeflow.cli.running import run_project

    raise typer.Exit(run_project(project, steps or []))


@commands.command()
def status(
    project: ProjectOption = HERE, format: FormatOption = None, output: OutputOption = None
) -> None:
    """Show each step's current version, and what is due or has failed."""
    from lodeflow.cli.status import status_table
    from lodeflow.project import Project

    Destination(format, output).write(status_table(Project(project)))
