"""`triton.experimental.tle.language.dsa`: Ascend's slices, under FlagTree's names."""

from typing import Any

from toprope.compat.imports import unimplemented
from toprope.compat.triton.language.shapes import extract_slice, insert_slice
from toprope.compat.triton.language.shapes import get_element as extract_element

__all__ = ["extract_element", "extract_slice", "insert_slice"]
__getattr__: Any = unimplemented("triton.experimental.tle.language.dsa")
