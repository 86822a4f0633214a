"""The Pipeline page."""

from functools import partial

import streamlit as st

from lodeflow import plots
from lodeflow.dashboard import comparison, shop
from lodeflow.dashboard.choosing import RUN, Choice, pick_versions
from lodeflow.dashboard.drawing import ROWS, chart, show, tabs
from lodeflow.plots.pipeline import Standing, failures_of
from lodeflow.plots.results import Results
from lodeflow.report import pipeline
from lodeflow.report.blocks import Heading, Notice, Sentences, moment
from lodeflow.store.records import RunRecord

RUNS_OFFERED = 400


def page(results: Results) -> None:
    steps, mistake = shop.steps(results)
    title, link = st.columns([4, 1], vertical_alignment="bottom")
    with title:
        show(Heading("Pipeline", f"Is everything in {results.folder.name} up to date?", 1))
    if mistake:
        show(Notice("lodeflow.yaml needs mending before the next run", mistake, "failure"))
    if not (runs := results.store.runs(results.state, 1)):
        how = "Run this in the project's folder. The pages then fill by themselves."
        show(Notice("This project has not run yet", how, code=RUN))
        if steps:
            chart(plots.step_graph, results, steps)
        return
    with link:
        _prefect_link(runs[0], "Open in Prefect")
    show(pipeline.tiles(results, steps), *pipeline.failures(results, steps))
    views = {"Steps": partial(_steps, results, steps)} if steps else {}
    tabs(
        "pipeline",
        views | {"Runs": partial(_runs, results), "Loads and rejects": partial(_loads, results)},
    )


def _prefect_link(run: RunRecord, label: str) -> None:
    url = run.prefect_url or ""
    lack = "This run had no lasting Prefect server. Set PREFECT_API_URL to keep its logs."
    is_linked = url.startswith(("http://", "https://"))
    st.link_button(
        label,
        url if is_linked else "#",
        icon=":material/open_in_new:",
        disabled=not is_linked,
        help=None if is_linked else lack,
        width="stretch",
    )


def _steps(results: Results, steps: list[Standing]) -> None:
    chart(plots.step_graph, results, steps)
    show(pipeline.freshness(results, steps))


def _runs(results: Results) -> None:
    runs = {run.run: run for run in reversed(results.store.runs(results.state, RUNS_OFFERED))}

    def described(number: int) -> str:
        run = runs[number]
        return f"Run {number} · {moment(run.started_at)}{' (failed)' * bool(failures_of(run))}"

    chart(plots.run_history, results)
    first, second, link = st.columns([2, 2, 1], vertical_alignment="bottom")
    number = first.selectbox("Run", list(runs), 0, described, f"run-{results.state.last_run}")
    others = [other for other in runs if other != number]
    before = next((place for place, other in enumerate(others) if other < number), 0)
    other = second.selectbox(
        "Compare with", others, before, described, f"beside-{number}", placeholder="Nothing"
    )
    with link:
        _prefect_link(runs[number], "This run in Prefect")
    show(pipeline.outcomes(runs[number], runs[other] if other else None))
    chart(plots.step_durations, results, *filter(None, (number, other)))


def _loads(results: Results) -> None:
    if not (names := [source.name for source in pipeline.sources(results)]):
        show(Notice("Nothing has been loaded yet"))
        return
    first, *pickers = st.columns(3)
    source, other = pick_versions(results.step(first.selectbox("Source", names)), pickers)
    summary = source.manifest.summary
    notes = [pipeline.without_views(note) for note in summary.notes]
    show(Sentences("In plain words", [f"{summary.headline}.", *summary.findings], notes))
    if other:
        comparison.what_changed(Choice(source, other, None))
    if len(source.table("loads")):
        show(pipeline.loads(source, ROWS))
    if rejects := pipeline.rejects(source, ROWS):
        show(*rejects)
    else:
        show(Notice("No row was rejected"))
