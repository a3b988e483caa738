"""`torch_npu.npu.memory`: the bytes that each device's tensors hold."""

from collections.abc import Callable
from typing import Any

import torch

from toprope import _core
from toprope.compat.torch_npu.npu.utils import _get_device_index

__all__ = [
    "empty_cache",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_peak_memory_stats",
]


def _for_device(function: Callable[[int], Any]) -> Callable[..., Any]:
    return lambda device=None: function(_get_device_index(device))


empty_cache = torch.accelerator.empty_cache
memory_stats = _for_device(torch.accelerator.memory_stats)
memory_allocated = _for_device(torch.accelerator.memory_allocated)
memory_reserved = _for_device(torch.accelerator.memory_reserved)
max_memory_allocated = _for_device(torch.accelerator.max_memory_allocated)
max_memory_reserved = _for_device(torch.accelerator.max_memory_reserved)
reset_accumulated_memory_stats = _for_device(torch.accelerator.reset_accumulated_memory_stats)
reset_peak_memory_stats = reset_max_memory_allocated = _for_device(torch.accelerator.reset_peak_memory_stats)


def mem_get_info(device: Any = None) -> tuple[int, int]:
    """Free and total bytes of the CPU or the GPU."""
    return _core.npu.capacity()
