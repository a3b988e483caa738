"""The Matmul object."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from toprope.compat.asc.language import dtypes, enums, headers, records
from toprope.compat.asc.language.calls import READ, UPDATE, WRITE, Call, Handle, Object, Role
from toprope.compat.asc.language.dtypes import DataType
from toprope.compat.asc.language.forms import Form, Parameter
from toprope.compat.asc.language.functions import Bound, Function, constant_text, method
from toprope.compat.asc.language.kernel import current_kernel
from toprope.compat.asc.language.structs import BuiltinStruct, StructValue
from toprope.compat.asc.language.tensors import GlobalTensor, Tensor, View
from toprope.compat.asc.language.values import GlobalAddress, PlainValue, scalar
from toprope.frontend import RuntimeLoop, Variable, while_loop

CubeFormat, LayoutMode = enums.declared("CubeFormat"), enums.declared("LayoutMode")
MatmulConfig = records.declared("MatmulConfig")


class _CubeStruct(BuiltinStruct):
    @classmethod
    def _spelling(cls) -> str:
        current_kernel().uses_matmul = True
        return super()._spelling()


TCubeTiling = _CubeStruct.define("TCubeTiling", headers.cube_tiling_fields(), dtypes.int32)


@dataclass(frozen=True)
class MatmulType:
    position: Any
    format: Any
    dtype: DataType
    is_trans: bool = False
    layout: Any = LayoutMode.NONE
    ib_share: bool = False

    @property
    def spelling(self) -> str:
        parts = [enums.checked(self.position, enums.TPosition), enums.checked(self.format, CubeFormat)]
        parts += [dtypes.checked(self.dtype), self.is_trans, enums.checked(self.layout, LayoutMode), self.ib_share]
        return f"MatmulType<{', '.join(constant_text(part, 'a MatmulType') for part in parts)}>"


# Parameters of the Get...Config functions (atlasascendc_api_07_0621 and 0622) that only tune, and are no field here.
_TUNING = (
    "intrinsics_limit batch_loop is_vec_nd2nz bmm_mode is_msg_reuse is_per_tensor has_anti_quant_offset is_double_cache"
)


def _config(names: str = "", **fixed: Any) -> Callable[..., Any]:
    """Of a configuration only the sizes and the order of blocks bear on results."""

    def make(*values: Any, **named: Any) -> Any:
        fields = {headers.key_of(member.names[0]) for member in MatmulConfig._layout.members}
        given = dict(zip(names.split(), values, strict=False)) | named
        for name, value in given.items():
            if value and headers.key_of(name) not in {*fields, *map(headers.key_of, _TUNING.split())}:
                raise TypeError(f"`{name}` is not a parameter of a Matmul configuration that Toprope supports")
        return MatmulConfig(**fixed | {name: x for name, x in given.items() if headers.key_of(name) in fields})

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


class _Work(Function):
    """A method that reads the object's operands, or writes a result, on pipes of its own choosing."""

    def __init__(self, name: str, signature: str, matmul: "Matmul") -> None:
        super().__init__(name, signature, Role.Instruction, matmul)
        self.matmul = matmul

    def write(self, call: Call, form: Form, bound: Bound, first_templates: tuple[str, ...] = ()) -> Any:
        call.touch(self.matmul, READ)
        return super().write(call, form, bound, first_templates)

    def argument(self, call: Call, parameter: Parameter, value: Any, bound: Bound) -> str:
        return call.touch(value, WRITE) if isinstance(value, Tensor) else call.text(value)

    def pipe_of(self, bound: Bound) -> str:
        return "ALL"


def _work(name: str, signature: str) -> Any:
    return property(lambda self: _Work(name, signature, self))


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
        kernel = current_kernel()
        kernel.uses_matmul = True
        arguments = [each.spelling for each in types]
        if matmul_config is not None:
            if not isinstance(matmul_config, MatmulConfig):
                raise TypeError(f"matmul_config must be an asc.adv.MatmulConfig, got {matmul_config!r}")
            arguments.append(name := f"kConfig{len(kernel.declarations)}")
            fields = matmul_config.assignments("config", lambda value: constant_text(value, "a MatmulConfig"))
            body = "".join(f"  {statement};\n" for statement in ["MatmulConfig config", *fields, "return config"])
            kernel.declarations[name] = f"constexpr MatmulConfig {name} = [] {{\n{body}}}();\n\n"
        super().__init__(f"Matmul<{', '.join(arguments)}> $r")
        self._result_type = c.dtype

    set_tensor_a = method("SetTensorA", "tensor transpose?")
    set_tensor_b = method("SetTensorB", "tensor transpose?")
    set_bias = method("SetBias", "tensor")
    disable_bias = method("DisableBias")
    clear_bias = method("ClearBias")
    set_org_shape = method("SetOrgShape", "org_m org_n org_k | org_m org_n org_ka org_kb org_kc?")
    set_single_shape = method("SetSingleShape", "single_m single_n single_k")
    set_quant_scalar = method("SetQuantScalar", "quant_scalar:uint64")
    set_quant_vector = method("SetQuantVector", "quant_vector")
    set_workspace = method("SetWorkspace", "addr size?")
    set_local_workspace = method("SetLocalWorkspace", "tmp_buffer")
    set_hf32 = method("SetHF32", "enable_hf32=0 trans_mode=0")
    set_sub_block_idx = method("SetSubBlockIdx", "sub_block_idx")
    end = method("End")

    iterate_all = _work("IterateAll", "tensor en_atomic=0 <sync=1> en_sequential_write=0 wait_iterate_all=0 fake_msg=0")
    iterate_batch = _work(
        "IterateBatch",
        "tensor batch_a batch_b en_sequential_write matrix_stride_a=0 matrix_stride_b=0 matrix_stride_c=0 "
        "en_partial_sum=0 en_atomic=0 <sync=1> <wait_iterate_batch=0>",
    )
    wait_iterate_all = _work("WaitIterateAll", "")
    wait_iterate_batch = _work("WaitIterateBatch", "")
    wait_get_tensor_c = _work("WaitGetTensorC", "")

    def init(self, cube_tiling: StructValue, pipe: Any = None) -> None:
        call = Call()
        call.add(Role.Statement, f"{call.text(self)}.Init(&{call.text(_checked_tiling(cube_tiling))})")

    def set_tail(self, tail_m: Any = -1, tail_n: Any = -1, tail_k: Any = -1) -> None:
        Function("SetTail", "tail_m tail_n tail_k", receiver=self)(tail_m, tail_n, tail_k)

    def iterate(self, en_partial_sum: Any = False, sync: bool = True) -> _Iteration:
        return _Iteration(lambda: _Work("Iterate", "en_partial_sum <sync> ->bool", self)(en_partial_sum, sync))

    def get_tensor_c(
        self, tensor: Any = None, en_atomic: Any = 0, en_sequential_write: Any = False, sync: bool = True
    ) -> GlobalTensor | None:
        """Without a tensor, it gives the block where set_workspace said."""
        if tensor is not None:
            work = _Work("GetTensorC", "tensor en_atomic en_sequential_write <sync>", self)
            return work(tensor, en_atomic, en_sequential_write, sync)
        call = Call()
        arguments = call.listed(scalar(en_atomic, dtypes.uint8), en_sequential_write)
        text = f"{call.touch(self, UPDATE)}.GetTensorC<{constant_text(sync, '`sync`')}>({arguments})"
        return GlobalTensor.viewing(
            View(call.add(Role.Instruction, text, self._result_type, Handle.GlobalTensor, "ALL"), "GM")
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
    call = Call()
    parts = [call.text(x) if isinstance(x, Matmul) else "&" + call.text(_checked_tiling(x)) for x in given]
    call.add(Role.Reserve, f"REGIST_MATMUL_OBJ(&{call.text(pipe)}, GetSysWorkSpacePtr(), {', '.join(parts)})")
