"""`lodeflow.yaml` as sources and steps that fit together, or as a list of its mistakes."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from lodeflow.config.kinds import STEP_KINDS
from lodeflow.config.operations import Operations
from lodeflow.config.resources import Resources
from lodeflow.config.sources import SOURCE_KINDS
from lodeflow.config.steps import Node, Step
from lodeflow.errors import ConfigError, nearest, suggest

SECTIONS: dict[str, Mapping[str, type[Node]]] = {"sources": SOURCE_KINDS, "steps": STEP_KINDS}
# A name becomes a folder and a view.
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,62}")
ITEM_SETTING = re.compile(r"(exclude|require|ban)_\w+")
TEXT = "tag:yaml.org,2002:str"


class ProjectSettings(Operations, Resources):
    """The keys beside the sections."""


class Document(NamedTuple):
    """With problems, `nodes` holds what could be made out, for further checks only."""

    nodes: dict[str, Node]
    settings: ProjectSettings
    problems: list[str]


class _AsWritten(SafeConstructor):
    """An item such as 0042, 1.10 or 12E3 stays as it is written, and does not become a number."""

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if isinstance(node, MappingNode):
            for key, setting in node.value:
                if ITEM_SETTING.fullmatch(str(key.value)):
                    for item in setting.value if isinstance(setting, SequenceNode) else [setting]:
                        item.tag = TEXT if isinstance(item, ScalarNode) and item.value else item.tag
        return super().construct_object(node, deep)


def read_document(path: Path) -> Document:
    """Read the file and check all that needs no data."""
    problems: list[str] = []
    nodes: dict[str, Node] = {}
    names: list[str] = []
    sections, settings = _split(_parse(path), problems)
    for section, entries in sections:
        for name, values in entries.items():
            place = f"{section}.{name}"
            if not (isinstance(name, str) and NAME.fullmatch(name)):
                problems.append(f"{place}: a name is a letter, then letters, digits, _ or -.")
            elif name.lower() in map(str.lower, names):
                problems.append(f"{place}: another source or step has this name.")
            names.append(str(name))
            if node := _node(SECTIONS[section], values, place, problems):
                nodes.setdefault(str(name), node)
    if not names and not problems:
        problems.append("sources: there are none. `lodeflow init FILE` writes a first one.")
    for name, node in nodes.items():
        if isinstance(node, Step):
            problems += [f"steps.{name}.{problem}" for problem in _misfits(node, nodes, names)]
            if name in _upstream(name, nodes):
                problems.append(f"steps.{name}.input: this step would need its own result.")
    return Document(nodes, settings, problems)


def _parse(path: Path) -> object:
    try:
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor = _AsWritten
        return yaml.load(path)
    except MarkedYAMLError as error:
        # Only the cause: the line itself, or a duplicate key's values, may hold a secret.
        cause = str(error.problem).split(" with value ")[0]
        raise ConfigError(f"{path.name}, line {error.problem_mark.line + 1}: {cause}.") from None
    except (YAMLError, ValueError, OSError, RecursionError) as error:
        raise ConfigError(f"{path.name} cannot be read: {error}") from None


def _split(
    content: object, problems: list[str]
) -> tuple[list[tuple[str, dict[Any, Any]]], ProjectSettings]:
    """The entries of each section, and the settings."""
    if not isinstance(content, dict):
        problems.append("The file must hold the sections `sources:` and `steps:`.")
        content = {}
    known = [*SECTIONS, *ProjectSettings.model_fields]
    sections, values = [], {}
    for key, entries in content.items():
        if key not in known:
            problems.append(f"{key}: there is no such section. {suggest(str(key), known)}")
        meant = nearest(str(key), known)
        if meant is None or entries is None:
            continue
        if meant not in SECTIONS:
            values[meant] = entries
        elif isinstance(entries, dict):
            sections.append((meant, entries))
        else:
            problems.append(f"{key}: expected `name: settings` pairs.")
    settings, mistakes = ProjectSettings.salvage(values)
    problems += mistakes
    return sections, settings or ProjectSettings()


def _node(
    kinds: Mapping[str, type[Node]], values: object, place: str, problems: list[str]
) -> Node | None:
    if not isinstance(values, dict):
        problems.append(f"{place}: expected `key: value` pairs.")
        return None
    key = nearest("kind", map(str, values))
    if key is None:
        problems.append(f"{place}.kind: this setting is required. Choose from: {', '.join(kinds)}.")
        return None
    given = str(values[key])
    if given not in kinds:
        problems.append(f'{place}.kind: there is no kind "{given}". {suggest(given, kinds)}')
    if not (kind := nearest(given, kinds)):
        return None
    node, mistakes = kinds[kind].salvage({**values, key: kind}, place)
    problems += mistakes
    return node


def _upstream(name: str, nodes: dict[str, Node]) -> set[str]:
    """All that a step needs, however indirectly."""
    found: set[str] = set()
    pending = [name]
    while pending:
        if isinstance(node := nodes.get(pending.pop()), Step):
            pending += set(node.inputs.values()) - found
            found |= set(node.inputs.values())
    return found


def _misfits(step: Step, nodes: dict[str, Node], names: list[str]) -> Iterator[str]:
    inputs = {}
    for role, name in step.inputs.items():
        if name not in names:
            yield f'{role}: there is no source or step "{name}". {suggest(name, names)}'
            name = nearest(name, names) or name
        if name not in nodes:
            continue
        if role not in step.accepts or nodes[name].kind in step.accepts[role]:
            inputs[role] = nodes[name]
        else:
            wanted = " or ".join(step.accepts[role])
            yield f'{role}: "{name}" is of kind {nodes[name].kind}, and this step takes {wanted}.'
    if len(inputs) == len(step.inputs):
        yield from step.problems(inputs)
