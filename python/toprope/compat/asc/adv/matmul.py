"""The Matmul object."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from toprope.compat.asc.language import dtypes, enums, records, schema, structs
from toprope.compat.asc.language.calls import Object, Passable, call, constant
from toprope.compat.asc.language.dtypes import DataType
from toprope.compat.asc.language.functions import method
from toprope.compat.asc.language.kernel import current_kernel
from toprope.compat.asc.language.structs import StructValue
from toprope.compat.asc.language.tensors import GlobalTensor
from toprope.compat.asc.language.values import GlobalAddress, PlainValue, scalar
from toprope.frontend import RuntimeLoop, Variable, while_loop

CubeFormat, LayoutMode = enums.declared("CubeFormat"), enums.declared("LayoutMode")
MatmulConfig = records.declared("MatmulConfig")
TCubeTiling = structs.declared("TCubeTiling")


@dataclass(frozen=True)
class MatmulType(Passable):
    position: Any
    format: Any
    dtype: DataType
    is_trans: bool = False
    layout: Any = LayoutMode.NONE
    ib_share: bool = False

    def passed(self, element: DataType | None) -> Any:
        place = enums.checked(self.position, enums.TPosition), enums.checked(self.format, CubeFormat)
        is_trans, ib_share = (constant(flag, "a MatmulType") for flag in (self.is_trans, self.ib_share))
        layout = enums.checked(self.layout, LayoutMode)
        return call("MatmulType", *place, dtypes.checked(self.dtype), is_trans, layout, ib_share)


# Parameters of the Get...Config functions (atlasascendc_api_07_0621 and 0622) that only tune, and are no field here.
_TUNING = (
    "intrinsics_limit batch_loop is_vec_nd2nz bmm_mode is_msg_reuse is_per_tensor has_anti_quant_offset is_double_cache"
)


def _config(names: str = "", **fixed: Any) -> Callable[..., Any]:
    """Of a configuration only the sizes and the order of blocks bear on results."""

    def make(*values: Any, **named: Any) -> Any:
        fields = MatmulConfig._positions
        given = dict(zip(names.split(), values, strict=False)) | named
        for name, value in given.items():
            if value and schema.key_of(name) not in {*fields, *map(schema.key_of, _TUNING.split())}:
                raise TypeError(f"`{name}` is not a parameter of a Matmul configuration that Toprope supports")
        return MatmulConfig(**fixed | {name: x for name, x in given.items() if schema.key_of(name) in fields})

    return make


get_normal_config = _config(
    "intrinsics_check is_n_batch en_vec_nd2nz batch_mode enable_reuse iterate_order schedule_type en_unit_flag "
    "enable_mix_dual_master bmm_out_mode"
)
get_basic_config = _config("basic_m basic_n basic_k", do_norm=False, do_basic_block=True)
get_mdl_config = _config(
    "intrinsics_check is_n_batch do_mte2_preload en_vec_nd2nz is_per_tensor has_anti_quant_offset en_unit_flag "
    "enable_reuse enable_ub_reuse enable_l1_cache_ub enable_mix_dual_master enable_kdim_reorder_load",
    do_norm=False,
    do_multi_data_load=True,
)
get_special_mdl_config = _config(do_norm=False, do_special_mdl=True)
get_ib_share_norm_config = _config(do_norm=False, do_ib_share_norm=True)


class _Iteration(PlainValue, RuntimeLoop):
    """Whether a block was made. `with` on it is a loop over the blocks, which it counts from 0."""

    def __init__(self, step: Callable[[], PlainValue]) -> None:
        super().__init__(step().ir)
        self._step = step

    def stage(self, body: Callable[[Any], None], likely: list[Variable]) -> None:
        count = Variable("count", scalar(0))

        def iteration() -> Any:
            body(count.get())
            count.set(count.get() + 1)
            return self._step().ir

        while_loop(self.ir, iteration, [*likely, count])


class Matmul(Object):
    def __init__(
        self, a: MatmulType, b: MatmulType, c: MatmulType, bias: Any = None, matmul_config: Any = None
    ) -> None:
        types = [a, b, c, bias or c]
        if not all(isinstance(each, MatmulType) for each in types):
            raise TypeError(f"a Matmul takes an asc.adv.MatmulType for each of a, b, c and bias, got {types}")
        current_kernel().uses_matmul = True
        if matmul_config is not None:
            if not isinstance(matmul_config, MatmulConfig):
                raise TypeError(f"matmul_config must be an asc.adv.MatmulConfig, got {matmul_config!r}")
            for _, value in matmul_config.settings():
                constant(value, "a MatmulConfig")
        super().__init__("Matmul", *types, matmul_config)

    set_tensor_a = method("Matmul", "SetTensorA")
    set_tensor_b = method("Matmul", "SetTensorB")
    set_bias = method("Matmul", "SetBias")
    disable_bias = method("Matmul", "DisableBias")
    clear_bias = method("Matmul", "ClearBias")
    set_org_shape = method("Matmul", "SetOrgShape")
    set_single_shape = method("Matmul", "SetSingleShape")
    set_quant_scalar = method("Matmul", "SetQuantScalar")
    set_quant_vector = method("Matmul", "SetQuantVector")
    set_workspace = method("Matmul", "SetWorkspace")
    set_local_workspace = method("Matmul", "SetLocalWorkspace")
    set_hf32 = method("Matmul", "SetHF32")
    set_sub_block_idx = method("Matmul", "SetSubBlockIdx")
    end = method("Matmul", "End")

    iterate_all = method("Matmul", "IterateAll")
    iterate_batch = method("Matmul", "IterateBatch")
    wait_iterate_all = method("Matmul", "WaitIterateAll")
    wait_iterate_batch = method("Matmul", "WaitIterateBatch")
    wait_get_tensor_c = method("Matmul", "WaitGetTensorC")
    set_tail = method("Matmul", "SetTail")
    _iterate = method("Matmul", "Iterate")
    _get_tensor_c = method("Matmul", "GetTensorC")

    def init(self, cube_tiling: StructValue, pipe: Any = None) -> None:
        call("Init", self, _checked_tiling(cube_tiling))

    def iterate(self, en_partial_sum: Any = False, sync: bool = True) -> _Iteration:
        return _Iteration(lambda: self._iterate(en_partial_sum, sync))

    def get_tensor_c(
        self, tensor: Any = None, en_atomic: Any = 0, en_sequential_write: Any = False, sync: bool = True
    ) -> GlobalTensor | None:
        """Without a tensor, it gives the block where set_workspace said."""
        return self._get_tensor_c(
            tensor=tensor, en_atomic=en_atomic, en_sequential_write=en_sequential_write, sync=sync
        )


def _checked_tiling(tiling: Any) -> StructValue:
    if not (isinstance(tiling, StructValue) and tiling._struct is TCubeTiling):
        raise TypeError(f"an asc.adv.TCubeTiling is needed here, got {tiling!r}")
    return tiling


def register_matmul(pipe: Any, *others: Any, workspace: Any = None, matmul: Any = None, tiling: Any = None) -> None:
    """(pipe, [workspace,] matmul, [tiling]). The object works without the system's workspace."""
    given = [each for each in (*others, matmul, tiling) if each is not None and not isinstance(each, GlobalAddress)]
    if not given or not isinstance(given[0], Matmul):
        raise TypeError("register_matmul takes a TPipe, perhaps a workspace, a Matmul and perhaps its tiling")
    parts = [x if isinstance(x, Matmul) else _checked_tiling(x) for x in given]
    call("REGIST_MATMUL_OBJ", pipe, GlobalAddress(call("GetSysWorkSpacePtr")), *parts)
