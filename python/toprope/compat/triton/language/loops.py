"""What a `for` may run over. Pipelining and unrolling hints are accepted and ignored."""

import builtins
from collections.abc import Callable, Iterator
from typing import Any

from toprope.compat.triton.language import math, shapes
from toprope.compat.triton.language.values import static_int, tensor
from toprope.frontend import RuntimeLoop, Variable, counted_loop

__all__ = ["condition", "range", "static_range"]


def _bounds(arg1: Any, arg2: Any, step: Any) -> tuple[Any, Any, Any]:
    if isinstance(step, int) and step == 0:
        raise ValueError("a range's step must not be 0")
    start, end = (0, arg1) if arg2 is None else (arg1, arg2)
    return start, end, 1 if step is None else step


def static_range(arg1: Any, arg2: Any = None, step: Any = None) -> builtins.range:
    return builtins.range(*(static_int(bound, "a bound of static_range") for bound in _bounds(arg1, arg2, step)))


class range(RuntimeLoop):
    def __init__(
        self, arg1: Any, arg2: Any = None, step: Any = None, num_stages: Any = None, loop_unroll_factor: Any = None,
        disallow_acc_multi_buffer: bool = False, flatten: bool = False, warp_specialize: bool = False,
        disable_licm: bool = False, bind_sub_block: bool = False,
    ) -> None:  # fmt: skip
        self.start, self.end, self.step = _bounds(arg1, arg2, step)

    def stage(self, body: Callable[[Any], None], likely: list[Variable]) -> None:
        start, end, step = (shapes.item(bound).handle for bound in math.typed(self.start, self.end, self.step))
        counted_loop((start, end, step), lambda index: body(tensor(index)), likely)

    def __iter__(self) -> Iterator[int]:
        """A comprehension is unrolled."""
        return iter(static_range(self.start, self.end, self.step))


def condition(arg1: Any, disable_licm: bool = False) -> Any:
    return arg1
