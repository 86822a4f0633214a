"""Asking for published results, and taking them elsewhere."""

import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lodeflow.cli.arguments import HERE, ProjectOption
from lodeflow.cli.console import out, showing_progress, tell
from lodeflow.cli.output import Destination, FormatOption, OutputOption, check_folder_of
from lodeflow.cli.tables import print_rows
from lodeflow.errors import ConfigError
from lodeflow.wording import counted

commands = typer.Typer()

A_MERE_NAME = re.compile(r"(?i)(?!(show|describe)$)\w[\w.-]*")
NO_SUCH_TABLE = re.compile(r"Table with name (.+?) does not exist!")


class ExportFormat(StrEnum):
    DUCKDB = "duckdb"
    XLSX = "xlsx"
    PARQUET = "parquet"
    CSV = "csv"
    JSON = "json"


# A query may begin with a comment, which looks like an option.
@commands.command(context_settings={"ignore_unknown_options": True})
def sql(
    query: Annotated[
        str,
        typer.Argument(
            help="In DuckDB's SQL, or - to read it from stdin. A view's name explains that view.",
            show_default=False,
        ),
    ] = "",
    project: ProjectOption = HERE,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Query the published results, or list the views and macros."""
    from lodeflow.store import warehouse
    from lodeflow.store.database import QueryError

    destination = Destination(format, output)
    if query == "-":
        query = sys.stdin.read()
    elif query.startswith("-") and "\n" not in query:
        raise ConfigError(f"There is no option {query}. See: lodeflow sql --help")
    with warehouse.open(project).snapshot() as snapshot, snapshot.session() as database:
        if not query.strip() or A_MERE_NAME.fullmatch(query.strip()):
            from lodeflow.cli.listing import list_contents

            list_contents(database, query.strip(), destination)
            return
        try:
            with database.relation(query) as rows:
                if rows is not None:
                    destination.write_rows(rows)
        except QueryError as error:
            if not (missing := NO_SUCH_TABLE.match(error.cause)):
                raise
            from lodeflow.cli.listing import no_such_view

            raise ConfigError(no_such_view(database, missing[1])) from None


@commands.command()
def export(
    views: Annotated[
        list[str] | None, typer.Argument(metavar="VIEW...", help="Only these views or steps.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", help="A .duckdb or .xlsx file, or a folder for a file per view."
        ),
    ] = None,
    format: Annotated[
        ExportFormat | None,
        typer.Option("--format", help="By default the name's ending; for a folder, parquet."),
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="Add all kept versions.")] = False,
    project: ProjectOption = HERE,
) -> None:
    """Write the results in a form that needs neither the project nor Lodeflow."""
    from lodeflow.store import warehouse
    from lodeflow.store.export import export

    if output is None:
        raise ConfigError(
            "Say where to write: -o shop.duckdb, -o shop.xlsx, or -o FOLDER --format csv."
        )
    chosen = _export_format(output, format)
    with showing_progress():
        written = export(warehouse.open(project), output, chosen, views or [], history=history)
    print_rows(out, {"view": False, "rows": True, "written to": False}, written)
    tell(f"Wrote {counted(len(written), 'view')} to {output}.")


def _export_format(path: Path, given: ExportFormat | None) -> ExportFormat:
    endings = {f".{format}": format for format in ExportFormat}
    implied = endings.get(path.suffix.lower())
    if implied and given and implied != given:
        raise ConfigError(f"{path} and --format {given} disagree. Give one of them.")
    if path.suffix and not (implied or given or path.is_dir()):
        raise ConfigError(f"{path}: end the name in {', '.join(endings)}, or give --format.")
    check_folder_of(path)
    format = given or implied or ExportFormat.PARQUET
    if format in (ExportFormat.DUCKDB, ExportFormat.XLSX) and path.is_dir():
        raise ConfigError(f"{path} is a folder. Name a file, such as {path / f'shop.{format}'}.")
    return format
