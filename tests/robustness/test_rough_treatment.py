"""Rough treatment of the cache and of launches gives neither a wrong result nor a hang."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import toprope
from support.devices import ROOT, needs_gpu

SOURCE = """
extern "C" __global__ __aicore__ void fill(GM_ADDR out, int32_t value) {
  AscendC::GlobalTensor<int32_t> gm;
  gm.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(out));
  gm.SetValue(AscendC::GetBlockIdx() * 16, value + AscendC::GetBlockIdx());
}
"""

PROGRAM = """
import numpy, toprope
out = numpy.zeros(32, numpy.int32)
toprope.load("fill.cpp").fill[2](out, 40)
print(out[16])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("robustness")
    (folder / "fill.cpp").write_text(SOURCE)
    return folder


@pytest.fixture(scope="module")
def fill(folder):
    return toprope.load(folder / "fill.cpp").fill


def start(folder, cache, program=PROGRAM, **options):
    environment = os.environ | {"TOPROPE_CACHE_DIR": str(cache), "TOPROPE_DEVICE": "cpu"} | options.pop("env", {})
    command = [sys.executable, "-c", program]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, **options)


def assert_right(process):
    assert (process.communicate(timeout=100)[0], process.returncode) == ("41\n", 0)


def test_sixteen_processes_compile_one_kernel_and_a_damaged_entry_is_rebuilt(folder, tmp_path):
    for process in [start(folder, tmp_path) for _ in range(16)]:
        assert_right(process)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files
    for path in files:
        path.chmod(0o600)
        path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    assert_right(start(folder, tmp_path))


def test_a_kill_in_mid_compile(folder, tmp_path):
    killer = tmp_path / "killer"
    killer.write_text(
        f'#!/bin/sh\ncase "$*" in *-shared*) mkdir "{tmp_path}/once" && kill -9 $PPID $$;; esac\nexec g++ "$@"\n'
    )
    killer.chmod(0o755)
    options = {"TOPROPE_CXX": str(killer), "TMPDIR": str(tmp_path)}
    assert start(folder, tmp_path / "cache", env=options).communicate()[0] == ""
    assert_right(start(folder, tmp_path / "cache", env=options))


def test_a_cache_that_cannot_be_written(folder, tmp_path):
    (tmp_path / "file").touch()
    assert_right(start(folder, tmp_path / "file" / "cache"))


def test_a_compiler_that_cannot_even_write_its_complaint(folder, tmp_path):
    process = start(folder, tmp_path, env={"TOPROPE_CXX": "false"}, stderr=subprocess.PIPE)
    assert "if that disk is full, set TMPDIR" in process.communicate()[1]


@pytest.mark.parametrize(
    "source", ["__global__ __aicore__ void fill() { absent(); }", '#include "absent.h"', "#error absent"]
)
def test_a_compile_error_where_the_compilers_status_is_lost(tmp_path, source):
    (tmp_path / "fill.cpp").write_text(source)
    program = "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)" + PROGRAM
    process = start(tmp_path, tmp_path, program, stderr=subprocess.PIPE)
    assert re.search(r"CompileError: .*fill.cpp:1: .*absent", process.communicate()[1])


def test_a_full_cache_gives_up_its_oldest_entries(folder, tmp_path):
    assert_right(start(folder, tmp_path))
    (entries,) = tmp_path.iterdir()
    for entry in entries.iterdir():
        entry.write_bytes(bytes(1 << 20))
        entry.rename(entry.with_stem("old"))
    assert_right(start(folder, tmp_path, env={"TOPROPE_CACHE_MB": "1"}))
    assert 0 < sum(entry.stat().st_size for entry in entries.iterdir()) <= 1 << 20


@pytest.mark.parametrize("script", ["interrupted.py", pytest.param("interrupted_on_gpu.py", marks=needs_gpu)])
def test_ctrl_c(script):
    command = [sys.executable, "-m", "pytest", "-q", "--timeout=60", Path(__file__).with_name(script)]
    result = subprocess.run(command, env=os.environ | {"TOPROPE_DEVICE": "cpu"}, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_bounds_hold_in_a_python_whose_heap_has_low_addresses():
    python = Path(f"/usr/bin/python3.{sys.version_info.minor}")
    if not python.exists() or python.read_bytes()[16] != 2:  # ET_EXEC
        pytest.skip("the system has no such Python")
    command = [python, "-m", "pytest", "-q", "tests/ascendc/test_cores.py", "tests/ascendc/test_copy.py"]
    command += ["-k", "cpu and (table or read_only or past_its_storage or further_out or null)"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_a_launch_that_faults_and_then_one_that_works(fill, plain_device):
    short, out = (plain_device.put(np.zeros((rows, 16), np.int32)) for rows in (2, 48))
    for value in range(3):
        with pytest.raises(toprope.KernelError, match=r"fill.cpp:5: .*out of bounds"):
            fill[48](short, value)
            toprope.synchronize()
        fill[48](out, value)
        np.testing.assert_array_equal(plain_device.get(out)[:, 0], value + np.arange(48))


def test_launches_from_many_threads(fill, plain_device):
    def work(value):
        out = plain_device.put(np.zeros((48, 16), np.int32))
        for turn in range(50):
            fill[48](out, value + turn)
        return plain_device.get(out)[:, 0]

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, range(16)))
    np.testing.assert_array_equal(results, np.arange(16)[:, None] + 49 + np.arange(48))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_after_a_launch_on_every_thread(fill):
    out = np.zeros((1 << 14, 16), np.int32)
    fill[len(out)](out, 1)
    if (child := os.fork()) == 0:
        fill[len(out)](out, 2)
        os._exit(int((out[:, 0] != 2 + np.arange(len(out))).any()))
    assert os.waitpid(child, 0)[1] == 0


# Not resident pages: the system may fill those up to huge pages at any moment.
MILLION = """
import numpy, toprope
def data_pages():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[5])
fill, out = toprope.load("fill.cpp").fill, numpy.zeros(1, numpy.int32)
fill[1](out, 0)
before = data_pages()
for value in range(1_000_000):
    fill[1](out, value)
print(out[0], data_pages() - before)
"""


def test_a_million_launches_keep_memory_flat(folder, tmp_path):
    last, new_pages = map(int, start(folder, tmp_path, MILLION).communicate()[0].split())
    assert last == 999_999
    assert new_pages * os.sysconf("SC_PAGESIZE") < 4 << 20


def test_importing_toprope_imports_neither_torch_nor_numpy():
    program = "import sys, toprope; print({'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"
