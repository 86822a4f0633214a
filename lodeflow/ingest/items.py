"""A source's items: one spelling and label each, and their place in the product hierarchy."""

from pathlib import Path

import polars as pl

from lodeflow.config.sources import ItemSource, Products, Reading
from lodeflow.errors import InputError, suggest
from lodeflow.ingest import habits
from lodeflow.ingest.accounts import EXAMPLES
from lodeflow.ingest.cells import Cells
from lodeflow.ingest.grid import Grid
from lodeflow.ingest.readers import read_table
from lodeflow.ingest.staging import stored_name
from lodeflow.ingest.text import File
from lodeflow.store.database import Database, identifier, parquet_scan, script, term
from lodeflow.wording import listed

NO_PRODUCTS = "CREATE TABLE products (key VARCHAR, label VARCHAR, hierarchy VARCHAR[])"


def read_products(file: File, products: Products) -> Grid:
    reading = Reading(sheet=products.sheet, encoding=products.encoding)
    return read_table(
        file, reading, [name for names in products.by_role().values() for name in names]
    )


def spellings_table(
    database: Database,
    source: ItemSource,
    lines: list[Path],
    extras: dict[str, str],
    products: File | None,
    folder: Path,
) -> tuple[pl.DataFrame, list[str]]:
    """The table of `sql/staging/spellings.sql`, and notes on it."""
    scan = parquet_scan(lines, "union_by_name = true")
    if products and source.products:
        _load_products(database, source, source.products, products, folder)
    elif source.hierarchy:
        _find_hierarchy(database, source, scan, extras)
    else:
        database.execute(NO_PRODUCTS)
    query = script(
        "staging/spellings",
        lines=scan,
        is_purchase=term("is_purchase") if "quantity" in source.roles else "true",
    )
    parameters = {"case_sensitive": source.case_sensitive, "excluded": list(source.exclude_items)}
    table = database.frame(query, parameters)

    items = table.unique("item")
    notes = []
    if merged := len(table) - len(items):
        notes.append(f"Spellings merged into other items (spaces, Unicode form, case): {merged:,}.")
    if products and (unknown := items["hierarchy"].null_count()):
        notes.append(f"Items that are not in {products.name}: {unknown:,} of {len(items):,}.")
    used = {name for names in items["excluded_as"].drop_nulls() for name in names}
    if idle := [f'"{name}"' for name in source.exclude_items if name not in used]:
        notes.append(f"exclude_items: no item has the code or label {listed(idle, EXAMPLES)}.")
    return table.drop("excluded_as"), notes


def _find_hierarchy(
    database: Database, source: ItemSource, lines: str, extras: dict[str, str]
) -> None:
    for level in source.hierarchy:
        if stored_name(level) not in extras:
            hint = suggest(level, extras.values())
            raise InputError(f'hierarchy: there is no column "{level}" without a role. {hint}')
    columns = ", ".join(identifier(stored_name(level)) for level in source.hierarchy)
    query = script("staging/hierarchy", lines=lines, hierarchy=columns)
    database.execute(query, {"case_sensitive": source.case_sensitive})


def _load_products(
    database: Database, source: ItemSource, products: Products, file: File, folder: Path
) -> None:
    grid = read_products(file, products)
    cells = Cells(database, grid)
    cells.make_whole(folder / "products.parquet")
    for line, problem in database.rows(
        "SELECT line, problem FROM cells WHERE problem NOTNULL LIMIT 1"
    ):
        raise file.error(f"{problem}.", line)

    def name(column: str) -> str:
        return f"nullif(spelling_of({cells.text(grid.place(column))}), '')"

    item = grid.place(products.item)
    query = script(
        "staging/products",
        item=habits.study_ids(cells, "FROM cells", item).read(cells.text(item)),
        label=name(products.label) if products.label else "NULL::VARCHAR",
        hierarchy=", ".join(map(name, products.hierarchy)),
    )
    database.execute(query, {"case_sensitive": source.case_sensitive})
    for (key,) in database.rows(
        "SELECT key FROM products GROUP BY key HAVING count(*) > 1 ORDER BY key LIMIT 1"
    ):
        raise file.error(f'the item "{key}" has several rows that differ. Keep one.')
