"""What several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

ProjectOption = Annotated[Path, typer.Option("--project", help="The project's folder.")]
FileArgument = Annotated[
    str, typer.Argument(metavar="FILE", help="A file, a folder or a quoted glob.")
]
KindOption = Annotated[
    str | None,
    typer.Option(help="transactions, baskets, events, table or images. Guessed if not given."),
]
Given = dict[str, Any]
HERE = Path()
