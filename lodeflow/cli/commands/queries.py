"""Asking for published results."""

from typing import Annotated

import typer

from lodeflow.cli.arguments import HERE, ProjectOption
from lodeflow.cli.output import Destination, FormatOption, OutputOption

commands = typer.Typer()


@commands.command()
def sql(
    query: Annotated[str, typer.Argument(help="In DuckDB's SQL.")],
    project: ProjectOption = HERE,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Query the published results."""
    from lodeflow.store import warehouse

    Destination(format, output).write(warehouse.open(project).sql(query))
