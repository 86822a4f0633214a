"""Rules, sequences and segments outside a run."""

from typing import Annotated

import typer

from lodeflow.cli.arguments import HERE, FileArgument, Given, KindOption, ProjectOption
from lodeflow.cli.options import with_settings
from lodeflow.cli.output import Destination, FormatOption, OutputOption
from lodeflow.config.mining import Holdout, RuleSettings, SequenceSettings
from lodeflow.config.mining_steps import Scope, TimeScope
from lodeflow.config.segments import SegmentSettings
from lodeflow.config.sources import (
    EventColumns,
    ItemChoice,
    Reading,
    TableColumns,
    TransactionColumns,
)
from lodeflow.errors import ConfigError

commands = typer.Typer()


ExplainOption = Annotated[
    bool, typer.Option("--explain", help="Mine level by level, and show each level's candidates.")
]
BestOption = Annotated[bool, typer.Option("--best", help="Give only what beats chance, ranked.")]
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


@commands.command()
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

    if best and itemsets:
        raise ConfigError("--best ranks rules, so it does not go with --itemsets.")
    table = "itemsets" if itemsets else "rules"
    Destination(format, output, RULE_COLUMNS, source=file).write(
        mine_file("rules", table, file, kind, explain=explain, best=best, **given)
    )


@commands.command()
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

    table = "sequence_rules" if rules else "sequences"
    Destination(format, output, SEQUENCE_COLUMNS, source=file).write(
        mine_file("sequences", table, file, kind, explain=explain, best=best, **given)
    )


@commands.command()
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


@commands.command()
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
