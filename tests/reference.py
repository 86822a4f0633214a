"""`python -m tests.reference` writes the tables of docs/configuration.md from the settings."""

from datetime import date, timedelta
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from lodeflow.config.base import Settings, write_duration
from lodeflow.config.document import SECTIONS, ProjectSettings
from lodeflow.config.mining_steps import MiningStep
from lodeflow.config.models import ModelStep
from lodeflow.config.nets import TrainingSettings
from lodeflow.config.resources import parse_size
from lodeflow.config.sources import ItemSource, Source
from lodeflow.config.steps import Step
from lodeflow.wording import listed

PAGE = Path(__file__).parents[1] / "docs/configuration.md"
MARK = "<!-- `python -m tests.reference` writes the rest, from lodeflow/config. -->\n"
# Settings that several kinds have are listed once, each group after those that it builds on.
SHARED = {
    "sources": {Source: "Every source", ItemSource: "Sources with items"},
    "steps": {
        Step: "Every step",
        MiningStep: "Mining steps",
        ModelStep: "Model steps",
        TrainingSettings: "Net steps",
    },
}
TYPES = {
    bool: "true, false",
    int: "whole number",
    float: "number",
    str: "text",
    date: "date",
    timedelta: "duration",
    tuple: "list",
    dict: "mapping",
}
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def parts(annotation):
    """The types and constraints that an annotation is made of, short of what lists hold."""
    if isinstance(annotation, FieldInfo):
        return [*parts(annotation.annotation), *annotation.metadata]
    if get_origin(annotation) in (tuple, dict):
        return [get_origin(annotation)]
    if get_origin(annotation) is Literal or not get_args(annotation):
        return [annotation]
    return [part for argument in get_args(annotation) for part in parts(argument)]


def group_of(field):
    return next((p for p in parts(field) if isinstance(p, type) and issubclass(p, Settings)), None)


def values(field):
    found = parts(field)
    if parse_size in (getattr(part, "func", None) for part in found):
        return "size"
    kinds = [word for kind, word in TYPES.items() if kind in found]
    kinds = [word for word in kinds if word != TYPES[int] or float not in found]
    choices = [f"`{choice}`" for part in found for choice in get_args(part)]
    bounds = [
        f"{sign} {limit:,}"
        for part in found
        for name, sign in BOUNDS.items()
        if (limit := getattr(part, name, None)) is not None and limit < 2**31 - 1
    ]
    return ", ".join(kinds + choices + bounds)


def written(value):
    if isinstance(value, tuple):
        return f"[{', '.join(map(written, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(write_duration(value))


def rows(model, prefix=""):
    for name, field in model.model_fields.items():
        group = group_of(field)
        if field.annotation is type(None) or (group and not group.model_fields):
            continue
        default = "" if field.default in (None, (), {}) else f"`{written(field.default)}`"
        default = "required" if field.is_required() else default
        meaning = " ".join((field.description or "").split())
        if meaning or not group:
            yield f"| `{prefix}{name}` | {default} | {values(field)} | {meaning} |"
        if group:
            yield from rows(group, f"{prefix}{name}.")


def table(lines):
    return ["| setting | default | values | meaning |", "|---|---|---|---|", *lines, ""]


def section(title, model, groups):
    bases = [base for base in groups if issubclass(model, base) and base is not model]
    inherited = {row for base in bases for row in rows(base)}
    links = [f"[{groups[b].lower()}](#{groups[b].lower().replace(' ', '-')})" for b in bases]
    own = [row for row in rows(model) if row not in inherited]
    also = [f"Has the settings of {listed(links)}{', and these:' if own else '.'}", ""]
    return [f"### {title}", "", *also * bool(links), *table(own) * bool(own)]


def page():
    lines = ["", "## The project", "", *table(rows(ProjectSettings))]
    for name, kinds in SECTIONS.items():
        lines += [f"## {name.capitalize()}", ""]
        for model, title in SHARED[name].items():
            lines += section(title, model, SHARED[name])
        for kind, model in kinds.items():
            lines += section(f"`{kind}`", model, SHARED[name])
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
