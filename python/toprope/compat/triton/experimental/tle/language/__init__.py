"""`triton.experimental.tle.language`. Only the slices of `dsa` are here; any other name is refused."""

from typing import Any

from toprope.compat.imports import unimplemented
from toprope.compat.triton.experimental.tle.language import dsa

__all__ = ["dsa"]
__getattr__: Any = unimplemented("triton.experimental.tle.language")
