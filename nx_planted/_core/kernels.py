"""How loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import overload

from nx_planted._core.arrays import Floats, Integers
from nx_planted._core.kernel_cache import KernelCache
from nx_planted._core.monitor import loading_code

# Below this many nodes their data stays in the cache, and prefetching only costs time.
CACHED_NODES = 40_000

# Matrix entries between the request for some memory and its use.
LOOKAHEAD = 12

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. A call holds off Ctrl-C, so keep it to one pass."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    if dispatcher is not function:  # as it is under NUMBA_DISABLE_JIT
        dispatcher.compile = loading_code()(dispatcher.compile)
        with suppress(RuntimeError):  # neither the install nor the home folder is writable
            dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def prefetch(array: Any, row: Any) -> None:
    """In a kernel, start to load `array[row]`: on large graphs the time goes to cache misses."""


@numba.extending.intrinsic
def _prefetch(_: Any, array: Any, row: Any) -> Any:  # pragma: no cover - runs in the compiler
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        index = context.cast(builder, arguments[1], row, numba.intp)
        offset = builder.mul(index, builder.extract_value(view.strides, 0))
        address = cgutils.pointer_add(builder, view.data, offset, cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # read, keep close, data
        shape = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, *hints])

    return numba.void(array, row), generate


@overload(prefetch, inline="always")
def _compile_prefetch(array, row):  # type: ignore[no-untyped-def]  # pragma: no cover
    return lambda array, row: _prefetch(array, row)


@kernel
def ahead(indices: Integers, entry: int, distance: int) -> int:
    """The neighbour that a pass over the matrix will meet `distance` entries later."""
    return indices[np.uint32(entry + distance if entry + distance < len(indices) else entry)]


@kernel
def sort_by(items: Integers, keys: Floats) -> None:
    """Sort both arrays by the keys. Shell's method compiles far sooner than `np.argsort`."""
    gap = len(items)
    while gap > 1:
        gap = max(gap * 2 // 5, 1)
        for end in range(gap, len(items)):
            item, key, place = items[end], keys[end], end
            while place >= gap and keys[place - gap] > key:
                items[place], keys[place] = items[place - gap], keys[place - gap]
                place -= gap
            items[place], keys[place] = item, key
