"""`torch.npu.amp`: mixed precision on the npu device."""

import functools
from typing import Any

import torch

custom_fwd = functools.partial(torch.amp.custom_fwd, device_type="npu")
custom_bwd = functools.partial(torch.amp.custom_bwd, device_type="npu")
is_autocast_enabled = functools.partial(torch.is_autocast_enabled, "npu")
set_autocast_enabled = functools.partial(torch.set_autocast_enabled, "npu")
get_autocast_dtype = functools.partial(torch.get_autocast_dtype, "npu")
set_autocast_dtype = functools.partial(torch.set_autocast_dtype, "npu")


def get_amp_supported_dtype() -> list[Any]:
    return [torch.float16, torch.bfloat16, torch.float32]


class autocast(torch.autocast):
    def __init__(self, enabled: bool = True, dtype: Any = torch.float16, cache_enabled: bool = True) -> None:
        super().__init__("npu", dtype=dtype, enabled=enabled, cache_enabled=cache_enabled)


class GradScaler(torch.amp.GradScaler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("npu", *args, **kwargs)
