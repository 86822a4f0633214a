"""How the commands that need no project read their file."""

from collections.abc import Iterator
from contextlib import contextmanager

from lodeflow.cli.arguments import Given
from lodeflow.cli.console import err, plain, showing_progress, tell
from lodeflow.cli.starter import as_yaml, columns_of
from lodeflow.cli.summary import print_summary
from lodeflow.ingest.option_names import with_options
from lodeflow.ingest.second_guess import Loaded
from lodeflow.one_off import guess_kind, loaded
from lodeflow.store.records import Summary

SALES_ROLES = {"basket", "item", "customer"}


@contextmanager
def read_aloud(path: str, kind: str | None, columns: Given, reading: Given) -> Iterator[Loaded]:
    """Load the file, tell what was read and guessed, and show the progress of the block's work."""
    with showing_progress() as display:
        display.begin(path)
        with loaded(path, kind, columns, reading) as file:
            print_summary(err, plain(file.source.kind, "bold"), _summary(file))
            if set(roles := columns_of(file.source)) - set(columns):
                tell(f"  Columns: {as_yaml(roles)}", "dim")
            yield file


def _summary(file: Loaded) -> Summary:
    """There is no project, so its notes name options, and show a reject in place of a view."""
    summary, notes = file.version.manifest.summary, []
    for note in summary.notes:
        if "`rejects`" in note:
            name, line, reason = file.version.frame("rejects")["file", "line", "reason"].row(0)
            notes.append(f"{note.partition(' See ')[0]} The first: {name}, line {line}: {reason}")
        else:
            notes.append(with_options(note.replace(" in the view `loads`", "")))
    return summary.model_copy(update={"notes": notes})


def kind_of_rows(path: str, columns: Given, reading: Given, *, may_be_sales: bool = True) -> str:
    """For work on a row per thing, whatever is neither sales nor pictures is a table."""
    if "entity" in columns:
        return "table"
    if SALES_ROLES & set(columns):
        return "transactions"
    guessed = guess_kind(path, reading)
    if guessed == "images" or (guessed == "transactions" and may_be_sales):
        return guessed
    return "table"
