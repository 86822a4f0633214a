"""The commands. Each imports its machinery when it is called, so that the others start fast."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from lodeflow import __version__
from lodeflow.cli.console import out, plain, showing_progress, tell
from lodeflow.cli.options import with_settings
from lodeflow.cli.output import Destination, FormatOption, OutputOption
from lodeflow.config.mining import Holdout, RuleSettings, SequenceSettings
from lodeflow.config.mining_steps import Scope, TimeScope
from lodeflow.config.models import HOW_TO_ADD_NN, has_nn_extra
from lodeflow.config.segments import SegmentSettings
from lodeflow.config.sources import (
    EventColumns,
    ItemChoice,
    Reading,
    TableColumns,
    TransactionColumns,
)
from lodeflow.errors import BudgetError, LodeflowError

STEP_FAILED, BAD_INPUT = 1, 2

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)

ProjectOption = Annotated[Path, typer.Option("--project", help="The project's folder.")]
FileArgument = Annotated[
    str, typer.Argument(metavar="FILE", help="A file, a folder or a quoted glob.")
]
KindOption = Annotated[
    str | None,
    typer.Option(help="The file's kind: transactions, baskets or events. Guessed if not given."),
]
ExplainOption = Annotated[
    bool, typer.Option("--explain", help="Mine level by level, and show each level's candidates.")
]
BestOption = Annotated[bool, typer.Option("--best", help="Give only what beats chance, ranked.")]
Given = dict[str, Any]
HERE = Path()
# What a terminal has room for. Files, CSV and JSON get every column.
RULE_COLUMNS = {
    "group_key",
    "items",
    "antecedent",
    "consequent",
    "support_count",
    "confidence",
    "lift",
    "adjusted_lift",
    "rank",
}
SEQUENCE_COLUMNS = RULE_COLUMNS | {"pattern", "wait_median"}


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


@app.command()
def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="By default the current folder.")
    ] = None,
    project: ProjectOption = HERE,
) -> None:
    """Write a project on a year of real grocery purchases, and run it."""
    from lodeflow.cli.demo import write_demo
    from lodeflow.cli.running import run_project

    write_demo(folder or project)
    status = run_project(folder or project, [], in_full=True)
    if not has_nn_extra():
        out.print(
            f"\nThe CNN is left out. To add it, {HOW_TO_ADD_NN}, and run the demo again.",
            soft_wrap=True,
        )
    raise typer.Exit(status)


@app.command()
@with_settings(columns=(TransactionColumns, EventColumns), reading=(Reading, ItemChoice))
def init(
    file: FileArgument,
    *,
    kind: KindOption = None,
    project: ProjectOption = HERE,
    columns: Given,
    reading: Given,
) -> None:
    """Look at a file, and write a lodeflow.yaml that suits it."""
    from lodeflow.cli.starter import write_starter

    with showing_progress() as display:
        display.begin(file)
        text = write_starter(project, file, kind, columns, reading)
    out.print(plain(text), soft_wrap=True)
    tell(f"This is now {project / 'lodeflow.yaml'}. Check the columns, then type: lodeflow run")


@app.command()
def run(
    steps: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STEP]...", help="Only these, and what they need."),
    ] = None,
    project: ProjectOption = HERE,
) -> None:
    """Bring the project up to date, redoing only what changed."""
    from lodeflow.cli.running import run_project

    raise typer.Exit(run_project(project, steps or []))


@app.command()
def status(
    project: ProjectOption = HERE, format: FormatOption = None, output: OutputOption = None
) -> None:
    """Show each step's current version, and what is due or has failed."""
    from lodeflow.cli.status import status_table
    from lodeflow.project import Project

    Destination(format, output).write(status_table(Project(project)))


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="In DuckDB's SQL.")],
    project: ProjectOption = HERE,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Query the published results."""
    from lodeflow.store import warehouse

    Destination(format, output).write(warehouse.open(project).sql(query))


@app.command()
@with_settings(
    step=(RuleSettings, Holdout, Scope),
    columns=(TransactionColumns,),
    reading=(Reading, ItemChoice),
)
def rules(
    file: FileArgument,
    *,
    kind: KindOption = None,
    itemsets: Annotated[
        bool, typer.Option("--itemsets", help="Give the frequent itemsets instead.")
    ] = False,
    best: BestOption = False,
    explain: ExplainOption = False,
    format: FormatOption = None,
    output: OutputOption = None,
    **given: Given,
) -> None:
    """Mine the strong rules of a file, with no project."""
    from lodeflow.cli.mining import mine_file

    destination = Destination(format, output, RULE_COLUMNS, source=file)
    table = "itemsets" if itemsets else "rules"
    destination.write(
        mine_file("rules", table, file, kind, explain=explain, best=best and not itemsets, **given)
    )


@app.command()
@with_settings(
    step=(SequenceSettings, Scope, TimeScope),
    columns=(EventColumns, TransactionColumns),
    reading=(Reading, ItemChoice),
)
def sequences(
    file: FileArgument,
    *,
    kind: KindOption = None,
    rules: Annotated[
        bool, typer.Option("--rules", help="Give the strong sequential rules instead.")
    ] = False,
    best: BestOption = False,
    explain: ExplainOption = False,
    format: FormatOption = None,
    output: OutputOption = None,
    **given: Given,
) -> None:
    """Mine the sequential patterns of a file, with no project."""
    from lodeflow.cli.mining import mine_file

    destination = Destination(format, output, SEQUENCE_COLUMNS, source=file)
    table = "sequence_rules" if rules else "sequences"
    destination.write(
        mine_file("sequences", table, file, kind, explain=explain, best=best, **given)
    )


@app.command()
def audience(
    step: Annotated[str, typer.Argument(help="A sequences step, whose scope and gaps apply.")],
    pattern: Annotated[
        list[str], typer.Argument(help="Its elements in order: an item each, or a JSON list.")
    ],
    pending: Annotated[
        bool, typer.Option("--pending", help="List those who have all but the last element.")
    ] = False,
    project: ProjectOption = HERE,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """List the customers who have a sequential pattern, or have yet to finish it."""
    from lodeflow.cli.mining import audience_table
    from lodeflow.project import Project

    Destination(format, output).write(
        audience_table(Project(project), step, pattern, pending=pending)
    )


@app.command()
@with_settings(
    step=(SegmentSettings,),
    columns=(TableColumns, TransactionColumns),
    reading=(Reading, ItemChoice),
)
def segment(
    file: FileArgument,
    *,
    kind: Annotated[
        str | None,
        typer.Option(help="The file's kind: transactions or table. Guessed if not given."),
    ] = None,
    profiles: Annotated[
        bool, typer.Option("--profiles", help="Give a row per segment instead.")
    ] = False,
    format: FormatOption = None,
    output: OutputOption = None,
    **given: Given,
) -> None:
    """Segment the customers of a sales file, or the rows of any table, with no project."""
    from lodeflow.cli.segmenting import segment_file

    table = "segment_profiles" if profiles else "segments"
    Destination(format, output, source=file).write(segment_file(table, file, kind, **given))


def main() -> None:
    try:
        app()
    except (LodeflowError, OSError) as error:
        tell(error, "red")
        sys.exit(STEP_FAILED if isinstance(error, BudgetError | OSError) else BAD_INPUT)
