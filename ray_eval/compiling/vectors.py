"""Eight 64-bit words as one value that kernels keep in registers. It has |, &, ^, << and >>, word by word."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from ray_eval.compiling.native import in_every_lane, load

VECTOR_WORDS = 8
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, VECTOR_WORDS)


class VectorType(types.Type):
    pass


_vector = VectorType("vector of words")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


@intrinsic
def blank_vector(typing: Any) -> Any:
    return _vector(), lambda *_: ir.Constant(_VECTOR, None)


@intrinsic
def load_vector(typing: Any, words: Any, at: Any) -> Any:
    return _vector(words, types.int64), lambda c, builder, s, args: load(c, builder, s, args, 1, _VECTOR)


def _reduced(builder: Any, vector: Any, instruction: str) -> Any:
    name = f"llvm.vector.reduce.{instruction}.v{VECTOR_WORDS}i64"
    return builder.call(builder.module.declare_intrinsic(name, fnty=ir.FunctionType(_WORD, [_VECTOR])), [vector])


@intrinsic
def union_of(typing: Any, vector: Any) -> Any:
    """Return the bits that are set in any of its words."""
    return types.uint64(_vector), lambda c, builder, s, args: _reduced(builder, args[0], "or")


@intrinsic
def bits_in(typing: Any, vector: Any) -> Any:
    """Return how many bits are set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name, kind = f"llvm.ctpop.v{VECTOR_WORDS}i64", ir.FunctionType(_VECTOR, [_VECTOR])
        return _reduced(builder, builder.call(builder.module.declare_intrinsic(name, fnty=kind), args), "add")

    return types.int64(_vector), emit


def _define(instruction: str, *operators: Any) -> None:
    """Give vectors these operators, with a vector or with one number for all words on the right."""

    @intrinsic
    def apply(typing: Any, vector: Any, other: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            right = args[1] if other == _vector else in_every_lane(builder, args[1], _VECTOR)
            return getattr(builder, instruction)(args[0], right)

        return _vector(_vector, other if other == _vector else types.int64), emit

    # The outer function gets the operands' types, and gives the inner one to compile; or None, if it is no vector's.
    for one in operators:
        overload(one)(lambda left, right: (lambda left, right: apply(left, right)) if left == _vector else None)


_define("or_", operator.or_, operator.ior)
_define("and_", operator.and_)
_define("xor", operator.xor)
_define("shl", operator.lshift)
_define("lshr", operator.rshift)
