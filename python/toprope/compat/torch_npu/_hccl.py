"""The "hccl" back end of torch.distributed: gloo, on host copies of the npu tensors."""

import functools
import re
from typing import Any

import torch
import torch.distributed as dist
from torch.utils import _pytree as pytree

# Each takes what it writes as its first argument, but for `send` and `barrier`, which write nothing.
_COLLECTIVES = re.compile(r"_?(all_?(gather|reduce|to_?all)|barrier|broadcast|gather|recv|reduce|scatter|send)")


class _Work(dist.Work):
    """Gloo's work, and then the copies back."""

    def __init__(self, work: Any, targets: list[Any], copies: list[Any], divisor: int) -> None:
        super().__init__()
        self._work, self._targets, self._divisor = work, targets, divisor
        self._pending = list(zip(targets, copies, strict=True))

    def _finish(self) -> list[Any]:
        pending, self._pending = self._pending, []
        with torch.inference_mode():
            for target, copy in pending:
                target.data.copy_(copy if self._divisor == 1 else copy / self._divisor)
        return self._targets

    def wait(self, *timeout: Any, **named_timeout: Any) -> bool:
        self._work.wait(*timeout, **named_timeout)
        self._finish()
        return True

    def is_completed(self) -> bool:
        return self._work.is_completed() and self.wait()

    def get_future(self) -> Any:
        return self._work.get_future().then(lambda done: (done.wait(), self._finish())[1])

    def result(self) -> list[Any]:
        self.wait()
        return self._targets

    def _source_rank(self) -> int:
        return self._work._source_rank()


def _to_host(tensor: Any) -> Any:
    return tensor.detach().to("cpu", memory_format=torch.contiguous_format)


class ProcessGroupHCCL(dist.ProcessGroup):
    def __init__(self, store: Any, rank: int, size: int, timeout: Any) -> None:
        super().__init__(rank, size)
        self._host_group = dist.ProcessGroup(store, rank, size)
        gloo = dist.ProcessGroupGloo(store, rank, size, timeout)
        for group in (self, self._host_group):
            group._set_default_backend(self.BackendType.GLOO)
            for device in ("npu", "cpu"):
                group._register_backend(torch.device(device), self.BackendType.GLOO, gloo)

    def getBackendName(self) -> str:
        return "hccl"

    def alltoall(self, outputs: list[Any], inputs: list[Any], opts: Any = None) -> _Work:
        """Gloo has only the form with one tensor each way."""
        counts = [[part.numel() for part in parts] for parts in (outputs, inputs)]
        received, sent = outputs[0].new_empty(sum(counts[0])), torch.cat([part.flatten() for part in inputs])
        work = dist.all_to_all_single(received, sent, *counts, group=self, async_op=True)
        pieces = [piece.view(part.shape) for piece, part in zip(received.split(counts[0]), outputs, strict=True)]
        return _Work(work, outputs, pieces, 1)

    def _run(self, name: str, *args: Any, **kwargs: Any) -> _Work:
        on_host, named_on_host = pytree.tree_map_only(torch.Tensor, _to_host, (args, kwargs))
        divisor = 1
        for options in (*args, *kwargs.values()):
            # Gloo cannot average.
            if hasattr(options, "reduceOp") and options.reduceOp == dist.ReduceOp.AVG:
                options.reduceOp, divisor = dist.ReduceOp.SUM, self.size()
        work = getattr(self._host_group, name)(*on_host, **named_on_host)
        is_bystander = name == "reduce" and getattr(args[-1], "rootRank", self.rank()) != self.rank()
        written = 0 if name in ("send", "barrier") or is_bystander else 1
        return _Work(work, pytree.tree_leaves(args[:written]), pytree.tree_leaves(on_host[:written]), divisor)


def register() -> None:
    for name in filter(_COLLECTIVES.match, dir(dist.ProcessGroup)):
        if name not in vars(ProcessGroupHCCL):
            setattr(ProcessGroupHCCL, name, functools.partialmethod(ProcessGroupHCCL._run, name))
    dist.Backend.register_backend("hccl", ProcessGroupHCCL, devices=["npu"])
    dist.is_hccl_available = lambda: True
