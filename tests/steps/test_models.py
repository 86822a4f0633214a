"""Training, promotion and scoring on tables."""

import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.svm import SVC, SVR

import lodeflow as lf
from lodeflow import threads
from lodeflow.cli.summary import print_report
from lodeflow.learning import keys, splitting
from lodeflow.learning.metrics import Answers
from lodeflow.project import Project
from lodeflow.steps import score, svm
from lodeflow.steps.training.assessment import Contender, beats, doubt
from lodeflow.svm import approximate
from lodeflow.svm.model import Model, Recipe, fit_exactly
from tests.tables import UNTUNED, Club, members

RESULTS = ("model_metrics", "model_tuning", "model_importance", "predictions", "model_drift")


@pytest.fixture
def club(tmp_path):
    return Club(tmp_path / "club")


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    return Club(tmp_path_factory.mktemp("club")).train(members(), scoring={})


def test_with_no_settings_it_learns_what_no_line_can(tuned):
    auc = tuned.tested("roc_auc")
    assert auc["model"] > 0.98 > 0.8 > max(auc["lda"], auc["logistic"])
    overview = tuned.record("FROM model_overview")
    assert (overview["positive_class"], overview["solver"]) == ("Yes", "exact")
    assert overview["warning"] is None
    assert tuned.sql("SELECT value = max(value) OVER () FROM model_tuning WHERE is_chosen") == [
        (True,)
    ]
    ranked = [name for (name,) in tuned.sql("SELECT feature FROM model_importance")]
    assert (set(ranked[:3]), ranked[3:]) == ({"x", "y", "plan"}, ["noise"])


def test_a_model_is_stored_without_a_pickle(tuned):
    suffixes = {path.suffix for path in (tuned.folder / "data/artifacts/model/1").iterdir()}
    assert suffixes - {".spare"} == {".json", ".parquet", ".safetensors"}


def test_the_picture_shows_the_circle(tuned):
    assert tuned.sql("SELECT DISTINCT list_sort([x_name, y_name]) FROM model_boundary") == [
        (["x", "y"],)
    ]
    ring = (
        "SELECT DISTINCT prediction, decision > 0 FROM model_boundary WHERE sqrt(x_value ** 2 + "
        "y_value ** 2)"
    )
    assert tuned.sql(f"{ring} < 1") == [("No", False)]
    assert tuned.sql(f"{ring} BETWEEN 2 AND 2.3") == [("Yes", True)]


def test_the_reason_is_what_makes_a_row_leave(tuned):
    first = (
        "SELECT split_part(reasons, '; ', 1), x FROM predictions JOIN steps.sales ON entity = "
        "member_id"
    )
    trials = tuned.sql(f"{first} WHERE plan = 'trial' AND x * x + y * y < 0.5")
    assert {reason for reason, _ in trials} == {"plan is trial"}
    far = tuned.sql(f"{first} WHERE plan <> 'trial' AND abs(x) > 2 AND abs(y) < 0.5")
    assert [float(reason.removeprefix("x is ")) for reason, _ in far] == pytest.approx(
        [x for _, x in far], abs=0.006
    )


def test_row_order_threads_and_the_size_of_pieces_change_no_result(tuned, club, monkeypatch):
    monkeypatch.setattr(score, "ROWS_AT_ONCE", 211)
    club.settings |= {"threads": 1}
    club.train(members().sample(fraction=1, shuffle=True, seed=1), scoring={})
    for table in RESULTS:
        assert club.sql(f"FROM {table}") == tuned.sql(f"FROM {table}"), table


def test_a_worse_version_is_held_back_and_a_fair_one_is_promoted(club):
    def decision():
        return club.record("FROM history.model_promotions ORDER BY version")

    club.train(members(), scoring={"reasons": 0}, **UNTUNED)
    first_seen, scores = set(club.current().frame("seen")["key"]), club.sql("FROM predictions")

    club.train(members(), scoring={"reasons": 0}, **UNTUNED, features=["noise", "plan"])
    held = decision()
    assert (held["is_promoted"], club.current().manifest.version) == (False, 1)
    assert held["gain_low"] < held["value"] - held["incumbent_value"] < held["gain_high"] < 0
    assert held["mcnemar_p"] < 0.001
    assert club.sql("FROM predictions") == scores

    club.train(pl.concat([members(300, seed=1, first_id=900), members()]), **UNTUNED)
    assert (decision()["is_promoted"], club.current().manifest.version) == (True, 3)
    # Every row has stayed on its side, so all test rows are new to both.
    assert first_seen < set(club.current().frame("seen")["key"])
    assert decision()["compared_rows"] == club.record("FROM model_overview")["test_rows"]


def test_a_giveaway_is_named_and_the_model_without_it_is_promoted(club):
    table = members(500).with_columns(refund=pl.when(leaves="Yes").then(pl.col("x")))
    club.train(table, **UNTUNED)
    assert club.sql("SELECT feature FROM model_importance WHERE gives_target_away") == [("refund",)]
    assert '"refund" alone gives "leaves" away' in club.summary("model").warnings[-1]
    club.train(table, **UNTUNED, exclude="refund", kernel="linear")
    assert club.current().manifest.version == 2


def test_a_model_that_flags_nobody_says_so(club):
    club.train(members(150), **UNTUNED, threshold=0.999999)
    assert any("It flags none" in finding for finding in club.summary("model").findings)


def test_a_score_step_repeats_that_its_model_is_no_better_than_chance(club):
    table = members(400).with_columns(pl.col("leaves").shuffle(0), fee=20)
    club.train(table, scoring={"revenue": "fee"}, **UNTUNED, positive=False)
    (warning,) = club.summary("model").warnings
    assert "not significantly better than always giving the commonest class" in warning
    assert club.summary("scores").warnings == [f'The model "model" has a warning. {warning}']
    assert club.sql("SELECT max(abs(revenue_at_risk - 20 * score)) < 0.006 FROM predictions") == [
        (True,)
    ]
    assert club.record("FROM model_overview")["positive_class"] == "No"


@pytest.mark.parametrize(("noise", "words"), [(0, None), (0.5, "significantly worse than linear")])
def test_a_tie_with_a_baseline_is_no_warning_and_a_clear_loss_is(noise, words):
    truth, errors = np.random.default_rng(0).normal(size=(2, 300))
    model, *others = (
        Contender(name, True, {"test": Answers(truth, outputs)})
        for name, outputs in (
            ("svm", truth + noise * errors),
            ("mean", 0 * truth),
            ("linear", truth),
        )
    )
    warning = doubt(model, others, "rmse", beats_chance=beats(model, others[0], "rmse"))
    assert words in warning if words else warning is None


def test_the_latest_rows_test_and_a_birthday_is_no_time(club):
    days = pl.Series([date(2026, 1, 1) + timedelta(row // 50) for row in range(500)])
    club.train(members(500).with_columns(birth_date=days.shuffle(0), week=days), **UNTUNED)
    overview = club.record("FROM model_overview")
    assert overview["split_by"] == 'by time: the test rows have "week" from 2026-01-09'
    assert overview["test_rows"] == 100
    assert club.current().manifest.details["preparation"]["features"][-1]["name"] == "birth_date"


def test_a_small_table_with_a_rare_class_and_no_id_trains(club):
    table = members(200).drop("member_id")
    table = pl.concat([table.filter(leaves="No")[:60], table.filter(leaves="Yes")[:8]])
    club.train(table.vstack(table[:2].with_columns(leaves=None)), scoring={}, C=3)
    assert club.record("FROM model_overview")["split_by"].endswith("within each class")
    assert 'Left out 2 rows with no "leaves".' in club.summary("model").notes
    leavers = club.sql("SELECT entity FROM steps.scores ORDER BY score DESC LIMIT 4")
    assert all(60 < row <= 68 for (row,) in leavers)


@pytest.mark.parametrize("solver", ["exact", "nystroem"])
def test_several_classes_and_a_quantity_by_either_solver(club, solver, monkeypatch):
    monkeypatch.setattr(svm, "MOST_EXACT_ROWS", 100 if solver == "nystroem" else 1_000)
    radius = (pl.col("x") ** 2 + pl.col("y") ** 2).sqrt()
    ring = pl.when(radius < 0.8).then(0).when(radius < 1.5).then(1).otherwise(2)
    table = members(700).select("x", "y", ring=ring, cost=5_000 + 1_000 * radius)
    settings = {"scoring": {}, "features": ["x", "y"], "C": 27, "gamma": 1}

    club.train(table, target="ring", **settings)
    assert club.record("FROM model_overview")["solver"] == solver
    assert club.tested("accuracy")["model"] > 0.9 > 0.6 > club.tested("accuracy")["logistic"]
    assert club.sql("SELECT DISTINCT prediction, score > 1 / 3 FROM predictions ORDER BY 1") == [
        (name, True) for name in "012"
    ]

    club.train(table, target="cost", **settings)
    assert club.tested("r2")["model"] > 0.9 > 0.1 > club.tested("r2")["linear"]
    scores = np.array(club.sql("SELECT score FROM steps.scores ORDER BY entity"))[:, 0]
    assert np.median(np.abs(scores - table["cost"].to_numpy())) < 100


def test_a_linear_kernel_on_many_rows_is_solved_by_descent(club):
    table = members(600).with_columns(leaves=pl.col("x") > 2 * pl.col("y"))
    club.train(table, kernel="linear", C=3, solver="approximate")
    assert club.record("FROM model_overview")["solver"] == "linear"
    assert club.tested("roc_auc")["model"] > 0.99


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "leave"}, 'target: there is no column "leave". Did you mean "leaves"?'),
        ({"features": ["x", "leaves"]}, 'features: "leaves" is the target'),
        ({"metric": "rmse"}, 'metric: rmse does not suit "leaves"'),
        ({"split": "plan"}, 'split: "plan" should hold times'),
        ({"target": "member_id"}, "has 50 classes in 50 rows"),
    ],
)
def test_a_wrong_setting_is_named(club, settings, message):
    with pytest.raises(lf.LodeflowError) as refusal:
        club.train(members(50), **settings)
    assert message in str(refusal.value)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_stored_svm_predicts_as_scikit_learn_does(classes):
    points = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
    radius = np.hypot(points[:, 0], points[:, 1]).astype(float)
    truth = np.minimum(radius * 1.6, classes - 1).astype(int) if classes else radius
    recipe = Recipe("rbf", 2, 0.5, 3, 0, is_balanced=False, epsilon=0.1)
    fitted, _ = fit_exactly(points, truth, np.ones(300), recipe, classes)
    outputs = Model.from_arrays(fitted.arrays()).predict(points)
    expected = (SVC if classes else SVR)(C=2, gamma=0.5).fit(points, truth).predict(points)
    assert (outputs.argmax(axis=1) if classes else outputs) == pytest.approx(expected, abs=0.01)


def test_threads_change_no_approximate_model(monkeypatch):
    monkeypatch.setattr(approximate, "LANDMARKS", 50)
    monkeypatch.setattr(approximate, "LEAST_STEPS", 1)
    points = np.random.default_rng(0).normal(size=(9_000, 3)).astype(np.float32)
    truth = np.digitize(points[:, 0] * points[:, 1], [-0.3, 0.3])
    recipe, found = Recipe("rbf", 2, 0.5, 3, 0, is_balanced=True, epsilon=0.1), []
    for count in (1, 2):
        with threads.at_most(count):
            found.append(approximate.fit_approximately(points, truth, recipe, 3, 0).predict(points))
    assert (found[0] == found[1]).all()
    assert (found[0].argmax(axis=1) == truth).mean() > 0.8


def test_a_hard_margin_gets_every_training_row_right(club):
    club.train(members(150), C=float("inf"))
    assert '"C": "inf"' in club.record("FROM model_overview")["settings"]
    right = "FROM model_metrics WHERE (model, split, metric) = ('model', 'train', 'roc_auc')"
    assert club.record(right)["value"] == 1
    with pytest.raises(lf.LodeflowError, match="hard margin"):
        club.train(members(150), C="inf", kernel="linear")


def test_a_rare_class_reaches_the_validation_rows_of_a_split_in_time(club):
    table = members(60).with_row_index("day")
    is_left = ~splitting.by_hash(keys.text_keys(table["member_id"])).validation
    table = table.with_columns(leaves=pl.Series(is_left) & (pl.col("day") % 3 == 0))
    club.train(table, **UNTUNED, split="day")
    assert club.record("FROM model_overview")["test_rows"] == 12


def test_small_steps_do_without_the_large_libraries(tuned):
    script = f"""
import sys
from pathlib import Path
from lodeflow.config.kinds import STEP_KINDS
from lodeflow.steps.job import Job
from lodeflow.store.store import Store
store = Store(Path({str(tuned.folder / "data")!r}))
inputs = {{role: store.version(store.state().current[name])
          for role, name in [("input", "sales"), ("model", "model")]}}
for settings in [dict(kind="svm", target="leaves"), dict(kind="score", model="model"),
                 dict(kind="segments")]:
    Job("step", STEP_KINDS[settings["kind"]](input="sales", **settings), inputs).run()
print(*{{"sklearn", "pandas", "scipy.sparse", "scipy.special"}} & set(sys.modules))
"""
    # The first may compile, for which Numba imports more.
    runs = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    assert any(not imported.strip() for imported in runs)


def test_of_many_columns_those_that_matter_are_weighed(club, monkeypatch):
    monkeypatch.setattr("lodeflow.learning.explanation.MOST_WEIGHED", 3)
    club.train(members(), **UNTUNED)
    assert set(club.sql("SELECT feature FROM model_importance")) == {("x",), ("y",), ("plan",)}


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_rough_scores_are_near_the_exact_ones_even_far_out(kernel):
    points = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)
    recipe = Recipe(kernel, 10, 0.3, 3, 1, False, 0.1)
    model, _ = fit_exactly(points, points[:, :3].argmax(axis=1), np.ones(300), recipe, 3)
    points[::7] *= 1e4
    assert model.scores(points, roughly=True) == pytest.approx(model.scores(points), abs=1e-3)


def test_a_model_without_a_finite_metric_is_never_stored(club, monkeypatch):
    monkeypatch.setattr(svm, "load", lambda *_: lambda rows: np.full(len(rows), np.nan))
    with pytest.raises(lf.LodeflowError, match="no finite RMSE"):
        club.train(members(100), target="x", **UNTUNED)
    assert not list(club.folder.glob("data/artifacts/model/*"))


def test_a_slip_in_the_target_makes_no_third_class(club):
    table = members(200)
    club.train(table.with_columns(table["leaves"].clone().scatter(5, "Yse")), **UNTUNED)
    assert club.record("FROM model_overview")["positive_class"] == "Yes"
    assert 'Left out 1 row whose "leaves" is neither of its two classes: "Yse".' in (
        club.summary("model").notes
    )
    with pytest.raises(lf.LodeflowError, match='All the others have "Yes"'):
        club.train(table.with_columns(pl.col("leaves").replace("No", None)))


def test_the_positive_class_stays_when_it_becomes_the_commoner(club):
    for share in (0.47, 0.53):
        status = pl.when(pl.col("x").rank() <= share * 200).then(pl.lit("left"))
        club.train(members(200).with_columns(leaves=status.otherwise(pl.lit("stayed"))), **UNTUNED)
    assert club.sql("SELECT positive_class FROM history.model_overview") == [("left",)] * 2


def test_a_model_of_a_broken_export_does_not_replace_one_that_beat_chance(club):
    club.train(members(300), **UNTUNED)
    broken = members(300).with_columns(pl.col("leaves").shuffle(0))
    club.train(broken, **UNTUNED)
    held = club.record("FROM history.model_promotions ORDER BY version")
    assert (held["gain_high"] > 0, club.current().manifest.version) == (True, 1)
    assert "it beat chance on its test rows and this one does not" in held["reason"]
    club.train(broken, **UNTUNED, promote="always")
    assert club.current().manifest.version == 3


def test_earlier_settings_bring_back_their_model_and_the_run_says_so(club, capsys):
    for seed in (0, 1, 2):
        club.train(members(100), **UNTUNED, seed=seed)
    club.configure(
        {"model": {"kind": "svm", "input": "sales", "target": "leaves", "seed": 1} | UNTUNED},
        kind="table",
        columns=None,
    )
    print_report(Project(club.folder), club.update(), "", in_full=False)
    printed = capsys.readouterr().out
    assert club.current().manifest.version == 2
    assert ("current again without a contest" in printed, "It replaces" in printed) == (True, False)


def test_a_column_that_only_tells_customers_apart_is_no_giveaway(club):
    table = members(60).with_columns(pl.col("leaves").shuffle(0))
    club.train(pl.concat([table] * 6).with_columns(noise=pl.int_range(360) / 7), **UNTUNED)
    assert club.sql("SELECT feature FROM model_importance WHERE gives_target_away") == []
