"""What is collected, besides IR, while one kernel is walked."""

from dataclasses import dataclass, field
from typing import Any, cast

from toprope.frontend import current_trace


@dataclass
class Kernel:
    names: dict[Any, str] = field(default_factory=dict)  # of IR values
    structs: list[type] = field(default_factory=list)  # kept alive, since the IR refers to their records
    pipe: Any = None  # the IR value of the first TPipe, which automatic tensors share with the user
    uses_matmul: bool = False
    user_has_pipe: bool = False
    has_automatic_tensors: bool = False
    hands_memory_back: bool = False
    last_reduction: tuple[list[Any], list[Any]] = ([], [])  # its tensors, and the regions that it is in

    def require_stable_memory(self) -> None:
        if self.has_automatic_tensors and self.hands_memory_back:
            raise ValueError("a kernel with a LocalTensorAuto can have one TPipe only, and cannot reset it")


def current_kernel() -> Kernel:
    return cast(Kernel, getattr(current_trace().language, "kernel"))  # noqa: B009
