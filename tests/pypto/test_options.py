"""Goldens, and the other options that bear on whether a kernel looks right."""

import subprocess
import sys

import pytest
import torch

from support.pypto_kernels import on, run, run_builder
from toprope.compat import pypto

FP32, NZ = pypto.DT_FP32, pypto.TileOpFormat.TILEOP_NZ
Static = pypto.Tensor([...])
VERIFY = {"enable_pass_verify": True}


def accumulate(x: Static, total: Static):
    total[:] = total + x


@pytest.fixture(autouse=True)
def nothing_left_waiting():
    yield
    pypto.set_verify_golden_data()


@pytest.fixture(params=["jit", "builder"])
def launch(request, device):
    if request.param == "jit":
        return lambda *tensors: run(device, pypto.jit(accumulate), *tensors)
    return lambda *tensors: run_builder(device, accumulate, *tensors)


def test_the_next_kernel_is_compared_with_its_goldens(launch):
    x, total, golden = torch.randn(4, 8), torch.randn(4, 8), torch.empty(4, 8)
    pypto.set_verify_golden_data(goldens=[None, pypto.from_torch(golden)])
    golden.copy_(x + total)
    assert torch.equal(launch(x, total)[1], golden)
    golden[2, 5] += 0.1
    launch(x, total)
    for wrong in (golden, golden * torch.nan):
        pypto.set_verify_golden_data(goldens=[None, wrong])
        with pytest.raises(pypto.VerifyError, match=r"(?s)`(total|x1)` differs from its golden.*/ 32") as caught:
            launch(x, total)
        assert caught.value.file == __file__


def test_tolerances(launch):
    def verify(dtype, golden, **options):
        with pypto.options(verify_options=options):
            pypto.set_verify_golden_data(goldens=[None, torch.full([8], golden)])
            launch(torch.full([8], 1024, dtype=dtype), torch.full([8], 1024, dtype=dtype))

    verify(torch.bfloat16, 2060)
    verify(torch.float32, 2060, pass_verify_error_tol=[1e-2, 0])
    verify(torch.float32, 0, enable_pass_verify=False)
    for dtype, golden in [(torch.float32, 2060), (torch.bfloat16, 2200), (torch.int32, 2049)]:
        with pytest.raises(pypto.VerifyError, match="differs"):
            verify(dtype, golden)


def test_in_out_tensors_stand_in_for_the_arguments(launch):
    ones, others = torch.ones(8), torch.full([8], 5.0)
    pypto.set_verify_golden_data([others, None], [None, others + 1])
    assert torch.equal(launch(ones, ones)[1], ones * 2) and others.tolist() == [5] * 8
    pypto.set_verify_golden_data([others, None], [None, ones * 2])
    with pytest.raises(pypto.VerifyError, match="differs"):
        launch(ones, ones)


def test_a_kernel_that_is_only_compiled_is_still_verified(device):
    @pypto.jit(host_options={"compile_stage": pypto.CompStage.TENSOR_GRAPH}, verify_options=VERIFY)
    def doubled(x: Static):
        return x * 2

    (x,) = on(device, torch.ones(8))
    pypto.set_verify_golden_data(goldens=[None, x * 3])
    with pytest.raises(pypto.VerifyError, match="`result 0` differs"):
        doubled(x)
    pypto.set_verify_golden_data([x, x + 1], [None, x])
    a, b = pypto.tensor([8], FP32, "a"), pypto.tensor([8], FP32, "b")
    differs = pytest.raises(pypto.VerifyError, match="`b` differs")
    with differs, pypto.options(verify_options=VERIFY), pypto.function("never launched", a, b):
        accumulate(a, b)


def test_goldens_that_cannot_be_compared_are_refused():
    x = torch.ones(2, 4)
    for message, keywords in [
        ("nothing to compare", {"in_out_tensors": [x, x]}),
        ("nothing to compare", {"goldens": [None, None]}),
        ("must be a list", {"goldens": x}),
        ("must be a list", {"goldens": [None, pypto.tensor([2, 4], FP32)]}),
        ("for each of .'x', 'total'., got 1", {"goldens": [x]}),
        ("in_out_tensors needs an entry", {"in_out_tensors": [x], "goldens": [x, x]}),
        (r"has shape \[2, 4\], but its golden has \[4, 2\]", {"goldens": [x.T, None]}),
    ]:
        with pytest.raises(pypto.VerifyError, match=message):
            pypto.set_verify_golden_data(**keywords)
            pypto.jit(accumulate)(x, x.clone())


def test_goldens_that_no_kernel_follows_are_reported():
    program = "import numpy\nfrom toprope.compat import pypto\npypto.set_verify_golden_data(goldens=[numpy.ones(1)])"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert "<string>:3: these goldens were never compared" in done.stderr


def test_a_misspelt_option_is_refused():
    with pytest.raises(pypto.FeError, match=r"no option `verify_option`.*verify_options"):
        pypto.jit(verify_option=VERIFY)
    with pytest.raises(pypto.FeError, match="compile_stage must be one of"):
        pypto.jit(accumulate, host_options={"compile_stage": "ALL_COMPLETE"})(torch.ones(8), torch.ones(8))


def test_the_nz_format_is_never_taken_for_nd():
    def square(a: Static, out: Static):
        out[:] = pypto.matmul(a, a, FP32, c_matrix_nz=True)

    def square_as_nz(a: Static, out: pypto.Tensor([...], format=NZ)):
        square(a, out)

    a, out = torch.randn(16, 16), torch.zeros(16, 16)
    with pytest.raises(pypto.FeError, match="is TILEOP_NZ, but the argument is TILEOP_ND"):
        pypto.jit(square)(a, out)
    pypto.jit(square_as_nz)(a, out)
    torch.testing.assert_close(out, a @ a)
    with pytest.raises(pypto.FeError, match="only TILEOP_ND arguments"):
        pypto.function("test", pypto.from_torch(a, tensor_format=NZ)).__enter__()
