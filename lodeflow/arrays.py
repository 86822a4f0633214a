"""Names for arrays, and what the kernels ask of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lodeflow.errors import InputError

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Int32s = NDArray[np.int32]
Words = NDArray[np.uint64]

LARGEST_VALUE = 1e140  # squared distances must not overflow


def refuse_unusable(values: Floats) -> None:
    if -LARGEST_VALUE < float(values.min()) <= float(values.max()) < LARGEST_VALUE:
        return
    if np.isnan(values).any():
        raise InputError("Input X contains NaN. Fill in the missing values, or drop their rows.")
    raise InputError(f"Input X contains infinity, or a value beyond {LARGEST_VALUE:.0e}.")


def for_kernels(values: Any, dtype: Any = np.float64) -> NDArray[Any]:
    """Numba would compile another copy of a kernel for a strided or read-only array."""
    return np.require(values, dtype, ["C", "W", "E"])
