"""What the folders and names of image files say: each one's class, and its side of a split."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from more_itertools import all_equal, ilen

from lodeflow.ingest.text import File

SIDES = {
    "train": re.compile("train(ing)?"),
    "validation": re.compile("val(id(ation)?)?|dev"),
    "test": re.compile("test(ing)?|t10k"),
}


class Placement(NamedTuple):
    entity: str
    label: str | None
    split: str | None


def side_named(name: str) -> str | None:
    """The side that a word of a name such as `training_set` or `val2017` stands for."""
    words = re.findall("t10k|[a-z]+", name.lower())
    return next((side for word in words for side in SIDES if SIDES[side].fullmatch(word)), None)


def placements(files: Sequence[File], root: str) -> list[Placement]:
    """The class is the first folder in which the paths below `root` differ, a split's aside."""
    names = [file.name.removeprefix(f"{root}/") for file in files]
    folders = [tuple(unicodedata.normalize("NFC", name).split("/")[:-1]) for name in names]
    folders = _from_the_fork(folders)
    sides: list[str | None] = [None] * len(files)
    if all(side_named(path[0]) for path in folders if path):
        sides = [side_named(path[0]) if path else None for path in folders]
        folders = _from_the_fork([path[1:] for path in folders])
    labels = [path[0].strip() if path else None for path in folders]
    # One class may be Shoes under train and shoes under test.
    counts = Counter(sorted(filter(None, labels)))
    spellings = {label.casefold(): label for label, _ in reversed(counts.most_common())}
    return [
        Placement(name, spellings[label.casefold()] if label else None, side)
        for name, label, side in zip(names, labels, sides, strict=True)
    ]


def _from_the_fork(folders: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Without the folders that all paths share. Where all are one, its last folder stays."""
    distinct = set(folders)
    shared = ilen(takewhile(all_equal, zip(*distinct, strict=False)))
    return [path[max(0, shared - (len(distinct) == 1)) :] for path in folders]
