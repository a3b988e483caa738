"""Collectives under the name "hccl". test_run.py runs this program, which starts two ranks."""

import sys

import torch
import torch.distributed as dist
from torch.distributed import _functional_collectives as functional


def check_collectives(rank):
    def values(*numbers):
        return torch.tensor(numbers, dtype=torch.float32, device="npu")

    x = values(1, 2) * (rank + 1)
    dist.all_reduce(x)
    assert x.tolist() == [3, 6]
    dist.all_reduce(x.add_(rank), dist.ReduceOp.AVG, async_op=True).wait()
    assert x.tolist() == [3.5, 6.5]
    dist.reduce(x, 1)
    assert x.tolist() == [[3.5, 6.5], [7, 13]][rank]
    x = values(rank, 9, rank + 5, 9)
    dist.broadcast(x[::2], 1)
    assert x.tolist() == [1, 9, 6, 9]
    parts, whole = [values(0), values(0)], values(0, 0)
    dist.all_gather(parts, values(rank + 7))
    dist.all_gather_into_tensor(whole, values(rank + 7))
    assert torch.cat(parts).tolist() == whole.tolist() == [7, 8]
    dist.reduce_scatter_tensor(whole[rank : rank + 1], whole)
    assert whole.tolist() == [[14, 8], [7, 16]][rank]
    dist.all_to_all_single(whole, values(0, 1) + 10 * rank)
    assert whole.tolist() == [rank, rank + 10]
    parts = [values(0), values(0, 0)]
    dist.all_to_all(parts, [values(*[rank + 5] * (rank + 1))] * 2)
    assert torch.cat(parts).tolist() == [5, 6, 6]
    swap = [dist.P2POp(dist.irecv, whole, 1 - rank), dist.P2POp(dist.isend, values(rank, 4), 1 - rank)]
    for work in dist.batch_isend_irecv(swap):
        work.wait()
    assert whole.tolist() == [1 - rank, 4]
    assert functional.all_reduce(values(rank + 1), "sum", dist.new_group([0, 1])).tolist() == [3]
    names = [None, None]
    dist.all_gather_object(names, str(whole.device))
    assert names == ["npu:0", "npu:1"]
    dist.barrier()


def check_data_parallel(rank):
    layer = torch.nn.Linear(1, 1, bias=False).npu()
    parallel = torch.nn.parallel.DistributedDataParallel(layer, device_ids=[rank])
    parallel(torch.full((1, 1), 2.0 + 4 * rank, device="npu")).backward()
    assert layer.weight.grad.item() == 4


def main(rank, meeting_file):
    torch.npu.set_device(rank)
    dist.init_process_group("hccl", f"file://{meeting_file}", rank=rank, world_size=2)
    assert dist.get_backend() == "hccl"
    check_collectives(rank)
    check_data_parallel(rank)
    dist.destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.spawn(main, (sys.argv[1],), nprocs=2)
