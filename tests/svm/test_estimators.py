import numpy as np
import pytest
from safetensors.numpy import load, save
from scipy import sparse
from scipy.special import expit
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

import lodeflow as lf
from lodeflow.svm import fitting
from lodeflow.svm.calibration import couple, fit_sigmoid
from lodeflow.svm.machine import Machine
from tests.cluster.test_estimators import failures

KERNELS = ["linear", "poly", "rbf", "precomputed", rbf_kernel]


def classes_of(classes, rows=150, columns=6):
    return make_classification(rows, columns, n_informative=4, n_classes=classes, random_state=1)


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_the_checks_that_scikit_learns_own_pass(name):
    ours, theirs = getattr(lf, name)(), getattr(svm, name)()
    assert theirs.get_params().keys() <= ours.get_params().keys()
    excused = failures(theirs)
    assert {name: why for name, why in failures(ours).items() if name not in excused} == {}


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_attributes_and_outputs_are_scikit_learns(classes, kernel, form):
    points, labels = classes_of(classes or 2)
    points = rbf_kernel(points) if kernel == "precomputed" else form(points)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(labels))
    name, options = "SVC", {"class_weight": "balanced", "decision_function_shape": "ovo"}
    targets = np.array(list("dbca"))[labels]
    if not classes:
        name, options, targets = "SVR", {}, labels + weights
    ours, theirs = (
        getattr(library, name)(kernel=kernel, tol=1e-7, **options).fit(points, targets, weights)
        for library in (lf, svm)
    )
    attributes = ["support_", "n_support_", "dual_coef_", "intercept_", "support_vectors_"]
    for attribute in [*attributes, "shape_fit_", *["coef_"] * (kernel == "linear")]:
        got, expected = getattr(ours, attribute), getattr(theirs, attribute)
        assert sparse.issparse(got) == sparse.issparse(expected)
        np.testing.assert_allclose(dense(got), dense(expected), atol=5e-3, err_msg=attribute)
    if not classes:
        np.testing.assert_allclose(ours.predict(points), theirs.predict(points), atol=1e-3)
        return
    assert (ours.predict(points) == theirs.predict(points)).all()
    for shape in ("ovo", "ovr"):
        ours.decision_function_shape = theirs.decision_function_shape = shape
        values = ours.decision_function(points), theirs.decision_function(points)
        np.testing.assert_allclose(*values, atol=1e-3)


@pytest.mark.parametrize(
    "parameters", [{}, {"kernel": "linear"}, {"kernel": "linear", "C": 1e4}, {"C": np.inf}], ids=str
)
@pytest.mark.parametrize("zeros", [0, 300])
def test_many_small_pairs_come_out_as_they_do_one_by_one(parameters, zeros, monkeypatch):
    points, labels = classes_of(8, 300)
    points, weights = np.c_[points, np.zeros((300, zeros))], labels != 2
    batched = lf.SVC(**parameters).fit(points, labels, weights)
    monkeypatch.setattr(fitting, "FEWEST_TO_BATCH", np.inf)
    alone = lf.SVC(**parameters).fit(points, labels, weights)
    for name in ("dual_coef_", "intercept_", "n_iter_", "duality_gap_", "kkt_violation_"):
        np.testing.assert_allclose(getattr(batched, name), getattr(alone, name), atol=1e-6)
    assert (batched.support_kind_ == alone.support_kind_).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_points_a_hair_from_the_boundary_fall_on_their_side(classes):
    points, labels = classes_of(classes, 1500)
    model = lf.SVC(break_ties=False, decision_function_shape="ovo").fit(points, labels)

    def exact(rows):
        values = model.decision_function(rows)
        if classes == 2:
            return (values >= 0).astype(int)
        winners = np.where(values > 0, [0, 0, 1], [1, 2, 2])
        return (winners[:, :, None] == range(3)).sum(axis=1).argmax(axis=1)

    left, right = points[exact(points) == 0][:400], points[exact(points) == 1][:400]
    for _ in range(32):
        middle = (left + right) / 2
        is_left = (exact(middle) == 0)[:, None]
        left, right = np.where(is_left, middle, left), np.where(is_left, right, middle)
    tested = np.r_[left, right, points, points * 1e30]
    assert (model.predict(tested) == exact(tested)).all()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("kernel", KERNELS[:4])
def test_a_machine_survives_as_arrays(kernel, form):
    points, labels = classes_of(3)
    points = rbf_kernel(points) if kernel == "precomputed" else form(points)
    model = lf.SVC(kernel=kernel, probability=True).fit(points, labels)
    machine = Machine.from_arrays(load(save(model.machine_.arrays())))
    assert (machine.scores(points) == model.decision_function(points)).all()
    assert (machine.probabilities(points) == model.predict_proba(points)).all()
    assert (machine.scores(points[7:8]) == machine.scores(points)[7]).all()


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_close_to_the_true_ones(classes):
    random = np.random.default_rng(0)
    points = random.normal(size=(4000, classes))
    truth = np.exp(2 * points) / np.exp(2 * points).sum(axis=1, keepdims=True)
    labels = (random.random((4000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    model = lf.SVC(gamma=0.05, probability=True).fit(points[:1000], labels[:1000])
    estimates = model.predict_proba(points[1000:])
    assert np.allclose(estimates.sum(axis=1), 1)
    assert (
        log_loss(labels[1000:], estimates) < log_loss(labels[1000:], truth[1000:]) + 0.01 * classes
    )
    assert not hasattr(lf.SVC(), "predict_proba")


def test_a_sigmoid_is_recovered():
    random = np.random.default_rng(0)
    scores = random.normal(size=20_000)
    line = fit_sigmoid(scores, random.random(20_000) < expit(2 * scores - 1))
    assert line == pytest.approx((2, -1), abs=0.1)


def test_consistent_pairs_couple_exactly():
    assert couple(np.array([[5 / 8, 5 / 7, 3 / 5]]), 3)[0] == pytest.approx([0.5, 0.3, 0.2])


def test_a_class_without_weight_is_never_predicted():
    points, labels = classes_of(3)
    model = lf.SVC(probability=True).fit(points, labels, sample_weight=labels != 1)
    without = lf.SVC(gamma=model.machine_.kernel.gamma).fit(
        points[labels != 1], labels[labels != 1]
    )
    assert (model.predict(points) == without.predict(points)).all()
    assert model.predict_proba(points)[:, 1].max() < 0.05


def far_apart_fault():
    """Every diagonal block is a kernel, and the whole is not."""
    return np.kron([[1, 2], [2, 1]], rbf_kernel(classes_of(2, 1024)[0]))


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda: np.array([[1, 2], [2, 1]]), "negative eigenvalue"),
        (lambda: np.array([[1, 0.5], [0, 1]]), "not symmetric"),
        (lambda: euclidean_distances(classes_of(2)[0]), "negative eigenvalue"),
        (far_apart_fault, "negative eigenvalue"),
    ],
)
def test_a_matrix_that_is_no_kernel_is_refused(make, fault):
    matrix = make()
    with pytest.raises(lf.LodeflowError, match=f"{fault}.*Mercer"):
        lf.SVC(kernel="precomputed").fit(matrix, np.arange(len(matrix)) % 2)


def test_a_singular_kernel_rounded_to_single_precision_is_accepted():
    points, labels = classes_of(2, 1200)
    matrix = points.astype(np.float32) @ points.T.astype(np.float32)
    expected = lf.SVC(kernel="linear").fit(points, labels).dual_objective_
    assert lf.SVC(kernel="precomputed").fit(matrix, labels).dual_objective_ == pytest.approx(
        expected, rel=1e-4
    )


def test_an_overflowing_kernel_is_an_error():
    with pytest.raises(lf.LodeflowError, match="needs scaling"):
        lf.SVC(kernel="poly", gamma=1, degree=9).fit([[1e30], [-1e30], [0]], [0, 1, 0])


def test_large_and_small_pairs_come_out_as_they_do_one_by_one(monkeypatch):
    points, labels = classes_of(5, 500)
    labels[:280] = 3
    mixed = lf.SVC().fit(points, labels)
    monkeypatch.setattr(fitting, "FEWEST_TO_BATCH", np.inf)
    alone = lf.SVC().fit(points, labels)
    np.testing.assert_allclose(mixed.dual_coef_, alone.dual_coef_, atol=1e-6)
