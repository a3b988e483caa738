"""Importing this makes a program that was written for CUDA run on the npu device.

As with the vendor's module, `torch.device("cuda")` is still a CUDA device. It changes when it is passed to torch.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch.utils import _device

from toprope.compat.torch_npu import npu

# Torch lists the functions that make a tensor from nothing. These take a device too.
_FUNCTIONS = (
    *(f"{name}_like" for name in ("empty", "full", "ones", "rand", "randint", "randn", "zeros")),
    *("from_file", "get_device_module", "normal", "set_default_device"),
)
_METHODS = ("new_empty", "new_empty_strided", "new_full", "new_ones", "new_tensor", "new_zeros", "pin_memory", "to")
_DEVICE_ARGUMENTS = ("backend", "device", "device_id", "device_ids", "device_type", "output_device")
_NAMES = {"cuda": "npu", "nccl": "hccl"}


def _moved(value: Any) -> Any:
    if isinstance(value, str):
        # A device, a back end, or a list such as "cpu:gloo,cuda:nccl". Torch 2.9 cannot compile `re.sub` here.
        return ",".join(":".join(_NAMES.get(x.lower(), x) for x in item.split(":")) for item in value.split(","))
    if isinstance(value, torch.device) and value.type == "cuda":
        return torch.device("npu", value.index)
    return value


def _moved_within(value: Any) -> Any:
    if type(value) is dict:
        return {_moved(key): _moved(item) for key, item in value.items()}
    return type(value)(map(_moved, value)) if type(value) in (list, tuple) else _moved(value)


def _redirected(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def redirected(*args: Any, **kwargs: Any) -> Any:
        kwargs = {name: _moved_within(value) if name in _DEVICE_ARGUMENTS else value for name, value in kwargs.items()}
        return function(*map(_moved, args), **kwargs)

    return redirected


def _redirect(owner: Any, *names: str) -> None:
    for name in names:
        setattr(owner, name, _redirected(getattr(owner, name)))


def _redirected_load(load: Callable[..., Any]) -> Callable[..., Any]:
    """A file's name is left as it is."""

    @functools.wraps(load)
    def redirected(f: Any, map_location: Any = None, *args: Any, **kwargs: Any) -> Any:
        return load(f, _moved_within(map_location), *args, **kwargs)

    return redirected


def _redirect_class(name: str) -> None:
    """For a class in C, whose methods cannot be replaced. What it makes are objects of torch's own class."""
    original = getattr(torch, name)

    class Redirecting(type(original)):  # type: ignore[misc]
        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            return _redirected(original if cls is stand_in else super().__call__)(*args, **kwargs)

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, original) if cls is stand_in else bool(super().__instancecheck__(instance))

    stand_in = Redirecting(name, (original,), {"__module__": "torch"})
    setattr(torch, name, stand_in)


def _replace_module(cuda: Any, replacement: Any) -> None:
    for name, value in vars(replacement).items():
        if hasattr(cuda, name) and str(getattr(value, "__module__", "")).startswith(npu.__name__):
            setattr(cuda, name, value if isinstance(value, type) else _redirected(value))


def _transfer_torch_cuda() -> None:
    for cuda, replacement in ((torch.cuda, npu), (torch.cuda.memory, npu.memory), (torch.cuda.random, npu.random)):
        _replace_module(cuda, replacement)
    for name in ("GradScaler", "autocast", "custom_bwd", "custom_fwd"):
        setattr(torch.cuda.amp, name, getattr(npu.amp, name))
    torch.cuda.CUDAGraph, torch.cuda.default_generators = npu.NPUGraph, npu.default_generators
    _redirect(npu.device, "__init__")
    _redirect(npu.Stream, "__new__")


def _transfer_tensors() -> None:
    # Torch must list its own functions, before they are replaced.
    for function in _device._device_constructors():
        for owner in (torch, torch.fft):
            if getattr(owner, name := function.__name__.removeprefix("fft_"), None) is function:
                _redirect(owner, name)
    _redirect(torch, *_FUNCTIONS)
    torch.load = _redirected_load(torch.load)
    _redirect(torch.Tensor, *_METHODS)
    _redirect(torch.nn.Module, "to", "to_empty")
    _redirect(_device.DeviceContext, "__init__")
    _redirect(torch.autocast, "__init__")
    _redirect(torch.amp.GradScaler, "__init__")
    _redirect_class("Generator")
    torch.Tensor.cuda, torch.Tensor.is_cuda = _redirected(torch.Tensor.npu), torch.Tensor.is_npu
    torch.nn.Module.cuda = _redirected(torch.nn.Module.npu)
    torch.nn.parameter.UninitializedTensorMixin._allowed_methods.append(torch.Tensor.to)


def _transfer_distributed() -> None:
    _redirect(dist, "init_process_group", "new_group")
    _redirect(dist.device_mesh, "init_device_mesh")
    _redirect(dist.device_mesh.DeviceMesh, "__init__")
    _redirect(torch.nn.parallel.DistributedDataParallel, "__init__")
    dist.is_nccl_available = dist.is_hccl_available


def _transfer() -> None:
    # Dynamo finds torch's functions by name, and must find the originals.
    from torch._dynamo import trace_rules

    trace_rules.get_torch_obj_rule_map()
    _transfer_torch_cuda()
    _transfer_tensors()
    if hasattr(dist, "is_hccl_available"):
        _transfer_distributed()
    # TorchScript cannot compile a call of a replaced function.
    torch.jit.script = torch.jit.script_method = lambda function, *args, **kwargs: function
    warnings.warn(
        "transfer_to_npu: CUDA now means the npu device, and torch.jit.script is off", ImportWarning, stacklevel=1
    )


_transfer()
