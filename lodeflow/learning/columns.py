"""What a table's column is: a number, a category, an id, or of no use."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from lodeflow.arrays import Floats
from lodeflow.errors import InputError

ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key)|id[\W_].*|entity|index|row[\W_]?(no|num|number)?)"
    r"|.*[a-z](Id|ID|Key)"
    r"|(?i:(customer|cust|client|user|member|account|household|invoice|order|card|phone|zip|post"
    r"|postal|store|shop|branch|product|item|employee)"
    r"[\W_]?(id|no|nr|num|number|code))"
)
DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
FEW_ROWS = 100  # in which a column must be beyond doubt to pass for an id
LEAST_SERIALS = 20
MOSTLY = 0.95
YES = {"yes", "y", "true", "t", "1", "+1"}
NO = {"no", "n", "false", "f", "0", "-1"}
MOST_ANSWERS = 3  # yes, no and one more; among many levels, "n" and "y" are only letters
BLANKS = {"", "n/a", "#n/a", "null", "nan", "\\n", "?"}
# A file of a few rows can have nothing else in a column of numbers, which is then read as text.
NUMBER_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"} | dict.fromkeys(
    (*BLANKS, "na", "none", "-")
)
MICROSECONDS_A_DAY = 86_400e6


def is_number(column: pl.Series) -> bool:
    """Dates and durations count, as days."""
    return column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime, pl.Duration)


def as_floats(column: pl.Series) -> Floats:
    """With NaN for what is blank or not finite."""
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.dt.epoch("us") / MICROSECONDS_A_DAY
    elif column.dtype == pl.Duration:
        column = column.dt.total_microseconds() / MICROSECONDS_A_DAY
    elif column.dtype == pl.String and as_words(column).is_in(list(NUMBER_WORDS)).all():
        column = as_words(column).replace_strict(NUMBER_WORDS, return_dtype=pl.String)
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():
        word = column.filter(numbers.is_null()).drop_nulls()[0]
        raise InputError(f'The column "{column.name}" should hold numbers, and has "{word}".')
    values = numbers.to_numpy()
    return np.where(np.isinf(values), np.nan, values)


def known_floats(column: pl.Series) -> Floats:
    values = as_floats(column)
    return values[~np.isnan(values)]


def as_numbers(column: pl.Series) -> pl.Series:
    """As floats, with null for what is blank or not finite."""
    return pl.Series(column.name, as_floats(column), nan_to_null=True)


def as_text(column: pl.Series) -> pl.Series:
    """A whole number is the same text however it is stored."""
    text = column.cast(pl.String).str.strip_chars()
    return text.str.replace(r"\.0+$", "") if column.dtype.is_numeric() else text


def as_words(column: pl.Series) -> pl.Series:
    """As text in which letter case and outer spaces make no difference."""
    return as_text(column).str.to_lowercase().fill_null("")


def as_levels(column: pl.Series, levels: Sequence[str]) -> pl.Series:
    """As words. Where `levels` answer yes or no, any other way to say so counts as theirs."""
    words = as_words(column)
    if column.dtype.is_float():
        words = _as_spelt(words, levels)
    answers = [[level for level in levels if level in side] for side in (YES, NO)]
    if not all(answers) or len(set(levels) - {""}) > MOST_ANSWERS:
        return words
    sides = zip((YES, NO), answers, strict=True)
    return words.replace({word: own[0] for side, own in sides for word in side - set(own)})


def _as_spelt(numbers: pl.Series, levels: Sequence[str]) -> pl.Series:
    """A file with only codes such as 1.10 is read as numbers, which lose their last zeros."""
    codes = pl.Series([level for level in levels if DECIMAL.fullmatch(level)], dtype=pl.String)
    spelt: dict[str, str] = {}
    for number, code in zip(as_text(codes.cast(pl.Float64)), codes, strict=True):
        if spelt.setdefault(number, code) != code and number in numbers:
            raise InputError(
                f'The column "{numbers.name}" was read as numbers, so its codes "{spelt[number]}" '
                f'and "{code}" cannot be told apart. Give it as text, as a Parquet file can.'
            )
    return numbers.replace(spelt) if spelt else numbers


def looks_like_id(column: pl.Series) -> bool:
    """By its name, or by being a serial number, or a text that hardly ever repeats."""
    if ID_NAME.fullmatch(column.name):
        return True
    values = column.drop_nulls()
    count = len(values)
    if column.dtype == pl.String:
        return count > 1 and values.n_unique() >= (count if count < FEW_ROWS else count / 2)
    if not column.dtype.is_integer() or values.n_unique() < max(count, LEAST_SERIALS):
        return False
    if count < FEW_ROWS:
        return values.to_list() in ([*range(count)], [*range(1, count + 1)])
    return int(values.max()) - int(values.min()) < 1.5 * count  # type: ignore[arg-type]


def refuse_stray_words(column: pl.Series) -> None:
    """A few words would silently turn a column of numbers into categories, or into an id."""
    values = column.drop_nulls()
    strays = values.filter(~values.str.contains(r"^[-+(\p{Sc} ]*\d[\d.,' ]*[)%\p{Sc}]?$"))
    if 0 < len(strays) <= (1 - MOSTLY) * len(values):
        raise InputError(
            f'The column "{column.name}" holds numbers, but also "{strays[0]}" ({len(strays):,} '
            "such cells). Mend or blank them, or choose the other columns with `features`."
        )


def why_unusable(column: pl.Series, *, may_be_id: bool) -> str | None:
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return "not single values"
    if column.dtype == pl.String and not ID_NAME.fullmatch(column.name):
        refuse_stray_words(column)
    if may_be_id and looks_like_id(column):
        return "an id"
    if column.null_count() == len(column):
        return "blank"
    if not is_number(column):
        words = as_words(column)
        return "constant" if (words == words[0]).all() else None
    if not len(values := known_floats(column)):
        return "blank"
    # What differs only by rounding would be blown up to a whole standard deviation.
    return "constant" if np.ptp(values) <= 1e-14 * abs(values.max()) else None
