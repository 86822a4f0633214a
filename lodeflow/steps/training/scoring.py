"""One piece of a `score` step's rows, wherever it runs: predictions, reasons and counts."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lodeflow.arrays import Ints
from lodeflow.config.features import FEATURES
from lodeflow.learning.arrays import Truth
from lodeflow.learning.explanation import contributions
from lodeflow.learning.metrics import Answers
from lodeflow.learning.target import Target
from lodeflow.steps.training.family import Card, Examples, Predictor, Stored, on_points
from lodeflow.store.version import Version

# Columns beside the input's own.
ID, WORTH = "lodeflow entity", "lodeflow worth"
CANDIDATES = 6  # each costs one more prediction of every row
MINOR = 0.1  # of a row's strongest reason


class Counts(NamedTuple):
    """What adds up over the pieces."""

    bins: list[Ints]  # of each of the model's histograms
    labelled: int
    error: float


def score_piece(
    inputs: Mapping[str, Version], reasons: int, folder: Path, piece: tuple[int, int]
) -> Counts:
    """Score a stretch of `rows.parquet` into a file that is named after its first row."""
    model = Stored.of(inputs["model"])
    card, target = model.card, model.target
    rows = pl.scan_parquet(folder / "rows.parquet", glob=False).slice(*piece).collect()
    examples = model.examples(rows)
    if not card.preparation:
        examples = Examples(rows.drop(ID, WORTH).with_columns(entity=rows[ID]), examples.points)
    predictor = model.predictor(inputs)
    nothing = np.empty((0, len(target.classes)) if target.classes else 0)
    answers = Answers(examples.truth, predictor(examples) if len(rows) else nothing, card.threshold)

    predicted, outputs = answers.predicted, answers.outputs
    if target.classes:
        scores = outputs[:, 1] if target.task == "binary" else outputs.max(axis=1)
        prediction = pl.Series(target.classes)[predicted]
    else:
        scores, prediction = outputs, pl.Series(outputs)
    why = pl.lit(None, pl.String)
    if reasons and card.influential and len(rows):
        why = pl.lit(_reasons(card, predictor, examples, answers, reasons))
    predictions = pl.DataFrame({"entity": rows[ID], "prediction": prediction, "score": scores})
    predictions = predictions.with_columns(
        revenue_at_risk=(pl.col("score") * rows[WORTH]).round(2), reasons=why
    )
    if target.classes == ["false", "true"]:
        predictions = predictions.with_columns(pl.col("prediction") == "true")
    predictions.write_parquet(folder / f"{piece[0]}.parquet", compression="lz4")
    bins = [histogram.count(rows[histogram.name]) for histogram in card.histograms]
    return Counts(bins, *_mistakes(rows, predicted, target))


def _mistakes(rows: pl.DataFrame, predicted: Truth, target: Target) -> tuple[int, float]:
    """How many rows have a label that the model knows, and its total error on them."""
    if target.name not in rows:
        return 0, 0.0
    truth = target.recognise(rows[target.name])
    errors = (truth != predicted) if target.classes else (truth - predicted).abs()
    return errors.count(), float(errors.sum())


def _reasons(
    card: Card, predictor: Predictor, examples: Examples, answers: Answers, most: int
) -> pl.Series:
    assert card.preparation
    blocks = card.preparation.blocks
    blocks = {name: blocks[name] for name in card.influential[:CANDIDATES]}
    effects = contributions(
        on_points(predictor), examples.points, answers, blocks, np.array(card.typical)
    )
    is_reason = effects > np.maximum(MINOR * effects.max(axis=1, keepdims=True), 0)
    words = pl.concat(
        pl.select(word=pl.when(pl.Series(counts)).then(_in_words(examples.rows[name], card)))
        for name, counts in zip(blocks, is_reason.T, strict=True)
    )["word"]
    places = np.argsort(-effects, axis=1, kind="stable")[:, :most] * len(effects)
    ranked = [words[column + np.arange(len(effects))] for column in places.T]
    joined = pl.concat_str(*map(pl.lit, ranked), separator="; ", ignore_nulls=True)
    return pl.select(joined.replace("", None)).to_series()


def _in_words(column: pl.Series, card: Card) -> pl.Expr:
    value = pl.lit(column)
    if column.dtype.is_numeric():
        number = value.cast(pl.Float64).fill_nan(None)
        value = (
            pl.when(number.abs() >= 100).then(number.round()).otherwise(number.round_sig_figs(3))
        )
        if card.churn and column.name in FEATURES:
            before, after = FEATURES[column.name].value.split("{n}")
            text = number.round().cast(pl.Int64).cast(pl.String)
            endings = (pl.lit(after.format(s=plural)) for plural in ("", "s"))
            return before + text + pl.when(text == "1").then(next(endings)).otherwise(next(endings))
        value = value.cast(pl.String).str.strip_suffix(".0")
    elif column.dtype == pl.Duration:
        value = value.dt.to_string("polars")
    elif column.dtype == pl.Datetime:
        value = value.dt.date()
    return f"{column.name} is " + value.cast(pl.String).fill_null("blank")
