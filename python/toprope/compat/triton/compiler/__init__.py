"""`triton.compiler`."""

from typing import Any

from toprope.compat.imports import unimplemented
from toprope.compat.triton.compiler.compiler import ASTSource, CompiledKernel, LazyDict, compile
from toprope.compat.triton.compiler.errors import CompilationError

__all__ = ["ASTSource", "CompilationError", "CompiledKernel", "LazyDict", "compile"]
__getattr__: Any = unimplemented("triton.compiler")
