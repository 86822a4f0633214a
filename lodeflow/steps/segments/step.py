"""Making a version of segments, and assigning other rows to them."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import safetensors.numpy

from lodeflow import resources, threads
from lodeflow.arrays import Floats, Ints, for_kernels
from lodeflow.cluster import NOISE
from lodeflow.cluster.duplicates import distinct_rows
from lodeflow.cluster.models import MODELS, Mixture
from lodeflow.config.segments import MOST_SEGMENTS, SegmentsStep
from lodeflow.errors import ConfigError, InputError, TooLittleDataError
from lodeflow.learning.preparation import Preparation
from lodeflow.steps.entities import Entities, default_features, named_columns, read_entities
from lodeflow.steps.job import Job
from lodeflow.steps.segments import assessment, identity, report, tables
from lodeflow.steps.segments.methods import cluster
from lodeflow.steps.segments.profiles import by_class, describe
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.store.version import Version
from lodeflow.wording import counted

MODEL = "model.safetensors"
BYTES_PER_ROW, BYTES_PER_CELL = 300, 32
CUSTOMER_FEATURES = ("recency_days", "frequency", "monetary")
# On customers, silhouette alone would pick a useless 2.
CUSTOMER_COUNTS, OTHER_COUNTS = (4, 8), (2, 10)


def run(job: Job[SegmentsStep]) -> Result:
    _require_memory(job.input)
    step, rows, noun = job.step, read_entities(job.input), _noun(job.input)
    with threads.one_blas_thread():
        preparation = _prepare(rows, job)
        _require_memory(job.input, preparation.width)
        points = preparation.transform(rows.table)
        clustering = cluster(points, step, _counts(points, job))
        ranks = _ranks_by_size(clustering.labels, clustering.chosen.get("k", 0))
        measures = assessment.measure(points, clustering, step)
        doubts = list(assessment.doubts(points, clustering, step, measures))

    labels = ranks[clustering.labels]
    profiles = describe(
        rows.table, preparation, labels, job.input.manifest.details.get("shares", {})
    )
    if default_features(job.input) and not step.features:
        profiles = by_class(profiles, rows.table["label"], labels)
    names = [profile.name for label, profile in profiles.items() if label != NOISE]
    found = identity.Found(rows.ids, rows.table, preparation, points, labels, names)
    ids, unused_id = identity.stable_ids(found, job.earlier)
    ids = np.append(ids, NOISE)
    by_id = {int(ids[label]): profile for label, profile in profiles.items()}
    segment = pl.Series("segment", ids[labels], pl.Int32)
    name = segment.replace_strict({id: profile.name for id, profile in by_id.items()})
    segments = pl.DataFrame(
        {"entity": rows.ids, "segment": segment, "name": name} | clustering.columns
    )

    stored = {
        "segments": segments.sort("entity"),
        "segment_profiles": tables.profiles(segment, rows.table, by_id),
        "segment_traits": tables.traits(by_id),
        "segment_moves": identity.moves(segments, job.previous),
        "segment_metrics": tables.metrics(measures),
        "segment_curves": tables.curves(clustering.curves),
        "exemplars": identity.exemplars(found, segment, step.seed),
    }
    if clustering.tree is not None:
        stored["segment_tree"] = tables.tree(clustering.tree)
    if (chances := clustering.probabilities) is not None:
        stored["segment_probabilities"] = tables.probabilities(rows.ids, ids[ranks][:-1], chances)

    overview = stored["segment_profiles"]
    findings = [*report.findings(overview), *doubts]
    if job.previous:
        before = job.previous.frame().select("segment").unique()
        findings.append(report.changes(overview, before, stored["segment_moves"], noun))
    notes = [preparation.note] if preparation.note else []
    if clustering.summary_rows:
        notes.append(
            f"It was fitted on a summary of the rows: {clustering.summary_rows:,} of them."
        )
    details = {
        "preparation": preparation.model_dump(),
        "chosen": clustering.chosen,
        "summary_rows": clustering.summary_rows,
        "ids": ids[ranks].tolist(),
        "unused_id": unused_id,
    }
    arrays = {name: np.ascontiguousarray(a) for name, a in clustering.model._asdict().items()}
    summary = Summary(
        headline=report.headline(overview, noun, measures), findings=findings, notes=notes
    )
    return Result({**stored}, summary, details, {MODEL: safetensors.numpy.save(arrays)})


def assign(trained: Version, source: Version) -> Result:
    """The result of a `score` step: the stored segment of each row of `source`."""
    details = trained.manifest.details
    preparation = Preparation(**details["preparation"])
    _require_memory(source, preparation.width)
    rows = read_entities(source)
    points = preparation.transform(rows.table)
    arrays = safetensors.numpy.load(trained.read_bytes(MODEL))
    model = MODELS[trained.manifest.parameters["method"]](
        **{name: for_kernels(array, array.dtype) for name, array in arrays.items()}
    )
    labels = model.assign(points) if len(points) else np.empty(0, np.int64)
    segment = pl.Series(np.array(details["ids"])[labels], dtype=pl.Int32)
    chances = model.probabilities(points).max(axis=1) if isinstance(model, Mixture) else None
    names = {NOISE: "outliers"} | dict(trained.frame("segment_profiles")["segment", "name"].rows())
    predictions = rows.ids.to_frame().with_columns(
        prediction=segment,
        score=pl.lit(None, pl.Float64) if chances is None else pl.Series(chances),
        name=segment.replace_strict(names, return_dtype=pl.String),
    )
    headline = f'{counted(len(points), _noun(source))} assigned to "{trained.manifest.name}"'
    if outliers := int((segment == NOISE).sum()):
        headline += f", with {counted(outliers, 'outlier')}"
    return Result({"predictions": predictions.sort("entity")}, Summary(headline=headline))


def _require_memory(source: Version, width: int = 0) -> None:
    """Clustering holds every row. `width` is that of the prepared points, once it is known."""
    rows, cells = source.row_count(), len(source.columns) + width
    resources.require_memory(
        rows * (BYTES_PER_ROW + BYTES_PER_CELL * cells),
        f"Segmenting {counted(rows, _noun(source))}",
        "Choose fewer rows or columns in a `sql` step.",
    )


def _noun(source: Version) -> str:
    return "customer" if source.manifest.kind == "features" else "row"


def _prepare(rows: Entities, job: Job[SegmentsStep]) -> Preparation:
    own = default_features(job.input)
    usual = CUSTOMER_FEATURES if _noun(job.input) == "customer" else ["*"]
    patterns = job.step.features or own or usual
    if rows.id_column in patterns:
        raise ConfigError(f'features: "{rows.id_column}" is the id, which is never a feature.')
    columns = [name for name in named_columns(rows.table, patterns) if name != rows.id_column]
    # A column that is named in full is meant, whatever it looks like.
    doubtful = set(columns) - set(patterns) if _noun(job.input) == "row" and not own else set()
    return Preparation.fit(
        rows.table, columns, maybe_ids=doubtful, one_unit=bool(own), components=job.step.components
    )


def _counts(points: Floats, job: Job[SegmentsStep]) -> Sequence[int]:
    """The numbers of segments to choose from."""
    step, distinct = job.step, len(distinct_rows(points).rows)
    if step.k != "auto":
        if step.k > distinct:
            raise TooLittleDataError(
                f"k is {step.k}, but only {distinct:,} rows differ from each other."
            )
        return [step.k]
    are_customers = not set(CUSTOMER_FEATURES).isdisjoint(job.input.columns)
    least, most = CUSTOMER_COUNTS if are_customers else OTHER_COUNTS
    most = step.max_k or max(most, step.min_k or 0)
    least = step.min_k or min(least, most)
    return range(min(least, distinct), min(most, distinct) + 1)


def _ranks_by_size(labels: Ints, count: int) -> Ints:
    """The rank of each label, from 0 for the largest, and then of noise. An empty one is noise."""
    sizes = np.bincount(labels[labels != NOISE], minlength=count)
    if len(sizes) > MOST_SEGMENTS:
        raise InputError(
            f"These settings give {len(sizes):,} segments, and the limit is {MOST_SEGMENTS:,}. "
            "Raise distance_threshold, eps or min_samples."
        )
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.append(np.where(sizes > 0, ranks, NOISE), NOISE)
