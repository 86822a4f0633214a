"""Reading one version."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lodeflow.store.database import Database, for_a_glance, identifier, parquet_scan
from lodeflow.store.records import Manifest, StoredTable, VersionId, is_source

if TYPE_CHECKING:
    import polars as pl

SMALL_BYTES = 1_000_000


def table_sql(root: Path, tables: dict[str, StoredTable], name: str, /, **instead: str) -> str:
    """A query for the rows of one of `tables`. `instead` has queries that stand in for some."""
    table = tables[name]
    if name in instead:
        return instead[name]
    if table.query is None:
        scan = parquet_scan((root / file for file in table.files), "union_by_name = true")
        return f"SELECT * FROM {scan}"
    stored = [
        f"{identifier(other)} AS NOT MATERIALIZED ({table_sql(root, tables, other, **instead)})"
        for other in tables
        if tables[other].query is None
    ]
    return f"WITH {', '.join(stored)}\nSELECT * FROM (\n{table.query}\n)"


@dataclass(frozen=True)
class Version:
    """An immutable result of a source or a step."""

    root: Path
    id: VersionId
    manifest: Manifest

    @property
    def is_source(self) -> bool:
        return is_source(self.id)

    @property
    def size(self) -> int:
        """The bytes of its tables."""
        stored = (file for table in self.manifest.tables.values() for file in table.files)
        return sum((self.root / file).stat().st_size for file in stored)

    @property
    def columns(self) -> dict[str, str]:
        """Those of its main table, with their types."""
        return self.manifest.tables[self.manifest.main_table].columns

    def row_count(self, table: str | None = None) -> int:
        from pyarrow.parquet import read_metadata

        stored = self.manifest.tables[table or self.manifest.main_table]
        if stored.query is None:
            return sum(read_metadata(self.root / file).num_rows for file in stored.files)
        with Database() as database:
            return int(database.rows(f"SELECT count(*) FROM ({self.sql(table)})")[0][0])

    def sql(self, table: str | None = None) -> str:
        """A query for the rows of a table, by default the main one."""
        return table_sql(self.root, self.manifest.tables, table or self.manifest.main_table)

    def frame(self, table: str | None = None) -> "pl.DataFrame":
        is_small = not self.is_source and self.size < SMALL_BYTES
        with for_a_glance() if is_small else Database() as database:
            return database.frame(self.sql(table))

    def read_bytes(self, file: str) -> bytes:
        return (self.root / self.id / file).read_bytes()
