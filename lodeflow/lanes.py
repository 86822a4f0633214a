"""Many floats at a time, for kernels. LLVM maps them to whatever vectors the processor has.

Numba's own vectoriser keeps sums in memory, and its set-up costs more than a leaf of a tree does.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
LINE_BYTES = 64
RUN_BYTES = 256  # eight sums under way at once keep a processor's multipliers busy
WORD = 64  # rows are picked by the bits of a word, which takes no branch for those passed over


class LanesType(types.Type):
    width = WIDTH

    def __init__(self, dtype: Any, width: int = WIDTH) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype})" if width == WIDTH else f"Lanes({dtype} x {width})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))  # type: ignore[no-untyped-call]


def _address(
    context: Any, builder: Any, kind: Any, array: Any, offset: Any, width: int = WIDTH
) -> Any:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(start, context.get_value_type(LanesType(kind.dtype, width)).as_pointer())


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: LanesType) -> Any:
    if kind == lanes:
        return value
    if isinstance(kind, LanesType):
        return builder.fpext(value, context.get_value_type(lanes))
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    scalar = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), lanes.width)(None))


def _lanewise(emit: Callable[..., Any], *kinds: Any, result: Any = None) -> Any:
    """The signature and code of an operation in which a number stands for itself in every lane."""
    lanes = next(kind for kind in kinds if isinstance(kind, LanesType))

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pairs = zip(values, kinds, strict=True)
        return emit(builder, *(_spread(context, builder, *pair, lanes) for pair in pairs))

    return (result or lanes)(*kinds), generate


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        kind = ir.FunctionType(vector, [vector] * len(values))
        full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), values)

    return emit


def _select(builder: Any, left: Any, right: Any, then: Any, otherwise: Any, test: str = "<") -> Any:
    return builder.select(builder.fcmp_ordered(test, left, right), then, otherwise)


def _load(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return LanesType(array.dtype)(array, types.intp), generate


def _store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        place = _address(context, builder, array, values[0], values[1], lanes.width)
        builder.store(values[2], place, align=1)

    return types.void(array, types.intp, LanesType(array.dtype, lanes.width)), generate


def _loader(size: int) -> Any:
    def typer(_: Any, array: Any, offset: Any) -> Any:
        lanes = LanesType(array.dtype, size * 8 // array.dtype.bitwidth)

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            place = _address(context, builder, array, values[0], values[1], lanes.width)
            return builder.load(place, align=1)

        return lanes(array, types.intp), generate

    return intrinsic(typer)


def _width_of(_: Any, lanes: Any) -> Any:
    return types.intp(lanes), lambda context, *_: context.get_constant(types.intp, lanes.width)


def _folded(combine: Callable[..., Any]) -> Any:
    """All the lanes made into one number, by combining halves."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vector, word = values[0], ir.IntType(32)
        while (half := vector.type.count // 2) > 0:
            picks = (ir.VectorType(word, half)(list(range(at, at + half))) for at in (0, half))
            vector = combine(builder, *(builder.shuffle_vector(vector, vector, p) for p in picks))
        return builder.extract_element(vector, word(0))

    return intrinsic(lambda _, lanes: (lanes.dtype(lanes), generate))


def _power_of_two(builder: Any, exponents: Any) -> Any:
    """A polynomial for the fraction, with the whole part added to the bits of its exponent."""
    floats = exponents.type
    is_single = floats.element == ir.FloatType()
    size, mantissa, degree, floor = (32, 23, 5, -64) if is_single else (64, 52, 10, -512)
    integers = ir.VectorType(ir.IntType(size), floats.count)

    def each(number: float, kind: Any = floats) -> Any:
        return kind([number] * kind.count)

    # Far above the smallest float, so that no product with it is denormal, which is slow.
    exponents = _select(builder, each(floor), exponents, exponents, each(floor))
    rounder = each(1.5 * 2**mantissa)
    rounded = builder.fadd(exponents, rounder)
    fraction = builder.fsub(exponents, builder.fsub(rounded, rounder))
    nodes = np.polynomial.chebyshev.chebpts1(8 * degree) / 2
    slopes = np.expm1(nodes * math.log(2)) / nodes
    coefficients = np.polyfit(nodes, slopes, degree - 1).tolist()
    power = each(coefficients[0])
    for coefficient in (*coefficients[1:], 1.0):
        power = _llvm("fmuladd")(builder, power, fraction, each(coefficient))
    whole = builder.shl(builder.bitcast(rounded, integers), each(mantissa, integers))
    return builder.bitcast(builder.add(builder.bitcast(power, integers), whole), floats)


def _prefetch(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        start, word = _address(context, builder, array, *values), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(start, cgutils.voidptr_t), *map(word, (0, 3, 1))])

    return types.void(array, types.intp), generate


def _filled(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], number, LanesType(number))

    return LanesType(number)(number), generate


def _load_across(_: Any, table: Any, rows: Any, place: Any, column: Any) -> Any:
    lanes, word = LanesType(table.dtype), ir.IntType(32)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def shuffle(left: Any, right: Any, picks: Any) -> Any:
            picks = list(picks)
            return builder.shuffle_vector(left, right, ir.VectorType(word, len(picks))(picks))

        def weave(left: Any, right: Any, *picks: int) -> Any:
            return shuffle(left, right, (at + pick for at in range(0, WIDTH, 4) for pick in picks))

        cells = context.make_array(table)(context, builder, values[0])
        listed = builder.gep(
            context.make_array(rows)(context, builder, values[1]).data, [values[2]]
        )
        width, quad = builder.extract_value(cells.shape, 1), context.get_value_type(table.dtype)
        quads = []
        for lane in range(WIDTH):
            row = builder.load(builder.gep(listed, [word(lane)]))
            start = builder.gep(cells.data, [builder.add(builder.mul(row, width), values[3])])
            pointer = builder.bitcast(start, ir.VectorType(quad, 4).as_pointer())
            quads.append(builder.load(pointer, align=1))
        # Four 4 x 4 transpositions side by side, which processors do without crossing registers.
        halves = [shuffle(quads[n], quads[n + 4], range(8)) for n in (0, 1, 2, 3, 8, 9, 10, 11)]
        whole = [shuffle(halves[n], halves[n + 4], range(WIDTH)) for n in range(4)]
        columns = []
        for at in (0, 2):
            pairs = [weave(*whole[n : n + 2], at, at + 16, at + 1, at + 17) for n in (0, 2)]
            columns += [weave(*pairs, 0, 1, 16, 17), weave(*pairs, 2, 3, 18, 19)]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(lanes, 4)(table, rows, types.intp, types.intp), generate


def _at_most(_: Any, left: Any, right: Any) -> Any:
    def emit(builder: Any, *values: Any) -> Any:
        bits = builder.bitcast(
            builder.fcmp_ordered("<=", *values), ir.IntType(values[0].type.count)
        )
        return builder.zext(bits, ir.IntType(64))

    return _lanewise(emit, left, right, result=types.int64)


def _lane_of(_: Any, lanes: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return lanes.dtype(lanes, types.intp), generate


def _first_lane(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    emit = getattr(ir.IRBuilder, instruction)

    def result(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, LanesType)), None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(emit, *signature.args)[1](context, builder, signature, values)

    type_callable(symbol)(lambda _: result)
    lower_builtin(symbol, LanesType, types.Any)(generate)
    lower_builtin(symbol, types.Number, LanesType)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

# Offsets count elements of the flattened array, which must reach a whole WIDTH past them.
load: Any = intrinsic(_load)
# As many as fill LINE_BYTES or RUN_BYTES, so that one kernel suits both sizes of float.
load_line: Any = _loader(LINE_BYTES)
load_run: Any = _loader(RUN_BYTES)
# Four columns, from `column` on, of the table's rows `rows[place : place + WIDTH]`.
load_across: Any = intrinsic(_load_across)
prefetch: Any = intrinsic(_prefetch)
store: Any = intrinsic(_store)
filled: Any = intrinsic(_filled)
# A number in every lane of the type of some other lanes.
like: Any = intrinsic(lambda _, lanes, number: _lanewise(lambda _, __, each: each, lanes, number))
width_of: Any = intrinsic(_width_of)
largest: Any = _folded(lambda builder, left, right: _select(builder, left, right, right, left))
total: Any = _folded(ir.IRBuilder.fadd)
lane_of: Any = intrinsic(_lane_of)
# A bit for each lane in which `left <= right`, and the lowest lane among such bits.
at_most: Any = intrinsic(_at_most)
first_lane: Any = intrinsic(_first_lane)
root: Any = intrinsic(lambda _, squares: _lanewise(_llvm("sqrt"), squares))
# For exponents up to 64, within 3e-7 in single precision and 1e-15 in double.
power_of_two: Any = intrinsic(lambda _, exponents: _lanewise(_power_of_two, exponents))
multiply_add: Any = intrinsic(
    lambda _, left, right, plus: _lanewise(_llvm("fmuladd"), left, right, plus)
)
if_at_most: Any = intrinsic(
    lambda _, left, right, then, otherwise: _lanewise(
        partial(_select, test="<="), left, right, then, otherwise
    )
)
if_less: Any = intrinsic(
    lambda _, left, right, then, otherwise: _lanewise(_select, left, right, then, otherwise)
)
