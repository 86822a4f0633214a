"""Files with a whole basket or sequence on each line: ragged CSV, FIMI, one-hot tables, SPMF.

They have no ids, so the file's name and the line serve as one.
"""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from more_itertools import constrained_batches, peekable

from lodeflow.ingest.delimited import HEAD_LINES, SEPARATORS, records
from lodeflow.ingest.grid import (
    BATCH_ROWS,
    Grid,
    Row,
    batch_of,
    batches_of,
    filled,
    key,
    title_note,
)
from lodeflow.ingest.text import File

COMMENT_SIGNS = ("#", "%", "@")
TITLE_LINES = 4
HEADER_CELL = re.compile(r"sep=.?|(item|product)(s|\(s\))?[ _]?\d*", re.IGNORECASE)
FIMI_LINE = re.compile(r"[\d \t]*")
SPMF_LINE = re.compile(r"(?:(?:<\d+>\s+)?(?:\d+\s+)+-1\s+)*(?:\d+\s+)*-2")
YES, NO = ("1", "1.0", "true", "t", "yes", "y", "x"), ("", "0", "0.0", "false", "f", "no", "n", "?")
ID_NAMES = re.compile(
    r"|unnamed0|index|t?id|(basket|transaction|order|invoice|receipt)(id|no|number)?"
)


def read_basket_lines(file: File, encoding: str) -> Grid:
    """The columns basket and item, from ragged CSV or FIMI."""
    head = list(islice(file.lines(encoding), HEAD_LINES))
    if not "".join(head).strip():
        raise file.error("it is empty.")
    separator = _separator(head)
    is_fimi = is_fimi_text(head) or (file.suffix == ".dat" and separator is None)
    first_rows = [record.cells for record in records(head, separator or ",")]
    # Some tools save each whole basket as one quoted cell.
    is_wrapped = (
        separator is None and sum("," in "".join(row) for row in first_rows) > len(first_rows) / 2
    )
    above = _lines_above(first_rows)

    def baskets() -> Iterator[tuple[int, str | None, list[str]]]:
        lines = peekable(enumerate(file.lines(encoding), 1))
        for number, line in islice(lines, above, None):
            if line.startswith(COMMENT_SIGNS if is_fimi else ("# ", "```")):
                continue
            if is_fimi:
                yield number, None, line.split()
            elif '"' not in line:
                yield number, None, line.removesuffix("\n").split(separator or ",")
            elif record := _quoted_record(line, lines, separator or ","):
                yield number, None, record[0].split(",") if is_wrapped else record
            else:
                yield number, "a quotation mark is not closed", [line.strip()]

    def batches() -> Iterator[pa.RecordBatch]:
        for some in constrained_batches(baskets(), BATCH_ROWS, None, lambda b: len(b[2]), False):
            numbers, problems, lists = zip(*some, strict=True)
            items = pa.array(lists, pa.list_(pa.string()))
            of_item, items = items.value_parent_indices(), items.flatten()
            lines = pa.array(numbers, pa.int64())
            columns = [lines, pa.array(problems, pa.string()), _ids(file, lines)]
            rows = pa.record_batch([*(c.take(of_item) for c in columns), items], grid.schema)
            yield rows.filter(pc.not_equal(pc.utf8_trim_whitespace(items), ""))

    grid = Grid(file, ["basket", "item"], batches, notes=title_note(first_rows[:above]))
    return grid


def _ids(file: File, lines: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(file.name, lines.cast(pa.string()), ":")


def _separator(head: list[str]) -> str | None:
    """The one that most lines have. Items often hold commas, so another wins unless it is rare."""
    counts = {s: sum(len(record.cells) > 1 for record in records(head, s)) for s in SEPARATORS}
    best = max(
        reversed(SEPARATORS),
        key=lambda separator: counts[separator] / (3 if separator == "," else 1),
    )
    return best if counts[best] else None


def _lines_above(rows: list[list[str]]) -> int:
    """How many first lines are no baskets: sep=, a title above an empty line, or a header."""
    for place, row in enumerate(rows[:TITLE_LINES]):
        is_gap = place and not filled(row) and all(map(filled, rows[place + 1 : -1]))
        titles = {cell for title in rows[:place] for cell in title if cell}
        is_title = len(titles) <= place and not titles & {
            cell for later in rows[place:] for cell in later
        }
        if (is_gap and is_title) or (
            filled(row) and all(HEADER_CELL.fullmatch(cell.strip()) for cell in row if cell)
        ):
            return place + 1
    return 0


def _quoted_record(
    line: str, rest: "peekable[tuple[int, str]]", separator: str
) -> list[str] | None:
    """The cells of a record that may run on for a few lines, which are then taken from `rest`."""
    for more in range(TITLE_LINES):
        text = "".join([line, *(later for _, later in rest[:more])]).removesuffix("\n") + "\n"
        found = records(text.splitlines(keepends=True), separator)
        closes_cleanly = not more or re.search(
            f'"({re.escape(separator)}|$)', text.splitlines()[-1]
        )
        if (
            len(found) == 1
            and not found[0].cells[-1].endswith("\n")
            and closes_cleanly
            and (not more or text.count('"') % 2 == 0)
        ):
            for _ in range(more):
                next(rest, None)
            return found[0].cells
    return None


def is_fimi_text(head: list[str]) -> bool:
    data = [line.strip() for line in head if line.strip() and not line.startswith(COMMENT_SIGNS)]
    return bool(data) and all(FIMI_LINE.fullmatch(line) for line in data)


def is_spmf_text(head: list[str]) -> bool:
    return any(line.rstrip().endswith("-2") and SPMF_LINE.fullmatch(line.strip()) for line in head)


def read_spmf(file: File, encoding: str) -> Grid:
    """The columns entity, time and item. The time is an element's <stamp>, or its position."""
    if not is_spmf_text(list(islice(file.lines(encoding), HEAD_LINES))):
        raise file.error("it is not SPMF, so the source needs `columns: {entity, time, item}`.")

    def rows() -> Iterator[tuple[int, str | None, Row]]:
        names: dict[str, str] = {}
        for number, line in enumerate(map(str.strip, file.lines(encoding)), 1):
            entity = f"{file.name}:{number}"
            if named := re.fullmatch(r"@ITEM=(\d+)=(.+)", line):
                names[named[1]] = named[2]
            elif SPMF_LINE.fullmatch(line):
                for position, element in enumerate(line[:-2].split("-1"), 1):
                    items, time = element.split(), str(position)
                    if items and items[0].startswith("<"):
                        time = items.pop(0).strip("<>")
                    yield from ((number, None, (entity, time, names.get(i, i))) for i in items)
            elif line and not line.startswith(COMMENT_SIGNS):
                yield number, "it is not an SPMF sequence", (entity, None, line)

    return Grid(file, ["entity", "time", "item"], lambda: batches_of(rows(), 3))


def one_hot_items(table: Grid) -> list[int]:
    """The places of the item columns, if `table` is a header of items above yes and no."""
    batch = next(table.batches(), None)
    if batch is None or any(name.lower() in (*YES[:2], *NO[1:3]) for name in table.names[1:2]):
        return []
    head = batch.slice(0, HEAD_LINES)
    flags = [_share_among(column, YES + NO) > 0.9 for column in head.columns[2:]]
    has_id = not flags[0] or bool(ID_NAMES.fullmatch(key(table.names[0])))
    places = list(range(has_id, len(flags)))
    any_yes = any(_share_among(head.column(place + 2), YES) for place in places)
    return places if len(places) > 1 and all(flags[1:]) and any_yes else []


def read_one_hot(table: Grid, places: list[int]) -> Grid:
    """The columns basket and item, from a table with a column per item."""
    names = pa.array([table.names[place] for place in places])

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in table.batches():
            columns = [batch.column(place + 2) for place in places]
            yes = np.column_stack([_among(column, YES) for column in columns])
            no = np.column_stack([_among(column, NO) for column in columns])
            is_bad = ~(yes | no).all(axis=1) | batch["problem"].is_valid().to_numpy(False)
            rows, items = np.nonzero(yes & ~is_bad[:, None])
            lines = batch["line"].take(rows)
            yield batch_of(lines, [_ids(table.file, lines), names.take(items)])
            bad_rows = (row.values() for row in batch.filter(is_bad).to_pylist())
            problem = "a cell is neither yes nor no"
            yield from batches_of(
                (
                    (line, why or problem, (None, ",".join(map(str, cells))))
                    for line, why, *cells in bad_rows
                ),
                2,
            )

    return Grid(table.file, ["basket", "item"], batches, notes=table.notes)


def _among(column: pa.Array, spellings: tuple[str, ...]) -> np.ndarray:
    text = pc.utf8_lower(pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null("")))
    return np.asarray(pc.is_in(text, pa.array(spellings)))


def _share_among(column: pa.Array, spellings: tuple[str, ...]) -> float:
    return 0.0 if pa.types.is_nested(column.type) else float(_among(column, spellings).mean())
