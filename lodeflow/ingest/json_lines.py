"""JSON Lines. Numbers stay as written, and nested keys are joined with dots."""

import json
from collections.abc import Iterator

from lodeflow.ingest import limits
from lodeflow.ingest.grid import Grid, Row, batches_of
from lodeflow.ingest.text import File

_decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


class _List(str):
    """The JSON text of a list."""


def read_json_lines(file: File, encoding: str) -> Grid:
    names: dict[str, None] = {}
    lists: set[str] = set()
    for _, _, fields in _objects(file, encoding):
        names.update(dict.fromkeys(fields or ()))
        lists.update(name for name, value in (fields or {}).items() if isinstance(value, _List))
        if len(names) > limits.COLUMNS:
            break
    if not names:
        raise file.error("no line of it is a JSON object. Save it with one object per line.")

    def rows() -> Iterator[tuple[int, str | None, Row]]:
        for number, line, fields in _objects(file, encoding):
            if fields is None:
                yield number, "it is not a JSON object", [line, *[None] * (len(names) - 1)]
            else:
                yield number, None, [fields.get(name, "") for name in names]

    return Grid(
        file,
        list(names),
        lambda: batches_of(rows(), len(names)),
        has_number_cells=True,
        lists=lists,
    )


def _objects(file: File, encoding: str) -> Iterator[tuple[int, str, dict[str, str] | None]]:
    for number, text in enumerate(file.lines(encoding), 1):
        line = text.strip()
        try:
            value = _decode(line or "{}")
            fields = dict(_flatten(value, "", 1)) if isinstance(value, dict) else None
            if fields and "\\u" in line:
                "".join([*fields, *fields.values()]).encode()  # refuses half a surrogate pair
        except RecursionError:
            raise file.error(
                f"it is nested deeper than the limit of {limits.NESTING}.", number
            ) from None
        except ValueError:
            fields = None
        yield number, line, fields


def _flatten(fields: dict[str, object], prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > limits.NESTING:
        raise RecursionError
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.", depth + 1)
        elif isinstance(value, list):
            yield prefix + name, _List(json.dumps(value))
        elif value is not None:
            yield prefix + name, value if isinstance(value, str) else json.dumps(value)
        else:
            yield prefix + name, ""
