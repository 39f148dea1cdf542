"""The one way to declare a numba kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from ramanlive.kernels.cache import SourceKeyedCache
from ramanlive.kernels.parts import declare_part

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It releases the GIL, so ordinary threads run it side by side.

    It may use numbers from anywhere, and all else from its own file or this package: the cache follows those.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # numba's error when the cache's folder is not writable. The kernel is then compiled at each start.
    with suppress(RuntimeError):
        compiled._cache = SourceKeyedCache(function)
    return cast(Function, compiled)


def subkernel(function: Function) -> Function:
    """A part of a kernel that Python never calls. It compiles much sooner, but cannot make an array."""
    declare_part(function)
    return function
