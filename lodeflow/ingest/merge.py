"""Fitting new files in with those that a source holds, so that no line counts twice or is lost."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from more_itertools import map_reduce, partition

from lodeflow.config.sources import ItemSource, TransactionSource
from lodeflow.ingest import basket_ids
from lodeflow.ingest.casting import owner_of
from lodeflow.ingest.guests import known_customer
from lodeflow.ingest.overlaps import overlaps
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


def _overlapping(
    ours: list[Entry], theirs: list[Entry], *, in_time: bool = False, least: int = 1
) -> list[Entry]:
    """Those of `ours` that overlap at least so many of `theirs`. A replaced one overlaps none."""
    ours, theirs = ([entry for entry in some if entry.rows_live] for some in (ours, theirs))
    counts = overlaps([e.part for e in ours], [e.part for e in theirs], in_time=in_time)
    return [entry for entry, count in zip(ours, counts, strict=True) if count >= least]


class Merger:
    """Entries in, entries out. A file with fewer lines is written anew; none is ever changed."""

    def __init__(
        self, database: Database, source: ItemSource, home: Path, scratch: Path, guests: list[str]
    ) -> None:
        self._database, self._source, self._home, self._scratch = database, source, home, scratch
        self._customer = known_customer(guests)
        self.notes: list[str] = []
        self._checked = (
            source if isinstance(source, TransactionSource) and source.check_baskets else None
        )

    def merge(self, held: list[Entry], new: list[Entry], *, after_removal: bool) -> list[Entry]:
        """Add the `new` entries, in order, to those that are `held`."""
        entries = [entry.model_copy() for entry in held]
        lines_before = sum(entry.rows_live for entry in [*held, *new])
        rivals = defaultdict(list, map_reduce(entries, self._group))
        for entry in new:
            group = self._group(entry)
            rivals[group] = [*self._make_way(rivals[group], entry), entry]
        staying = {id(entry) for contents in rivals.values() for entry in contents}
        held, new = ([e for e in some if id(e) in staying] for some in (entries, new))
        entries = held + new
        if not self._source.columns:
            return _without_identical_files(entries)
        self._check_baskets(entries, new)
        # Where lines have gone, their duplicates in other files count again.
        lines_went = after_removal or sum(entry.rows_live for entry in entries) < lines_before
        settled, unsettled = partition(lambda e: lines_went and e.rows_duplicate > 0, held)
        self._drop_duplicates(list(settled), [*unsettled, *new])
        return entries

    def _group(self, entry: Entry) -> str:
        """Within a group, a later content's baskets replace an earlier one's."""
        return "" if self._source.mode == "update" else entry.name

    def _make_way(self, earlier: list[Entry], new: Entry) -> list[Entry]:
        """What stays of the earlier contents of a group, beside its new content."""
        if earlier and not self._source.columns:
            rows = sum(entry.rows_live for entry in earlier)
            self.notes.append(f"{new.name} has no ids, so it replaces its {rows:,} earlier rows.")
            return []
        if not earlier or self._source.mirrors:
            return []
        if self._source.kind == "transactions":
            self._replace_baskets(_overlapping(earlier, [new]), new)
        # Another file's entry stays even with no rows, or that file would seem new again.
        return [entry for entry in earlier if entry.rows_live or entry.name != new.name]

    def _replace_baskets(self, earlier: list[Entry], new: Entry) -> None:
        if not earlier:
            return
        new_lines = self._scan([new.live])
        old_lines = self._scan(entry.live for entry in earlier)
        items = (
            "NULL::VARCHAR[]" if {"time", "customer"} & set(self._source.roles) else "list(item)"
        )
        fragments = {"new": new_lines, "old": old_lines, "items": items, "customer": self._customer}
        found = self._database.frame(script("staging/replaced_baskets", **fragments))
        if found.is_empty():
            return
        if self._checked:
            basket_ids.check_replaced(self._checked, new.name, found.sum().row(0, named=True))
        self.notes.append(f"{new.name} replaces {found['baskets'].sum():,} earlier baskets.")
        for place, lines in found["file_index", "lines"].rows():
            entry = earlier[place]
            entry.rows_replaced += int(lines)
            if entry.rows_live:
                stays = f"basket NOT IN (SELECT basket FROM replaced WHERE file_index = {place})"
                entry.live = entry.kept = self._rewrite(entry.live, stays)

    def _check_baskets(self, entries: list[Entry], arrived: list[Entry]) -> None:
        arrived = [entry for entry in arrived if entry.rows_live]
        related = _overlapping(entries, arrived)
        if not (self._checked and related and {"time", "customer"} & set(self._source.roles)):
            return
        is_new = "true"
        if len(related) > len(arrived):
            is_new = f"basket IN (SELECT basket FROM {self._scan(e.live for e in arrived)})"
        basket_ids.check_loaded(
            self._database,
            self._checked,
            self._scan(e.live for e in related),
            is_new,
            self._customer,
        )

    def _drop_duplicates(self, settled: list[Entry], fresh: list[Entry]) -> None:
        for entry in fresh:
            entry.kept, entry.rows_duplicate = entry.live, 0
        settled = _overlapping([e for e in settled if e.rows_kept], fresh, in_time=True)
        fresh = _overlapping(fresh, settled + fresh, in_time=True, least=2)  # one is itself
        if not fresh:
            return
        owner = owner_of(self._source)
        # A guest who has signed up since has bought nothing more.
        buyer = f"coalesce({self._customer}, min({self._customer}) OVER moment)"
        settled_lines = (
            f"SELECT *, -1 AS file FROM {self._scan(e.kept for e in settled)} WHERE fate IS NULL"
        )
        query = script(
            "staging/duplicates",
            fresh=self._scan(entry.live for entry in fresh),
            settled=f"UNION ALL BY NAME {settled_lines}" if settled else "",
            owner=owner,
            values="position" if owner == "entity" else f"{buyer}, quantity, price, amount",
            case_sensitive=self._source.case_sensitive,
        )
        self._database.execute(query)
        if owner == "basket":
            self._note_edited_baskets()
        for place, lines in self._database.rows(
            "SELECT file, count(*) FROM duplicates GROUP BY file"
        ):
            entry = fresh[place]
            entry.rows_duplicate = lines
            if entry.rows_kept:
                stays = f"line NOT IN (SELECT line FROM duplicates WHERE file = {place})"
                entry.kept = self._rewrite(entry.live, stays)

    def _note_edited_baskets(self) -> None:
        found = self._database.record(script("staging/edited_baskets"))
        if found["baskets"]:
            self.notes.append(
                "Baskets in which two files give an item another customer, quantity or price: "
                f'{found["baskets"]:,}, such as "{found["example"]}". Both lines count. If newer '
                "exports correct older ones, set `mode: update`."
            )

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
