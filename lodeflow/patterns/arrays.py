"""Names for the arrays that kernels take, and two things that Numba does not name."""

from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from lodeflow.compiling import compiled

F = TypeVar("F")
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]

if TYPE_CHECKING:

    def popcount(word: np.uint64) -> int: ...
    def helper(function: F) -> F: ...

else:
    # For small functions that allocate nothing. Counting references would cost more than they do.
    helper = compiled(_nrt=False)

    @intrinsic
    def popcount(_context: Any, _word: Any) -> Any:
        return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])
