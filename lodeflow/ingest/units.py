"""Columns of a table whose numbers are followed by a unit, as in "52.3 kg"."""

import re

from lodeflow.store.database import Database, literal

# A number, and what follows it.
QUANTITY = literal(
    r"^([-+\x{2212}]?(?:[\d.,'\x{2019} ]*\d))([\s\pZ]*(?:(?:sq|fl)\.? )?[\pL°][\pL°/²³]*[23]?\.?)?$"
)
# With no space between, anything else is taken for a code, such as 12A, 3rd or 4G.
MAY_TOUCH = re.compile(
    r"[kmµ]?g|[kcm]?m[²³23]?|[mc]?l|m?s|h|(?i:kg|ml|lbs?|oz|ft|mi|mins?|hrs?|km/h|mph|kcal"
    r"|kwh?|[kmgt]b|°[cf]?)"
)
OF_A_DATE = re.compile(
    r"[ap]m|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sept?(ember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?"
)
NONE = "none"


def units_of(database: Database, rows: str, columns: list[str]) -> dict[str, set[str]]:
    """The units of each text column that holds only numbers, if any of them has a unit."""
    found: dict[str, set[str]] = {column: set() for column in columns}
    # The first rows rule out most columns of words, at no cost.
    for chosen in (f"{rows} LIMIT 100", rows):
        if not found:
            break
        lists = ", ".join(
            f"list(DISTINCT if(regexp_matches(tidy({column}), {QUANTITY}), "
            f"regexp_extract(tidy({column}), {QUANTITY}, 2), '?')) "
            f"FILTER (NOT is_missing({column}))"
            for column in found
        )
        (endings,) = database.rows(f"SELECT {lists} FROM ({chosen})")
        units = zip(found, ({*map(_unit, some or ())} for some in endings), strict=True)
        found = {column: some for column, some in units if "" not in some}
    return {column: some for column, some in found.items() if some - {NONE}}


def without_unit(column: str) -> str:
    """In SQL."""
    return rf"regexp_replace(tidy({column}), {QUANTITY}, '\1')"


def quantity_in(text: str, unit: str) -> float | None:
    """The number of a text such as "2 years", if that has this unit."""
    found = re.fullmatch(r"(-?\d+(?:[.,]\d+)?)(\D.*)", text)
    is_so = found and _unit(f" {found[2]}") == unit
    return float(found[1].replace(",", ".")) if found and is_so else None


def _unit(ending: str) -> str:
    """One spelling for "Years" and "year", or "" for what is no unit."""
    word = ending.strip().rstrip(".")
    if not word:
        return NONE
    if OF_A_DATE.fullmatch(word.lower()) or not (ending[0].isspace() or MAY_TOUCH.fullmatch(word)):
        return ""
    return re.sub(r"(?<=\w\w)s$", "", word.lower())
