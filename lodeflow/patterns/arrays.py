"""Names for the arrays that kernels take, and the one instruction that Numba lacks."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]

if TYPE_CHECKING:

    def popcount(word: np.uint64) -> int: ...

else:

    @intrinsic
    def popcount(_context: Any, _word: Any) -> Any:
        return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])
