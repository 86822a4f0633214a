"""Looking at a neural net."""

import typer

commands = typer.Typer()
