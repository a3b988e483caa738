"""What a benchmark suite gives the runner, and how each row is measured."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import torch

from toprope.bench import timing
from toprope.bench.timing import Call


@dataclass
class Result:
    """One line of the report. Ratios above 1 mean that Toprope is faster."""

    seconds: float
    share_of_copy: float | None = None
    gigabytes_per_second: float | None = None
    speedups: dict[str, float] = field(default_factory=dict)
    extra_seconds: float | None = None  # beyond the only peer's


@dataclass
class Row:
    """`measure` allocates and compiles what it needs, so a row that is filtered out costs nothing."""

    name: str
    measure: Callable[[], Result]


def random_tensor(device: str, *shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    """Repeats a random block, since drawing a gigabyte would take a CPU seconds."""
    block = torch.randn(1 << 20 | 1, device=device).to(dtype)
    count = torch.Size(shape).numel()
    return block.repeat(count // block.numel() + 1)[:count].view(shape)


def race(ours: Call, device: str, peers: dict[str, Call] | None = None, traffic_bytes: int = 0) -> Result:
    """Time a large call beside its peers and, given the bytes it must read and write, beside a plain copy."""
    copies = timing.plain_copies(traffic_bytes, device) if traffic_bytes else {}
    seconds = timing.take_turns({"": ours, **copies, **(peers or {})}, partial(timing.time_cold, device=device))
    result = compare(seconds)
    if copies:
        result.share_of_copy = min(result.speedups.pop(name) for name in copies)
        result.gigabytes_per_second = traffic_bytes / result.seconds / 1e9
    return result


def race_launches(ours: Call, device: str, peers: dict[str, Call] | None = None) -> Result:
    """Time the host's cost of a tiny call beside its peers'."""
    return compare(timing.take_turns({"": ours, **(peers or {})}, partial(timing.time_warm, device=device)))


def compare(seconds: dict[str, list[float]]) -> Result:
    ours = seconds.pop("")
    return Result(statistics.median(ours), speedups={name: timing.speedup(ours, its) for name, its in seconds.items()})
