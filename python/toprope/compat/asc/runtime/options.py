"""The options of `asc.jit`, which a launch may give too."""

import re
from dataclasses import dataclass, fields, replace
from typing import Any

from toprope.compat.asc.runtime.config import KernelType
from toprope.errors import Error

# They steer the vendor's compiler or its logs, and change no result. A launch goes to the tensors' own stream.
_IGNORED = frozenset(
    "always_compile auto_sync_log capture_exceptions debug ir_multithreading opt_level "  # noqa: SIM905
    "print_ir_before_all stream strip_loc".split()
)
# Optimisation, debugging information and warnings.
_HARMLESS_FLAG = re.compile(r"-O[0-3s]|-g\S*|-w|-W[^,]+|-v")
_AUTO_SYNC_FLAGS = {"--cce-auto-sync": True, "--cce-auto-sync=on": True, "--cce-auto-sync=off": False}


def _flags(given: Any) -> tuple[str, ...]:
    flags = tuple(given.split() if isinstance(given, str) else map(str, given or ()))
    for flag in flags:
        if not (_HARMLESS_FLAG.fullmatch(flag) or flag in _AUTO_SYNC_FLAGS or re.fullmatch(r"-D\w+(=\w*)?", flag)):
            raise Error(f"bisheng_options may hold -DNAME[=VALUE], --cce-auto-sync[=on|off], -O, -g and -W, got {flag}")
    return flags


@dataclass(frozen=True)
class Options:
    insert_sync: bool | None = None  # by default, if the kernel has a LocalTensorAuto
    kernel_type: KernelType | None = None
    matmul_cube_only: bool = False
    auto_sync: bool = True
    verify_sync: bool = False
    bisheng_options: tuple[str, ...] = ()

    @property
    def macros(self) -> list[str]:
        said = [self.auto_sync, *(_AUTO_SYNC_FLAGS[flag] for flag in self.bisheng_options if flag in _AUTO_SYNC_FLAGS)]
        defined = [flag.removeprefix("-D") for flag in self.bisheng_options if flag.startswith("-D")]
        return defined if said[-1] else [*defined, "TOPROPE_NO_AUTO_SYNC"]

    def updated(self, given: dict[str, Any]) -> "Options":
        for name in given.keys() - NAMES:
            raise Error(f"there is no option `{name}`; the options are {', '.join(sorted(NAMES))}")
        if given.get("opt_level", 3) not in (1, 2, 3):
            raise Error(f"opt_level must be 1, 2 or 3, got {given['opt_level']!r}")
        if not isinstance(given.get("kernel_type"), KernelType | None):
            raise Error(f"kernel_type must be a member of config.KernelType, got {given['kernel_type']!r}")
        if not given.get("run_passes", True):
            raise Error("run_passes must be True: Toprope cannot run a kernel as it is before the compiler's passes")
        if "bisheng_options" in given:
            given = given | {"bisheng_options": _flags(given["bisheng_options"])}
        return replace(self, **{name: value for name, value in given.items() if name in _USED})


_USED = {field.name for field in fields(Options)}
NAMES = _IGNORED | _USED | {"core_num", "run_passes"}
