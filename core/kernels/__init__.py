"""The one way to declare a numba kernel."""

import importlib
import os
import sys
import tempfile
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])


def _use_user_cache() -> bool:
    """Keep compiled code outside the install, which may be read-only. False if nowhere is writable."""
    folder = numba.config.CACHE_DIR or str(platformdirs.user_cache_path("ramanlive", False) / "numba")
    try:
        os.makedirs(folder, exist_ok=True)  # noqa: PTH103
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    # numba rereads its settings from the environment, so the attribute alone would not last.
    os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = folder
    return True


_CACHE = _use_user_cache()


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It releases the GIL, so ordinary threads run it side by side.

    numba's cache notices edits to the kernel's own file only: keep kernels that call each other together.
    """
    return cast(Function, numba.njit(cache=_CACHE, nogil=True, error_model="numpy")(function))


def skip_blas_probe() -> None:
    """Save a short command a fifth of its time. Call it before any kernel runs or thread starts.

    numba imports all of scipy.linalg to choose how it would compile np.convolve, which no kernel uses.
    """
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]
