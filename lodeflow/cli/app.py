"""The `lodeflow` program."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from lodeflow import __version__
from lodeflow.cli.console import out, tell
from lodeflow.errors import BudgetError, LodeflowError, in_words
from lodeflow.startup import spare_the_collector

STEP_FAILED, BAD_INPUT = 1, 2

# The modules of lodeflow.cli.commands, in the order of the help. The first must start fastest.
GROUPS = ("queries", "project", "viewing", "versions", "mining", "learning", "nets")


def _print_version(asked: bool) -> None:
    if asked:
        out.print(f"lodeflow {__version__}")
        raise typer.Exit


def lodeflow(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Rules, sequences, segments and models from a shop's sales, as versioned tables."""


def make_app(command: str | None = None) -> typer.Typer:
    """With the groups up to the one that has `command`, since each costs time to import."""
    app = typer.Typer(
        callback=lodeflow,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
    )
    for name in GROUPS:
        group = import_module(f"lodeflow.cli.commands.{name}").commands
        app.add_typer(group)
        if command in (c.name or c.callback.__name__ for c in group.registered_commands):
            break
    return app


def main() -> None:
    spare_the_collector()
    try:
        make_app(*sys.argv[1:2])()
    except (LodeflowError, OSError) as error:
        tell(in_words(error), "red")
        sys.exit(STEP_FAILED if isinstance(error, BudgetError | OSError) else BAD_INPUT)
