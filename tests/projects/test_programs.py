"""`toprope run` on sources with their own `main`."""

import shutil
import subprocess

import pytest

import toprope
from support.devices import needs_ptxas
from support.programs import OPERATORS, PROGRAMS, command, line_of

STYLES = [PROGRAMS / "styles.asc", PROGRAMS / "kernels.cpp", "-DEXTRA=100"]
HELLO = '#include <cstdio>\n#include "word.h"\nint main() { std::puts(WORD); }\n'


def test_every_launch_style(plain_device):
    words = ["run", "--device", plain_device.name, "--stats", *STYLES, "--", "-I", "two words"]
    run = command(*words)
    assert run.stdout.splitlines() == [
        "made once",
        "chevrons: 1 3 5 7",
        "template: 10 12 14 16",
        "other instance: -10 -16 -22 -28",
        "header: -10 1 7 13",
        "prototype: 107 107 14 16",
        "handle: 120 120 120 -16",
        "debug: -0.5 -3.5 -6.5 -9.5",
        "argument: -I",
        "argument: two words",
    ], run.stderr
    assert run.returncode == 3
    launches = "8 on cpu, 0 on cuda" if plain_device.name == "cpu" else "0 on cpu, 8 on cuda"
    assert command(*words).stderr == f"toprope: launches: {launches}; compiles: 0\n"


@needs_ptxas
def test_the_gpu_sees_none_of_the_host_code():
    kernel = toprope.load(PROGRAMS / "styles.asc")["count<float>"]
    assert kernel.compile_for_gpu().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("how", "file", "line", "message"),
    [
        ("overrun", "kernels.cpp", "can overrun", "are out of bounds; argument 1 has 16 bytes"),
        ("blocks", "styles.asc", '"blocks"', "on_line: the block count is 0"),
        ("count", "styles.asc", '"count"', "on_line: it takes 3 arguments, got 1"),
        ("pointer", "styles.asc", '"pointer"', "on_line: `y` is not memory from aclrtMalloc"),
    ],
)
def test_a_failed_launch_is_reported_and_fails_the_program(plain_device, how, file, line, message):
    run = command("run", "--device", plain_device.name, *STYLES, "--", how)
    assert run.stderr.startswith(f"toprope: {PROGRAMS / file}:{line_of(PROGRAMS / file, line)}: ")
    assert message in run.stderr
    assert run.stdout.endswith("still running\n")
    assert run.returncode == 1


@pytest.mark.parametrize(
    ("how", "status", "message"),
    [
        ("call", 1, "on_line: a kernel cannot be called"),
        ("copy", 0, "aclrtMemcpy: the size is 32 bytes; the source's block has 16 from there"),
        ("free", 0, "is not the start of a block"),
    ],
)
def test_misuse_is_explained(how, status, message):
    run = command("run", *STYLES, "--", how)
    assert message in run.stderr
    assert run.returncode == status
    assert ("100000" in run.stdout) == (status == 0)


def test_operators_answer_to_their_aclnn_names(plain_device):
    run = command("run", "--device", plain_device.name, "--op", OPERATORS, PROGRAMS / "calls.cpp")
    assert run.stdout.splitlines() == [
        f"workspace: {(16 << 20) + 3 * 8}",
        "shifted: 10 -111 -212 -113",
        "shifted: 10 11 12 13",
        "joined: 50 51 10 0",
        "refused: aclnnShiftGetWorkspaceSize: the dtypes are x=int8, x=int8; "
        "its definition allows (int32, int32) or (float32, float32)",
        "refused: aclnnShiftGetWorkspaceSize: `x` has 20 bytes; its block has 16",
        "refused: aclnnShift: the memory of `x` was freed after GetWorkspaceSize",
    ], run.stderr
    assert run.returncode == 1


def test_files_as_users_save_them(tmp_path):
    folder = tmp_path / 'my "算子", v2'
    folder.mkdir()
    text = """#include "kernel_operator.h"
#include "numbers.h"
__global__ __aicore__ void mark(GM_ADDR y) { *(__gm__ int32_t*)y = 42; }  // 注释
int main() { Numbers<int32_t> y; mark<<<1, nullptr, nullptr>>>(y.address); y.print("marked"); }
"""
    (folder / "a b.asc").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    run = command("run", "a b.asc", "-I", PROGRAMS, cwd=folder)
    assert run.stdout == "marked: 42 1 2 3\n", run.stderr


def test_an_edited_header_is_built_again(tmp_path):
    (tmp_path / "main.cpp").write_text(HELLO)
    for word in ("one", "two"):
        (tmp_path / "word.h").write_text(f'#define WORD "{word}"\n')
        assert command("run", "main.cpp", cwd=tmp_path).stdout == f"{word}\n"


def test_it_runs_with_no_usable_cache(tmp_path):
    (tmp_path / "main.cpp").write_text("int main() { return 5; }\n")
    (tmp_path / "scratch").mkdir()
    run = command("run", "main.cpp", cwd=tmp_path, TOPROPE_CACHE_DIR="main.cpp", TMPDIR=str(tmp_path / "scratch"))
    assert run.returncode == 5, run.stderr
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ('#include "acl/acl_op_compiler.h"\nint main() { aclopCreateAttr(); }', 2, "aclop* calls are not supported"),
        ('\n#include "hccl/hccl.h"', 2, "HCCL is not supported"),
        ('#include "aclnn_add.h"', 1, "name its folder with --op"),
        ('#include "aclnnop/aclnn_add.h"', 1, "built-in aclnn operators are not supported"),
        ('\n\n#include "absent.h"', 3, "absent.h"),
        (
            '#include "kernel_operator.h"\n__global__ __aicore__ void k() {\n  Unknown();\n}\nint main() {}',
            3,
            "Unknown",
        ),
        ('#include "aclrtlaunch_k.h"\nint main() { aclrtlaunch_k(1, nullptr); }', None, "defines the kernel `k`"),
        ("int other;", None, "none of the sources defines `main`"),
    ],
)
def test_what_cannot_be_built_is_named(tmp_path, text, line, message):
    source = tmp_path / "main.cpp"
    source.write_text(text + "\n")
    run = command("run", source)
    first = run.stderr.splitlines()[0]
    assert first.startswith(f"toprope: {source}:{line}: " if line else "toprope: ")
    assert message in first
    assert run.returncode == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.cpp"], "'absent.cpp' cannot be read"),
        ([STYLES[0], "5"], "the program's own arguments after `--`"),
        (["-DX", __file__], "are for C++ and .asc sources"),
        (["--op", PROGRAMS / "line.h", STYLES[0]], "is not a folder"),
    ],
)
def test_a_wrong_command_line_is_refused(words, message):
    run = command("run", *words)
    assert message in run.stderr
    assert run.returncode == 1


@pytest.mark.skipif(shutil.which("gdb") is None, reason="there is no gdb")
def test_gdb_stops_on_a_kernels_line():
    line = line_of(PROGRAMS / "kernels.cpp", "to stop at")
    session = f"break kernels.cpp:{line}\nrun\ncontinue\ncontinue\nprint core\nnext\nprint value\nkill\nquit\n"
    run = command("run", "--device", "cpu", "--gdb", *STYLES, "--", "overrun", input=session)
    assert f"kernels.cpp:{line}\n" in run.stdout, run.stderr
    assert "$1 = 2\n" in run.stdout
    assert "$2 = 5\n" in run.stdout


def test_entries_and_launches_however_they_are_spelled(plain_device):
    run = command("run", "--device", plain_device.name, PROGRAMS / "spellings.asc")
    assert run.stdout.splitlines() == ["unnamed: 7 7 2 3", "pack: 6 6 6 3", "specialised: 50 51 52 53"], run.stderr


def test_an_edited_static_library_is_linked_again(tmp_path):
    (tmp_path / "main.cpp").write_text("int status();\nint main() { return status(); }\n")
    for status in (3, 4):
        (tmp_path / "status.cpp").write_text(f"int status() {{ return {status}; }}\n")
        subprocess.run("c++ -c status.cpp && ar rcs libstatus.a status.o", shell=True, cwd=tmp_path, check=True)
        assert command("run", "main.cpp", "-L.", "-lstatus", cwd=tmp_path).returncode == status
