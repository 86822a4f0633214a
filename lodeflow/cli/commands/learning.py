"""Training and scoring with no project."""

import typer

commands = typer.Typer()
