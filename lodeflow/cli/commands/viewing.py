"""Results as pictures."""

import typer

commands = typer.Typer()
