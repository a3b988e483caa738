"""`set_verify_golden_data`: the next kernel also runs on copies of its tensors, which must end as the goldens are."""

import atexit
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import toprope
from toprope.compat.pypto.error import VerifyError, caller
from toprope.compat.pypto.tensors import Tensor

_TOLERANCE = 1e-3


def _memory(given: Any) -> Any:
    return given.data if isinstance(given, Tensor) else given


@dataclass
class Goldens:
    """They are read when the kernel runs, so a program may fill them in after it has set them."""

    place: tuple[str, int]
    inputs: list[Any]
    expected: list[Any]

    def verify(self, names: list[str], tensors: Sequence[Any], run: Callable[..., Any], options: Any) -> None:
        """`run` launches the kernel, whose tensor parameters are `names` and whose arguments are `tensors`."""
        import torch

        if self.inputs and len(self.inputs) != len(names):
            raise self._error(f"in_out_tensors needs an entry for each of {names}, got {len(self.inputs)}")
        own = [_memory(tensor) for tensor in tensors]
        chosen = [x if given is None else given for given, x in zip(self.inputs or own, own, strict=True)]
        if any(x is None for x in chosen):
            raise self._error(f"in_out_tensors needs a tensor for each of {names}")
        # One tensor that is passed twice stays one.
        copies = {
            id(x): torch.as_tensor(x).detach().to(getattr(beside, "device", None), copy=True)
            for x, beside in zip(chosen, own, strict=True)
        }
        results = [copies[id(x)] for x in chosen]
        returned = run(*results)
        toprope.synchronize()
        results += [] if returned is None else returned if isinstance(returned, tuple) else [returned]
        names = names + [f"result {i}" for i in range(len(results) - len(names))]
        if len(self.expected) != len(names):
            raise self._error(f"goldens needs a tensor or None for each of {names}, got {len(self.expected)}")
        for name, result, golden in zip(names, results, self.expected, strict=True):
            if golden is not None:
                self._compare(name, result.cpu(), torch.as_tensor(golden).detach().cpu(), options)

    def _compare(self, name: str, result: Any, golden: Any, options: dict[str, Any]) -> None:
        import torch

        if result.shape != golden.shape and (min(result.dim(), golden.dim()) > 1 or result.numel() != golden.numel()):
            raise self._error(f"`{name}` has shape {list(result.shape)}, but its golden has {list(golden.shape)}")
        rtol = atol = 0.0
        if result.is_floating_point():
            rtol, atol = (
                options.get("pass_verify_error_tol") or [max(_TOLERANCE, 2 * torch.finfo(result.dtype).eps)] * 2
            )
        common = torch.float64 if result.is_floating_point() or golden.is_floating_point() else torch.int64
        try:
            torch.testing.assert_close(
                result.to(common), golden.to(common).reshape(result.shape), rtol=rtol, atol=atol, equal_nan=True
            )
        except AssertionError as difference:
            raise self._error(f"`{name}` differs from its golden. {difference}") from None

    def _error(self, message: str) -> toprope.Error:
        return VerifyError.at(*self.place, message)


# For the next kernel.
pending: Goldens | None = None


def take(options: dict[str, Any]) -> Goldens | None:
    """The goldens that are waiting, unless the `verify_options` turn verification off."""
    global pending
    goldens, pending = pending, None
    return goldens if options.get("enable_pass_verify", True) else None


def set_verify_golden_data(in_out_tensors: Any = None, goldens: Any = None) -> None:
    """Each list has a tensor or None for each tensor of the kernel. With neither, it drops the goldens that wait."""
    global pending
    _report_unused()
    pending = None
    if in_out_tensors is None and goldens is None:
        return
    for role, given in (("in_out_tensors", in_out_tensors), ("goldens", goldens)):
        is_list = isinstance(given, list | tuple | None)
        if not is_list or not all(x is None or hasattr(_memory(x), "__dlpack__") for x in given or ()):
            raise VerifyError.at_caller(f"{role} must be a list of torch tensors, results of from_torch, and None")
    if all(golden is None for golden in goldens or ()):
        raise VerifyError.at_caller("there is nothing to compare with; pass the expected tensors as `goldens=[...]`")
    pending = Goldens(caller(), [*map(_memory, in_out_tensors or ())], [*map(_memory, goldens)])


@atexit.register
def _report_unused() -> None:
    if pending:
        file, line = pending.place
        print(f"{file}:{line}: these goldens were never compared, since no kernel ran after this line", file=sys.stderr)
