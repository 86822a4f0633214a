"""`lodeflow init`: a first `lodeflow.yaml` that suits a file."""

import json
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from lodeflow.config.location import FILE_NAME
from lodeflow.config.sources import ItemSource, Source
from lodeflow.errors import ConfigError
from lodeflow.ingest.second_guess import Loaded
from lodeflow.one_off import loaded

SOURCE_NAMES = {
    "transactions": "sales",
    "baskets": "sales",
    "events": "events",
    "table": "things",
    "images": "photos",
}
EXCLUSIONS_PROPOSED = 12


def write_starter(
    folder: Path, path: str, kind: str | None, columns: dict[str, Any], reading: dict[str, Any]
) -> str:
    """Write `lodeflow.yaml`, and `prefect.yaml` if there is none. Returns the text of the first."""
    config = folder / FILE_NAME
    if config.exists():
        raise ConfigError(
            f"{config} is there already. Edit it, or name another folder with --project."
        )
    with loaded(path, kind, columns, reading) as found:
        if found.source.kind == "table" and not kind:
            raise ConfigError(
                f"No columns of {path} look like baskets and items. Name them with --basket and "
                "--item, or those of events with --entity, --time and --item; or give --kind table."
            )
        name = SOURCE_NAMES[found.source.kind]
        absolute, home = Path(path).expanduser().resolve(), folder.resolve()
        place = absolute.relative_to(home) if absolute.is_relative_to(home) else absolute
        lines = [*_source(name, found, place.as_posix(), reading, absolute.is_file()), ""]
        lines += _steps(name, found)
    text = "\n".join(lines) + "\n"
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text(text, "utf-8")
    if not (deployment := folder / "prefect.yaml").exists():
        deployment.write_text(_deployments(home.name), "utf-8")
    return text


def _deployments(project: str) -> str:
    """Named after the project, or a second one on the same server would replace the first's."""
    template = files("lodeflow.cli").joinpath("prefect.yaml").read_text("utf-8")
    prefix = "-".join(re.findall(r"\w+", project))
    return template.replace("- name: ", f"- name: {prefix}-") if prefix else template


def _source(
    name: str, found: Loaded, path: str, reading: dict[str, Any], is_one_file: bool
) -> Iterator[str]:
    from lodeflow.steps import suiting

    source = found.source
    yield f"# {found.version.manifest.summary.headline}."
    yield "sources:"
    yield f"  {name}:"
    yield f"    kind: {source.kind}"
    if is_one_file:
        yield "    # Overwrite this file with each new export, or name a folder or glob of them."
    yield f"    path: {as_yaml(path)}"
    if source.roles:
        yield "    columns:"
    for role, names in columns_of(source).items():
        yield f"      {role}: {as_yaml(names)}"
    guessed = ["hierarchy"] * bool(getattr(source, "hierarchy", ()))
    for setting in dict.fromkeys([*guessed, *reading]):
        yield f"    {setting}: {as_yaml(getattr(source, setting))}"
    if isinstance(source, ItemSource) and not reading.get("exclude_items"):
        doubtful = suiting.doubtful_items(found.version)[:EXCLUSIONS_PROPOSED]
        if doubtful:
            yield "    # These sound like charges or corrections. To leave them out of every step:"
            yield "    # exclude_items:"
        for item, label in doubtful:
            yield f"    #   - {as_yaml(item)}" + f"  # {as_yaml(label)}" * (label != item)


def _steps(source: str, found: Loaded) -> Iterator[str]:
    from lodeflow.steps import suiting

    kind, version = found.source.kind, found.version

    def step(name: str, kind: str, **settings: Any) -> str:
        return f"  {name}: {as_yaml({'kind': kind, 'input': source} | settings)}"

    if kind == "table":
        yield "# To predict one of its columns:"
        yield "# steps:"
        yield "# " + step("model", "svm", target="COLUMN")
        return
    yield "steps:"
    if kind == "images":
        yield "  # Learns to sort pictures into the classes that their folders name."
        yield step("sorter", "cnn")
        return
    if kind == "events":
        yield "  # What many do in the same order."
        yield step("journeys", "sequences", **suiting.suit_sequences(version, {}))
        return
    limit = suiting.wholesale_limit(version)
    scope: dict[str, Any] = {"max_basket_size": limit} if limit else {}
    yield "  # What is bought together. Lower thresholds give more rules, and weaker ones."
    if limit:
        yield (
            "  # A few baskets are many times the usual size, and would pair everything with "
            "everything."
        )
    if level := suiting.suit_level(version, scope):
        scope["level"] = level
        yield "  # Single products are too seldom bought together, so their groups are mined."
    yield step("basket_rules", "rules", **suiting.suit_rules(version, scope))
    if not {"customer", "time"} <= set(found.source.roles):
        yield (
            "  # With a customer and a time column, there could be sequences, segments and churn "
            "too."
        )
        return
    period = f"{suiting.churn_days(version)}d"
    yield "\n  # What customers buy next."
    yield step(
        "journeys", "sequences", **suiting.suit_sequences(version, scope | {"max_gap": period})
    )
    yield "\n  # Groups of customers, by recency, frequency and spend."
    yield step("customers", "features")
    yield step("tiers", "segments", input="customers", method="kmeans", k="auto")
    yield (
        "\n  # Which active customers will buy nothing for this long? It suits the gaps between "
        "purchases."
    )
    yield step("history", "features", label={"churn": period})
    yield step("churn", "svm", input="history", target="churn")
    yield step("at_risk", "score", input="customers", model="churn")


def columns_of(source: Source) -> dict[str, object]:
    """The columns as one would write them."""
    named = {role: names for role, names in source.columns or () if names}
    return {
        role: names[0] if isinstance(names, tuple) and len(names) == 1 else names
        for role, names in named.items()
    }


def as_yaml(value: object) -> str:
    """One line of YAML, with quotes only where a text could be taken for something else."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {as_yaml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_yaml, value))}]"
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z/][\w./-]*( [\w./-]+)*|\d+d", value)
    if is_word and str(value).lower() not in ("true", "false", "null", "yes", "no", "on", "off"):
        return str(value)
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
