"""Accounting for every row: the tables `loads` and `rejects`."""

from typing import NamedTuple

import polars as pl

from lodeflow.config.sources import Source
from lodeflow.errors import InputError

NO_REJECTS = pl.DataFrame(schema={"line": pl.Int64, "reason": pl.String, "raw": pl.String})
# One file so bad fails the load, however many good rows come with it.
MOSTLY_REJECTED = 0.5
EXAMPLES = 3


class Account(NamedTuple):
    """What became of the rows of one content of one file."""

    file: str
    rows_loaded: int
    rows_duplicate: int
    rows_rejected: int
    rows_replaced: int  # of those loaded, by a later export
    checksum: str
    notes: list[str]


def loads_table(accounts: list[Account]) -> pl.DataFrame:
    types = {"file": pl.String(), "checksum": pl.String(), "notes": pl.List(pl.String)}
    schema = {name: types.get(name, pl.Int64()) for name in Account._fields}
    table = pl.DataFrame([account._asdict() for account in accounts], schema)
    read = pl.sum_horizontal("rows_loaded", "rows_duplicate", "rows_rejected")
    return table.insert_column(1, read.alias("rows_read"))


def rejects_table(rejects_by_file: list[tuple[str, pl.DataFrame]]) -> pl.DataFrame:
    return pl.concat(rows.with_columns(file=pl.lit(name)) for name, rows in rejects_by_file)


def refuse_too_many_rejects(source: Source, staged: list[tuple[str, int, pl.DataFrame]]) -> None:
    """`staged` has each new file's name, number of usable rows, and rejects."""
    alone = [([file], max(source.max_rejected, MOSTLY_REJECTED)) for file in staged]
    for group, allowed in [(staged, source.max_rejected), *alone]:
        rejected = sum(len(rejects) for _, _, rejects in group)
        read = rejected + sum(usable for _, usable, _ in group)
        if rejected and rejected / read > allowed:
            first = rejects_table([(name, rejects) for name, _, rejects in group]).head(EXAMPLES)
            examples = [
                f"\n{name}, line {line}: {why}"
                for name, line, why in first["file", "line", "reason"].rows()
            ]
            raise InputError(
                f"{rejected:,} of {read:,} rows cannot be used, which is more than `max_rejected` "
                f"({source.max_rejected:g}) allows. The first:{''.join(examples)}"
            )


def notes_on(loads: pl.DataFrame) -> list[str]:
    """What a person should hear about newly loaded files."""
    notes = [f"{name}: {'; '.join(said)}." for name, said in loads["file", "notes"].rows() if said]
    if len(notes) > EXAMPLES:
        notes[EXAMPLES:] = [f"{len(notes) - EXAMPLES:,} more files have notes in the view `loads`."]
    if duplicates := loads["rows_duplicate"].sum():
        notes.append(f"Rows that other files already held: {duplicates:,}.")
    if rejected := loads["rows_rejected"].sum():
        notes.append(f"Rows that could not be used: {rejected:,}. See the view `rejects`.")
    return notes
