"""PyPTO's exceptions. Each is also a `toprope.CompileError`, with the user's file and line."""

import sys

from toprope.errors import CompileError, Error


def caller() -> tuple[str, int]:
    """The innermost line of the user's."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("toprope.compat.pypto"):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


class PyptoError(CompileError, RuntimeError):
    """The base of the others."""

    @classmethod
    def at_caller(cls, message: str) -> Error:
        """For a mistake outside a kernel's body."""
        return cls.at(*caller(), message)


class FeError(PyptoError):
    """An operation or a call breaks a rule of shapes or dtypes."""


class ParserError(PyptoError):
    """The Python of a `jit` function cannot be compiled."""


class PassError(PyptoError):
    """Toprope never raises it."""


class PyptoRtError(PyptoError):
    """A `_device_*` call does not fit the recorded function."""


class VerifyError(PyptoError):
    """A result differs from its golden, or the goldens do not fit the kernel."""
