"""Loading a source: new files are staged, merged with what it holds, and described."""

from datetime import datetime
from pathlib import Path

import polars as pl

from lodeflow import progress
from lodeflow.config.sources import ImageSource, ItemSource
from lodeflow.errors import InputError
from lodeflow.ingest import accounts, databases
from lodeflow.ingest.cells import staging_database
from lodeflow.ingest.delivery import REVISION, Delivery
from lodeflow.ingest.exposure import ITEMS_QUERY, source_query
from lodeflow.ingest.future import refuse_stray_files
from lodeflow.ingest.guests import guest_ids
from lodeflow.ingest.habits import NAME_THE_MARK, DateOrder
from lodeflow.ingest.images import load_images
from lodeflow.ingest.items import spellings_table
from lodeflow.ingest.merge import Entry, Merger
from lodeflow.ingest.parts import Content, Depot, Errand
from lodeflow.ingest.staging import LINES, REJECTS, Part
from lodeflow.ingest.tables import load_table
from lodeflow.ingest.text import File
from lodeflow.store import files
from lodeflow.store.database import Database, QueryError, parquet_scan
from lodeflow.store.records import Summary, local_day
from lodeflow.store.result import Query, Result
from lodeflow.store.shared import PARTS
from lodeflow.store.version import Version
from lodeflow.wording import counted, listed

# The settings that decide what a file's rows mean, and those that decide how files combine.
READING = {"kind", "columns", "timezone", "date_order", "decimal_mark", "encoding", "sheet"}
MERGING = READING | {
    "path",
    "ignore",
    "database",
    "table",
    "mode",
    "case_sensitive",
    "check_baskets",
}


def load(delivery: Delivery) -> Version:
    """Commit the source as it is now, or return the kept version that equals it."""
    store, source = delivery.store, delivery.source
    with files.draft(store.scratch) as folder, staging_database() as database:
        if source.database:
            progress.report("reading the database")
            export = databases.export(delivery.project, source, folder)
            offered = {export: files.checksum(export.path)}
        else:
            offered = {f: delivery.finished[f] for f in delivery.present if f in delivery.finished}
        if isinstance(source, ItemSource):
            result = _Load(database, delivery, source, offered).result(folder)
        elif isinstance(source, ImageSource):
            result = load_images(delivery, source, offered, folder)
        else:
            result = load_table(database, delivery, offered, folder)
    facts = [result.details.get(fact) for fact in ("deliveries", "products")]
    fingerprint = files.fingerprint(REVISION, source.model_dump(mode="json"), facts)
    result.details["revision"] = REVISION
    found = store.find(delivery.name, source, fingerprint)
    return found or store.commit(delivery.name, source, fingerprint, {}, result)


class _Load:
    def __init__(
        self, database: Database, delivery: Delivery, source: ItemSource, offered: dict[File, str]
    ) -> None:
        self._delivery, self._source, self._home = delivery, source, delivery.home
        self._database = database
        self._depot = Depot(source, delivery.home, delivery.store.scratch, delivery.keeps_originals)
        self._entries = [Entry(**entry) for entry in delivery.details.get("entries", ())]
        self._earlier_columns = {Content(e.name, e.checksum): e.part.columns for e in self._entries}
        self._offered = {Content(file.name, checksum): file for file, checksum in offered.items()}
        self._places: dict[Content, int] = {}  # in the order of arrival
        self._notes = [
            f"{file.name} is still being written, and waits for the next run."
            for file in delivery.present
            if file not in offered
        ]

    def result(self, folder: Path) -> Result:
        source, database = self._source, self._database
        held, queue, dormant, after_removal = self._sort_out()
        new = self._stage_all(queue, held)
        accounts.refuse_too_many_rejects(
            source, [(e.name, e.part.rows_usable, self._rejects(e)) for e in new]
        )
        refuse_stray_files(_periods([*held, *new]))
        progress.report("merging")
        guests = guest_ids(database, source, [self._home / e.live for e in [*held, *new]])
        merger = Merger(database, source, self._home, self._delivery.store.scratch, guests)
        entries = merger.merge(held, new, after_removal=after_removal)
        used = [entry for entry in entries if entry.rows_kept]
        if not used:
            names = ", ".join(entry.name for entry in entries[: accounts.EXAMPLES]) or source.path
            raise InputError(" ".join([f"There are no rows to load in {names}.", *self._notes]))
        if len({entry.part.has_positions for entry in used}) > 1:
            raise InputError(
                "Some files have times and others positions. Give each kind its own source."
            )
        marks = {mark: entry.name for entry in used for mark in entry.part.decimal_marks}
        if "comma" in marks and "presumed point" in marks:
            raise InputError(
                f"{marks['comma']} has decimal commas, so the points in {marks['presumed point']} "
                f"may set off thousands. {NAME_THE_MARK}"
            )
        lines = [self._home / entry.kept for entry in used]
        products = self._products()
        products_file = products and File(
            self._depot.original(self._errand(products)), products.name
        )
        extras = {k: name for e in reversed(used) for k, name in e.part.extras.items()}
        spellings, item_notes = spellings_table(
            database, source, lines, extras, products_file, folder
        )
        query = source_query(source, extras, guests, has_positions=used[0].part.has_positions)
        filter_notes = _filter_notes(database, source, query, lines, spellings)

        loads = accounts.loads_table([_account(entry) for entry in entries])
        fresh = accounts.loads_table([_account(entry) for entry in new])
        notes = [*self._notes, *accounts.notes_on(fresh), *merger.notes, *item_notes, *filter_notes]
        if guests:
            named = listed([f'"{guest}"' for guest in guests])
            notes.append(f"Taken for guests, who are no customer: {named}. See `guests`.")
        notes += self._delivery.idle_ignores(name for name, _ in dormant)
        if dormant:
            notes.append(f"Earlier files that `path` or `ignore` now set aside: {len(dormant):,}.")
        contents = [*dormant, *(Content(entry.name, entry.checksum) for entry in entries)]
        return Result(
            tables={
                source.main_table: Query(query),
                "items": Query(ITEMS_QUERY),
                "lines": lines,
                "spellings": spellings,
                "loads": loads,
                "rejects": accounts.rejects_table([(e.name, self._rejects(e)) for e in entries]),
            },
            summary=Summary(headline=_headline(entries, spellings, source.timezone), notes=notes),
            details={
                "deliveries": sorted(contents, key=self._places.__getitem__),
                "files": {entry.name: entry.checksum for entry in entries},
                "entries": [entry.model_dump(mode="json") for entry in entries],
                "products": products,
                "extras": extras,
                "has_positions": used[0].part.has_positions,
            },
        )

    def _sort_out(self) -> tuple[list[Entry], list[Content], list[Content], bool]:
        """The entries that stay, the contents to add, those set aside, and whether any went."""
        delivery, source = self._delivery, self._source
        before = delivery.previous.manifest.parameters if delivery.previous else {}
        now = source.model_dump(mode="json")
        is_replay = delivery.details.get("revision") != REVISION or any(
            before.get(setting) != now.get(setting) for setting in MERGING
        )
        entries = self._entries
        contents = [
            Content(*content) for content in delivery.details.get("deliveries", ()) if entries
        ]
        unfinished = {file.name for file in delivery.present} - {c.name for c in self._offered}

        def stays(name: str, checksum: str) -> bool:
            if source.mirrors:
                return Content(name, checksum) in self._offered or name in unfinished
            return not delivery.is_set_aside(name)

        staying = [content for content in contents if stays(*content)]
        dormant = [] if source.mirrors else [c for c in contents if not stays(*c)]
        latest = dict(staying)
        arrivals = [
            content for content in self._offered if latest.get(content.name) != content.checksum
        ]
        if source.mode == "update":  # a name such as export_10.csv does not say which is newer
            arrivals.sort(key=lambda content: self._offered[content].path.stat().st_mtime)
        self._places = {content: place for place, content in enumerate([*contents, *arrivals])}
        if is_replay:
            return [], staying + arrivals, dormant, False
        held = [entry for entry in entries if stays(entry.name, entry.checksum)]
        return held, arrivals, dormant, len(held) < len(entries)

    def _stage_all(self, queue: list[Content], held: list[Entry]) -> list[Entry]:
        """Stage each content. Those whose dates read both ways wait for the others to settle it."""

        def order_of(entries: list[Entry]) -> DateOrder | None:
            orders = {
                entry.part.date_order: entry.name for entry in entries if entry.part.date_order
            }
            if len(orders) > 1:
                raise InputError(
                    f"{orders['day_first']} has the day first and {orders['month_first']} the "
                    "month. A source has one `date_order`, so give one of them its own source."
                )
            return self._source.date_order or next(iter(orders), None)

        known = order_of(held)
        staged: dict[Content, Entry] = {}
        settings = self._source.model_dump(mode="json", include=READING)
        for may_wait in (True, False):
            errands = {
                f"{PARTS}/{files.fingerprint(REVISION, settings, known, c)}": self._errand(c)
                for c in queue
                if c not in staged
            }
            for name, part in self._depot.stage_all(errands, known).items():
                content, lines = errands[name].content, f"{name}/{LINES}"
                if isinstance(part, Part):
                    staged[content] = Entry(
                        **content._asdict(), folder=name, part=part, live=lines, kept=lines
                    )
                elif not may_wait:
                    raise part
            known = order_of([*held, *staged.values()])
        return [staged[content].model_copy() for content in queue]

    def _errand(self, content: Content) -> Errand:
        file = self._offered.get(content)
        is_watched = file in self._delivery.finished
        stamp = self._delivery.checksums.stamp_of(file) if file and is_watched else None
        return Errand(content, file, stamp, self._earlier_columns.get(content))

    def _products(self) -> Content | None:
        """The product table in the inbox or, failing that, as it was last loaded."""
        delivery, file = self._delivery, self._delivery.products_file
        if file and file in delivery.finished:
            self._offered[content := Content(file.name, delivery.finished[file])] = file
            return content
        if self._source.products and not delivery.details.get("products"):
            raise InputError(f"{self._source.products.path} is missing or still being written.")
        return Content(*delivery.details["products"]) if self._source.products else None

    def _rejects(self, entry: Entry) -> pl.DataFrame:
        if not entry.part.rows_rejected:
            return accounts.NO_REJECTS
        return pl.read_parquet((self._home / entry.folder / REJECTS).read_bytes())


def _account(entry: Entry) -> accounts.Account:
    return accounts.Account(
        file=entry.name,
        rows_loaded=entry.part.rows_usable - entry.rows_duplicate,
        rows_duplicate=entry.rows_duplicate,
        rows_rejected=entry.part.rows_rejected,
        rows_replaced=entry.rows_replaced,
        checksum=entry.checksum,
        notes=entry.part.notes,
    )


def _filter_notes(
    database: Database, source: ItemSource, query: str, lines: list[Path], spellings: pl.DataFrame
) -> list[str]:
    if not (source.where or source.exclude_items):
        return []
    database.register("spellings", spellings)
    database.execute(f"CREATE VIEW lines AS FROM {parquet_scan(lines, 'union_by_name = true')}")
    try:
        ((loaded, left),) = database.rows(
            "SELECT (SELECT count(*) FROM lines WHERE fate IS NULL), (SELECT count(*) FROM "
            f"({query}))"
        )
    except QueryError as error:
        raise InputError(f"where: {error.cause}") from None
    if not left:
        raise InputError(f"`where` and `exclude_items` leave none of the {loaded:,} lines.")
    return [f"Lines that `where` and `exclude_items` leave out: {loaded - left:,}."]


def _periods(entries: list[Entry]) -> list[tuple[str, datetime, datetime]]:
    named = ((entry.name, entry.part.first_time, entry.part.last_time) for entry in entries)
    return [(name, first, last) for name, first, last in named if first and last]


def _headline(entries: list[Entry], spellings: pl.DataFrame, zone: str) -> str:
    rows = counted(sum(entry.rows_kept for entry in entries), "row")
    items = counted(spellings["item"].n_unique(), "item")
    names = counted(len({entry.name for entry in entries}), "file")
    days = [local_day(time, zone) for _, *ends in _periods(entries) for time in ends]
    period = f", {min(days)} to {max(days)}" if days else ""
    return f"{rows} with {items}, from {names}{period}"
