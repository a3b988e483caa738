"""`range`, which is a loop of the kernel, and `static_range`, which is unrolled."""

import builtins
from collections.abc import Callable
from typing import Any

from toprope.compat.asc.language import dtypes
from toprope.compat.asc.language.values import PlainValue, integer, require, scalar
from toprope.frontend import RuntimeLoop, Variable, counted_loop


class range(RuntimeLoop):
    def __init__(self, start: Any, stop: Any = None, step: Any = 1) -> None:
        bounds = (0, start, step) if stop is None else (start, stop, step)
        self._bounds = [integer(bound, "a bound of range") for bound in bounds]
        if self._bounds[2].ir.constant == 0:
            raise ValueError("the step of a range cannot be 0")
        for bound in self._bounds:
            if not -(2**31) <= (bound.ir.constant or 0) < 2**31:
                raise OverflowError(f"a loop counts in int32, which cannot hold {bound.ir.constant}")

    def stage(self, body: Callable[[Any], None], likely: list[Variable]) -> None:
        start, stop, step = (scalar(bound, dtypes.int32) for bound in self._bounds)
        if step.ir.constant is None:
            require((step != 0) | (start >= stop), "the step is not 0")
        counted_loop((start.ir, stop.ir, step.ir), lambda index: body(PlainValue(index)), likely)


def static_range(*bounds: Any) -> builtins.range:
    return builtins.range(*bounds)
