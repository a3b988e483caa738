"""`triton.compiler.errors`: each of them is Toprope's CompileError."""

from toprope.compat.triton.errors import CompileTimeAssertionFailure  # noqa: F401
from toprope.errors import CompileError

CompilationError = UnsupportedLanguageConstruct = MLIRCompilationError = CompileError
