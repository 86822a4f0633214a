"""The `lodeflow` program."""

import sys
from typing import Annotated

import typer

from lodeflow import __version__
from lodeflow.cli.commands import learning, mining, nets, project, queries, versions, viewing
from lodeflow.cli.console import out, tell
from lodeflow.errors import BudgetError, LodeflowError

STEP_FAILED, BAD_INPUT = 1, 2

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)

for group in (project, queries, viewing, versions, mining, learning, nets):
    app.add_typer(group.commands)


def _print_version(asked: bool) -> None:
    if asked:
        out.print(f"lodeflow {__version__}")
        raise typer.Exit


@app.callback()
def lodeflow(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Rules, sequences, segments and models from a shop's sales, as versioned tables."""


def main() -> None:
    try:
        app()
    except (LodeflowError, OSError) as error:
        tell(error, "red")
        sys.exit(STEP_FAILED if isinstance(error, BudgetError | OSError) else BAD_INPUT)
