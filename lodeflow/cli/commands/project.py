"""Starting and running a project."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

import typer

from lodeflow.cli.arguments import FILE_HELP, HERE, Given, KindOption, ProjectOption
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
from lodeflow.errors import ConfigError

commands = typer.Typer()


@commands.command()
def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="By default the current folder.")
    ] = None,
    project: ProjectOption = HERE,
) -> None:
    """Write a project on a year of real grocery purchases, and run it."""
    from lodeflow.cli.demo import write_demo
    from lodeflow.cli.running import run_project

    write_demo(folder or project)
    status = run_project(folder or project, in_full=True)
    if not has_nn_extra():
        out.print(
            f"\nThe CNN is left out. To add it, {HOW_TO_ADD_NN}, and run the demo again.",
            soft_wrap=True,
        )
    raise typer.Exit(status)


@commands.command()
@with_settings(columns=(TransactionColumns, EventColumns), reading=(Reading, ItemChoice))
def init(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help=FILE_HELP)],
    *,
    kind: KindOption = None,
    project: ProjectOption = HERE,
    columns: Given,
    reading: Given,
) -> None:
    """Look at a file, and write a lodeflow.yaml that suits it."""
    from lodeflow.cli.starter import write_starter

    file, *more = files
    if more:  # The shell has expanded a glob, and later exports would be missed.
        raise ConfigError('Name the files\' folder, or put the glob in quotes: "sales*.csv".')
    with showing_progress() as display:
        display.begin(file)
        text = write_starter(project, file, kind, columns, reading)
    out.print(plain(text), soft_wrap=True)
    tell(f"This is now {project / 'lodeflow.yaml'}. Check the columns, then type: lodeflow run")


@commands.command()
def run(
    steps: Annotated[
        list[str] | None,
        typer.Argument(metavar="STEP...", help="Only these, and what they need."),
    ] = None,
    project: ProjectOption = HERE,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would run and why, and change nothing.")
    ] = False,
    as_of: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="DATE",
            help="Rebuild a past day from the data up to its end, into the history.",
        ),
    ] = None,
    only: Annotated[
        Literal["ingest", "score"] | None,
        typer.Option(help="Only load the sources, or only score, by the current models."),
    ] = None,
    skip_checks: Annotated[
        bool, typer.Option("--skip-checks", help="Publish a load that fails its `checks:`.")
    ] = False,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Bring the project up to date, redoing only what changed."""
    from lodeflow.project import Project, Request

    if as_of and only:
        raise ConfigError("--as-of and --only do not go together. Name the steps instead.")
    if as_of and as_of > datetime.now() + timedelta(days=1):  # the shop's zone may be a day ahead
        raise ConfigError(f"--as-of: {as_of.date()} is in the future.")
    if (format or output) and not dry_run:
        raise ConfigError("--format and -o are for --dry-run, which prints a table.")
    request = Request(steps or (), only, as_of.date() if as_of else None, skip_checks)
    if dry_run:
        from lodeflow.status import dry_run_table

        Destination(format, output).write(dry_run_table(Project(project, request)))
        return
    from lodeflow.cli.running import run_project

    raise typer.Exit(run_project(project, request))


@commands.command()
def status(
    project: ProjectOption = HERE, format: FormatOption = None, output: OutputOption = None
) -> None:
    """Show each step's current version, and what is due or has failed."""
    from lodeflow.project import Project
    from lodeflow.status import status_table

    Destination(format, output).write(status_table(Project(project)))


@commands.command()
def serve(
    project: ProjectOption = HERE,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="For Prefect's server. By default 4200, if it is free."
        ),
    ] = None,
) -> None:
    """Run the project on its `schedule:`, until stopped."""
    from lodeflow.project import Project

    opened = Project(project)
    opened.check(files=False)
    from lodeflow.flows import serving

    serving.serve(opened, port, tell)
