"""Ascend C kernels. The reference rows appear when the reference programs lie in ../shared/seeds."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

import toprope
from toprope.bench.mul_add_reference import plan
from toprope.bench.rows import Result, Row, race, race_launches, random_tensor

KERNELS = Path(__file__).parent / "kernels"
REFERENCE = Path("../shared/seeds/mul_add.cpp")


def row_tiling(device: str, rows: int, columns: int, bytes_each: int, bytes_fixed: int) -> tuple[int, dict[str, float]]:
    """For a kernel that needs these bytes of UB for each element of a tile, and for each column besides."""
    chip = toprope.chip(device)
    rows_in_tile = (chip.ub_bytes - bytes_fixed * columns) // (bytes_each * columns + 32)
    return chip.vector_cores, {"rows": rows, "columns": columns, "rows_in_tile": rows_in_tile, "epsilon": 1e-6}


def _mul_add(device: str, shape: tuple[int, int, int], is_reference: bool) -> Result:
    a, c = random_tensor(device, *shape), random_tensor(device, shape[0], 1, shape[2])
    b, y = random_tensor(device, *shape), torch.zeros_like(a)
    if is_reference:
        library = toprope.load(REFERENCE, tiling="mul_add_tiling.h")
        blocks, tiling = plan(library, shape, False, device)
        ours = partial(library.mul_add[blocks], a, b, c, y, None, tiling)
    else:
        blocks, fields = row_tiling(device, shape[1], shape[2], 12, 12)
        ours = partial(toprope.load(KERNELS / "row_kernels.cpp").mul_add[blocks], a, b, c, y, fields)
    ours()
    for part in (slice(0, 64), slice(-64, None)):
        torch.testing.assert_close(y[:, part], (a[:, part] + b[:, part].float() * c).bfloat16(), rtol=0, atol=0)
    return race(ours, device, {"torch.addcmul": partial(torch.addcmul, a, b, c, out=y)}, 3 * a.nbytes)


def _softmax(device: str, rows: int, columns: int) -> Result:
    x = random_tensor(device, rows, columns)
    y = torch.zeros_like(x)
    blocks, tiling = row_tiling(device, rows, columns, 12, 1)
    ours = partial(toprope.load(KERNELS / "row_kernels.cpp").softmax[blocks], x, y, tiling)
    ours()
    torch.testing.assert_close(y, torch.softmax(x, -1))
    return race(ours, device, {"torch.softmax": partial(torch.softmax, x, -1, out=y)}, 2 * x.nbytes)


def _rms_norm(device: str, rows: int, columns: int) -> Result:
    x, weight = random_tensor(device, rows, columns), random_tensor(device, columns)
    y = torch.zeros_like(x)
    blocks, tiling = row_tiling(device, rows, columns, 8, 9)
    ours = partial(toprope.load(KERNELS / "row_kernels.cpp").rms_norm[blocks], x, weight, y, tiling)
    ours()
    torch.testing.assert_close(y[-64:], torch.rms_norm(x[-64:].float(), [columns], weight.float(), 1e-6).bfloat16())
    return race(ours, device, {"torch.rms_norm": partial(torch.rms_norm, x, [columns], weight, 1e-6)}, 2 * x.nbytes)


def _scalar_loop(device: str, count: int) -> Result:
    library = toprope.load(KERNELS / "small_kernels.cpp")
    x = torch.randint(1000, (count,), dtype=torch.int32, device=device)
    table, y = torch.arange(1000, dtype=torch.int32, device=device) % 7, torch.zeros_like(x)
    ours = partial(library.running_lookup[1], x, table, y, count)
    ours()
    torch.testing.assert_close(y, table[x].cumsum(0, dtype=torch.int32))
    return race(ours, device, {"raw pointers": partial(library.plain_running_lookup[1], x, table, y, count)})


def _raw_tiling(device: str, tile: int) -> Result:
    library, cores = toprope.load(KERNELS / "tiling_kernels.cpp"), toprope.chip(device).vector_cores
    tiles = (1 << 26) // (cores * tile)
    x = torch.randn(cores * tiles * tile, device=device)
    y, tiling = torch.zeros_like(x), library.tiling(tiles=tiles, tile=tile, factor=3)
    ours = partial(library.by_pointer[cores], x, y, tiling)
    ours()
    torch.testing.assert_close(y, 3 * x)
    return race(ours, device, {"a copied tiling": partial(library.by_copy[cores], x, y, tiling)}, 2 * x.nbytes)


def _launch(device: str) -> Result:
    library = toprope.load(KERNELS / "small_kernels.cpp")
    x, y, z = (torch.randn(64, device=device) for _ in range(3))
    library.add_block[1](x, y, z)
    torch.testing.assert_close(z, x + y)
    return race_launches(lambda: library.add_block[1](x, y, z), device, {"torch.add": lambda: torch.add(x, y, out=z)})


def rows(device: str) -> Iterator[Row]:
    if REFERENCE.is_file():
        for shape in ((1, 4096, 3072), (1, 32760, 1536), (2, 32760, 5120), (1, 8191, 3001)):
            yield Row(f"ascendc reference mul_add {list(shape)}", partial(_mul_add, device, shape, True))
    for shape in ((1, 4096, 3072), (1, 32760, 1536)):
        yield Row(f"ascendc mul_add {list(shape)}", partial(_mul_add, device, shape, False))
    for size in ((16384, 4096), (32760, 1536)):
        yield Row(f"ascendc softmax {list(size)}", partial(_softmax, device, *size))
        yield Row(f"ascendc rms_norm {list(size)}", partial(_rms_norm, device, *size))
    for tile in (1024, 8192):
        yield Row(f"ascendc raw tiling, tiles of {tile}", partial(_raw_tiling, device, tile))
    yield Row("ascendc GetValue loop", partial(_scalar_loop, device, 1 << 22 if device == "cpu" else 1 << 12))
    yield Row("ascendc launch", partial(_launch, device))
