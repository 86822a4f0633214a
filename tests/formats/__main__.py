"""`python -m tests.formats` stores a small project in today's format. Do so for each new format."""

import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from lodeflow.store.records import FORMAT
from tests.formats.test_formats import SALES
from tests.shop import Shop

STEPS = {
    "pairs": {"kind": "rules", "input": "sales", "min_support": 0.1},
    "journeys": {"kind": "sequences", "input": "sales", "min_support": 0.8, "max_length": 2},
    "customers": {"kind": "features", "input": "sales", "weeks": 4},
    "tiers": {"kind": "segments", "input": "customers", "k": 3},
    "history": {"kind": "features", "input": "sales", "label": {"churn": "28d"}, "weeks": 4},
    "churn": {"kind": "svm", "input": "history", "target": "churn"},
    "at_risk": {"kind": "score", "input": "customers", "model": "churn"},
}


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


with TemporaryDirectory() as folder:
    shop = Shop(Path(folder))
    shop.configure({"pairs": STEPS["pairs"]})
    shop.load(SALES[0], "first.csv").configure(STEPS)
    shop.load(SALES[1], "second.csv")
    # The files have left, so their rows are in the store alone. Catalogs name this folder.
    for gone in ("inbox", "catalogs"):
        shutil.rmtree(shop.folder / "data" / gone)
    (shop.folder / "data/warehouse.duckdb").unlink()
    with tarfile.open(Path(__file__).with_name(f"{FORMAT}.tar.xz"), "w:xz") as archive:
        archive.add(folder, ".", filter=anonymous)
