"""Looking after the stored versions."""

import typer

commands = typer.Typer()
