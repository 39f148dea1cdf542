"""Keep compiled kernels under a hash of all the source that goes into them.

numba watches only a kernel's own file, so after an edit or upgrade a caller would keep running the old
code of a kernel in another file.
"""

import hashlib
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import platformdirs
from llvmlite import binding  # type: ignore[import-untyped]
from numba.core import caching
from numba.core.runtime import _nrt_python


@cache
def _package_digest() -> bytes:
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


@cache
def _folder_for(source_file: str) -> str:
    """Outside the install, which may be read-only."""
    root = numba.config.CACHE_DIR or platformdirs.user_cache_path("ramanlive", False) / "numba"
    key = hashlib.sha256(_package_digest() + Path(source_file).read_bytes() + numba.__version__.encode())
    return str(Path(root, key.hexdigest()[:16]))


class _Locator(caching.UserWideCacheLocator):  # type: ignore[misc]
    def __init__(self, function: FunctionType, source_file: str) -> None:
        super().__init__(function, source_file)
        names = function.__globals__.items()
        self._numbers = {
            name: value for name, value in names if name.isupper() and type(value) in (int, float)
        }

    def get_cache_path(self) -> str:
        return _folder_for(self._py_file)

    def get_source_stamp(self) -> dict[str, float]:
        """The folder's name stands for the source, but not for the constants that it imports."""
        return self._numbers


class _Files(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)

    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        """Without the empty environments of helpers, whose modules would be imported for nothing."""
        *parts, environments = super().reduce(compiled)
        return *parts, tuple(each for each in environments if each.consts)


@cache
def _link_runtime() -> None:
    """`rtsys.initialize` does this too, but then compiles functions that every cached kernel holds."""
    for name, address in _nrt_python.c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class SourceKeyedCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Files

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own first imports its whole compiler and scipy.linalg: a third of a short command."""
        _link_runtime()
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
