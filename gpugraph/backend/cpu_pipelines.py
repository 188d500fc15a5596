"""Numba's compiler, without the work that kernels do not need.

Numba optimises each function that a kernel calls, and makes machine code for it. Helpers are always
inlined, so here they stay unoptimised LLVM code until they are part of a kernel. Numba would also
copy the kernel into the wrapper that unpacks its Python arguments, and so compile it twice.
"""

import gc
from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from gpugraph.backend.compile_notice import compiling


class _HelperLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)  # no machine code to patch


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)


class _Pipeline(Compiler):
    library: type

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class HelperPipeline(_Pipeline):
    library = _HelperLibrary


class KernelPipeline(_Pipeline):
    library = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        was_collecting = gc.isenabled()
        gc.disable()  # the compiler makes so many objects that collecting takes a fifth of its time
        try:
            with compiling():
                return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()
