"""C++ as kernel authors write it for the vendor's compiler."""

import numpy as np
import pytest

import toprope
from support.ascendc import PRELUDE, load_text
from support.devices import needs_ptxas

HELPERS = """
template <class A, class B> __aicore__ inline A max(A a, B b) { return a + b; }
template <class T> __aicore__ inline T abs(T a) { return a - 1; }
__host__ __aicore__ inline float halve(float value) { return value / 2; }
const static __gm__ half kTable[16] = {1, 2, 3, 4};
__aicore__ inline Std::tuple<int, float> split(float value) { return Std::make_tuple(int(value), value - int(value)); }
template <class T>
__aicore__ inline T third_running_sum(T value) {
  static constexpr CumSumConfig kAlongRows{true, false, false};
  LocalTensor<float> values(TPosition::VECCALC, 0, 8), sums(TPosition::VECCALC, 32, 8);
  Duplicate<float>(values, value, 8);
  CumSum<float, kAlongRows>(sums, values, values, CumSumInfo{1, 8});
  return sums.GetValue(2);
}
"""

# Each sees `x`, which is 2.5.
CASES = {
    "own_max": ("max(x, 1)", 3.5),
    "own_abs": ("abs(x)", 1.5),
    "built_in_min": ("min(x, 2)", 2),
    "host_and_core_function": ("halve(x)", 1.25),
    "clangs_name_for_half": ("[&](__fp16 h) { return Std::is_same_v<decltype(h), half> ? h * h : 0; }(x)", 6.25),
    "float_or_half": ("x < 0 ? 1.0F : half(x)", 2.5),
    "table_in_the_binary": ("At<half>((GM_ADDR)kTable).GetValue(int(x))", 3),
    "table_by_index": ("kTable[int(x) + 1] + kTable[0]", 5),
    "c_library_types": ("int(sizeof(ushort) + sizeof(uint) + sizeof(ulong))", 14),
    "tuple": ("Std::get<1>(split(x)) * int(Std::Int<4>::value)", 2),
    "static_option_in_a_template": ("third_running_sum(x)", 7.5),
    "utility": ("std::make_pair(std::move(x), 0).first", 2.5),
}
SOURCE = PRELUDE + HELPERS + 'extern "C" __global__ __aicore__ void run(GM_ADDR out, float x) {\n'
SOURCE += "".join(f"  At<float>(out).SetValue({i}, {case[0]});\n" for i, case in enumerate(CASES.values())) + "}\n"


def test_each_gives_its_value(device):
    out = device.put(np.zeros(16, np.float32))
    load_text(SOURCE).run[1](out, 2.5)
    assert dict(zip(CASES, device.get(out), strict=False)) == {name: case[1] for name, case in CASES.items()}


@needs_ptxas
def test_they_compile_for_a_gpu():
    load_text(SOURCE).run.compile_for_gpu()


@pytest.mark.parametrize("macro", ["", "TOPROPE_NONZERO_VARIABLES"])
def test_unset_variables_are_zero_unless_asked(plain_device, macro, tmp_path):
    path = tmp_path / "unset.cpp"
    path.write_text(
        PRELUDE + "struct Counts { int rows; };\n"
        'extern "C" __global__ __aicore__ void run(GM_ADDR out) { Counts counts; At<int>(out)(0) = counts.rows != 0; }'
    )
    out = plain_device.put(np.full(8, 7, np.int32))
    toprope.load(path, defines={macro: 1} if macro else {}).run[1](out)
    assert plain_device.get(out)[0] == bool(macro)


def test_products_that_share_a_factor_keep_their_own_scales(device):
    """ptxas gives the last of these the scale of the first two, unless it is kept from seeing the products."""
    kernel = load_text(
        PRELUDE + 'extern "C" __global__ __aicore__ void run(GM_ADDR out, int x, int a, int b, int c, int d) {\n'
        "  const int row = x + GetBlockIdx();\n"
        "  At<int>(out)(0) = row * a * 4 + d, At<int>(out)(1) = row * b * 4 + d, At<int>(out)(2) = row * c * 2 + d;\n}"
    ).run
    out = device.put(np.zeros(8, np.int32))
    kernel[1](out, 3, 5, 7, 11, 1)
    assert device.get(out)[:3].tolist() == [61, 85, 67]


BY_DTYPE = """
struct Flag {};
__aicore__ inline int scaled(float value, int count) { return value * count; }
template <class Unused> struct Kernel {
  int count = 8;
  __aicore__ inline int Run() {
    DTYPE_X x{};
    if constexpr (Std::is_same_v<DTYPE_X, %s>) {
      const auto first = scaled(x, this->count);
      for (int i = 0; i < first; ++i) this->count += scaled(x, this->count);
      return this->count;
    }
    return this->count + 1;
  }
};
extern "C" __global__ __aicore__ void run(GM_ADDR out) { At<int>(out)(0) = Kernel<int>().Run(); }
"""


def test_a_discarded_branch_may_be_for_another_dtype(device):
    out = device.put(np.zeros(8, np.int32))
    load_text(PRELUDE + "#define DTYPE_X Flag" + BY_DTYPE % "float").run[1](out)
    assert device.get(out)[0] == 9
    with pytest.raises(toprope.CompileError, match="no matching function for call to 'scaled'"):
        load_text(PRELUDE + "#define DTYPE_X Flag" + BY_DTYPE % "Flag")
