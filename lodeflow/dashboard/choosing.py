"""The top of a page of results: which step, which version, and which to compare it with."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lodeflow.dashboard import shop
from lodeflow.dashboard.drawing import show
from lodeflow.plots.names import group_name
from lodeflow.plots.results import Results, StepResult
from lodeflow.report.blocks import Heading, Notice, day
from lodeflow.report.pipeline import trouble

RUN = "lodeflow run"
SEARCH_HINT = "Part of its name, or its code"


class Topic(NamedTuple):
    title: str
    question: str
    kinds: Sequence[str]
    example: str  # the steps in lodeflow.yaml that would fill the page


class Choice(NamedTuple):
    result: StepResult
    other: StepResult | None
    group: str | None


def choose(results: Results, topic: Topic) -> Choice | None:
    """Returns nothing where there is no result, having said why and what to do."""
    standing = {step.step: step for step in shop.steps(results)[0]}
    own = [name for name, step in standing.items() if step.kind in topic.kinds]
    steps = list(dict.fromkeys([*(result.name for result in results.current(*topic.kinds)), *own]))
    title, *pickers = st.columns([2.3, 1, 1.25, 1.25], vertical_alignment="bottom")
    with title:
        show(Heading(topic.title, topic.question, 1))
    if not steps:
        how = "Add steps like these to lodeflow.yaml. This page fills after the next run."
        show(Notice(f"This project has no {topic.title.lower()} yet", how, code=topic.example))
        return None
    name = pickers[0].selectbox("Step", steps, key=f"{topic.title}-step", persist_state="session")
    has_result = name in results.state.current and results.step(name).manifest.kind in topic.kinds
    if name in standing and (notice := trouble(standing[name], has_result)):
        show(notice)
    elif not has_result:
        why = f"It is due: {standing[name].detail}. This page fills by itself after the next run."
        show(Notice(f'"{name}" has no result yet', why, code=RUN))
    if not has_result:
        return None

    result, other = pick_versions(results.step(name), pickers[1:])
    group = None
    if groups := sorted(result.groups):
        largest, named = groups.index(result.groups[0]), partial(group_name, result)
        group = st.selectbox("Group", groups, largest, named, f"{name}-group", width=420)
    return Choice(result, other, group)


def pick_versions(
    current: StepResult, places: Sequence[DeltaGenerator]
) -> tuple[StepResult, StepResult | None]:
    versions = {old.number: old for old in reversed(current.results.versions(current.name))}

    def described(number: int | None) -> str:
        if number is None:
            return "Nothing"
        old = versions[number]
        remark = " (current)" if old is current else " (held back)" * bool(old.manifest.defers_to)
        return f"v{number} · {day(old.day)}{remark}"

    # A new current version makes a new picker, and so the page moves on to it.
    key, numbers = f"{current.name}-{current.number}", list(versions)
    result = versions[
        places[0].selectbox(
            "Version", numbers, numbers.index(current.number), described, f"{key}-version"
        )
    ]
    others: list[int | None] = [number for number in numbers if number != result.number] or [None]
    previous = result.previous()
    other = places[1].selectbox(
        "Compare with",
        others,
        others.index(previous.number) if previous and previous.number in others else 0,
        described,
        f"{key}-{result.number}-other",
        placeholder="Nothing",
        disabled=len(numbers) < 2,
    )
    return result, None if other is None else versions[other]
