"""New arrays inside kernels.

For `np.empty` and `np.zeros` Numba compiles three functions for each type and number of axes, which
took a fifth of all compilation. These two write the same instructions straight into the kernel.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import DTypeLike, NDArray


def empty(shape: Any, dtype: DTypeLike) -> NDArray[Any]:
    return np.empty(shape, dtype)


def zeros(shape: Any, dtype: DTypeLike) -> NDArray[Any]:
    return np.zeros(shape, dtype)


def _typer(_context: Any) -> Callable[[Any, Any], Any]:
    def array_type(shape: Any, dtype: Any) -> Any:
        axes = len(shape) if isinstance(shape, types.BaseTuple) else 1
        return types.Array(dtype.dtype, axes, "C")

    return array_type


def _allocate(is_cleared: bool, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, shape = signature.return_type, signature.args[0]
    axes = [(values[0], shape)]
    if isinstance(shape, types.UniTuple | types.Tuple):
        axes = list(zip(cgutils.unpack_tuple(builder, values[0]), shape.types, strict=True))
    lengths = [context.cast(builder, *axis, types.intp) for axis in axes]
    steps = [context.get_constant(types.intp, np.dtype(str(kind.dtype)).itemsize)]
    for length in reversed(lengths):
        steps.insert(0, builder.mul(steps[0], length))
    size, *strides = steps

    memory = context.nrt.meminfo_alloc_aligned(builder, size, 32)
    data = context.nrt.meminfo_data(builder, memory)
    if is_cleared:
        cgutils.memset(builder, data, size, 0)
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(data, array.data.type)
    context.populate_array(
        array, data=data, shape=lengths, strides=strides, itemsize=strides[-1], meminfo=memory
    )
    return array._getvalue()


for _function in (empty, zeros):
    type_callable(_function)(_typer)
    lower_builtin(_function, types.Any, types.Any)(partial(_allocate, _function is zeros))
