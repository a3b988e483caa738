"""`triton.runtime.driver`: what programs ask about the device before they choose a grid."""

import sys
from types import SimpleNamespace
from typing import Any, NamedTuple

import toprope
from toprope.compat.triton import testing


class GPUTarget(NamedTuple):
    backend: str
    arch: str
    warp_size: int


def _device_properties(device: Any = None) -> dict[str, int]:
    chip = toprope.chip()
    return {"max_shared_mem": 1, "num_aicore": chip.cube_cores, "num_vectorcore": chip.vector_cores}


def _npu() -> Any:
    from toprope.compat.torch_npu import npu

    return npu


def _torch_device() -> Any:
    import torch

    from toprope.compat import npu_device

    return torch.empty(0, device=npu_device.default_place()).device


active = SimpleNamespace(
    utils=SimpleNamespace(
        get_device_properties=_device_properties,
        get_arch=lambda: toprope.chip().name,
        get_aicore_num=lambda: toprope.chip().cube_cores,
        get_aivector_core_num=lambda: toprope.chip().vector_cores,
    ),
    get_current_target=lambda: GPUTarget("npu", toprope.chip().name, 0),
    get_current_device=lambda: _npu().current_device(),
    set_current_device=lambda device: _npu().set_device(device),
    get_current_stream=lambda device=None: 0,
    get_device_interface=_npu,
    get_active_torch_device=_torch_device,
    get_benchmarker=lambda: testing.do_bench,
)
# In Triton this name is both a module and an object in that module.
driver = sys.modules[__name__]
