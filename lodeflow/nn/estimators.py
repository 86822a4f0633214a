"""The nets as scikit-learn estimators. PyTorch is imported when one is fitted."""

# ruff: noqa: N803, N806
from collections.abc import Callable, Sequence
from copy import deepcopy
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lodeflow import importing
from lodeflow.config.nets import Cnn, Mlp
from lodeflow.errors import ConfigError, InputError
from lodeflow.nn.embedding import refuse_other_channels
from lodeflow.nn.extra import require
from lodeflow.nn.rows import Labelled, Rows, Task
from lodeflow.nn.shapes import layer_table

if TYPE_CHECKING:
    from lodeflow.nn.network import Network

LEAST_HELD_BACK, MOST_HELD_BACK = 30, 3000
MLP, CNN = Mlp.model_fields, Cnn.model_fields


class _Net(BaseEstimator):  # type: ignore[misc]
    """After `fit`: `network_`, `layers_`, `learning_curve_` and `recipe_`."""

    _settings: ClassVar[type[Mlp] | type[Cnn]]

    def fit(self, X: Any, y: Any, callback: Callable[[Self], object] | None = None) -> Self:
        """`callback` gets the estimator at each validation, able to predict as it stands."""
        require("torch", type(self).__name__)
        with importing.alone:
            from lodeflow.nn import loop, recipes

        def on_check(network: "Network") -> None:
            self.network_ = network
            if callback:
                callback(self)

        given = {name: getattr(self, name) for name in self._settings.model_fields}
        settings = self._settings.checked(**{name: _plain(given[name]) for name in given})
        folder = self.checkpoints and Path(self.checkpoints)
        session = loop.Session(settings.device, folder, on_check if callback else None)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        task = self._split(Labelled(*self._examples(X, y)), seed)
        if isinstance(settings, Cnn):
            trained = recipes.fit_images(task, settings, seed, session)
        else:
            trained = recipes.fit_table(task, settings, seed, session)
        if trained.checkpoint:
            trained.checkpoint.unlink(missing_ok=True)
        self.network_, self.recipe_ = trained.network, trained.recipe
        self.learning_curve_ = trained.curve
        self.layers_ = layer_table(trained.network.design.placed)
        return self

    def save_weights(self, path: str | PathLike[str]) -> None:
        """Write the weights as safetensors."""
        check_is_fitted(self, "network_")
        Path(path).write_bytes(self.network_.save())

    def _examples(self, X: Any, y: Any) -> tuple[Rows, NDArray[Any]]:
        raise NotImplementedError

    def _rows(self, X: Any) -> Rows:
        return Rows.of(validate_data(self, X, reset=False, dtype=np.float32))

    def _predicted(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self, "network_")
        with importing.alone:
            from lodeflow.nn import devices

        rows, home = self._rows(X), self.network_.device
        try:
            return self.network_.on(devices.device_to_score_on(self.device)).predict(rows)
        finally:
            self.network_.to(home)

    def _split(self, examples: Labelled, seed: int) -> Task:
        """Validation rows are spread evenly over the classes, and none is its class's first."""
        share, truth = self.validation_fraction, examples.truth
        if not (isinstance(share, int | float) and 0 <= share <= 0.5):
            raise ConfigError(f"validation_fraction: {share!r} is not between 0 and 0.5.")
        classes = len(getattr(self, "classes_", ()))
        order = np.random.default_rng(seed).permutation(len(truth))
        if classes:
            order = order[np.argsort(truth[order], kind="stable")]
            order = order[1:][np.diff(truth[order]) == 0]
        count = min(int(share * len(truth)), MOST_HELD_BACK, len(order))
        count *= count >= LEAST_HELD_BACK and self.early_stopping
        is_held = np.zeros(len(truth), bool)
        is_held[order[np.linspace(0, len(order), count, endpoint=False, dtype=int)]] = True
        training, validation = (examples.take(np.flatnonzero(side)) for side in (~is_held, is_held))
        return Task(training, validation, classes)


class _Classifier(ClassifierMixin, _Net):  # type: ignore[misc]
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of `classes_`."""
        return self._predicted(X)

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _numbered(self, y: Any) -> NDArray[np.intp]:
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class, and a classifier needs two or more.")
        return numbers


class _Perceptron(_Net):
    _settings = Mlp

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = MLP["hidden_layer_sizes"].default,
        activation: str = "relu",
        *,
        dropout: float = MLP["dropout"].default,
        epochs: int | None = None,
        batch_size: int | str = "auto",
        optimizer: str = "adam",
        learning_rate: float | None = None,
        momentum: float = MLP["momentum"].default,
        weight_decay: float | None = None,
        early_stopping: bool = True,
        patience: int | None = None,
        validation_fraction: float = 0.1,
        time_budget: float | None = None,
        checkpoints: str | PathLike[str] | None = None,
        device: str = "auto",
        random_state: Any = 0,
    ) -> None:
        _keep(self, locals())

    def _predicted(self, X: Any) -> NDArray[np.float64]:
        """In float64, so that a row's answer does not depend on the rows beside it."""
        check_is_fitted(self, "network_")
        return deepcopy(self.network_).cpu().double().predict(self._rows(X))


class MLPClassifier(_Classifier, _Perceptron):
    """A fully connected net with softmax and cross-entropy. It standardises its columns."""

    def _examples(self, X: Any, y: Any) -> tuple[Rows, NDArray[Any]]:
        X, y = validate_data(self, X, y, dtype=np.float32)
        return Rows.of(X), self._numbered(y)


class MLPRegressor(RegressorMixin, _Perceptron):  # type: ignore[misc]
    """A fully connected net with squared error. It standardises its columns and its target."""

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._predicted(X)

    def _examples(self, X: Any, y: Any) -> tuple[Rows, NDArray[Any]]:
        X, y = validate_data(self, X, y, dtype=np.float32, y_numeric=True)
        return Rows.of(X), y.astype(np.float64)


class CNNClassifier(_Classifier):
    """A convolutional net for images of shape (n, height, width[, channels])."""

    _settings = Cnn

    def __init__(
        self,
        architecture: str | Sequence[Any] = "small",
        *,
        image_size: int | None = None,
        augment: str | bool = "auto",
        pretrained: str | PathLike[str] | bool | None = None,
        fine_tune: bool = False,
        epochs: int | None = None,
        batch_size: int | str = "auto",
        optimizer: str = "adam",
        learning_rate: float | None = None,
        momentum: float = CNN["momentum"].default,
        weight_decay: float | None = None,
        early_stopping: bool = True,
        patience: int | None = None,
        validation_fraction: float = 0.1,
        time_budget: float | None = None,
        checkpoints: str | PathLike[str] | None = None,
        device: str = "auto",
        random_state: Any = 0,
    ) -> None:
        _keep(self, locals())

    def _examples(self, X: Any, y: Any) -> tuple[Rows, NDArray[Any]]:
        with importing.alone:
            from lodeflow.nn.pixels import checked_images

        rows, y = Rows.of(checked_images(X)), column_or_1d(y, warn=True)
        check_consistent_length(rows.places, y)
        if self.pretrained:
            refuse_other_channels(rows.shape[2])
        self.image_shape_ = rows.shape
        self._largest = float(np.abs(rows.read(slice(100))).max())
        return rows, self._numbered(y)

    def _rows(self, X: Any) -> Rows:
        with importing.alone:
            from lodeflow.nn.pixels import checked_images

        rows = Rows.of(checked_images(X))
        if rows.shape != self.image_shape_:
            raise InputError(f"The net reads images of {self.image_shape_}, not {rows.shape}.")
        largest = float(np.abs(rows.read(slice(100))).max())
        if (self._largest <= 1 and largest > 50) or (0 < largest <= 1 and self._largest > 50):
            raise InputError(
                f"The net learnt from values up to {self._largest:.3g}, and these go up to "
                f"{largest:.3g}. Scale them alike."
            )
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def _keep(estimator: _Net, arguments: dict[str, Any]) -> None:
    for name in arguments.keys() - {"self"}:
        setattr(estimator, name, arguments[name])


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return fspath(value) if isinstance(value, PathLike) else value
