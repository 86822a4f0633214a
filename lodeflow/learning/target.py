"""The column to predict: its classes, or that it is a quantity."""

from typing import Literal, Self

import polars as pl
from pydantic import BaseModel

from lodeflow.errors import ConfigError, InputError, TooLittleDataError, suggest
from lodeflow.learning.arrays import Truth
from lodeflow.learning.columns import (
    BLANKS,
    NO,
    YES,
    as_numbers,
    as_text,
    as_words,
    refuse_stray_words,
)

Task = Literal["binary", "multiclass", "regression"]
MOST_CLASSES = 1_000
# Whole numbers pass for classes when there are few of them, and each is common.
MOST_NUMBERED_CLASSES = 30
LEAST_ROWS_A_CLASS = 5
MOST_STRAY_SHARE = 0.05
LEAST_NA_SHARE = 0.05  # at which NA is a class, such as North America, and no blank


class Target(BaseModel):
    name: str
    classes: list[str]  # none in regression; of two, the second is the positive one

    @property
    def task(self) -> Task:
        if not self.classes:
            return "regression"
        return "binary" if len(self.classes) == 2 else "multiclass"

    @classmethod
    def fit(
        cls,
        column: pl.Series,
        task: str = "auto",
        positive: str | None = None,
        earlier: "Target | None" = None,
    ) -> Self:
        """`column` has no blanks. The positive class of `earlier` stays, if the classes do."""
        place = f'The target "{column.name}"'
        if column.n_unique() < 2:
            raise TooLittleDataError(f"{place} needs at least two different values.")
        if task == "regression" or (task == "auto" and _is_quantity(column)):
            _require_numbers(column)
            classes = []
        elif len(classes := _classes(column)) < 2:
            raise TooLittleDataError(f"{place} needs at least two different values.")
        if task == "auto" and len(classes) > 2:
            has_rare = (column.unique_counts() < LEAST_ROWS_A_CLASS).any()
            if has_rare or len(classes) > MOST_NUMBERED_CLASSES:
                refuse_stray_words(as_text(column))
        if len(classes) > min(MOST_CLASSES, max(2, len(column) // 2)):
            raise InputError(
                f"{place} has {len(classes):,} classes in {len(column):,} rows. A model takes up "
                f"to {MOST_CLASSES:,}, and needs several rows of each."
            )
        if len(classes) == 2:
            chosen = _positive(column, classes, positive)
            classes.sort(key=lambda name: name == chosen)
            swapped = cls(name=column.name, classes=classes[::-1])
            if positive is None and earlier and earlier.means_the_same(swapped):
                return swapped
        elif positive is not None:
            raise ConfigError(f'positive: "{column.name}" does not have exactly two classes.')
        return cls(name=column.name, classes=classes)

    def encode(self, column: pl.Series) -> Truth:
        return self.recognise(column).to_numpy()

    def recognise(self, column: pl.Series) -> pl.Series:
        """The index of each row's class, or its value. Null where it has none that fits."""
        if column.dtype.is_nested():
            return pl.repeat(None, len(column), dtype=pl.Int64, eager=True)
        if not self.classes:
            return as_numbers(column.cast(pl.Float64, strict=False))
        names = _folded(pl.Series(self.classes)).to_list()
        places = {name: place for place, name in enumerate(names)}
        if set(names) == {"false", "true"}:
            places = dict.fromkeys(NO, places["false"]) | dict.fromkeys(YES, places["true"])
        words = as_words(column)
        return words.replace_strict(places, default=None, return_dtype=pl.Int64)

    def means_the_same(self, other: "Target") -> bool:
        ours, theirs = (_folded(pl.Series(t.classes, dtype=pl.String)) for t in (self, other))
        return self.name == other.name and ours.to_list() == theirs.to_list()


def is_labelled(column: pl.Series) -> pl.Series:
    if not (
        column.dtype.is_numeric()
        or column.dtype in (pl.String, pl.Boolean, pl.Categorical, pl.Enum)
    ):
        raise InputError(
            f'The target "{column.name}" is of type {column.dtype}. A model predicts numbers, '
            "text, or true and false."
        )
    if column.dtype.is_numeric():
        return as_numbers(column).is_not_null()
    words = as_words(column)
    is_answer = words.is_in([*YES, *NO, *BLANKS, "na"]).all()
    is_na_blank = is_answer or (words == "na").sum() < LEAST_NA_SHARE * len(words)
    return ~words.is_in([*BLANKS, "na"] if is_na_blank else list(BLANKS))


def stray_values(column: pl.Series, task: str) -> list[str]:
    """The few labels beside two classes, as words. They would make it a task of three."""
    if task == "regression" or _is_quantity(column):
        return []
    counts = dict(as_words(column).alias("word").value_counts().iter_rows())
    others = [word for word in counts if word not in YES | NO]
    is_answer = YES & set(counts) and NO & set(counts) and not any(map(str.isdecimal, others))
    if not (is_answer and task == "auto"):
        common = {word for word in counts if counts[word] >= LEAST_ROWS_A_CLASS}
        if _folded(pl.Series([*common], dtype=pl.String)).n_unique() != 2:
            return []
        spellings = YES | NO if common <= YES | NO and not column.dtype.is_numeric() else set()
        others = list(set(counts) - common - spellings)
    are_few = sum(counts[word] for word in others) <= MOST_STRAY_SHARE * len(column)
    return sorted(others) if are_few else []


def _require_numbers(column: pl.Series) -> None:
    words = column.filter(as_numbers(column.cast(pl.Float64, strict=False)).is_null())
    if len(words):
        # One word keeps a whole column as text, in which 1,200 is no number either.
        word = min(words.unique(), key=lambda text: (any(map(str.isdigit, text)), text))
        raise InputError(
            f'The target "{column.name}" should hold numbers, and has "{word}". Mend or blank it.'
        )


def _is_quantity(column: pl.Series) -> bool:
    if not column.dtype.is_numeric() or (count := column.n_unique()) == 2:
        return False
    most = min(MOST_NUMBERED_CLASSES, len(column) // LEAST_ROWS_A_CLASS)
    return count > most or not (as_numbers(column) % 1 == 0).all()


def _folded(column: pl.Series) -> pl.Series:
    """One word for each class, however it is spelled."""
    words = as_words(column)
    found = set(words.unique())
    if found <= YES | NO and found & YES and found & NO and not {"0", "-1"} <= found:
        return words.is_in(YES).cast(pl.String)
    return words


def _classes(column: pl.Series) -> list[str]:
    """The commonest spelling of each, in order."""
    spellings = pl.DataFrame({"word": _folded(column), "name": as_text(column)})
    counts = spellings.group_by("word", "name").len().sort("len", "name", descending=[True, False])
    names = counts.unique("word", keep="first")["name"]
    return sorted(names, key=float if column.dtype.is_numeric() else None)


def _positive(column: pl.Series, classes: list[str], named: str | None) -> str:
    """The class that is named, or that says yes, or else the rarer one."""
    words = _folded(pl.Series(classes)).to_list()
    if named is not None:
        *words, wanted = _folded(pl.Series([*classes, named]))
        if wanted not in words:
            raise ConfigError(f'positive: there is no class "{named}". {suggest(named, classes)}')
        return classes[words.index(wanted)]
    if "true" in words:
        return classes[words.index("true")]
    first_share = (_folded(column) == words[0]).to_numpy().mean()
    return classes[0] if first_share < 0.5 else classes[1]
