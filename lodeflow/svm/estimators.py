"""The support vector machines as estimators, with scikit-learn's parameters and attributes."""

# ruff: noqa: N803, N806
import math
import sys
import warnings
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils._param_validation import StrOptions, validate_parameter_constraints
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from lodeflow import progress
from lodeflow.arrays import Floats, Ints, for_kernels, refuse_unusable
from lodeflow.errors import ConfigError, InputError
from lodeflow.svm import fitting
from lodeflow.svm.machine import UNCALIBRATED
from lodeflow.svm.points import Points, as_points
from lodeflow.svm.precomputed import Table, refuse_non_kernel
from lodeflow.svm.problem import Gram, Problem, Settings
from lodeflow.svm.space import Kernel

__all__ = ["SVC", "SVR"]


class _Printer(progress.Listener):
    def __init__(self) -> None:
        self._last = ""

    def advance(self, activity: str, done: int, total: int) -> None:
        if (line := f"{activity}: {100 * done // total}%") != self._last:
            print(line, file=sys.stderr)
            self._last = line


class _SupportVectorMachine(BaseEstimator):  # type: ignore[misc]
    """What classification and regression share."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    @property
    def coef_(self) -> Points:
        """The weights of the features, for the linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        if sparse.issparse(self.support_vectors_):
            return self.machine_.normals.copy()
        weights = self.machine_.normals.view()
        weights.flags.writeable = False
        return weights

    def _check(self, X: Any, y: Any) -> tuple[Points, Any]:
        validate_parameter_constraints(self._parameter_constraints, vars(self), type(self).__name__)
        if sparse.issparse(X) and self.kernel == "precomputed":
            raise TypeError("Sparse precomputed kernels are not supported.")
        if callable(self.kernel):
            check_consistent_length(X, y)
            self._training_points = X
            return self._call_kernel(X), column_or_1d(y, warn=True)
        # scikit-learn's look at plain arrays takes as long as fitting small ones.
        if _is_plain(X, 2) and _is_plain(y, 1) and len(X) == len(y) and np.isfinite(y).all():
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = X.shape[1]
        else:
            X, y = validate_data(self, X, y, accept_sparse="csr", ensure_all_finite=False)
        return _usable(X), y

    def _check_new(self, X: Any) -> Points:
        if "machine_" not in vars(self):
            check_is_fitted(self, "machine_")
        if callable(self.kernel):
            return self._call_kernel(X)
        is_known = _is_plain(X, 2) and X.shape[1] == self.n_features_in_
        if not is_known or "feature_names_in_" in vars(self):
            formats = "csr" if self.kernel != "precomputed" else False
            X = validate_data(self, X, reset=False, accept_sparse=formats, ensure_all_finite=False)
        return _usable(X)

    def _call_kernel(self, X: Any) -> Floats:
        matrix = check_array(self.kernel(X, self._training_points), accept_sparse="csr")
        return np.asarray(_usable(matrix.toarray() if sparse.issparse(matrix) else matrix))

    def _costs(self, weights: Floats) -> Floats:
        if not (weights > 0).any():
            raise InputError(
                "Every sample has a zero or negative weight, so there is nothing to fit."
            )
        return np.multiply(self.C, weights, where=weights > 0, out=np.zeros(len(weights)))

    def _gram(self, points: Points) -> tuple[Kernel, Gram]:
        if callable(self.kernel) or self.kernel == "precomputed":
            if points.shape[0] != points.shape[1]:
                rows, columns = points.shape
                raise InputError(
                    f"Precomputed matrix must be a square matrix. Input is a {rows}x{columns} "
                    "matrix."
                )
            refuse_non_kernel(points)
            return Kernel("precomputed", 0.0, 0.0, 0), Table(for_kernels(points))
        self._gamma = _gamma(self.gamma, points) if self.kernel != "linear" else 0.0
        kernel = Kernel(self.kernel, self._gamma, float(self.coef0), int(self.degree))
        return kernel, fitting.space_of(kernel, points)

    def _settings(self, rows: int) -> Settings:
        limit = Settings.usual(rows).most_steps if self.max_iter < 0 else self.max_iter
        return Settings(float(self.tol), bool(self.shrinking), int(limit), self.cache_size * 2**20)

    def _listening(self) -> AbstractContextManager[None]:
        return progress.listening(_Printer()) if self.verbose else nullcontext()

    def _adopt(
        self, points: Points, kernel: Kernel, gram: Gram, fit: fitting.Fit, sigmoids: Floats
    ) -> None:
        """Set the fitted attributes."""
        solutions, is_table = fit.solutions, kernel.name == "precomputed"
        given = self._training_points if callable(self.kernel) else points
        self.shape_fit_ = getattr(given, "shape", points.shape[:1])
        self.support_, self.n_support_ = fit.support.astype(np.int32), fit.counts.astype(np.int32)
        self.support_vectors_ = np.empty((0, 0)) if is_table else points[fit.support]
        vectors = fit.support if is_table else self.support_vectors_
        self.machine_ = fit.machine(kernel, gram, vectors, sigmoids)
        coefficients, self.intercept_ = self.machine_.coefficients, self.machine_.intercepts
        self.dual_coef_ = (
            sparse.csr_array(coefficients) if sparse.issparse(points) else coefficients
        )
        self.kkt_violation_ = np.array([solution.violation for solution in solutions])
        self.dual_objective_ = np.array([solution.objective for solution in solutions])
        self.duality_gap_ = np.array([solution.duality_gap for solution in solutions])
        self.fit_status_ = int(fit.violation >= self.tol)
        if self.fit_status_:
            limit = self._settings(points.shape[0]).most_steps
            is_cut = any(solution.steps >= limit for solution in solutions)
            cause = f"max_iter={limit}" if is_cut else "at the limit of double precision"
            warnings.warn(
                f"Solver terminated early ({cause}), with a KKT violation of "
                f"{fit.violation:.3g}. Scale the features, or lower C.",
                ConvergenceWarning,
                stacklevel=3,
            )


class SVC(ClassifierMixin, _SupportVectorMachine):  # type: ignore[misc]
    """A support vector classifier. `C=float("inf")` asks for a hard margin.

    Beyond scikit-learn's attributes it has, for each pair of classes, `margin_width_`,
    `kkt_violation_`, `dual_objective_` and `duality_gap_`; and also `support_kind_` and `machine_`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = svm.SVC._parameter_constraints | {
        "probability": ["boolean", StrOptions({"deprecated"})]
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self.C, self.tol, self.max_iter, self.shrinking = C, tol, max_iter, shrinking
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.cache_size, self.verbose, self.class_weight = cache_size, verbose, class_weight
        self.probability, self.random_state = probability, random_state
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        points, y = self._check(X, y)
        labels, weights = self._encode(y), _weights(sample_weight, points)
        costs = self._costs(weights.clip(0) * self.class_weight_[labels])
        if np.ptp(labels[costs > 0]) == 0:
            raise InputError("All samples with positive weights belong to the same class.")
        kernel, gram = self._gram(points)
        problems = fitting.pair_problems(labels, len(self.classes_), costs)
        settings, sigmoids = self._settings(len(labels)), UNCALIBRATED
        with self._listening():
            solutions = fitting.solve_all(gram, problems, settings)
            if self._is_calibrated():
                random = check_random_state(self.random_state or 0)
                sigmoids = fitting.calibrate(gram, problems, settings, weights, random)
        fit = fitting.gather(problems, solutions, labels, len(self.classes_))
        self.n_iter_ = np.array([solution.steps for solution in solutions], np.int32)
        self.margin_width_ = np.array([fitting.margin_width(each) for each in solutions])
        is_inside = fit.is_bounded & (fit.margins < 1 - self.tol)
        self._kinds = (fit.coefficients != 0) * (1 + is_inside * (1 + (fit.margins < 0))).astype(
            np.int8
        )
        self._adopt(points, kernel, gram, fit, sigmoids)
        return self

    @property
    def support_kind_(self) -> Any:
        """Where each vector lies, shaped as `dual_coef_`, and blank where its coefficient is 0."""
        check_is_fitted(self)
        return np.array(["", "on margin", "inside margin", "misclassified"])[self._kinds]

    def decision_function(self, X: Any) -> Floats:
        points = self._check_new(X)
        if self.decision_function_shape == "ovo" and len(self.classes_) > 2:
            return self.machine_.decide(points)
        return self.machine_.scores(points)

    def predict(self, X: Any) -> Any:
        points = self._check_new(X)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ConfigError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and len(self.classes_) > 2:
            return self.classes_[self.machine_.scores(points).argmax(axis=1)]
        return self.classes_[self.machine_.vote(points)]

    def _is_calibrated(self) -> bool:
        return bool(self.probability) and self.probability != "deprecated"

    def _has_probabilities(self) -> bool:
        if not self._is_calibrated():
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        points = self._check_new(X)
        if not len(self.machine_.sigmoids):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self.machine_.probabilities(points)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        return np.asarray(np.log(self.predict_proba(X)))

    def _encode(self, y: Any) -> Ints:
        """Set the classes and their weights, and number the labels."""
        if y.dtype.kind not in "biuU":
            check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("The number of classes has to be greater than one; got 1 class")
        self.classes_, self.class_weight_ = classes, np.ones(len(classes))
        if self.class_weight is not None:
            self.class_weight_ = compute_class_weight(self.class_weight, classes=classes, y=y)
        return labels


class SVR(RegressorMixin, _SupportVectorMachine):  # type: ignore[misc]
    """Epsilon-insensitive support vector regression.

    Beyond scikit-learn's attributes it has `kkt_violation_`, `dual_objective_`, `duality_gap_`,
    `support_kind_` and `machine_`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = svm.SVR._parameter_constraints

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
    ) -> None:
        self.C, self.tol, self.max_iter, self.shrinking = C, tol, max_iter, shrinking
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.cache_size, self.verbose, self.epsilon = cache_size, verbose, epsilon

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        points, y = self._check(X, y)
        values = y.astype(np.float64)
        if not np.isfinite(values).all():
            raise InputError("Input y contains NaN or infinity.")
        costs = self._costs(_weights(sample_weight, points))
        kernel, gram = self._gram(points)
        problems: list[Problem] = [fitting.regression_problem(values, costs, float(self.epsilon))]
        with self._listening():
            solutions = fitting.solve_all(gram, problems, self._settings(len(values)))
        fit = fitting.gather(problems, solutions, np.zeros(len(values), np.int64), 1)
        self.n_iter_, self._is_bounded = solutions[0].steps, fit.is_bounded
        self._adopt(points, kernel, gram, fit, UNCALIBRATED)
        return self

    @property
    def support_kind_(self) -> Any:
        """Where each vector lies, shaped as `dual_coef_`."""
        check_is_fitted(self)
        return np.where(self._is_bounded, "outside tube", "on tube")

    def predict(self, X: Any) -> Floats:
        points = self._check_new(X)
        return self.machine_.scores(points)


def _is_plain(array: Any, dimensions: int) -> bool:
    is_array = type(array) is np.ndarray and array.ndim == dimensions
    return is_array and array.size > 0 and array.dtype.kind in "biuf"


def _usable(X: Any) -> Points:
    points = as_points(X)
    if (values := points.data if sparse.issparse(points) else points).size:
        refuse_unusable(values)
    return points


def _weights(sample_weight: Any, points: Points) -> Floats:
    if sample_weight is None:
        return np.ones(points.shape[0])
    return np.asarray(_check_sample_weight(sample_weight, points, dtype=np.float64))


def _gamma(gamma: str | float, points: Points) -> float:
    if not isinstance(gamma, str):
        return float(gamma)
    if gamma == "auto":
        return float(1 / points.shape[1])
    if sparse.issparse(points):
        cells = math.prod(points.shape)
        mean = points.data.sum() / cells
        variance = (np.square(points.data - mean).sum() + (cells - points.nnz) * mean**2) / cells
    else:
        variance = points.var()
    return float(1 / (points.shape[1] * variance)) if variance else 1.0
