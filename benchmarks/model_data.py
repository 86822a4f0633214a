"""Generated tables to segment and to learn from. The last column is the target."""

import numpy as np
import polars as pl


def members(rows: int) -> pl.DataFrame:
    """Seven of the 15 columns decide who churns, by curves and interactions, and with noise."""
    draw = np.random.default_rng(0)
    x, plan, region = (
        draw.normal(size=(12, rows)),
        draw.integers(0, 5, rows),
        draw.integers(0, 12, rows),
    )
    urge = 1.5 * np.sin(2 * x[0]) + x[1] * x[2] + 0.8 * x[3] + (plan == 2) * x[4] - 0.5 * x[5] ** 2
    return pl.DataFrame(x.T.round(4), [f"x{n}" for n in range(12)], orient="row").with_columns(
        customer_id=pl.int_range(rows),
        plan=pl.Series(list("ABCDE"))[plan],
        region=pl.Series([f"region {n}" for n in range(12)])[region],
        spend=np.exp(draw.normal(3, 1, rows)).round(2),
        churn=np.where(urge + draw.logistic(0, 0.5, rows) > 0.7, "yes", "no"),
    )


def sensors(rows: int, columns: int = 400) -> pl.DataFrame:
    """Many noisy readings of eight hidden causes, in four groups."""
    draw = np.random.default_rng(1)
    causes = draw.normal(size=(rows, 8)) + draw.normal(0, 1.5, (4, 8))[draw.integers(0, 4, rows)]
    readings = causes @ draw.normal(size=(8, columns)) + draw.normal(0, 2, (rows, columns))
    strain = causes[:, 0] * causes[:, 1] + causes[:, 2] + draw.normal(size=rows)
    table = pl.DataFrame(readings.round(3), [f"s{n}" for n in range(columns)], orient="row")
    return table.with_columns(fails=strain > np.quantile(strain, 0.7))


def claims(rows: int) -> pl.DataFrame:
    """Twelve columns of text by Zipf's law, long tails with blanks, and a class of 3%."""
    draw = np.random.default_rng(2)
    codes = draw.zipf(1.6, (12, rows)).clip(max=200)
    sizes = draw.lognormal(4, 1.5, (4, rows)).round(2)
    risk = (codes[0] == 2) + (codes[1] > 3) * np.log(sizes[0] + 1) / 4 + draw.gumbel(0, 0.4, rows)
    sizes[draw.random(sizes.shape) < 0.05] = np.nan
    return pl.DataFrame(
        {f"kind_{n}": "type " + pl.Series(own).cast(pl.String) for n, own in enumerate(codes)}
        | {f"size_{n}": pl.Series(own, nan_to_null=True) for n, own in enumerate(sizes)}
        | {"is_fraud": risk > np.quantile(risk, 0.97)}
    )


def species(rows: int, classes: int = 120) -> pl.DataFrame:
    """Overlapping classes, of which some are ten times as common as others."""
    draw = np.random.default_rng(3)
    kinds = (classes * draw.random(rows) ** 2).astype(int)
    traits = draw.normal(0, 1.5, (classes, 10))[kinds] + draw.normal(size=(rows, 10))
    table = pl.DataFrame(traits.round(3), [f"t{n}" for n in range(10)], orient="row")
    return table.with_columns(species="species " + pl.Series(kinds).cast(pl.String))


def houses(rows: int) -> pl.DataFrame:
    """A price with a long tail."""
    draw = np.random.default_rng(4)
    area, age, town = (
        draw.lognormal(4.5, 0.4, rows),
        draw.integers(0, 120, rows),
        draw.zipf(2, rows),
    )
    east, north = draw.normal(size=(2, rows))
    worth = np.exp(8 - np.hypot(east, north) / 2 + np.cos(age / 20) / 5 + (town == 2) / 3)
    return pl.DataFrame({"area": area.round(1), "age": age, "east": east, "north": north}).select(
        pl.all(),
        town="town " + pl.Series(town).cast(pl.String),
        price=(area * worth * draw.lognormal(0, 0.15, rows)).round(),
    )
