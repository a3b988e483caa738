"""Consecutive statements give the result of program order, whatever their arguments do, checked or not."""

import numpy as np
import pytest

import toprope
from support.ascendc import Statements, load_text, random_image

HEAD = """#include "kernel_operator.h"
using namespace AscendC;
constexpr int N = 64;
using Floats = LocalTensor<float>;
struct Counter { float last = 0; __aicore__ float Get() { return last += 1; } };
struct Arena { Floats base; int used = 0; __aicore__ Floats Get() { used += N; return base[used - N]; } };
struct Renaming {
  __aicore__ void Max(Floats d, Floats p, Floats q, int n) { Min(d, p, q, n); }
  __aicore__ void Run(Floats a, Floats b, Floats c) { Muls(c, a, 2.0f, N); Max(c, c, b, N); }
};
extern "C" __global__ __aicore__ void run(GM_ADDR y, int which) {
  GlobalTensor<float> out; out.SetGlobalBuffer((__gm__ float*)y);
  Floats a(TPosition::VECCALC, 0, 256), b(TPosition::VECCALC, 1024, 256), c(TPosition::VECCALC, 2048, 256);
  Duplicate(a, 3.0f, N); Duplicate(b, 1.0f, 2 * N);
  %s
  PipeBarrier<PIPE_ALL>(); DataCopy(out, c, N);
}
"""
# With a = 3 and b = 1, and what c then holds.
SIDE_EFFECTS = [
    ("Adds(b, a, 2.0f, N); Muls(c, a, b.ReinterpretCast<float>()(0), N);", 15),
    ("auto p = (__ubuf__ float*)b.GetPhyAddr(); Adds(b, a, 2.0f, N); Muls(c, a, (float)*p, N);", 15),
    ("auto& s = *(__ubuf__ float*)b.GetPhyAddr(); Adds(b, a, 2.0f, N); Muls(c, a, s, N);", 15),
    ("Counter k; Muls(c, a, k.Get(), N); Adds(c, c, k.Get(), N);", 5),
    ("Arena r{b}; Adds(r.Get(), a, 1.0f, N); Muls(r.Get(), a, 3.0f, N); Sub(c, b, b[N], N);", -5),
    ("Renaming().Run(a, b, c);", 1),
]


@pytest.mark.parametrize("which", range(len(SIDE_EFFECTS)))
def test_arguments_see_the_statements_before_them(device, which):
    source = HEAD % "\n".join(f"if (which == {i}) {{ {text} }}" for i, (text, _) in enumerate(SIDE_EFFECTS))
    y = device.put(np.zeros(64, np.float32))
    load_text(source).run[1](y, which)
    assert device.get(y).tolist() == [SIDE_EFFECTS[which][1]] * 64


def random_run(random, names):
    """Eight instructions on tensors that overlap in every way, with scalars that earlier ones made."""

    def tensor():
        return f"AT(half, {random.choice([0, 32, 256, 2048, 4096])})"

    def statement():
        name = random.choice(names)
        second = {"Abs": [], "Exp": [], "Tanh": []}.get(name, [tensor()])
        if name in ("Muls", "Axpy"):
            second = [f"{tensor()}.GetValue(3)"]
        return f"{name}({', '.join([tensor(), tensor(), *second])}, p[0]);"

    return " ".join(statement() for _ in range(8))


def test_a_checked_run_gives_the_numbers_of_a_plain_one(plain_device, rng):
    names = ["Abs", "Add", "Mul", "Max", "MulAddDst", "FusedMulAdd", "Muls", "Axpy"]
    # A GPU's functions may differ from the CPU's in the last place, which later instructions can make large.
    names += ["Exp", "Tanh"] * (plain_device.name == "cpu")
    runs = Statements({number: random_run(rng, names) for number in range(12)})
    on_cpu = type(plain_device)("cpu")
    for number in range(12):
        image, count = random_image(rng, np.float16, -1, 1), rng.integers(1, 1000)
        plain = runs.run(plain_device, number, image, [count]).view(np.float16)
        with toprope.check() as report:
            checked = runs.run(on_cpu, number, image, [count]).view(np.float16)
        assert report.launches == 1 and (checked != image.view(np.float16)).any()
        np.testing.assert_array_equal(checked, plain)
