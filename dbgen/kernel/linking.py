"""Compiles a function that only kernels call as far as LLVM's own code, and no further.

Numba optimises every function together with all that it calls, and turns that into machine code, so a chain of calls
is compiled once for each of its links. Here only the kernel at its top is. This leans on Numba's insides, as the
cache does, so `pyproject.toml` allows only the releases that the tests have passed on.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler


class _LinkedOnly(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Numba would build a pipeline of passes for each mere declaration too."""
        module.data_layout = self._codegen._data_layout
        super()._optimize_functions(SimpleNamespace(functions=[f for f in module.functions if not f.is_declaration]))

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """With no machine code, there is nowhere to note the function's Python environment."""
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class ForLinking(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
