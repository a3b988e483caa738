"""`triton.backends.compiler`."""

from typing import NamedTuple


class GPUTarget(NamedTuple):
    backend: str
    arch: str
    warp_size: int
