"""`LANES` floats as one numba value, so that kernels use SIMD without relying on the optimiser.

LLVM maps the vector to whatever registers the CPU has. `+ - * /` work lane by lane, and a scalar
stands for itself in every lane. Every operation has a fixed order, so results never depend on
where a spectrum sits in memory. All of this is callable inside kernels only.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import binding, ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils, config

# Two of the processor's registers: one would leave it waiting, and four would not fit among the rest.
LANES = 16 if "+avx512f" in (config.CPU_FEATURES or binding.get_host_cpu_features().flatten()) else 8

Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


class _LanesModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _LanesType()
extending.register_model(_LanesType)(_LanesModel)


def _constant(value: float) -> Any:
    return ir.Constant(_VECTOR, [value] * LANES)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(_INDICES, order))


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, vectors)


def _lane_by_lane(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator that hands `emit` its arguments as vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def as_vector(value: Any, kind: Any) -> Any:
            if kind == _lanes:
                return value
            scalar = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(_constant(0.0), scalar, ir.IntType(32)(0))
            return _shuffle(builder, first, [0] * LANES)

        return emit(builder, *map(as_vector, arguments, signature.args))

    return generate


def _define_operator(symbol: Any, emit: Callable[..., Any]) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return _lanes if _lanes in (left, right) else None

    extending.type_callable(symbol)(lambda _: result_type)
    for pair in ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)):
        extending.lower_builtin(symbol, *pair)(_lane_by_lane(emit))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
extending.type_callable(operator.neg)(lambda _: lambda value: _lanes if value == _lanes else None)
extending.lower_builtin(operator.neg, _lanes)(_lane_by_lane(ir.IRBuilder.fneg))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _is_packed(array: Any) -> bool:
    return bool(array.dtype == types.float64 and array.layout == "C")


def _load(_: Any, array: Any, start: Any) -> Any:
    """The `LANES` values from flat position `start`, with no bounds check."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_lanes(array, types.intp), generate) if _is_packed(array) else None


def _store(_: Any, array: Any, start: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return (types.none(array, types.intp, _lanes), generate) if _is_packed(array) else None


def _spread(_: Any, value: Any) -> Any:
    return _lanes(value), _lane_by_lane(lambda _, vector: vector)


def _fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where the CPU has it."""
    return _lanes(a, b, c), _lane_by_lane(lambda builder, *abc: _call(builder, "fmuladd", *abc))


def _magnitude(_: Any, values: Any) -> Any:
    return _lanes(values), _lane_by_lane(lambda builder, vector: _call(builder, "fabs", vector))


def _emit_if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _lanes(a, b, then, otherwise), _lane_by_lane(_emit_if_less)


def _across_lanes(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        for half in (LANES >> level for level in range(1, LANES.bit_length())):
            vector = combine(
                builder, vector, _shuffle(builder, vector, [lane ^ half for lane in range(LANES)])
            )
        return builder.extract_element(vector, ir.IntType(32)(0))

    return _lane_by_lane(emit)


def _total(_: Any, values: Any) -> Any:
    return types.float64(values), _across_lanes(ir.IRBuilder.fadd)


def _largest(_: Any, values: Any) -> Any:
    return types.float64(values), _across_lanes(lambda builder, a, b: _emit_if_less(builder, a, b, b, a))


def _power_of_two(_: Any, values: Any) -> Any:
    """2 to the power of `values`, held within ±144, as a numerator and a denominator: good to 3e-12.

    It is a Padé approximant, whose division a caller can merge with one of its own.
    """
    ln_2, result = math.log(2), types.UniTuple(_lanes, 2)

    def emit(builder: Any, x: Any) -> Any:
        x = _emit_if_less(builder, x, _constant(144.0), x, _constant(144.0))
        x = _emit_if_less(builder, _constant(-144.0), x, x, _constant(-144.0))
        # Adding 1.5 * 2**52 rounds x to a whole number and leaves it in the low bits.
        rounded = builder.fadd(x, _constant(1.5 * 2.0**52))
        rest = builder.fsub(x, builder.fsub(rounded, _constant(1.5 * 2.0**52)))
        square = builder.fmul(rest, rest)
        even = builder.fadd(square, _constant(180 / ln_2**2))
        even = _call(builder, "fmuladd", even, square, _constant(1680 / ln_2**4))
        odd = _call(builder, "fmuladd", square, _constant(20 / ln_2), _constant(840 / ln_2**3))
        over, under = (_call(builder, "fmuladd", odd, each, even) for each in (rest, builder.fneg(rest)))
        exponent = builder.shl(builder.bitcast(rounded, _BITS), ir.Constant(_BITS, [52] * LANES))
        over = builder.bitcast(builder.add(builder.bitcast(over, _BITS), exponent), _VECTOR)
        return cgutils.pack_array(builder, [over, under])

    return result(values), _lane_by_lane(emit)


load = extending.intrinsic(_load)
store = extending.intrinsic(_store)
spread = extending.intrinsic(_spread)
fma = extending.intrinsic(_fma)
magnitude = extending.intrinsic(_magnitude)
if_less = extending.intrinsic(_if_less)
total = extending.intrinsic(_total)
largest = extending.intrinsic(_largest)
power_of_two = extending.intrinsic(_power_of_two)
