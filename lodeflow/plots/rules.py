"""Figures of a `rules` step."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from lodeflow.plots import charts, grid, style
from lodeflow.plots.results import StepResult
from lodeflow.plots.style import Figure, NothingToDrawError, Spec, text, tips
from lodeflow.wording import counted, percent

ORDERS = {
    "evidence": "rank",
    "confidence": "confidence DESC",
    "lift": "adjusted_lift DESC",
    "baskets": "support_count DESC",
    "revenue": "revenue DESC",
    "missed": "missed_count DESC",
}
BARS, CANDIDATES = 10, 500
FINENESS = 50  # spots across the range of confidence, and across a tenfold range of support
FAMILY, NETWORK = 7, 36  # items
NO_RULE = "No rule passes these filters."


@dataclass(frozen=True)
class RuleFilter:
    """Which rules a figure or table covers."""

    search: str = ""
    min_confidence: float = 0.0
    min_lift: float = 0.0
    min_count: int = 0
    best_only: bool = False
    group: str | None = None


EVERY_RULE = RuleFilter()


def query(
    rules: StepResult, name: str, only: RuleFilter, **fragments: object
) -> tuple[str, dict[str, Any]]:
    """A file of SQL over the chosen rules, and its parameters."""
    given: dict[str, Any] = asdict(only) | {"group": rules.group(only.group)}
    given |= rules.search(given.pop("search"))
    is_sought = rules.script(
        "search",
        labels="antecedent_text || ' ' || consequent_text",
        items="antecedent || consequent",
    )
    chosen = rules.script("chosen_rules", is_sought=is_sought)
    return rules.script(name, chosen=chosen, **fragments), given


def counts(rules: StepResult, only: RuleFilter = EVERY_RULE) -> dict[str, Any]:
    sql, given = query(rules, "rule_counts", only)
    return rules.ask(sql, **given).row(0, named=True)


def listing(rules: StepResult, only: RuleFilter, order: str, rows: int | None) -> pl.DataFrame:
    sql, given = query(rules, "rule_list", only, order=ORDERS[order])
    return (rules.ask if rows else rules.fetch)(sql, **given, rows=rows)


def rule_name(rules: StepResult, rule: dict[str, Any]) -> str:
    return f"{rules.label(rule['antecedent'])} → {rules.label(rule['consequent'])}"


def strongest_rules(rules: StepResult, only: RuleFilter = EVERY_RULE) -> Figure:
    """The best-evidenced rules, each beside what chance would give."""
    shown: list[dict[str, Any]] = []
    told: set[str] = set()
    for rule in listing(rules, only, "evidence", CANDIDATES).iter_rows(named=True):
        items = {*rule["antecedent"], *rule["consequent"]}
        # Without this, one family's rules would fill the chart.
        if len(shown) < BARS and len(items - told) >= (1 if only.search else 2):
            shown.append(rule)
            told |= items
    if not shown:
        raise NothingToDrawError(NO_RULE)
    names = [
        f"{text(rules.label(rule['antecedent']), 44, 3)}<br>"
        f"→ <b>{text(rules.label(rule['consequent']), 42, 2)}</b>"
        for rule in shown
    ]
    return charts.beside_chance(
        "The strongest rules",
        "Of the baskets with what comes first, the share that also hold the product in bold.",
        pl.DataFrame(shown, infer_schema_length=None),
        names,
        [_sentence(rules, rule) for rule in shown],
    )


def support_against_confidence(rules: StepResult, only: RuleFilter = EVERY_RULE) -> Figure:
    """How common and how sure the rules are. One dot stands for all rules on its spot."""
    sql, given = query(rules, "rule_points", only, fineness=FINENESS)
    points = rules.ask(sql, **given)
    if points.is_empty():
        raise NothingToDrawError(NO_RULE)
    traces = []
    for is_best, name, colour in charts.VERDICTS[::-1]:
        own = points.filter(is_best=is_best)
        sizes = (4 + 3 * own["adjusted_lift"].fill_null(1).clip(1, 16).log(2)).to_list()
        traces.append(
            {"x": own["support"].to_list(), "y": own["confidence"].to_list(), "name": name}
            | {"mode": "markers", "marker": {"color": colour, "size": sizes, "opacity": 0.75}}
            | tips(_sentence(rules, rule) for rule in own.iter_rows(named=True))
        )
    supports = points["support"].to_numpy()
    ticks = style.round_steps(supports.min(), supports.max())
    return style.figure(
        "How common, and how sure",
        "Each dot is a rule. Higher is surer, further right is more common, and a larger dot is "
        "further above chance. Where rules coincide, the best one is drawn.",
        traces,
        400,
        showlegend=True,
        legend={"itemsizing": "constant", "traceorder": "reversed"},
        xaxis={"type": "log", "tickvals": ticks, "ticktext": [percent(tick) for tick in ticks]}
        | style.titled("Share of all baskets that hold the rule (support)"),
        yaxis={"tickformat": ".0%"} | style.titled("How often it holds (confidence)"),
    )


def item_network(rules: StepResult, only: RuleFilter = EVERY_RULE) -> Figure:
    """Products that are bought together, in small families."""
    sql, given = query(rules, "rule_links", only)
    found = rules.ask(sql, **given)
    if found.is_empty():
        raise NothingToDrawError("The network needs rules with one product on each side.")
    if found["is_best"].any():
        found = found.filter("is_best")
    pairs: list[tuple[str, str]] = found["one", "other"].rows()
    families = grid.families(pairs, FAMILY, NETWORK)
    cells = grid.place(families, pairs)
    colours = {
        item: style.PALETTE[place % len(style.PALETTE)]
        for place, family in enumerate(sorted(families, key=len, reverse=True))
        for item in family
        if item in cells
    }
    family_of = {item: id(family) for family in families for item in family if item in cells}
    lines: dict[frozenset[str], Spec] = {}
    sentences: dict[str, list[str]] = {item: [] for item in cells}
    for one, other, confidence, lift, _ in found.rows():
        if one in cells and family_of[one] == family_of.get(other):
            rule = {"antecedent": [one], "consequent": [other], "confidence": confidence}
            for item in (one, other):
                sentences[item].append(_sentence(rules, rule | {"adjusted_lift": lift}))
            if grid.are_adjacent(cells[one], cells[other]):
                (x0, y0), (x1, y1) = cells[one], cells[other]
                width = 1.5 + 1.5 * math.log2(min(max(lift or 1, 1), 16))
                lines[frozenset((one, other))] = {
                    "type": "line",
                    "x0": x0,
                    "y0": y0,
                    "x1": x1,
                    "y1": y1,
                    "line": {"color": style.tint(colours[one], 0.75), "width": width},
                }
    boxes = [
        style.box(x, y, text(rules.label([item]), 16, 3), colours[item])
        | {"hovertext": "<br>".join(tips(sentences[item][:3])["hovertext"])}
        for item, (x, y) in cells.items()
    ]
    rows = max(y for _, y in cells.values()) + 1
    widest = max(x for x, _ in cells.values())
    spare = (grid.COLUMNS - 1 - widest) / 2
    return style.figure(
        "Products that go together",
        "The strongest pairs, gathered into families. A thicker line is further above chance."
        if found["is_best"].any()
        else "The strongest pairs, gathered into families. None of them clearly beats chance.",
        [],
        82 * rows + 20,
        annotations=boxes,
        shapes=list(lines.values()),
        xaxis=style.canvas(-1 - spare, widest + 1 + spare),
        yaxis=style.canvas(rows - 0.5, -0.5),
    )


def history_of(
    rules: StepResult, antecedent: Sequence[str], consequent: Sequence[str], group: str | None
) -> pl.DataFrame:
    """A row for each of the last versions, with nulls where it lacks the rule."""
    sides = {"antecedent": tuple(sorted(antecedent)), "consequent": tuple(sorted(consequent))}
    return pl.concat(
        pl.DataFrame({"version": [old.number], "day": [old.day]}).join(
            old.ask(old.script("one_rule"), group=rules.group(group), **sides).with_columns(
                version=pl.lit(old.number, pl.Int64)
            ),
            on="version",
            how="left",
        )
        for old in rules.history(charts.VERSIONS)
    )


def rule_history(
    rules: StepResult,
    antecedent: Sequence[str],
    consequent: Sequence[str],
    group: str | None = None,
) -> Figure:
    """One rule's confidence in each version up to this one. The sides are lists of item codes."""
    rows = history_of(rules, antecedent, consequent, group)
    if not (found := rows["confidence"].count()):
        raise NothingToDrawError("No kept version has this rule.")
    lines = [("This rule", "confidence", style.ACCENT), ("By chance", "expected", style.FAINT)]
    return charts.over_versions(
        "How the rule has held",
        f"The share of baskets with {rules.label(antecedent)} that also hold "
        f"{rules.label(consequent)}. The rule is strong in {found} of "
        f"{counted(len(rows), 'version')} shown.",
        rows,
        lines,
        {"tickformat": ".0%", "hoverformat": ".1%", "rangemode": "tozero"},
    )


def _sentence(rules: StepResult, rule: dict[str, Any]) -> str:
    lift = rule["adjusted_lift"]
    return (
        f"{percent(rule['confidence'])} of baskets with {rules.label(rule['antecedent'])} also "
        f"hold {rules.label(rule['consequent'])}"
        + (f": {lift:.1f} times what chance gives." if lift else ".")
    )
