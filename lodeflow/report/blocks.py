"""What a page is made of, besides figures. Only the templates turn it into HTML, escaping all."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import Any, Literal, NamedTuple

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from lodeflow.plots.names import duration, number, score
from lodeflow.wording import percent

Form = Literal[
    "text", "state", "flag", "moment", "count", "number", "score", "share", "times", "seconds"
]


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def moment(when: datetime) -> str:
    return f"{day(when)}, {when:%H:%M} UTC"


FORMS: dict[Form, Callable[[Any], str]] = {
    "text": str,
    "state": str,
    "flag": lambda flag: "Yes" if flag else "No",
    "moment": moment,
    "count": "{:,.0f}".format,
    "number": number,
    "score": score,
    "share": percent,
    "times": "{:,.1f}\N{MULTIPLICATION SIGN}".format,
    "seconds": duration,
}


class Column(NamedTuple):
    title: str
    values: str | pl.Expr
    form: Form = "text"
    help: str = ""

    def cell(self, value: object) -> str:
        return "" if value is None else FORMS[self.form](value)


@dataclass(frozen=True)
class Table:
    """`everything` fetches all `total` rows, where `rows` are only the first."""

    title: str
    caption: str
    columns: Sequence[Column]
    rows: pl.DataFrame
    total: int | None = None
    everything: Callable[[], pl.DataFrame] | None = None

    @property
    def size(self) -> int:
        return len(self.rows) if self.total is None else self.total

    def shown(self) -> list[tuple[Column, list[Any]]]:
        """Each column that is not blank throughout, and its values."""
        values = zip(self.columns, self._titled(self.rows), strict=True)
        return [(column, own.to_list()) for column, own in values if own.count()]

    def whole(self) -> pl.DataFrame:
        rows = self._titled(self.everything() if self.everything else self.rows)
        return rows.select(column for column in rows if column.count() or rows.is_empty())

    def _titled(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.select(**{column.title: column.values for column in self.columns})


def first_of(
    title: str, caption: str, columns: Sequence[Column], rows: pl.DataFrame, most: int
) -> Table:
    """A table that shows only the first rows of a frame."""
    return Table(title, caption, columns, rows.head(most), len(rows), lambda: rows)


class Tile(NamedTuple):
    value: str
    label: str


def count_tile(count: int, one: str, several: str) -> Tile:
    return Tile(f"{count:,}", one if count == 1 else several)


@dataclass(frozen=True)
class Tiles:
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Sentences:
    title: str
    sentences: Sequence[str]
    asides: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.sentences or self.asides)


@dataclass(frozen=True)
class Notice:
    """`code` is a command or setting to copy."""

    title: str
    text: str = ""
    tone: Literal["info", "warning", "failure"] = "info"
    code: str = ""


@dataclass(frozen=True)
class Heading:
    title: str
    caption: str = ""
    level: int = 3


@dataclass(frozen=True)
class Picture:
    caption: str
    png: bytes


Block = Table | Tiles | Sentences | Notice | Heading | Picture


def is_card(block: Block) -> bool:
    """Whether a page sets it in a frame."""
    return not isinstance(block, Heading | Notice | Tiles)


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("lodeflow.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    return environment


def html(block: Block) -> str:
    """The block, by the macro of its name in `blocks.html`."""
    macro = getattr(templates().get_template("blocks.html").module, type(block).__name__.lower())
    markup: str = macro(block)
    return markup
