"""Columns and settings as a reader would say them."""

import re

from lodeflow.plots.results import StepResult

FEATURES = {
    "recency_days": "Days since the last purchase",
    "frequency": "Baskets bought",
    "monetary": "Total spend",
    "tenure_days": "Days since the first purchase",
    "basket_size": "Items in a basket",
    "baskets_28d": "Baskets in the last 4 weeks",
    "baskets_84d": "Baskets in the last 12 weeks",
    "spend_28d": "Spend in the last 4 weeks",
    "spend_84d": "Spend in the last 12 weeks",
}

METRICS = {
    "roc_auc": "Ranking (ROC AUC)",
    "average_precision": "Average precision",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1 score",
    "log_loss": "Log loss",
    "rmse": "Typical error (RMSE)",
    "mae": "Mean error (MAE)",
    "r2": "Variation explained (R²)",
}
BASELINES = {
    "majority": "Always the commonest answer",
    "mean": "Always the average",
    "recency": "Days since the last purchase alone",
    "logistic": "Logistic regression",
    "lda": "Linear discriminant",
    "linear": "Linear regression",
}


def plain(name: str) -> str:
    """`net_sales` and `NetSales` both become "Net sales"."""
    spaced = re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda start: f" {start[0].lower()}", name)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", spaced).replace("_", " ").strip()
    return words[:1].upper() + words[1:]


def categories(result: StepResult) -> dict[str, str]:
    """The category of each column of spending shares in a step's input."""
    shares: dict[str, str] = result.input().manifest.details.get("shares", {})
    return shares


def feature_name(result: StepResult, column: str) -> str:
    if category := categories(result).get(column):
        return f"Share spent on {category}"
    return FEATURES.get(column) or plain(column)


def feature_names(result: StepResult) -> dict[str, str]:
    """The columns that a `features` step makes, and their names."""
    return {column: feature_name(result, column) for column in (*FEATURES, *categories(result))}


def in_words(result: StepResult, sentence: str) -> str:
    """A step's sentence, with names in place of the columns of a `features` step."""
    known = feature_names(result) if result.input().manifest.kind == "features" else {}

    def named(word: re.Match[str]) -> str:
        name = known.get(word[0], word[0])
        return name[0].lower() + name[1:] if word[0] in known else name

    return re.sub(r"\w+", named, sentence)


def members(result: StepResult) -> str:
    """What the rows of a step's input are called, in the plural."""
    return {"features": "customers", "images": "images"}.get(result.input().manifest.kind, "rows")


def member(result: StepResult) -> str:
    """The heading of a column of their ids."""
    return {"customers": "Customer", "images": "Image"}.get(members(result), "Id")


def group_name(result: StepResult, key: str) -> str:
    """A key's last part is a segment's id where the step has `by_segment`."""
    if "by_segment" not in result.manifest.inputs:
        return key
    *values, id = key.rsplit(" | ", 1)
    profiles = result.input("by_segment").table("segment_profiles")["segment", "name"]
    known = {str(segment): f"Segment {segment}, {name}" for segment, name in profiles.rows()}
    return " | ".join([*values, known.get(id, "In no segment")])


def number(value: float) -> str:
    if 0 < abs(value) < 1:
        return f"{value:.2g}"
    return f"{value:,.{0 if abs(value) >= 100 else 1}f}".removesuffix(".0")


def score(value: float) -> str:
    """With digits enough to tell two models apart."""
    return f"{value:,.{3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0}f}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
