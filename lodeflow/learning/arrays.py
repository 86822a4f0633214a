"""The arrays that models take and give."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lodeflow.arrays import Floats

Keys = NDArray[np.uint64]
Prepared = NDArray[np.float32]  # rows as a model reads them
Truth = NDArray[Any]  # the index of each row's class, or its value
# Gives a probability per row and class or, in regression, a value per row.
Predict = Callable[[Prepared], Floats]
