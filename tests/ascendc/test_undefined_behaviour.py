"""What would crash a C++ program is an error at the kernel's line, and the next launch works."""

import numpy as np
import pytest

import toprope
from support.ascendc import PRELUDE, load_text

SOURCE = (
    PRELUDE
    + """
#define KERNEL(name) extern "C" __global__ __aicore__ void name(__gm__ int64_t* out, GM_ADDR tiling, int32_t n)

struct Tiling { int32_t count; };

KERNEL(null_tiling) {
  out[0] = n == 1 ? 1 : reinterpret_cast<__gm__ Tiling*>(tiling)->count;  // null_tiling
}

KERNEL(null_tiling_data) {
  if (n != 1) {
    GET_TILING_DATA_WITH_STRUCT(Tiling, data, tiling);  // null_tiling_data
    n = data.count;
  }
  out[0] = n;
}

__aicore__ inline int32_t one_if_one(int32_t n) {
  if (n == 1) return 1;  // missing_return
}

KERNEL(missing_return) { out[0] = one_if_one(n); }

__aicore__ inline int32_t last_of_many(int32_t n) {
  int32_t many[300000];  // large_array
  for (int32_t i = 0; i <= n; ++i) many[i] = i;
  return many[n];
}

KERNEL(large_array) { out[0] = n == 1 ? 1 : last_of_many(n); }

KERNEL(array_index) {
  int32_t few[4] = {};
  few[n == 1 ? 0 : 4 + n] = 1;  // array_index
  out[0] = few[0];
}

KERNEL(array_pointer) {
  int32_t few[4] = {};
  int32_t* cell = few + 1;
  cell[n - 2] = 1;  // array_pointer
  out[0] = few[0];
}

KERNEL(quotient) { out[0] = 1 / n; }  // quotient

KERNEL(remainder) { out[0] = uint64_t{3} % (2 * n); }  // remainder

// Its name is that of a function of libm.
KERNEL(y1) { out[0] = (INT64_MIN + out[0]) / n, out[1] = out[1] / (n + 1); }

__aicore__ inline int32_t depth(int32_t n) { return n == 0 ? 0 : 1 + depth(n - 1); }  // recursion

KERNEL(recursion) { out[0] = depth(2 * n - 1); }
"""
)
FAULTS = {
    "null_tiling": "argument 2 is null",
    "null_tiling_data": "argument 2 is null",
    "missing_return": "without returning a value",
    "large_array": "the local variables take 12",
    "array_index": "the index 4 is out of bounds; the array has 4 elements",
    "array_pointer": "bytes -4 to 0 are out of bounds; the variable has 16 bytes",
    "quotient": "1 is divided by zero",
    "remainder": "3 is divided by zero",
    "recursion": "recursion",
}


def line_of(name):
    return next(number for number, text in enumerate(SOURCE.splitlines(), 1) if text.endswith(f"// {name}"))


@pytest.mark.parametrize("name", FAULTS)
def test_it_is_an_error_at_its_line(plain_device, name):
    out = plain_device.put(np.zeros(1, np.int64))
    is_refused = name == "recursion" and plain_device.name == "cuda"
    error, message = (toprope.CompileError, "recursive") if is_refused else (toprope.KernelError, FAULTS[name])
    with pytest.raises(error, match=rf"\.cpp:{line_of(name)}: .*{message}"):
        load_text(SOURCE)[name][3](out, None, 0)
        toprope.synchronize()
    load_text(SOURCE)["quotient" if is_refused else name][1](out, None, 1)
    assert plain_device.get(out).tolist() == [1]


@pytest.mark.parametrize("name", FAULTS)
def test_the_checker_reports_it(name):
    with toprope.check() as report, pytest.raises(toprope.KernelError):
        load_text(SOURCE)[name][1](np.zeros(1, np.int64), None, 0)
    assert line_of(name) in [finding.line for finding in report.errors], report


def test_the_other_divisions_that_would_trap(plain_device):
    out = plain_device.put(np.zeros(2, np.int64))
    load_text(SOURCE).y1[1](out, None, -1)
    assert plain_device.get(out).tolist() == [-(2**63), 0]
