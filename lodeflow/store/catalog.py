"""Publishing `warehouse.duckdb`.

It is a symlink to a small catalog of views. Every publication writes a new catalog and swaps the
link, so an open connection neither blocks a run nor sees one half done.
"""

import fcntl
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from lodeflow.store import documents, files, readers_copy
from lodeflow.store.database import Database, literal
from lodeflow.store.declarations import STORAGE
from lodeflow.store.layout import CATALOGS, WAREHOUSE
from lodeflow.store.records import State
from lodeflow.store.store import Store
from lodeflow.store.views import create_blank, fill


def publish_catalog(store: Store, state: State) -> list[str]:
    """Point the warehouse at `state`. Returns a note on each catalog that holds someone's work."""
    link, catalogs = store.root / WAREHOUSE, store.root / CATALOGS
    _rescue(link, catalogs)
    catalog = _next_catalog(catalogs)
    with files.draft(store.scratch) as folder:
        (folder / WAREHOUSE).write_bytes(blank_catalog())
        with Database() as database:
            _use_file(database, folder / WAREHOUSE)
            fill(database, store, state, readers_copy.latest(store.root))
        _serve_readers(
            folder / WAREHOUSE, readers_copy.path_for(store.root, documents.encode(state))
        )
        files.write_whole(files.checksum(folder / WAREHOUSE), _receipt(catalog), store.scratch)
        files.move_into_place(folder / WAREHOUSE, catalog)
        (folder / "link").symlink_to(catalog.relative_to(store.root))
        files.move_into_place(folder / "link", link)
    published = {receipt.read_text() for receipt in catalogs.glob("*.checksum")}
    return [
        f"Someone saved work in an earlier warehouse, which is kept as data/catalogs/{old.name}. "
        "Delete it when that work is safe elsewhere."
        for old in sorted(catalogs.glob("*.duckdb"))
        if old != catalog and _retire(old, published)
    ]


def _use_file(database: Database, path: Path) -> None:
    database.execute(f"ATTACH {literal(path)} AS warehouse ({STORAGE}); USE warehouse")


@cache
def blank_catalog() -> bytes:
    """Most of a catalog's cost is in its comments, and so a process pays that once."""
    with TemporaryDirectory() as folder:
        with Database() as database:
            _use_file(database, Path(folder, WAREHOUSE))
            create_blank(database)
        return Path(folder, WAREHOUSE).read_bytes()


def _serve_readers(catalog: Path, destination: Path) -> None:
    files.move_into_place(shutil.copyfile(catalog, catalog.with_name("copy")), destination)
    for outdated in set(destination.parent.iterdir()) - {destination}:
        outdated.unlink()  # Whoever has it open keeps it.


def _next_catalog(catalogs: Path) -> Path:
    numbers = [int(path.stem) for path in catalogs.glob("*.duckdb") if path.stem.isdecimal()]
    return catalogs / f"{max(numbers, default=0) + 1}.duckdb"


def _receipt(catalog: Path) -> Path:
    return catalog.with_suffix(".checksum")


def _log(catalog: Path) -> Path:
    return catalog.with_name(f"{catalog.name}.wal")


def _rescue(link: Path, catalogs: Path) -> None:
    """Move aside what the swap would destroy, or replay into the wrong catalog."""
    catalogs.mkdir(exist_ok=True)
    old = link.resolve()
    if link.is_file() and not link.is_symlink():  # a copy that followed links leaves a plain file
        old = link.replace(_next_catalog(catalogs))
    if _log(link).exists():  # DuckDB 1.x keeps its log beside the link
        _log(link).replace(_log(old))


def _retire(catalog: Path, published: set[str]) -> bool:
    """Delete a catalog that holds nobody's work. Returns whether someone has written to it."""
    is_changed = files.checksum(catalog) not in published
    if _log(catalog).exists() or (is_changed and files.is_database(catalog)):
        return True
    with catalog.open("rb") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return False  # It is open for writing, and its holder may yet save something.
        catalog.unlink()
    _receipt(catalog).unlink(missing_ok=True)
    return False
