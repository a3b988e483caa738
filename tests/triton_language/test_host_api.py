"""What launch caches, tuners and code generators read, call and subclass."""

import collections

import numpy as np
import pytest

import toprope
from support.triton_kernels import launch, tl, triton
from toprope.compat.tbe.common import platform
from toprope.compat.triton.runtime.cache import get_cache_manager
from toprope.compat.triton.runtime.jit import mangle_type
from toprope.compat.triton.tools.tensor_descriptor import TensorDescriptor

WIDTH = tl.constexpr(4)


@triton.jit
def _places():
    return tl.arange(0, WIDTH)


def _put(out, step, value: tl.int64 = 7, SCALE: tl.constexpr = 1):
    tl.store(out + _places() * step, value * SCALE)


@pytest.fixture
def put():
    return triton.jit(_put, do_not_specialize=["value"], do_not_specialize_on_alignment=[0])


def test_a_kernel_describes_itself(put):
    described = [(p.num, p.name, p.annotation, p.is_constexpr, p.has_default) for p in put.params]
    assert described[1:] == [
        (1, "step", "", False, False), (2, "value", "i64", False, True), (3, "SCALE", "constexpr", True, True),
    ]  # fmt: skip
    assert [p.do_not_specialize + 2 * p.do_not_specialize_on_alignment for p in put.params] == [2, 0, 1, 0]
    assert _places.src == "def _places():\n    return tl.arange(0, WIDTH)\n" and put.parse().body[0].name == "_put"
    assert put.__globals__ is globals() and isinstance(put, triton.KernelInterface)
    assert mangle_type((np.zeros(1, np.float16), 2**40, True, None)) == ("*fp16", "i64", "u1", "constexpr")


def test_the_cache_key_follows_what_the_kernel_calls(put, monkeypatch):
    before = put.cache_key
    assert before == triton.jit(_put).cache_key
    monkeypatch.setitem(globals(), "WIDTH", tl.constexpr(8))
    monkeypatch.setattr(_places, "hash", None)
    assert triton.jit(_put).cache_key != before


def test_a_kernel_takes_a_new_body(put, device):
    key = put.cache_key
    assert launch(device, put, (1,), np.zeros(4), 1)[0].tolist() == [7] * 4
    put._unsafe_update_src(put.src.replace("value * SCALE", "value + SCALE"))
    assert launch(device, put, (1,), np.zeros(4), 1)[0].tolist() == [8] * 4 and put.cache_key != key


def test_a_compiled_kernel_keeps_its_constants(put, device):
    out = device.put(np.zeros(4))
    compiled = put.run(out, 1, 2, SCALE=10, grid=(1,), warmup=False)
    assert list(put.device_caches[0][0].values()) == [compiled]
    for value, constexprs in [(3, [10]), (4, []), (5, [None])]:
        compiled[1, 1, 1](out, 1, value, *constexprs)
        assert device.get(out).tolist() == [10 * value] * 4
    compiled.run(1, 1, 1, 0, compiled.function, compiled.packed_metadata, None, None, None, out, 1, 6, 10)
    assert device.get(out).tolist() == [60] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros(8), 2, 7), "compiled for `step` = 1, got 2"),
        ((np.zeros(8, np.float32), 1, 7), "must be a tensor of float64, got float32"),
        ((np.zeros(8), 1, 2**31), "`value` must be an int32, got 2147483648"),
    ],
)
def test_a_compiled_kernel_refuses_what_it_was_not_compiled_for(put, arguments, message):
    with pytest.raises(toprope.Error, match=message):
        put.warmup(np.zeros(8), 1, grid=None)[1,](*arguments)


@pytest.mark.parametrize("way", ["subclass", "class", "instance", "hook", "wrapper"])
def test_a_launch_goes_through_whatever_stands_in_for_run(way, monkeypatch):
    seen, plain = [], triton.JITFunction.run

    def run(self, *args, **kwargs):
        seen.append(args[1:])
        return plain(getattr(self, "inner", self), *args, **kwargs)

    kernel = (type("Mine", (triton.JITFunction,), {"run": run}) if way == "subclass" else triton.JITFunction)(_put)
    if way == "class":
        monkeypatch.setattr(triton.JITFunction, "run", run)
    elif way == "instance":
        kernel.run = run.__get__(kernel)
    elif way == "hook":
        kernel.add_pre_run_hook(lambda *args, **kwargs: seen.append(args[1:]))
    elif way == "wrapper":
        kernel = type("Mine", (triton.KernelInterface,), {"run": run, "inner": kernel, "arg_names": []})()
    out = np.zeros(4)
    triton.heuristics({"SCALE": lambda args: 2})(kernel)[1,](out, 1, 3)
    assert seen == [(1, 3)] and out.tolist() == [6] * 4


def test_the_hooks_of_knobs(request, monkeypatch):
    events, out, knobs = [], np.zeros(4), triton.knobs.runtime
    kernel = triton.jit(_put, launch_metadata=lambda grid, kernel, args: {"value": args["value"]})
    monkeypatch.setattr(knobs, "jit_post_compile_hook", lambda fn, **details: events.append(fn.name))
    request.addfinalizer(knobs.launch_enter_hook.calls.clear)
    request.addfinalizer(knobs.launch_exit_hook.calls.clear)
    knobs.launch_enter_hook.add(lambda details: events.append((details.get()["value"], out[0])))
    knobs.launch_exit_hook = lambda details: events.append((details.get()["name"], out[0]))
    kernel[lambda meta: (meta["SCALE"],)](out, step=1)
    assert events == ["_put", (7, 0), ("_put", 7)]


Pair = collections.namedtuple("Pair", "source scale")


@triton.jit
def _weighted(out, pairs, shape):
    i = tl.arange(0, 4)
    total = tl.zeros([4], tl.float32)
    for n in tl.static_range(len(pairs)):
        total += tl.load(pairs[n].source + i, i < shape[0]) * pairs[n].scale
    tl.store(out + i, total)


def test_tuples_hold_tensors_and_run_time_numbers(device):
    a, b, out = (device.put(np.arange(4, dtype=kind)) for kind in (np.int32, np.float16, np.float32))
    first = _weighted[1,](out, (Pair(a, 2), Pair(b, 0.5)), (3,))
    assert device.get(out).tolist() == [0, 2.5, 5, 0]
    assert _weighted[1,](out, (Pair(a, 3), Pair(b, 1.0)), (4,)).hash == first.hash
    assert device.get(out).tolist() == [0, 4, 8, 12]
    first[1,](out, (Pair(a, -1), Pair(b, 0.0)), (2,))
    assert device.get(out).tolist() == [0, -1, 0, 0]


@triton.jit
def _move(source, target):
    row = tl.program_id(0) * source.block_shape[0]
    target.store([row, 0], source.load([row, 2]) + source.shape[0])


def test_descriptors_from_the_host(device):
    x = np.arange(40, dtype=np.float32).reshape(5, 8)
    source, target = device.put(x), device.put(np.zeros((6, 8), np.float32))
    reader = TensorDescriptor(source, [5, 8], [8, 1], [2, 8], padding="nan")
    _move[3,](reader, TensorDescriptor(target, [6, 7], [8, 1], [2, 8]))
    expected = np.pad(np.pad(x[:, 2:] + 5, (0, 1), constant_values=np.nan), [(0, 0), (0, 1)])
    np.testing.assert_array_equal(device.get(target), expected)
    with pytest.raises(ValueError, match="whole 16 bytes"):
        TensorDescriptor(source, [5, 7], [7, 1], [2, 8])


@triton.jit
def _as_bytes(source: tl.pointer_type(tl.uint8), out, half: float):
    tl.store(out + _places(), tl.load(source + _places()))
    tl.store(out + 4, half.dtype == tl.float32)


def test_an_annotation_or_a_wrapper_changes_a_pointers_type(put, device):
    assert launch(device, _as_bytes, (1,), np.int32([0x04030201]), np.zeros(5), 3)[1].tolist() == [1, 2, 3, 4, 1]
    out = device.put(np.zeros(1, np.int32))
    put[1,](triton.reinterpret(out, tl.int8), 1)
    assert device.get(out).tolist() == [0x07070707]


def test_the_cache_manager_keeps_files(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    path = get_cache_manager("ab12").put("text", "a.json")
    get_cache_manager("ab12").put_group("all", {"a": path, "b": path + "gone"})
    assert get_cache_manager("ab12").get_group("all") == {"a": path} and not get_cache_manager("cd").get_file("a.json")
    assert [file.read_text() for file in tmp_path.glob("*/a.json")] == ["text"]


def test_the_toolkit_describes_a_chip(monkeypatch):
    monkeypatch.setattr(platform, "_chosen", {})
    assert platform.get_soc_spec("UB_SIZE") == toprope.chip().ub_bytes
    platform.set_current_compile_soc_info("Ascend910B4", core_type="VectorCore")
    assert [platform.get_soc_spec(key) for key in ("CORE_NUM", "SHORT_SOC_VERSION")] == [40, "Ascend910B"]
    with pytest.raises(toprope.Error, match="'L2_SIZE'; it must be one of"):
        platform.get_soc_spec("L2_SIZE")


def test_flagtrees_extensions_are_slices_only(device):
    from toprope.compat.triton.experimental.tle import language as tle

    @triton.jit
    def third(out):
        tl.store(out, tle.dsa.extract_element(tle.dsa.extract_slice(tl.arange(0, 8), (2,), (3,), (2,)), (2,)))

    assert launch(device, third, (1,), np.zeros(1))[0] == 6
    with pytest.raises(AttributeError, match=r"tle\.language\.gpu does not exist, or is not implemented"):
        tle.gpu  # noqa: B018
