"""The `sources:` of `lodeflow.yaml`."""

import codecs
import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from lodeflow.config.base import Settings, Zone, as_list
from lodeflow.config.checks import Checks

POSTGRES_SCHEMES = ("postgresql://", "postgres://")

Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]


def _known_encoding(encoding: str | None) -> str | None:
    try:
        "text".encode(encoding or "ascii")  # also refuses codecs that are not for text, such as hex
        return encoding and codecs.lookup(encoding).name
    except LookupError:
        raise ValueError(f'there is no encoding "{encoding}". Write one like cp1251') from None


Encoding = Annotated[str | None, AfterValidator(_known_encoding)]


class Columns(Settings):
    """Which of a file's columns play which role."""

    def by_role(self) -> dict[str, tuple[str, ...]]:
        """The roles that are cast, each with its one or more columns."""
        cast = {role: names for role, names in self if names}
        return {role: (names,) if isinstance(names, str) else names for role, names in cast.items()}


class TransactionColumns(Columns):
    basket: Names = Field(min_length=1)
    """The column, or columns, that tell baskets apart."""
    item: str
    """The column that says what was bought."""
    label: str | None = None
    """The column with the item's readable name."""
    customer: str | None = None
    """The column that says who bought."""
    time: Names = ()
    """The column, or the date and time columns, that say when."""
    quantity: str | None = None
    """The column with the quantity. A line with zero or less is no purchase."""
    price: str | None = None
    """The column with the price of one unit."""
    amount: str | None = None
    """The column with the line's total."""

    @property
    def takes_date(self) -> bool:
        """Whether `basket` has `date(COLUMN)`, the day of the time column."""
        return bool(self.time) and f"date({self.time[0]})" in self.basket

    def by_role(self) -> dict[str, tuple[str, ...]]:
        day = {f"date({name})": name for name in self.time[:1]}
        return super().by_role() | {"basket": tuple(day.get(name, name) for name in self.basket)}

    @model_validator(mode="after")
    def _one_kind_of_money(self) -> Self:
        if self.price and self.amount:
            raise ValueError("Give price (of one unit) or amount (of the line), not both")
        return self


class EventColumns(Columns):
    entity: Names = Field(min_length=1)
    """The column, or columns, that say whose event it is."""
    time: Names = Field(min_length=1)
    """The column, or the date and time columns, that say when; or a position."""
    item: str
    """The column that says what happened."""


class TableColumns(Columns):
    entity: str | None = None
    """The column that says which thing a row is about."""


class Products(Settings):
    """A file with one row per item."""

    path: str
    """The file, relative to the project."""
    item: str
    """The column with the item, as the sales spell it."""
    label: str | None = None
    """The column with the item's readable name."""
    hierarchy: Names = ()
    """The columns that group items, from the broadest to the finest."""
    sheet: str | None = None
    """As for the source."""
    encoding: Encoding = None
    """As for the source."""

    def by_role(self) -> dict[str, tuple[str, ...]]:
        roles = {"item": (self.item,), "label": (self.label,) if self.label else ()}
        return {
            role: names for role, names in {**roles, "hierarchy": self.hierarchy}.items() if names
        }


class Reading(Settings):
    """What a file cannot always say about itself."""

    timezone: Zone = "UTC"
    """The zone of the times that name none."""
    date_order: Literal["day_first", "month_first", "year_first"] | None = None
    """How to read 03/04/2026, when no row settles it."""
    decimal_mark: Literal["point", "comma"] | None = None
    """How to read 1,234 and 1.234, when no row settles it."""
    encoding: Encoding = None
    """The text encoding, when it is not UTF-8, UTF-16 or Windows-1252."""
    sheet: str | None = None
    """The sheet of a workbook, when several have the columns."""
    max_rejected: float = Field(0.05, ge=0, le=1)
    """Fail when more than this share of the new rows cannot be used."""


class Source(Reading):
    """Where rows come from."""

    main_table: ClassVar[str]

    kind: str
    """Which kind of source this is."""
    path: str | None = Field(None, min_length=1)
    """A file, folder or glob, relative to the project."""
    database: str | None = None
    """In place of `path`: a DuckDB or SQLite file, or a postgresql:// address."""
    table: str | None = None
    """The table to read from `database`."""
    query: str | None = None
    """The query to run on `database`."""
    columns: Columns | None = None
    checks: Checks | None = Field(None, exclude=True)  # they decide nothing about the rows
    """What a load must meet before it is published."""

    @property
    def roles(self) -> dict[str, tuple[str, ...]]:
        """The columns that have a role."""
        return self.columns.by_role() if self.columns else {}

    @property
    def mirrors(self) -> bool:
        """Whether the rows of a file that is gone go with it."""
        return True

    @field_validator("database")
    @classmethod
    def _no_password(cls, database: str | None) -> str | None:
        if database and re.search(r"://[^/@]*:.*@|password\s*=", database, re.IGNORECASE):
            raise ValueError("leave the password out, and set PGPASSWORD in the environment")
        if database and "://" in database and not database.startswith(POSTGRES_SCHEMES):
            raise ValueError(
                "give a DuckDB or SQLite file, or an address like postgresql://host/db"
            )
        return database

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.path is None) == (self.database is None):
            raise ValueError("Give either path or database")
        if [self.table, self.query].count(None) != (1 if self.database else 2):
            raise ValueError("A database needs either table or query, and a path needs neither")
        return self


class ItemChoice(Settings):
    """Which lines and items count, and how items are grouped."""

    where: str | None = None
    """An SQL condition that a line must meet."""
    exclude_items: Names = ()
    """Items to leave out, by code or label."""
    case_sensitive: bool = False
    """Keep items apart that differ only in letter case."""
    hierarchy: Names = ()
    """The columns of the lines that group items, from the broadest to the finest."""


class ItemSource(Source, ItemChoice):
    """A source in which each row has an item."""

    products: Products | None = None
    """A file with one row per item, for labels and a hierarchy."""
    ignore: Names = ()
    """Files, as names, paths or globs, whose rows to set aside even if they were loaded."""
    mode: Literal["append", "update", "mirror"] = "append"
    """`append` keeps the rows of a file that is gone; `mirror` drops them. `update` is `append`
    in which a basket replaces the same basket of earlier files."""

    @property
    def mirrors(self) -> bool:
        return self.mode == "mirror"

    @property
    def levels(self) -> tuple[str, ...]:
        """The levels of the product hierarchy, broadest first."""
        return self.products.hierarchy if self.products else self.hierarchy

    @model_validator(mode="after")
    def _one_hierarchy(self) -> Self:
        if self.products and self.hierarchy:
            raise ValueError("With a product table, give the `hierarchy` inside `products`")
        return self

    @model_validator(mode="after")
    def _baskets_to_update(self) -> Self:
        if self.mode == "update" and self.kind != "transactions":
            raise ValueError("`mode: update` needs the basket ids of `kind: transactions`")
        return self


def levels_in(parameters: Mapping[str, Any]) -> list[str]:
    """`ItemSource.levels`, from the parameters of a stored version."""
    return list((parameters["products"] or parameters).get("hierarchy", ()))


class TransactionSource(ItemSource):
    """One row per line of a basket."""

    main_table = "transactions"

    columns: TransactionColumns
    check_baskets: bool = True
    """Refuse basket ids that seem to be used again on other days or by other customers."""
    guests: Names | None = None
    """The customer ids that stand for nobody. By default, those that look it, such as `Guest`."""


class BasketSource(ItemSource):
    """One basket per line: ragged CSV, FIMI, or a one-hot table."""

    main_table = "transactions"

    columns: None = None


class EventSource(ItemSource):
    """One row per event; or SPMF files, which need no `columns`."""

    main_table = "events"

    columns: EventColumns | None = None


class TableSource(Source):
    """One row per thing."""

    main_table = "rows"

    columns: TableColumns | None = None


class ImageSource(Source):
    """Pictures in a folder per class, or IDX files."""

    main_table = "images"

    columns: None = None
    size: int = Field(256, ge=8, le=2048)
    """Larger pictures are stored with this many pixels on their longer side."""
    classes: Names = ()
    """Names for the labels 0, 1, ... of IDX files."""

    @model_validator(mode="after")
    def _only_files(self) -> Self:
        if self.database:
            raise ValueError("Images come from a path, not a database")
        return self


SOURCE_KINDS: dict[str, type[Source]] = {
    "transactions": TransactionSource,
    "baskets": BasketSource,
    "events": EventSource,
    "table": TableSource,
    "images": ImageSource,
}
