"""Specialisation, autotune, heuristics and compiling ahead of a launch."""

import copy
import gc
import weakref

import numpy as np
import pytest

import toprope
from support.triton_kernels import launch, tl, triton

STEP = 1


@triton.jit
def _add_step(x, n, BLOCK: tl.constexpr, EVEN: tl.constexpr = False):
    tl.static_assert(BLOCK <= 64, "the block is too large")
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(x + i, STEP, mask=None if EVEN else i < n)


def _grid(meta):
    return (triton.cdiv(meta["n"], meta["BLOCK"]),)


def test_a_kernel_sees_a_changed_global(device, monkeypatch):
    for step in (1, 5, 1):
        monkeypatch.setitem(globals(), "STEP", step)
        assert (
            launch(device, _add_step, _grid, np.zeros(70, np.int32), 70, 64, multibuffer=True)[0].tolist()
            == [step] * 70
        )


def test_autotune_skips_what_does_not_compile_and_leaves_no_trace(device):
    configs = [triton.Config({"BLOCK": block, "multibuffer": True}, num_warps=8) for block in (128, 64, 16)]
    with_heuristic = triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})(_add_step)
    tuned = triton.autotune(configs, key=["n"], restore_value=["x"])(with_heuristic)
    for n in (70, 64):
        assert launch(device, tuned, _grid, np.zeros(80, np.int32), n)[0].tolist() == [1] * n + [0] * (80 - n)
    assert tuned.best_config in (configs[1:2] if device.name == "cpu" else configs[1:])
    with pytest.raises(triton.CompilationError, match="the block is too large"):
        launch(device, triton.autotune(configs[:1], key=["n"])(_add_step), _grid, np.zeros(80, np.int32), 70)


class _AsIfOnGpu(np.ndarray):
    is_cuda = True  # The tuner then times its configurations.


@pytest.mark.parametrize("undo", ["restore_value", "reset_to_zero", "pre_hook", "post_hook"])
def test_the_timed_runs_of_autotune_are_undone(undo):
    def clear(arguments, **occasion):
        arguments["x"][:] = 0

    configs = [triton.Config({"BLOCK": block}) for block in (64, 16)]
    tuned = triton.autotune(configs, key=["n"], **{undo: clear if undo.endswith("hook") else ["x"]})(_add_step)
    x = np.zeros(70, np.int32).view(_AsIfOnGpu)
    tuned[_grid](x, 70)
    assert x.tolist() == [1] * 70


def test_a_tuned_kernel_that_accumulates_must_say_what_to_undo(device):
    """As on the chip: the trials add too, and `reset_to_zero` acts only in the call that tunes."""
    configs = [triton.Config({"BLOCK": block}) for block in (64, 16)]
    assert launch(device, triton.autotune(configs, ["n"])(_add_step), _grid, np.zeros(70, np.int32), 70)[0].min() > 1
    tuned = triton.autotune(configs, ["n"], reset_to_zero=["x"])(_add_step)
    assert [launch(device, tuned, _grid, np.full(70, 5, np.int32), 70)[0].max() for _ in range(2)] == [1, 6]


def test_autotune_passes_over_no_error_but_a_static_assert():
    configs = [triton.Config({"BLOCK": block}) for block in (-1, 16)]
    with pytest.raises(triton.CompilationError, match="arange needs start < end"):
        triton.autotune(configs, ["n"])(_add_step)[1,](np.zeros(70, np.int32), 70)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: triton.autotune([], [], reset_to_zeros=["x"]),
        lambda: triton.Config({}, BLOCK=8),
        lambda: tl.range(0, 8, stride=2),
    ],
)
def test_an_unknown_keyword_is_refused(mistake):
    with pytest.raises(TypeError, match="unexpected keyword argument"):
        mistake()


def test_a_library_builds_on_the_tuner():
    class Last(triton.runtime.Autotuner):
        def run(self, *args, **kwargs):
            self.nargs = dict(zip(self.arg_names, args, strict=False))
            self.times = {config: self._bench(*args, config=config, **kwargs) for config in self.prune_configs(kwargs)}
            return self.fn.run(*args, **kwargs, **[*self.times][-1].all_kwargs())

    configs = [triton.Config({"BLOCK": block}) for block in (8, 16, 32, 128)]
    pruning = {"perf_model": lambda BLOCK, **rest: -BLOCK, "top_k": 2}
    tuned, x = (
        Last(_add_step, _add_step.arg_names, configs, [], None, ["x"], None, None, pruning),
        np.zeros(70, np.int32),
    )
    tuned[_grid](x, 70)
    assert x.tolist() == [1] * 70 and tuned.base_fn is _add_step.fn and not tuned.user_defined_pre_hook
    assert [*tuned.times] == configs[:1:-1] and [times[0] == np.inf for times in tuned.times.values()] == [True, False]
    assert tuned.times[triton.Config({"BLOCK": 32})][0] > 0


def test_a_users_own_benchmark_picks_the_configuration():
    times, configs = iter([3, 1, 2]), [triton.Config({"BLOCK": block}) for block in (8, 16, 32)]
    tuned = triton.autotune(configs, ["n"], do_bench=lambda trial, quantiles: [next(times)] * 3)(_add_step)
    x = np.zeros(70, np.int32)
    tuned[_grid](x, 70)
    assert tuned.best_config is configs[1] and x.tolist() == [1] * 70


@pytest.mark.parametrize(("x", "y"), [(np.nan, np.nan), ([1j, 0], [2j, 0]), ([0, 0.02], [0, 0])])
def test_assert_close_sees_a_difference(x, y):
    triton.testing.assert_close([np.nan, 1.005], [np.nan, 1])
    with pytest.raises(AssertionError):
        triton.testing.assert_close(x, y)


def test_autotune_makes_up_a_tiling(device):
    tuned = triton.autotune(configs=[], key={"x": "n"}, hints={"split_params": {"x": "BLOCK"}})(_add_step)
    assert launch(device, tuned, _grid, np.zeros(70, np.int32), 70)[0].tolist() == [1] * 70
    with pytest.raises(toprope.Error, match="needs a grid that is a function"):
        launch(device, tuned, (2,), np.zeros(80, np.int32), 80)


def test_compiling_ahead_runs_nothing(device):
    x = device.put(np.zeros(70, np.int32))
    source = triton.compiler.ASTSource(_add_step, {"x": "*i32", "n": "i32"}, {"BLOCK": 64, "EVEN": False})
    for count, compiled in enumerate([_add_step.warmup(x, 70, np.int64(64), grid=(2,)), triton.compile(source)]):
        assert "atomic" in compiled.asm["ttir"] and device.get(x).tolist() == [count] * 70
        compiled[2, 1, 1](x, 70, 64)


def test_a_compiled_kernel_outlives_its_source():
    source = triton.compiler.ASTSource(
        triton.jit(_add_step.fn), {"x": "*i32", "n": "i32"}, {"BLOCK": 64, "EVEN": False}
    )
    compiled, x = triton.compile(source), np.zeros(70, np.int32)
    del source
    gc.collect()
    compiled[2,](x, 70, 64)
    assert x.tolist() == [1] * 70


def test_a_kernel_behaves_as_a_function_object():
    kernel = triton.jit(_add_step.fn)
    kernel.warmup(np.zeros(70, np.int32), 70, 64, grid=(2,))
    assert copy.deepcopy(kernel) is kernel and kernel.__name__ == "_add_step"
    with pytest.raises(toprope.Error, match=r"launch it as _add_step\[grid\]"):
        kernel(None, 1, 1)
    gone = weakref.ref(kernel)
    del kernel
    gc.collect()
    assert gone() is None


def test_a_benchmark_report(capsys):
    report = triton.testing.Benchmark(["n"], [1, 2], "power", [2, 3], ["square", "cube"], "powers", {"base": 2})
    triton.testing.perf_report(report)(lambda n, power, base: (base * n) ** power).run(print_data=True)
    assert capsys.readouterr().out.split() == "powers: n square cube 1 4.0 8.0 2 16.0 64.0".split()  # noqa: SIM905
    low, high = triton.testing.do_bench(lambda: sum(range(100)), 0, 1, quantiles=[0.1, 0.9])
    assert 0 < low <= high
