"""What several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

ProjectOption = Annotated[Path, typer.Option("--project", help="The project's folder.")]
FILE_HELP = "A file, a folder or a quoted glob."
FileArgument = Annotated[str, typer.Argument(metavar="FILE", help=FILE_HELP)]
KindOption = Annotated[
    str | None,
    typer.Option(help="transactions, baskets, events, table or images. Guessed if not given."),
]
Given = dict[str, Any]
HERE = Path()
