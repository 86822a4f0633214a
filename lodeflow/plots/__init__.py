"""The figures of the dashboard and the report, as Plotly figures for a notebook.

shop = plots.Results("my-project")
plots.item_network(shop.step("basket_rules"))
"""

from lodeflow.plots.journeys import journey_flow
from lodeflow.plots.machinery import learning_curves, svm_boundary
from lodeflow.plots.models import (
    beside_baselines,
    confusion_matrix,
    gains,
    importance,
    metric_history,
    predicted_against_actual,
    roc,
)
from lodeflow.plots.pipeline import run_history, step_durations, step_graph
from lodeflow.plots.results import Results, StepResult
from lodeflow.plots.rules import (
    RuleFilter,
    item_network,
    rule_history,
    strongest_rules,
    support_against_confidence,
)
from lodeflow.plots.segments import (
    elbow,
    k_distances,
    segment_map,
    segment_moves,
    segment_sizes,
    segment_traits,
)
from lodeflow.plots.sequences import SequenceFilter, repurchase_cycles
from lodeflow.plots.style import NothingToDrawError
from lodeflow.plots.trees import dendrogram, nested_clusters

__all__ = [
    "NothingToDrawError",
    "Results",
    "RuleFilter",
    "SequenceFilter",
    "StepResult",
    "beside_baselines",
    "confusion_matrix",
    "dendrogram",
    "elbow",
    "gains",
    "importance",
    "item_network",
    "journey_flow",
    "k_distances",
    "learning_curves",
    "metric_history",
    "nested_clusters",
    "predicted_against_actual",
    "repurchase_cycles",
    "roc",
    "rule_history",
    "run_history",
    "segment_map",
    "segment_moves",
    "segment_sizes",
    "segment_traits",
    "step_durations",
    "step_graph",
    "strongest_rules",
    "support_against_confidence",
    "svm_boundary",
]
