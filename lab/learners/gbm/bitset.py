"""A set of up to BLOCK rows as one value in numba code, so that it lives in vector registers.

Numba unrolls a short loop over words into scalar code. LLVM's vector type becomes the widest
instructions that the processor has: AVX-512, AVX2 or NEON. In memory a set is one row of a uint16 table;
row `r` of the block is bit `r // LANES` of lane `r % LANES`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import lower_builtin, models, register_model, type_callable

from lab.jit import njit

# Numba's annotations count an intrinsic's first argument, which callers do not pass.
intrinsic: Any = extending.intrinsic
trailing_zeros: Any = numbers.trailing_zeros

LANES = 128
BLOCK = 16 * LANES
_VECTOR = ir.VectorType(ir.IntType(16), LANES)
_ALIGNMENT = 64


class BitsetType(types.Type):
    def __init__(self) -> None:
        super().__init__("Bitset")


_BITSET = BitsetType()


@register_model(BitsetType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda context: lambda a, b: _BITSET if a == b == _BITSET else None)
    lower_builtin(operation, _BITSET, _BITSET)(
        lambda _, builder, __, pair: getattr(builder, instruction)(*pair)
    )


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(_: Any, table: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=2)

    return _BITSET(table, types.intp), generate


@intrinsic
def store(_: Any, table: Any, index: Any, rows: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=2)

    return types.void(table, types.intp, _BITSET), generate


@intrinsic
def occupied(_: Any, rows: Any) -> Any:
    """Whether the set holds any row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), LANES // 4)
        name = f"llvm.vector.reduce.or.v{words.count}i64"
        reduce = cgutils.get_or_insert_function(builder.module, ir.FunctionType(words.element, [words]), name)
        union = builder.call(reduce, [builder.bitcast(arguments[0], words)])
        return builder.icmp_unsigned("!=", union, words.element(0))

    return types.boolean(_BITSET), generate


@intrinsic
def move_bit(_: Any, rows: Any, source: Any, target: Any) -> Any:
    """Bit `source` of each lane, alone, as its bit `target`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def splat(value: Any) -> Any:
            first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

        bit = builder.and_(builder.lshr(arguments[0], splat(arguments[1])), _VECTOR(1))
        return builder.shl(bit, splat(arguments[2]))

    return _BITSET(_BITSET, types.uint16, types.uint16), generate


@njit()
def empty_sets(count: int) -> np.ndarray:
    """A table of sets, aligned so that no load straddles two cache lines."""
    raw = np.zeros(count * LANES + _ALIGNMENT, np.uint16)
    start = (_ALIGNMENT - np.intp(raw.ctypes.data) % _ALIGNMENT) // 2
    return raw[start : start + count * LANES].reshape(count, LANES)
