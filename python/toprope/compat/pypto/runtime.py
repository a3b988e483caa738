"""Runs the function that the builder recorded last."""

from collections.abc import Sequence
from typing import Any

import toprope
from toprope.compat.pypto.enums import DataType, RunMode, dtype_of
from toprope.compat.pypto.error import FeError, PyptoRtError
from toprope.compat.pypto.recording import Recording
from toprope.compat.pypto.tensors import Tensor

__all__ = ["RunMode"]


def from_torch(
    tensor: Any,
    name: str = "",
    dynamic_axis: Sequence[int] | None = None,
    tensor_format: Any = None,
    dtype: DataType | None = None,
) -> Tensor:
    """A PyPTO tensor over the same memory."""
    if not hasattr(tensor, "is_contiguous"):
        raise FeError.at_caller(f"from_torch needs a torch tensor, got {type(tensor).__name__}")
    if not tensor.is_contiguous():
        raise FeError.at_caller(f"from_torch needs a contiguous tensor, got strides {list(tensor.stride())}")
    shape = list(tensor.shape) or [1]
    for axis in dynamic_axis or ():
        if not -len(shape) <= axis < len(shape):
            raise FeError.at_caller(f"from_torch: dynamic_axis {axis} is out of range for shape {list(tensor.shape)}")
        shape[axis] = -1
    result = Tensor.outside_kernels(shape, dtype or dtype_of(tensor), name)
    result.format = tensor_format or result.format
    result.data = tensor if tensor.dim() else tensor.view(1)
    return result


def _device_init() -> None:
    """There is no device to prepare."""


def _device_synchronize() -> None:
    toprope.synchronize()


_device_fini = _device_synchronize


def _device_run_once_data_from_host(*tensors: Any) -> None:
    recording = Recording.latest
    if recording is None:
        raise PyptoRtError.at_caller("no function has been recorded; use `with pypto.function(...)` first")
    recording.run(tensors)
