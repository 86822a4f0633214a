"""Command-line options made from settings, so that each parameter is declared once."""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from lodeflow.config.base import Settings

Command = Callable[..., None]
PANELS = {
    "step": "Settings",
    "columns": "Columns (guessed if not named)",
    "reading": "Reading the file",
}


def with_settings(**groups: tuple[type[Settings], ...]) -> Callable[[Command], Command]:
    """Give a command an option per field. It gets those that were given, a dict for each group."""
    fields: dict[str, tuple[str, FieldInfo]] = {}
    for group, models in groups.items():
        for name, field in (pair for model in models for pair in model.model_fields.items()):
            fields.setdefault(name, (group, field))  # of two fields of one name, the first counts

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**arguments: Any) -> None:
            given: dict[str, dict[str, object]] = {group: {} for group in groups}
            for name, (group, field) in fields.items():
                if (value := arguments.pop(name)) not in (None, []):
                    given[group][name] = _parse(value, field)
            command(**arguments, **given)

        own = [
            p
            for p in inspect.signature(command).parameters.values()
            if p.name not in (*groups, "given")
        ]
        parameters = own + [
            _parameter(name, PANELS[group], field) for name, (group, field) in fields.items()
        ]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_options

    return decorate


def _parameter(name: str, panel: str, field: FieldInfo) -> inspect.Parameter:
    kind: Any = str
    if field.annotation is bool:
        kind = bool
    elif get_origin(field.annotation) is tuple:
        kind = list[str]
    has_default = kind is str and not field.is_required() and field.default is not None
    option = typer.Option(
        *([f"--{name}", f"--{name.lower()}"] if name.isupper() else []),  # Typer lowers the SVM's C
        help=field.description,
        show_default=str(field.default) if has_default else False,
        metavar=None if kind is bool else "VALUE",
        rich_help_panel=panel,
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _parse(value: Any, field: FieldInfo) -> object:
    """Read a value as lodeflow.yaml would, unless it is meant to be text."""
    if not isinstance(value, str) or str in (field.annotation, *get_args(field.annotation)):
        return value
    try:
        return json.loads(value)
    except ValueError:
        return value
