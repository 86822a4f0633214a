"""The small tools that the miners' kernels share."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from lodeflow.arrays import Int32s, Ints
from lodeflow.compiling import inner

if TYPE_CHECKING:

    def popcount(word: np.uint64) -> int: ...
    def lowest_bit(word: np.uint64) -> np.uint64: ...
    def word_at(address: np.uint64) -> np.uint64: ...

else:

    @intrinsic
    def popcount(_context: Any, _word: Any) -> Any:
        return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])

    @intrinsic
    def lowest_bit(_context: Any, _word: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return builder.cttz(args[0], cgutils.false_bit)

        return types.uint64(types.uint64), emit

    @intrinsic
    def word_at(_context: Any, _address: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return builder.load(builder.inttoptr(args[0], args[0].type.as_pointer()), align=1)

        return types.uint64(types.uint64), emit


@inner
def sort(values: Int32s | Ints) -> None:
    """Shell's sort. Numba's own takes over a second to compile for each type."""
    gap = len(values)
    while gap > 1:
        gap = gap * 3 // 8 | 1
        for place in range(gap, len(values)):
            value, free = values[place], place
            while free >= gap and values[free - gap] > value:
                values[free] = values[free - gap]
                free -= gap
            values[free] = value
