"""`tbe.common.platform`: a chip's core counts and buffer sizes, by name."""

from typing import Any

import toprope
from toprope import _core
from toprope.compat.imports import unimplemented

__getattr__: Any = unimplemented("tbe.common.platform")

SOC_VERSION, FULL_SOC_VERSION, SHORT_SOC_VERSION = "SOC_VERSION", "FULL_SOC_VERSION", "SHORT_SOC_VERSION"
AICORE_TYPE, CORE_NUM, CUBE_CORE_CNT, VECTOR_CORE_CNT = "AICORE_TYPE", "CORE_NUM", "CUBE_CORE_CNT", "VECTOR_CORE_CNT"
UB_SIZE, L1_SIZE, L0A_SIZE, L0B_SIZE, L0C_SIZE = "UB_SIZE", "L1_SIZE", "L0A_SIZE", "L0B_SIZE", "L0C_SIZE"

_chosen: dict[str, Any] = {}


def _specification(chip: _core.Chip, core_type: str) -> dict[str, Any]:
    families = ("Ascend910B", "Ascend910_93", "Ascend950")
    return {
        SOC_VERSION: chip.name,
        FULL_SOC_VERSION: chip.name,
        SHORT_SOC_VERSION: next(family for family in families if chip.name.startswith(family)),
        AICORE_TYPE: core_type,
        CORE_NUM: chip.vector_cores if core_type == "VectorCore" else chip.cube_cores,
        CUBE_CORE_CNT: chip.cube_cores,
        VECTOR_CORE_CNT: chip.vector_cores,
        UB_SIZE: chip.ub_bytes,
        L1_SIZE: chip.l1_bytes,
        L0A_SIZE: chip.l0a_bytes,
        L0B_SIZE: chip.l0b_bytes,
        L0C_SIZE: chip.l0c_bytes,
    }


def set_current_compile_soc_info(soc_version: str, core_type: str | None = None, aicore_num: Any = None) -> str:
    """Choose the chip that `get_soc_spec` describes. Kernels go on running as TOPROPE_CHIP."""
    if core_type not in (None, "", "AiCore", "VectorCore"):
        raise ValueError(f"core_type is {core_type!r}; it must be 'AiCore' or 'VectorCore'")
    chip = _core.find_chip(soc_version)
    _chosen.update(_specification(toprope.chip() if chip.name == toprope.chip().name else chip, core_type or "AiCore"))
    if aicore_num:
        _chosen[CORE_NUM] = int(aicore_num)
    return "success"


def get_soc_spec(key: str) -> Any:
    specification = _chosen or _specification(toprope.chip(), "AiCore")
    if key not in specification:
        raise toprope.Error(f"the key is {key!r}; it must be one of {', '.join(specification)}")
    return specification[key]
