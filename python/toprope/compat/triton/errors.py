"""`triton.errors`."""

from toprope.errors import CompileError
from toprope.errors import Error as TritonError

__all__ = ["CompileTimeAssertionFailure", "TritonError"]


class CompileTimeAssertionFailure(CompileError):
    """A `static_assert` failed. A tuner passes over such a configuration."""
