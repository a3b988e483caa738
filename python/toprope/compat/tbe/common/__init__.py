"""`tbe.common`."""

from toprope.compat.tbe.common import platform

__all__ = ["platform"]
