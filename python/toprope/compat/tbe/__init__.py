"""`tbe`, the toolkit's Python package. Only its questions about the chip are here."""

from typing import Any

from toprope.compat.imports import unimplemented
from toprope.compat.tbe import common

__all__ = ["common"]
__getattr__: Any = unimplemented("tbe")
