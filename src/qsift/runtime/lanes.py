"""`Lanes`: eight float64 values as one Numba value, which LLVM maps to the machine's vector registers.

Numba vectorises simple loops only, and cannot hold a block of partial sums in registers. Written on lanes,
the inner loops are vector code on every processor. Arithmetic mixes lanes and scalars freely.
`load` and `store` take an offset into a C-ordered float64 array, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

_INT32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _lanes:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float64), _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, LANES)(None))


def _on_lanes(emit: Callable[..., Any], *kinds: Any, result: Any = _lanes) -> tuple[Any, Callable[..., Any]]:
    """The signature and code generator of an operation whose scalar arguments are spread over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return emit(builder, *(_spread(context, builder, kind, value) for kind, value in pairs))

    return result(*kinds), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), _FLOATS.as_pointer())


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float64 and array.layout == "C"


@intrinsic
def load(typer: Any, array: Any, offset: Any) -> Any:
    """`array.flat[offset : offset + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return (_lanes(array, offset), generate) if _is_flat(array) else None


@intrinsic
def store(typer: Any, array: Any, offset: Any, value: Any) -> Any:
    """`array.flat[offset : offset + LANES] = value`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return (types.none(array, offset, _lanes), generate) if _is_flat(array) else None


@intrinsic
def gather(typer: Any, array: Any, offset: Any, stride: Any) -> Any:
    """`array.flat[offset :: stride][:LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.bitcast(_address(context, builder, signature, values), ir.DoubleType().as_pointer())
        step, result = context.cast(builder, values[2], signature.args[2], types.intp), _FLOATS(None)
        for index in range(LANES):
            result = builder.insert_element(result, builder.load(pointer), _INT32(index))
            pointer = builder.gep(pointer, [step])
        return result

    return (_lanes(array, offset, stride), generate) if _is_flat(array) else None


@intrinsic
def splat(typer: Any, value: Any) -> Any:
    """The same value in every lane."""
    return _on_lanes(lambda builder, spread: spread, value)


@intrinsic
def if_less(typer: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(a < b, then, otherwise)`."""

    def emit(builder: Any, x: Any, y: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", x, y), yes, no)

    return _on_lanes(emit, a, b, then, otherwise)


@intrinsic
def any_less(typer: Any, a: Any, b: Any) -> Any:
    """`np.any(a < b)`."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", x, y), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return _on_lanes(emit, a, b, result=types.boolean)


@intrinsic
def lane(typer: Any, value: Any, index: Any) -> Any:
    """`value[index]`."""
    return types.float64(_lanes, index), lambda context, builder, _, values: builder.extract_element(*values)


@intrinsic
def interleave(typer: Any, a: Any, b: Any) -> Any:
    """`a[0], b[0], a[1], b[1], ...`, as two values."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order, places = [index // 2 + index % 2 * LANES for index in range(2 * LANES)], ir.VectorType(_INT32, LANES)
        halves = [builder.shuffle_vector(*values, places(half)) for half in (order[:LANES], order[LANES:])]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(_lanes, 2)(_lanes, _lanes), generate


@intrinsic
def rint(typer: Any, value: Any) -> Any:
    """The nearest whole numbers."""

    def emit(builder: Any, x: Any) -> Any:
        signature = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, "llvm.rint.v8f64"), [x])

    return _on_lanes(emit, value)


@intrinsic
def power_of_two(typer: Any, exponent: Any) -> Any:
    """`2 ** exponent` for whole exponents from -1022 to 1023, and 0 for -1023."""

    def emit(builder: Any, x: Any) -> Any:
        # Adding 2**52 leaves the biased exponent in the low bits, from where it is shifted into place.
        bits = builder.bitcast(builder.fadd(x, _FLOATS([2.0**52 + 1023] * LANES)), _INTEGERS)
        return builder.bitcast(builder.shl(bits, _INTEGERS([52] * LANES)), _FLOATS)

    return _on_lanes(emit, exponent)


def _define_operator(instruction: str, *operators: Any) -> None:
    def emit(builder: Any, x: Any, y: Any) -> Any:
        # "contract" lets a product and a sum fuse into one instruction, and allows no other rewriting.
        return getattr(builder, instruction)(x, y, flags=["contract"])

    def infer(context: Any) -> Callable[[Any, Any], Any]:
        return lambda a, b: _lanes if _lanes in (a, b) else None

    for each in operators:
        type_callable(each)(infer)
        for kinds in ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)):
            lower_builtin(each, *kinds)(_on_lanes(emit)[1])


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)
