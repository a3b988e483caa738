"""`triton.language.core`: another way to the names of `triton.language`."""

import sys
from typing import Any

from toprope.compat.triton.language.dtypes import constexpr, unwrapped

CONSTEXPR_0 = constexpr(0)
_unwrap_if_constexpr = _constexpr_to_value = unwrapped


def must_use_result(x: Any, s: Any = True) -> Any:
    """A decorator, with or without a message, that asks for a warning. There is none here."""
    return must_use_result if isinstance(x, str) else x


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(sys.modules[__package__], name)
