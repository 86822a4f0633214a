"""Results as pictures."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from lodeflow.cli.arguments import HERE, ProjectOption
from lodeflow.cli.console import out, tell
from lodeflow.cli.output import check_folder_of
from lodeflow.config.location import project_folder
from lodeflow.errors import ConfigError

commands = typer.Typer()


@commands.command()
def dashboard(
    project: ProjectOption = HERE,
    host: Annotated[
        str, typer.Option(help="The address to listen on. The dashboard has no login.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65_535, help="By default 8501, or else a free one.")
    ] = None,
) -> None:
    """Show the results in a browser."""
    folder = project_folder(project)
    from lodeflow.dashboard.server import is_loopback, serve

    def announce(address: str) -> None:
        out.print(address)
        tell("Open this address in a browser. Ctrl-C stops the dashboard.")
        if not is_loopback(host):
            tell("There is no login: whoever can reach this port can read the results.", "yellow")

    with suppress(KeyboardInterrupt):
        serve(folder, host, port, announce)


@commands.command()
def report(
    project: ProjectOption = HERE,
    output: Annotated[Path, typer.Option("-o", "--output", help="The .html file to write.")] = Path(
        "report.html"
    ),
) -> None:
    """Write the findings, and what changed, as one file to mail."""
    if output.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"{output}: the report is a web page, so end its name in .html.")
    check_folder_of(output)
    from lodeflow.plots.results import Results
    from lodeflow.report.document import report_of

    output.write_text(report_of(Results(project)), "utf-8")
    tell(f"Wrote {output}.")
