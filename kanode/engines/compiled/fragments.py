"""Have Numba optimise each kernel once, as part of the entry point that calls it.

Numba optimises every function together with all that it calls, and makes machine code for each.
Our kernels call each other ten deep and Python calls only the outermost, so most of that work
would be thrown away. Like `lanes`, this file can be skipped: it changes no result.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Fragment(JITCodeLibrary):
    """Code that is only ever linked into other code."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # That would write into machine code.

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class FragmentCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Fragment(self.state.targetctx.codegen(), "fragment")
        return super().define_pipelines()
