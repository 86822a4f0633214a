"""Working out a file's kind, and which column plays which role."""

import re
from collections.abc import Collection, Mapping
from itertools import groupby, islice
from typing import Any

from lodeflow.config.sources import Reading
from lodeflow.ingest import item_lists, pictures
from lodeflow.ingest.delimited import HEAD_LINES, SEPARATORS
from lodeflow.ingest.grid import Grid, filled, key
from lodeflow.ingest.readers import container, read_table
from lodeflow.ingest.text import File

ID = "(id|no|nr|num|number|nummer|code|key|ref)"
THING = "(item|product|prod|article|artikel|produkt|stock|goods|lineitem|variant)"
BASKET = "(basket|invoice|order|transaction|trans|txn|trx|receipt|ticket|bill|cart|sale|sales|purchase|bon|beleg|rechnungs?|bestell(ung)?|check)"  # noqa: E501
CUSTOMER = (
    "(customer|cust|client|member|household|shopper|buyer|loyalty(card)?|card|account|kunden?)"
)
VISITOR = "(user|visitor|session|visit|entity|device|sequence|case|patient)"
MOMENT = "(datetime|timestamp|date|datum|time|at|on|day|ts)"

# Each role's usual column names, the likeliest first, as patterns over `key(name)`.
NAMES = {
    "time": (
        f"({BASKET}|event|created|occurred|ordered|purchased|sold|booking)?{MOMENT}(utc)?",
        f"paid{MOMENT}(utc)?",  # blank until an order is paid
        "when|position|step",
    ),
    "basket": (f"{BASKET}{ID}", BASKET, "tid"),
    "customer": (f"{CUSTOMER}(user)?{ID}", CUSTOMER, "(customer|billing)?email|customername"),
    "visitor": (f"{VISITOR}{ID}", VISITOR),
    "code": (f"{THING}{ID}|{THING}?(sku|ean|upc|gtin|plu|barcode|asin){ID}?",),
    "name": (
        f"{THING}(name|title|description|desc|label|bezeichnung)?",
        "description|bezeichnung|label",
    ),
    "event": ("(event|action|activity|page|screen)(name|type|path)?|url",),
    "quantity": (f"({THING}|order|sales)?(quantity|qty|units|menge|anzahl)(sold|ordered)?",),
    "amount": (
        "(line|net|sales?|item)(total|amount|value|revenue)|(net)?sales|revenue|totalprice",
        "amount|betrag|grosssales",
    ),
    # "Item Cost" is WooCommerce's price. "Unit Cost" is what the shop itself paid.
    "price": (f"({THING}|unit|einzel)?(price|preis)(each|perunit)?", "itemcost"),
}
# The usual names of each level of a product hierarchy, the broadest first.
LEVELS = (
    f"{THING}?(department|division|abteilung)(name)?",
    f"{THING}?(category|kategorie)(name)?|warengruppe|genre",
    f"{THING}?(subcategory|unterkategorie)(name)?|{THING}(type|group|gruppe)",
)
SAMPLE_ROWS = 1000
FEW_CELLS = 4
BRACKETS = re.compile(r"(?<=\S)\s*[(\[][^()\[\]]*[)\]]$")
MAY_BE_A_TIME = re.compile(r"(?=.*\d).{5,}")
TILL = re.compile(
    "(store|shop|branch|outlet|location|filiale?|markt|laden|standort|till|(cash)?register|lane"
    f"|checkout|(pos)?terminal|pos|device|(work)?station|kassen?)({ID}|name)?"
)
CLOCK = re.compile(f"{BASKET}?(time|timeofday|uhrzeit|zeit)")
DAY = re.compile(f"{BASKET}?(date|datum|day)")


def guess_source(
    file: File, reading: Reading, kind: str | None, given: dict[str, Any]
) -> dict[str, Any]:
    """The `kind` and `columns` of a source. What is `given` stands, and the rest is filled in."""
    if kind == "images" or (not kind and not given and _is_picture(file)):
        return {"kind": "images"}
    if kind == "baskets":
        return {"kind": kind, "columns": given or None}
    head = []
    if container(file) == "text":
        head = list(islice(file.lines(file.encoding(reading.encoding)), HEAD_LINES))
    if not given and kind in (None, "events") and item_lists.is_spmf_text(head):
        return {"kind": "events"}
    if not given and not kind and item_lists.is_fimi_text(head):
        return {"kind": "baskets"}
    named = [
        name for role in given.values() for name in ([role] if isinstance(role, str) else role)
    ]
    grid = read_table(file, reading, named or _familiar_names(head))
    found = _roles_in(grid, named, given.get("basket", ()))
    sales, events = _as_transactions(found, given), _as_events(found, given)
    is_sales = {"basket", "item"} <= set(sales) and "entity" not in given
    is_events = {"entity", "time", "item"} <= set(events)
    if kind == "transactions" or (not kind and is_sales):
        # An item that the user names may itself be a level.
        levels = [] if "item" in given else _find_levels(grid.names, named)
        return {"kind": "transactions", "columns": sales, "hierarchy": levels}
    if kind == "events" or (not kind and (is_events or "entity" in given)):
        return {"kind": "events", "columns": events}
    if not kind and given:
        return {"kind": "transactions", "columns": sales}
    if not kind and (item_lists.one_hot_items(grid) or _has_no_header(grid, file)):
        return {"kind": "baskets"}
    entity = next(iter(found.get("customer") or found.get("visitor") or ()), None)
    return {"kind": "table", "columns": given or (entity and {"entity": entity})}


def _is_picture(file: File) -> bool:
    return pictures.is_named_as_picture(file) or bool(pictures.idx_dimensions(file))


def plain_name(name: str) -> str:
    """A name's `key`, with "#" spelt out and without a remark such as "(EUR)"."""
    return key(BRACKETS.sub("", name).replace("#", "number"))


def _roles_in(grid: Grid, named: list[str], basket: Collection[str]) -> dict[str, list[str]]:
    """The roles by their names, of the columns whose first values allow it."""
    in_basket = {name for name in grid.names if key(name) in map(key, basket)}
    taken = {key(name) for name in named} - set(map(key, in_basket))
    by_name = _find_roles(grid.names, taken)
    rows, id = _sample(grid), in_basket or by_name.get("basket")
    # An order's date may stand on its first line alone.
    runs = groupby(rows, lambda row: [row[name] for name in id] if id else object())
    baskets, lines = [list(run) for _, run in runs], [[row] for row in rows]
    sparse = _often_blank(grid.names, lines)
    undated = {n for n in in_basket if not any(MAY_BE_A_TIME.match(row[n]) for row in rows)}
    counters = {n for n in grid.names if "name" in by_name and _counts_lines(n, baskets)}
    # A part of the basket's id may also say when, or who.
    barred = dict.fromkeys(NAMES, in_basket) | {
        "time": _often_blank(grid.names, baskets) | undated,
        "customer": set(),
        "visitor": in_basket if len(in_basket) == 1 else set(),
        "basket": sparse,
        "code": sparse | counters | in_basket,
    }
    return _find_roles(grid.names, taken, barred)


def _sample(grid: Grid) -> list[dict[str, str]]:
    batch = next(grid.batches(), None)
    rows = [
        ["" if cell is None else str(cell) for cell in list(row.values())[2:]]
        for row in (batch.slice(0, SAMPLE_ROWS).to_pylist() if batch else ())
    ]
    # Totals and footers have few cells. So have an order's later lines in a web shop's export.
    least = min(len(grid.names) // 2, FEW_CELLS)
    return [dict(zip(grid.names, row, strict=True)) for row in rows if filled(row) > least]


def _often_blank(names: list[str], groups: list[list[dict[str, str]]]) -> set[str]:
    """The columns that are blank in all the rows of many groups."""
    most = max(1, len(groups) / 20)
    return {n for n in names if sum(not any(row[n] for row in rows) for rows in groups) > most}


def _counts_lines(name: str, baskets: list[list[dict[str, str]]]) -> bool:
    """Whether a column such as "Item #" goes 1, 2, 3 in every basket."""
    return all(
        row[name] == str(number) for rows in baskets for number, row in enumerate(rows, start=1)
    )


def _familiar_names(head: list[str]) -> list[str]:
    """The usual column names on the line that has most, which tells a header from a title."""
    lines = (re.split(f"[{SEPARATORS}]", line)[:HEAD_LINES] for line in head)
    names = ([n for role in _find_roles(cells, set()).values() for n in role] for cells in lines)
    most = max(names, key=len, default=[])
    return most if len(most) > 1 else []


def _find_roles(
    names: list[str], taken: set[str], barred: Mapping[str, set[str]] | None = None
) -> dict[str, list[str]]:
    # Of "Price (old)" and "Price", the one without a remark comes first.
    names = sorted(names, key=lambda name: bool(BRACKETS.search(name)))
    free = {name: plain_name(name) for name in names if key(name) not in taken}
    barred = barred or {}

    def fitting(role: str, *patterns: str | re.Pattern[str]) -> list[str]:
        allowed = [name for name in free if name not in barred.get(role, ())]
        return [n for pattern in patterns for n in allowed if re.fullmatch(pattern, free[n])][:1]

    found = {}
    if (day := fitting("time", DAY)) and (clock := fitting("time", CLOCK)):
        found["time"] = day + clock
    has_line_items = any(key(name).startswith("lineitem") for name in names)
    if has_line_items and (orders := fitting("order", "name")):  # as Shopify calls them
        found["basket"] = orders
    for role, patterns in NAMES.items():
        if role not in found and (best := fitting(role, *patterns)):
            found[role] = best
            del free[best[0]]
    return found


def _find_levels(names: list[str], taken: list[str]) -> list[str]:
    free = [name for name in names if key(name) not in map(key, taken)]
    levels = ([n for n in free if re.fullmatch(pattern, plain_name(n))] for pattern in LEVELS)
    return [fitting[0] for fitting in levels if fitting]


def _first(found: dict[str, list[str]], *roles: str) -> str | None:
    return next((found[role][0] for role in roles if role in found), None)


def _as_transactions(found: dict[str, list[str]], given: dict[str, Any]) -> dict[str, Any]:
    has_basket = "basket" in found or "basket" in given
    customer = given.get("customer") or _first(found, "customer", *["visitor"] * has_basket)
    time = given.get("time") or found.get("time")
    has_money = {"price", "amount"} & set(given)
    columns = {
        "basket": found.get("basket") or ([customer, time[0]] if customer and time else None),
        "item": _first(found, "code", "name"),
        "label": _first(found, "name") if "code" in found and "item" not in given else None,
        "customer": customer,
        "time": time,
        "quantity": _first(found, "quantity"),
        "amount": None if has_money else _first(found, "amount"),
        "price": None if has_money or "amount" in found else _first(found, "price"),
    }
    return {role: names for role, names in (columns | given).items() if names}


def _as_events(found: dict[str, list[str]], given: dict[str, Any]) -> dict[str, Any]:
    columns = {
        "entity": _first(found, "visitor", "customer"),
        "time": found.get("time"),
        "item": _first(found, "event", "code", "name"),
    }
    return {role: names for role, names in (columns | given).items() if names}


def _has_no_header(grid: Grid, file: File) -> bool:
    """In a basket file the rows differ in length, or the first row's items come again."""
    batch = next(grid.batches(), None)
    if container(file) != "text" or file.suffix in (".json", ".jsonl", ".ndjson") or batch is None:
        return False
    rows = [list(row.values())[1:] for row in batch.slice(0, HEAD_LINES).to_pylist()]
    ragged = sum(1 for problem, *cells in rows if any(cells) and (problem or None in cells))
    again = {str(cell).strip() for _, *cells in rows for cell in cells} & set(
        filter(None, grid.names)
    )
    return ragged > len(rows) / 10 or bool(again)
