"""Fitting new files in with those that a source holds, so that no line counts twice or is lost."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lodeflow.config.sources import ItemSource, TransactionSource
from lodeflow.ingest import basket_ids
from lodeflow.ingest.casting import owner_of
from lodeflow.ingest.staging import Part
from lodeflow.store import files
from lodeflow.store.database import Database, parquet_scan, script
from lodeflow.store.records import Record
from lodeflow.store.shared import PARTS


class Entry(Record):
    """One content of one file. Its paths lie within the source's folder."""

    name: str
    checksum: str
    folder: str
    part: Part
    live: str  # the part's lines, less those that a later content replaced
    kept: str  # the live lines, less those that other files account for
    rows_replaced: int = 0
    rows_duplicate: int = 0

    @property
    def rows_live(self) -> int:
        return self.part.rows_usable - self.rows_replaced

    @property
    def rows_kept(self) -> int:
        return self.rows_live - self.rows_duplicate

    def may_share_ids(self, other: "Entry") -> bool:
        ours, theirs = self.part, other.part
        return _overlap((ours.first_id, ours.last_id), (theirs.first_id, theirs.last_id))

    def may_share_lines(self, other: "Entry") -> bool:
        ours, theirs = self.part, other.part
        times = (ours.first_time, ours.last_time), (theirs.first_time, theirs.last_time)
        return self.may_share_ids(other) and (ours.first_time is None or _overlap(*times))


def _overlap(ours: tuple[Any, Any], theirs: tuple[Any, Any]) -> bool:
    return None not in (*ours, *theirs) and ours[0] <= theirs[1] and theirs[0] <= ours[1]


class Merger:
    """Entries in, entries out. A file with fewer lines is written anew; none is ever changed."""

    def __init__(self, database: Database, source: ItemSource, home: Path, scratch: Path) -> None:
        self._database, self._source, self._home, self._scratch = database, source, home, scratch
        self.notes: list[str] = []
        self._checked = (
            source if isinstance(source, TransactionSource) and source.check_baskets else None
        )

    def merge(self, held: list[Entry], new: list[Entry], *, after_removal: bool) -> list[Entry]:
        """Add the `new` entries, in order, to those that are `held`."""
        entries = [entry.model_copy() for entry in held]
        lines_before = sum(entry.rows_live for entry in [*held, *new])
        for entry in new:
            entries = [*self._make_way(entries, entry), entry]
        if not self._source.columns:
            return _without_identical_files(entries)
        arrived = [entry for entry in entries if any(entry is other for other in new)]
        self._check_baskets(entries, arrived)
        # Where lines have gone, their duplicates in other files count again.
        lines_went = after_removal or sum(entry.rows_live for entry in entries) < lines_before
        is_fresh = [
            any(entry is other for other in new) or (lines_went and entry.rows_duplicate > 0)
            for entry in entries
        ]
        self._drop_duplicates(
            [entry for entry, fresh in zip(entries, is_fresh, strict=True) if not fresh],
            [entry for entry, fresh in zip(entries, is_fresh, strict=True) if fresh],
        )
        return entries

    def _make_way(self, entries: list[Entry], new: Entry) -> list[Entry]:
        """Take from the earlier contents of a file what its new content replaces."""
        earlier = [entry for entry in entries if entry.name == new.name]
        if earlier and not self._source.columns:
            rows = sum(entry.rows_live for entry in earlier)
            self.notes.append(f"{new.name} has no ids, so it replaces its {rows:,} earlier rows.")
            return [entry for entry in entries if entry.name != new.name]
        if self._source.mirrors:
            return [entry for entry in entries if entry.name != new.name]
        if self._source.kind == "transactions":
            self._replace_baskets([entry for entry in earlier if entry.may_share_ids(new)], new)
        return [entry for entry in entries if entry.name != new.name or entry.rows_live]

    def _replace_baskets(self, earlier: list[Entry], new: Entry) -> None:
        if not earlier:
            return
        new_lines = self._scan([new.live])
        old_lines = self._scan(entry.live for entry in earlier)
        items = (
            "NULL::VARCHAR[]" if {"time", "customer"} & set(self._source.roles) else "list(item)"
        )
        found = self._database.frame(
            script("staging/replaced_baskets", new=new_lines, old=old_lines, items=items)
        )
        if found.is_empty():
            return
        if self._checked:
            basket_ids.check_replaced(self._checked, new.name, found.sum().row(0, named=True))
        self.notes.append(f"{new.name} replaces {found['baskets'].sum():,} of its earlier baskets.")
        for place, lines in found["file_index", "lines"].rows():
            entry = earlier[place]
            entry.rows_replaced += int(lines)
            if entry.rows_live:
                stays = f"basket NOT IN (SELECT basket FROM {new_lines} WHERE fate IS NULL)"
                entry.live = entry.kept = self._rewrite(entry.live, stays)

    def _check_baskets(self, entries: list[Entry], arrived: list[Entry]) -> None:
        related = [entry for entry in entries if any(map(entry.may_share_ids, arrived))]
        if not (self._checked and related and {"time", "customer"} & set(self._source.roles)):
            return
        is_new = "true"
        if len(related) > len(arrived):
            is_new = f"basket IN (SELECT basket FROM {self._scan(e.live for e in arrived)})"
        basket_ids.check_loaded(
            self._database, self._checked, self._scan(e.live for e in related), is_new
        )

    def _drop_duplicates(self, settled: list[Entry], fresh: list[Entry]) -> None:
        for entry in fresh:
            entry.kept, entry.rows_duplicate = entry.live, 0
        settled = [e for e in settled if e.rows_kept and any(map(e.may_share_lines, fresh))]
        rivals = settled + fresh
        fresh = [
            e for e in fresh if any(e is not other and e.may_share_lines(other) for other in rivals)
        ]
        if not fresh:
            return
        owner = owner_of(self._source)
        others = "position" if owner == "entity" else "customer, quantity, price, amount"
        settled_lines = (
            f"SELECT *, -1 AS file FROM {self._scan(e.kept for e in settled)} WHERE fate IS NULL"
        )
        query = script(
            "staging/duplicates",
            fresh=self._scan(entry.live for entry in fresh),
            settled=f"UNION ALL BY NAME {settled_lines}" if settled else "",
            owner=owner,
            values=f"{owner}, occurred_at, {others}",
        )
        self._database.execute(query, {"case_sensitive": self._source.case_sensitive})
        for place, lines in self._database.rows(
            "SELECT file, count(*) FROM duplicates GROUP BY file"
        ):
            entry = fresh[place]
            entry.rows_duplicate = lines
            if entry.rows_kept:
                stays = f"line NOT IN (SELECT line FROM duplicates WHERE file = {place})"
                entry.kept = self._rewrite(entry.live, stays)

    def _scan(self, paths: Iterable[str]) -> str:
        return parquet_scan((self._home / path for path in paths), "union_by_name = true")

    def _rewrite(self, path: str, condition: str) -> str:
        with files.draft(self._scratch) as folder:
            written = folder / "lines.parquet"
            self._database.write(
                f"FROM {self._scan([path])} WHERE fate IS NULL AND {condition}", written
            )
            name = f"{PARTS}/{files.checksum(written)}.parquet"
            files.move_into_place(written, self._home / name)
        return name


def _without_identical_files(entries: list[Entry]) -> list[Entry]:
    """Without ids, equal lines are different baskets, and only a whole file can be a duplicate."""
    seen = set()
    for entry in entries:
        entry.rows_duplicate = entry.rows_live if entry.checksum in seen else 0
        seen.add(entry.checksum)
    return entries
