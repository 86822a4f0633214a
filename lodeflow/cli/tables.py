"""Tables on a terminal."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console

from lodeflow.cli.console import plain, tell

GAP = "   "
LEAST_TEXT_WIDTH = 16  # narrower text folds into a ribbon
NAMES_LISTED = 6
KEYS = ("source", "step", "version")


class Column(NamedTuple):
    name: str
    is_number: bool
    cells: list[str]

    @property
    def width(self) -> int:
        return max(cell_len(line) for cell in [self.name, *self.cells] for line in cell.split("\n"))

    @property
    def least_width(self) -> int:
        folded = min(self.width, max(cell_len(self.name), LEAST_TEXT_WIDTH))
        return self.width if self.is_number else folded


def print_rows(
    console: Console, is_number: dict[str, bool], rows: Sequence[Sequence[object]]
) -> None:
    """`is_number` has the columns' names. A log or a pipe gets every cell on one line."""
    columns = [
        Column(plain(name).plain, number, [plain(_cell(row[place])).plain for row in rows])
        for place, (name, number) in enumerate(is_number.items())
    ]
    if not console.is_terminal:
        console.file.write(_as_text(console, columns, [column.width for column in columns]))
        return
    shown = _fitting(columns, console.width)
    header, _, body = _as_text(console, shown, _widths(shown, console.width)).partition("\n")
    console.print(plain(header, "bold"), soft_wrap=True)
    console.file.write(body)
    if hidden := [column.name for column in columns if column not in shown]:
        more = f" and {len(hidden) - NAMES_LISTED} more" * (len(hidden) > NAMES_LISTED)
        names = ", ".join(hidden[:NAMES_LISTED]) + more
        tell(f"No room for {names}. Select fewer columns, or use --format csv.", "dim")


def _fitting(columns: list[Column], room: int) -> list[Column]:
    """Where not all fit, the first that do; but for those that say nothing new."""

    def fit(chosen: list[Column]) -> bool:
        return sum(column.least_width + len(GAP) for column in chosen) - len(GAP) <= room

    if fit(columns):
        return columns
    names = {column.name for column in columns}
    telling = [
        column
        for column in columns
        if any(column.cells)
        and f"{column.name}_text" not in names
        and not (column.name in KEYS and len(set(column.cells)) == 1)
    ] or columns
    while len(telling) > 1 and not fit(telling):
        telling = telling[:-1]
    return telling


def _widths(columns: list[Column], room: int) -> list[int]:
    """The widest texts give way first."""
    widths, least = [c.width for c in columns], [min(c.least_width, room) for c in columns]
    widths = [min(width, room) for width in widths]
    for _ in range(sum(widths) + len(GAP) * (len(columns) - 1) - room):
        place = max(range(len(widths)), key=lambda n: (widths[n] > least[n], widths[n]))
        widths[place] -= 1
    return widths


def _as_text(console: Console, columns: list[Column], widths: list[int]) -> str:
    """Rich's own tables take longer to lay out than most queries take to run."""

    def lines_of(cell: str, column: Column, width: int) -> list[str]:
        lines = cell.split("\n")
        if any(cell_len(line) > width for line in lines):
            lines = [line.plain.rstrip() for line in plain(cell).wrap(console, width)]
        padding = [" " * (width - cell_len(line)) for line in lines]
        pairs = zip(lines, padding, strict=True)
        return [pad + line if column.is_number else line + pad for line, pad in pairs]

    printed = []
    for row in zip(*([column.name, *column.cells] for column in columns), strict=True):
        cells = list(map(lines_of, row, columns, widths))
        for place in range(max(map(len, cells))):
            parts = (
                lines[place] if place < len(lines) else " " * width
                for lines, width in zip(cells, widths, strict=True)
            )
            printed.append(GAP.join(parts).rstrip())
    printed.insert(1, "─" * (sum(widths) + len(GAP) * (len(widths) - 1)))
    return "\n".join(printed) + "\n"


def _cell(value: object) -> str:
    if isinstance(value, list):
        return (" → " if value and isinstance(value[0], list) else ", ").join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1 else f"{value:.4f}".rstrip("0").rstrip(".")
    if isinstance(value, Decimal):
        return re.sub(r"\.0*$|(\..*?)0+$", r"\1", f"{value:f}")
    return "" if value is None else str(value)
