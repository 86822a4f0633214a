import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_svmlight_files, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import MinMaxScaler

import lodeflow as lf
from lodeflow import progress, sharing, threads
from lodeflow.svm import smo
from tests.naive import svm as naive

pytestmark = pytest.mark.filterwarnings("error")

KERNELS = st.sampled_from(["linear", "poly", "rbf"])
XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]


def multipliers(model):
    signed = np.zeros(model.shape_fit_[0])
    signed[model.support_] = model.machine_.coefficients[0]
    if isinstance(model, lf.SVC):
        return np.abs(signed)
    return np.r_[signed.clip(0), (-signed).clip(0)]


def dual_of(model, points, targets, weights=1.0):
    kernel = naive.kernel_matrix(points, points, *model.machine_.kernel)
    costs = model.C * weights * np.ones(len(points))
    if isinstance(model, lf.SVC):
        return naive.Dual.of_classes(kernel, 2.0 * targets - 1, costs)
    return naive.Dual.of_values(kernel, targets, costs, model.epsilon)


def assert_optimal(model, dual, rounding=1e-8):
    alphas = multipliers(model)
    assert ((alphas >= 0) & (alphas <= dual.costs)).all()
    assert abs(alphas @ dual.signs) <= 1e-10 * alphas.sum()
    violation = max(dual.worst_pair(alphas)[2], 0)
    assert violation < model.tol + rounding
    assert model.kkt_violation_ == pytest.approx(violation, abs=rounding)
    assert model.dual_objective_ == pytest.approx(
        dual.objective(alphas), rel=10 * rounding, abs=rounding
    )


def draw_problem(table, is_regression, **parameters):
    points, random = table
    values = points[:, 0] + 0.3 * random.normal(size=len(points))
    weights = random.choice([0, 0.5, 1, 3], len(points))
    weights[[values.argmin(), values.argmax()]] = 1
    if is_regression:
        return lf.SVR(epsilon=random.choice([0, 0.1, 9]), **parameters), points, values, weights
    return lf.SVC(**parameters), points, values > np.median(values), weights


def noisy(rows, columns=6, **options):
    return make_classification(rows, columns, flip_y=0.1, random_state=0, **options)


@settings(max_examples=80)
@given(naive.tables(25), st.booleans(), KERNELS, st.sampled_from([0.1, 1, 5]))
def test_the_optimum_is_that_of_the_textbook(table, is_regression, kernel, cost):
    parameters = {"kernel": kernel, "C": cost, "gamma": 0.5, "coef0": 1, "tol": 1e-6}
    model, points, targets, weights = draw_problem(table, is_regression, **parameters)
    dual = dual_of(model.fit(points, targets, weights), points, targets, weights)
    assert_optimal(model, dual)
    assert model.dual_objective_ == pytest.approx(dual.objective(dual.solve()), abs=1e-4)
    misses = np.maximum(1 - (2.0 * targets - 1) * model.machine_.scores(points), 0)
    if is_regression:
        misses = np.maximum(np.abs(targets - model.predict(points)) - model.epsilon, 0)
    alphas = multipliers(model)
    primal = alphas @ dual.quadratic @ alphas / 2 + cost * weights @ misses
    assert model.duality_gap_ == pytest.approx(primal - dual.objective(alphas), abs=1e-8)
    assert model.duality_gap_ < 1e-3


@settings(max_examples=120)
@given(
    naive.tables(400),
    st.booleans(),
    KERNELS | st.just("sigmoid"),
    st.sampled_from([0.01, 1, 100, 1e4]),
    st.booleans(),
    st.sampled_from([np.array, sparse.csr_array]),
)
def test_many_blocks_meet_the_kkt_conditions(table, is_regression, kernel, cost, shrinking, form):
    parameters = {"kernel": kernel, "C": cost, "gamma": 0.5, "coef0": 1, "shrinking": shrinking}
    model, points, targets, weights = draw_problem(table, is_regression, **parameters)
    with pytest.MonkeyPatch.context() as patch:
        sizes = {"BLOCK": 128, "LARGEST_WHOLE": 128, "LARGEST_LAZY": 160, "ROWS_PER_BLOCK_ROW": 2}
        for name, size in (sizes | {"FEWEST_LAZY": 50, "FEWEST_FOR_SINGLE": 50}).items():
            patch.setattr(smo, name, size)
        model.fit(form(points), targets, weights)
    assert_optimal(model, dual_of(model, points, targets, weights), rounding=2e-5)


@pytest.mark.parametrize("extra", [[], [[1.5, 0.25]]])
def test_the_worked_hard_margin(extra):
    points = [[0, 1], [3, 4], [4, 9], [1, 0], *extra]
    model = lf.SVC(kernel="linear", C=np.inf).fit(points, [1, 1, 1] + [-1] * (1 + len(extra)))
    assert model.coef_[0] == pytest.approx([-1, 1])
    assert model.intercept_ == pytest.approx([0])
    assert model.margin_width_ == pytest.approx([2**0.5])
    assert model.support_.tolist() == [3, 0]
    assert model.dual_coef_[0] == pytest.approx([-1, 1])
    assert model.support_kind_.tolist() == [["on margin", "on margin"]]
    assert model.duality_gap_ == pytest.approx([0])


def test_rbf_separates_xor_and_a_line_does_not():
    assert lf.SVC(C=np.inf).fit(*XOR).score(*XOR) == 1
    assert lf.SVC(kernel="linear", C=1000).fit(*XOR).score(*XOR) <= 0.75


@pytest.mark.parametrize(
    ("kernel", "data"),
    [
        ("linear", XOR),
        ("linear", noisy(3000)),
        ("poly", noisy(1500, 4)),
        ("rbf", ([[0.0], [1.0], [1.0]], [0, 0, 1])),
    ],
)
def test_a_hard_margin_on_inseparable_data_is_an_error(kernel, data):
    with pytest.raises(lf.LodeflowError, match="not separable"):
        lf.SVC(kernel=kernel, C=np.inf).fit(*data)


def test_a_thin_hard_margin_is_found():
    points = np.random.default_rng(0).normal(size=(2000, 3))
    points[:, 0] += 1e-4 * np.sign(points[:, 0])
    model = lf.SVC(kernel="linear", C=np.inf).fit(points, points[:, 0] > 0)
    assert (np.sign(points[:, 0]) * model.decision_function(points)).min() > 0.999


def test_each_support_vector_is_placed():
    points, labels = noisy(300)
    model = lf.SVC().fit(points, labels)
    margins = ((2 * labels - 1) * model.decision_function(points))[model.support_]
    expected = np.select(
        [margins < 0, margins < 0.999], ["misclassified", "inside margin"], "on margin"
    )
    assert model.support_kind_[0].tolist() == expected.tolist()
    assert len(set(expected)) == 3


@pytest.mark.parametrize(
    ("parameters", "data"),
    [
        ({"kernel": "linear", "C": 100}, load_breast_cancer(return_X_y=True)),
        ({"kernel": "linear", "C": 1e6}, noisy(1500)),
        ({"C": 1e7, "gamma": 0.01}, noisy(1200, 4)),
        ({"C": 1e4}, (noisy(1500)[0].round(), noisy(1500)[1])),
        ({"gamma": 1}, (noisy(1200)[0] * [1e9, 1, 1, 1, 1, 1], noisy(1200)[1])),
    ],
    ids=["unscaled", "huge C", "flat kernel", "duplicates", "one huge column"],
)
def test_badly_conditioned_problems_are_solved(parameters, data):
    model = lf.SVC(**parameters).fit(*data)
    assert_optimal(model, dual_of(model, *data), rounding=2e-4)


@pytest.mark.parametrize(("cost", "columns"), [(1, 6), (300, 6), (10, 80)])
def test_single_precision_leaves_no_violation_behind(cost, columns):
    points, labels = noisy(1500, columns)
    points[:6] = 12 + 0.1 * points[:6]  # far out, where single precision errs most
    model = lf.SVC(C=cost, gamma=0.1 / columns, tol=1e-7).fit(points, labels)
    assert_optimal(model, dual_of(model, points, labels), rounding=1e-9)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_an_offset_changes_nothing(kernel, form):
    points, labels = noisy(1500)
    near, far = (lf.SVC(kernel=kernel, gamma=0.2).fit(form(points + by), labels) for by in (0, 1e8))
    assert np.abs(near.decision_function(points) - far.decision_function(points + 1e8)).max() < 0.01


def test_a_problem_beyond_double_precision_ends_with_a_warning():
    points, labels = noisy(400)
    with pytest.warns(ConvergenceWarning, match="limit of double precision"):
        assert lf.SVC(kernel="linear").fit(points * 1e9, labels).fit_status_ == 1


def test_max_iter_ends_the_fit_with_a_warning():
    with pytest.warns(ConvergenceWarning, match="max_iter=50"):
        assert lf.SVC(max_iter=50).fit(*noisy(1500)).n_iter_.tolist() == [50]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_thread_count_changes_nothing(classes, monkeypatch):
    points, labels = noisy(4000, 20, n_classes=classes, n_informative=5)

    def outcome(count):
        monkeypatch.setattr(sharing, "thread_count", lambda: count)
        model = lf.SVC().fit(points, labels)
        return model.dual_coef_.tobytes(), model.decision_function(points).tobytes()

    assert outcome(1) == outcome(5)


def test_fits_can_fill_the_pool():
    data = noisy(3000)
    fits = threads.pool().map(lambda _: lf.SVC().fit(*data), range(threads.thread_count() + 1))
    assert len({model.intercept_.item() for model in fits}) == 1


def test_progress_only_rises():
    heard = []

    class Recorder(progress.Listener):
        def advance(self, activity, done, total):
            heard.append(done / total)

    with progress.listening(Recorder()):
        lf.SVC().fit(*noisy(6000))
    assert heard == sorted(heard)
    assert heard[0] == 0 < heard[-2] < heard[-1] == 1


def test_ctrl_c_stops_a_fit_and_its_helpers():
    class Impatient(progress.Listener):
        def advance(self, activity, done, total):
            raise KeyboardInterrupt

    endless = noisy(150_000, n_classes=3, n_informative=4)
    with progress.listening(Impatient()), pytest.raises(KeyboardInterrupt):
        lf.SVC(C=1e4, gamma=5).fit(*endless)
    everyone = threading.Barrier(threads.thread_count(), timeout=60)
    assert len(list(threads.pool().map(lambda _: everyone.wait(), range(everyone.parties))))


@pytest.mark.parametrize(
    ("is_scaled", "cost", "gamma", "published"),
    [(False, 1, 0.25, 0.66925), (True, 1, 0.25, 0.9615), (True, 2, 2, 0.96875)],
)
def test_the_published_accuracies_on_svmguide1(public_data, is_scaled, cost, gamma, published):
    files = [public_data / f"labelled/svmguide1{part}.gz" for part in ("", ".t")]
    train, labels, test, truth = load_svmlight_files(files)
    train, test = train.toarray(), test.toarray()
    if is_scaled:
        train, test = map(MinMaxScaler((-1, 1)).fit(train).transform, (train, test))
    assert lf.SVC(C=cost, gamma=gamma).fit(train, labels).score(test, truth) == published
