"""The report: one HTML file that needs nothing else."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from markupsafe import Markup
from plotly.offline import get_plotlyjs

from lodeflow import plots
from lodeflow.config.models import MODEL_KINDS
from lodeflow.errors import LodeflowError
from lodeflow.plots.names import group_name
from lodeflow.plots.results import Results, StepResult
from lodeflow.plots.style import CONFIG, Figure, drawable, untitled
from lodeflow.report import models, rules, segments, sequences
from lodeflow.report.blocks import (
    Block,
    Heading,
    Sentences,
    html,
    is_card,
    moment,
    templates,
)
from lodeflow.report.findings import findings, nothing_found
from lodeflow.report.news import news
from lodeflow.store.records import now

Content = Block | list[Figure]  # the figures of a list stand side by side
ROWS, GROUPS = 10, 5


class Section(NamedTuple):
    title: str
    source: str
    contents: list[Content]


def report_of(results: Results) -> str:
    if not results.state.last_run:
        raise LodeflowError("The project has no results to report yet. Start with `lodeflow run`.")
    sections = [Section("What changed", "", list(news(results)))]
    for kinds, question, tell in TOPICS:
        sections += [
            Section(question, f"From the step {r.name}, version {r.number}", list(tell(r)))
            for r in results.current(*kinds)
        ]
    pictures: list[object] = []

    def rendered(content: Content) -> Iterator[dict[str, object]]:
        if not isinstance(content, list):
            if content:
                yield {"markup": Markup(html(content)), "is_card": is_card(content)}
            return
        own = [untitled(figure) for figure in content]
        places = [
            {"heading": Markup(html(Heading(title, caption))), "height": figure.layout.height}
            for title, caption, figure in own
        ]
        pictures.extend(figure.to_plotly_json() for _, _, figure in own)
        if places:
            yield {"figures": places}

    laid_out = [
        (section, [part for content in section.contents for part in rendered(content)])
        for section in sections
    ]
    return (
        templates()
        .get_template("report.html")
        .render(
            shop=results.folder.name,
            written=moment(now()),
            sections=laid_out,
            pictures=pictures,
            config=CONFIG,
            plotly=Markup(get_plotlyjs()),
        )
    )


def _groups(result: StepResult) -> Iterator[tuple[str | None, Heading | None]]:
    for group in result.groups[:GROUPS]:
        remark = f"One of the {GROUPS} groups with most findings, of {len(result.groups):,}."
        title = f"Group: {group_name(result, group)}"
        yield group, Heading(title, remark * (len(result.groups) > GROUPS))
    if not result.groups:
        yield None, None


def _rules(result: StepResult) -> Iterator[Content]:
    for group, heading in _groups(result):
        only = plots.RuleFilter(group=group)
        yield from filter(None, [heading, rules.tiles(result, group)])
        if not (strongest := drawable(partial(plots.strongest_rules, result, only))):
            yield nothing_found(result)
            continue
        yield findings(result, group)
        yield drawable(partial(plots.item_network, result, only))
        yield strongest


def _sequences(result: StepResult) -> Iterator[Content]:
    for group, heading in _groups(result):
        only = plots.SequenceFilter(group=group)
        yield from filter(None, [heading, sequences.tiles(result, group), findings(result, group)])
        for draw in (plots.journey_flow, plots.repurchase_cycles):
            yield drawable(partial(draw, result, only))


def _segments(result: StepResult) -> Iterator[Content]:
    yield segments.profiles(result, ROWS)
    yield from segments.doubts(result)
    # A project often divides the same customers in several ways. The first gets the pictures.
    rivals = result.results.current("segments")
    if result is next(r for r in rivals if r.manifest.inputs == result.manifest.inputs):
        for draw in (plots.segment_sizes, plots.segment_map, plots.segment_moves):
            yield drawable(partial(draw, result))


def _model(result: StepResult) -> Iterator[Content]:
    yield models.tiles(result)
    yield from models.warnings(result)
    yield models.findings(result)
    drawers = (plots.beside_baselines, plots.gains, plots.predicted_against_actual)
    yield drawable(*(partial(draw, result) for draw in drawers))
    yield drawable(partial(plots.importance, result))
    for scores in models.scorers(result):
        yield from models.drift(scores)
        # A mailed file travels, so it says how many, and never who.
        yield Sentences(
            "Predictions",
            [f"{scores.manifest.summary.headline}.", *scores.manifest.summary.findings],
        )


TOPICS: list[tuple[tuple[str, ...], str, Callable[[StepResult], Iterator[Content]]]] = [
    (("rules",), "What is bought together", _rules),
    (("sequences",), "What comes next", _sequences),
    (("segments",), "Who is alike", _segments),
    (MODEL_KINDS, "What can be predicted", _model),
]
