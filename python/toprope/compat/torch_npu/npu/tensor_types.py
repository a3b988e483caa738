"""`torch.npu.FloatTensor` and its like: constructors, arguments of `Tensor.type`, and classes for `isinstance`."""

from typing import Any

import torch


class _TensorType(type):
    dtype: Any

    def __call__(cls, *args: Any, device: Any = "npu") -> Any:
        return torch.empty(0, dtype=cls.dtype, device=device).new(*args)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, torch.Tensor) and instance.is_npu and instance.dtype == cls.dtype


def _like(host_type: Any) -> _TensorType:
    # `Tensor.type` goes by the name.
    return _TensorType(f"torch.npu.{host_type.__name__}", (), {"dtype": host_type.dtype})


BFloat16Tensor = _like(torch.BFloat16Tensor)
BoolTensor = _like(torch.BoolTensor)
ByteTensor = _like(torch.ByteTensor)
CharTensor = _like(torch.CharTensor)
DoubleTensor = _like(torch.DoubleTensor)
FloatTensor = _like(torch.FloatTensor)
HalfTensor = _like(torch.HalfTensor)
IntTensor = _like(torch.IntTensor)
LongTensor = _like(torch.LongTensor)
ShortTensor = _like(torch.ShortTensor)

__all__ = [name for name in dir() if name.endswith("Tensor")]
