"""Parts of kernels, which reach the optimiser and the code generator only once, inside their kernel.

numba's own helpers are optimised and turned into machine code alone, and again inside each caller.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import extending, types
from numba.core import codegen, compiler, registry


class _Unoptimised(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def declare_part(function: Callable[..., Any]) -> None:
    @cache
    def lowered(arguments: tuple[Any, ...]) -> Any:
        flags, target = compiler.Flags(), registry.cpu_target
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
        flags.error_model, flags.nrt = "numpy", False
        contexts = target.typing_context, target.target_context
        library = _Unoptimised(target.target_context.codegen(), function.__qualname__)
        return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, library)

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        part = lowered(signature.args)
        context.add_linking_libs([part.library])
        return context.call_internal(builder, part.fndesc, signature, values)

    def typer(*arguments: Any) -> Any:
        return lowered(tuple(map(types.unliteral, arguments))).signature

    typer.pysig = inspect.signature(function)  # type: ignore[attr-defined]
    extending.type_callable(function)(lambda _: typer)
    extending.lower_builtin(function, types.VarArg(types.Any))(call)
