"""The `kernel` decorator, and the machine operations that kernels are written in.

Wide loads and stores take a byte array and an index. Under NUMBA_BOUNDSCHECK=1 they are checked like any other access.

These are all the undocumented names of other libraries that storage and the kernels rely on, with what they bring:

- Numba's option `_nrt`. With its runtime left on, counting takes a fifth longer.
- A dispatcher's `_cache._load_overload`. Without it, loading the cached kernels takes 1.8 s in place of 0.9 s.
- `cgutils.do_boundscheck` and the context's `enable_boundscheck`, which matter only under NUMBA_BOUNDSCHECK=1.
- The C functions in `deflate._deflate`, in `masks/libdeflate.py`. Through zlib, which stands in where they
  are absent, ordinary masks take a sixth longer to decode. deflate's Python API cannot tell where a stream ends.
- `TarFile.members`, in `storage/archives/tar.py`. Before Python 3.13, only clearing it keeps a tar's memory bounded.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ray_eval.compiling.cache import cache_folder

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}
_WORD = ir.IntType(64)
_BLOCK = ir.VectorType(ir.IntType(8), 64)
LANES = 8
_LANES = ir.VectorType(ir.IntType(32), LANES)


def kernel(function: Callable[..., Any]) -> Any:
    """Return the function compiled, and cached on disk, for Python to call."""
    folder, users_folder = cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder or "")
    try:
        compiled = numba.njit(cache=folder is not None, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    # Before it loads a cached function, Numba imports its whole compiler and SciPy: a third of a small run's time.
    # These kernels call none of its runtime, so that step is skipped where Numba's insides are as expected.
    with contextlib.suppress(AttributeError):
        compiled._cache.load_overload = compiled._cache._load_overload
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Return the function compiled, for kernels to call."""
    return numba.njit(**_OPTIONS)(function)


def _pointer(context: Any, builder: Any, array_type: Any, value: Any, index: Any, to: Any, size: int) -> Any:
    array = context.make_array(array_type)(context, builder, value)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, _WORD(size - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), to.as_pointer())


def load(context: Any, builder: Any, signature: Any, args: Any, position: int, kind: Any) -> Any:
    """Return the word or vector that starts in the array args[0], at the index args[position]."""
    size = 8 if kind is _WORD else kind.count
    return builder.load(_pointer(context, builder, signature.args[0], args[0], args[position], kind, size), align=1)


@intrinsic
def load_word(typing: Any, data: Any, at: Any) -> Any:
    return types.uint64(data, types.int64), lambda c, b, s, args: load(c, b, s, args, 1, _WORD)


@intrinsic
def store_word(typing: Any, data: Any, at: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature.args[0], args[0], args[1], _WORD, 8), align=1)

    return types.void(data, types.int64, types.uint64), emit


@intrinsic
def store_run(typing: Any, runs: Any, at: Any, first_half: Any, second_half: Any) -> Any:
    """Write runs[at] in two stores, where assigning its four fields would take four and a multiplication."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for field, half in ((0, args[2]), (2, args[3])):
            index = builder.add(builder.shl(args[1], _WORD(2)), _WORD(field))
            builder.store(half, _pointer(context, builder, signature.args[0], args[0], index, _WORD, 2), align=4)

    return types.void(runs, types.int64, types.int64, types.int64), emit


@intrinsic
def add_blocks(typing: Any, data: Any, to: Any, first: Any, second: Any) -> Any:
    """Set data[to:to + 64] to data[first:first + 64] + data[second:second + 64]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total = builder.add(*(load(context, builder, signature, args, position, _BLOCK) for position in (2, 3)))
        builder.store(total, _pointer(context, builder, signature.args[0], args[0], args[1], _BLOCK, 64), align=1)

    return types.void(data, types.int64, types.int64, types.int64), emit


@intrinsic
def differing(typing: Any, data: Any, first: Any, second: Any) -> Any:
    """Return a word whose bit i says whether data[first + i] differs from data[second + i]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blocks = (load(context, builder, signature, args, position, _BLOCK) for position in (1, 2))
        return builder.bitcast(builder.icmp_unsigned("!=", *blocks), _WORD)

    return types.uint64(data, types.int64, types.int64), emit


def in_every_lane(builder: Any, number: Any, kind: Any) -> Any:
    """Return the vector of this kind that repeats a 64-bit number, or its low bits."""
    first = builder.insert_element(ir.Constant(kind, None), builder.trunc(number, kind.element), _WORD(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), kind.count), None))


@intrinsic
def matching(typing: Any, data: Any, at: Any, byte: Any) -> Any:
    """Return a word whose bit i says whether data[at + i] is this byte."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = load(context, builder, signature, args, 1, _BLOCK)
        return builder.bitcast(builder.icmp_unsigned("==", block, in_every_lane(builder, args[2], _BLOCK)), _WORD)

    return types.uint64(data, types.int64, types.int64), emit


@intrinsic
def lanes_below(typing: Any, numbers: Any, at: Any, limit: Any) -> Any:
    """Return a word whose bit i, of LANES, says whether numbers[at + i] is below the limit. They are int32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = load(context, builder, signature, args, 1, _LANES)
        below = builder.icmp_signed("<", lanes, in_every_lane(builder, args[2], _LANES))
        return builder.zext(builder.bitcast(below, ir.IntType(LANES)), _WORD)

    return types.uint64(numbers, types.int64, types.int64), emit


@intrinsic
def trailing_zeros(typing: Any, word: Any) -> Any:
    """Return the number of zeros below the lowest set bit, or 64 if none is set."""
    return types.int64(types.uint64), lambda c, builder, s, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def leading_zeros(typing: Any, word: Any) -> Any:
    """Return the number of zeros above the highest set bit, or 64 if none is set."""
    return types.int64(types.uint64), lambda c, builder, s, args: builder.ctlz(args[0], ir.IntType(1)(0))


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda c, builder, s, args: builder.ctpop(args[0])


@intrinsic
def address_of(typing: Any, data: Any, at: Any, size: Any) -> Any:
    """Return the address of data[at:at + size], to hand to C."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, args[0])
        if context.enable_boundscheck:
            for end in (args[1], builder.add(args[1], args[2])):
                cgutils.do_boundscheck(context, builder, end, builder.add(array.nitems, _WORD(1)))
        return builder.ptrtoint(builder.gep(array.data, [args[1]]), _WORD)

    return types.int64(data, types.int64, types.int64), emit


@intrinsic
def call_c(typing: Any, function: Any, arguments: Any) -> Any:
    """Return the 32-bit result of the C function at an address. Its arguments are word-sized."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [builder.extract_value(args[1], i) for i in range(len(arguments))]
        prototype = ir.FunctionType(ir.IntType(32), [_WORD] * len(values))
        return builder.zext(builder.call(builder.inttoptr(args[0], prototype.as_pointer()), values), _WORD)

    return types.int64(types.int64, types.UniTuple(types.int64, len(arguments))), emit
