"""The copy of the catalog that Lodeflow's own readers open, since an analyst may lock the original.

Its name says what it shows, so a reader that finds the file knows it to be up to date.
"""

from functools import cache
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from lodeflow import __version__, sql
from lodeflow.store.layout import CATALOGS

FOLDER = f"{CATALOGS}/readers"


def path_for(root: Path, state: bytes) -> Path:
    """Where the copy belongs for a store in `root` and the content of its state.json."""
    return root / FOLDER / f"{_design()}-{xxh3_64_hexdigest(bytes(root) + state)}.duckdb"


def latest(root: Path) -> Path | None:
    """A copy that this release of Lodeflow made, of whatever state."""
    return next((root / FOLDER).glob(f"{_design()}-*.duckdb"), None)


@cache
def _design() -> str:
    """Changes with the SQL, so that an upgrade shows its views before the next run."""
    scripts = sorted(Path(sql.__file__).parent.rglob("*.sql"))
    return xxh3_64_hexdigest(__version__.encode() + b"".join(map(Path.read_bytes, scripts)))
