"""`torch_npu.npu.streams`. Work on all streams runs in the order it was issued, which satisfies any wait."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from toprope.compat.torch_npu.npu.utils import _get_device_index, device

__all__ = ["Event", "Stream", "current_stream", "default_stream", "set_stream", "stream"]


class _AnyEvent(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, torch.Event)


class Event(torch.Event, metaclass=_AnyEvent):
    """It makes plain `torch.Event`s, since `elapsed_time` takes no instance of a subclass."""

    def __new__(cls, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> "Event":
        return torch.Event("npu", enable_timing=enable_timing)


class Stream(torch.Stream):
    # What launchers pass on as an aclrtStream. Null is the default stream.
    npu_stream = 0

    def __new__(cls, device: Any = None, priority: int = 0, **identity: int) -> "Stream":
        if identity:
            return super().__new__(cls, **identity)
        return super().__new__(cls, torch.device("npu", _get_device_index(device)), priority=priority)


def current_stream(device: Any = None) -> Stream:
    current = torch.accelerator.current_stream(_get_device_index(device))
    return Stream(stream_id=current.stream_id, device_index=current.device_index, device_type=current.device_type)


def default_stream(device: Any = None) -> Stream:
    current = current_stream(device)
    return Stream(stream_id=0, device_index=current.device_index, device_type=current.device_type)


def set_stream(stream: Any) -> None:
    if stream is not None:
        torch.accelerator.set_stream(stream)


@contextlib.contextmanager
def stream(stream: Any) -> Iterator[None]:
    """Make a stream, and its device, current inside a `with` block. None changes nothing."""
    with device(None if stream is None else stream.device):
        previous = current_stream()
        set_stream(stream)
        try:
            yield
        finally:
            set_stream(previous)
