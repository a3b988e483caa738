"""`asc` and kernel_operator.h may not drift apart."""

import re

import numpy as np
import pytest

import toprope
from support.devices import ROOT
from support.pyasc import compile_together, whole
from toprope.compat import asc
from toprope.compat.asc.language import forms, headers, names

# Rows that are methods or macros in both languages.
NOT_FUNCTIONS = {
    "GetValue": asc.LocalTensor.get_value,
    "SetValue": asc.LocalTensor.set_value,
    "GET_TILING_DATA": asc.Struct,
    "GroupBarrier": asc.GroupBarrier,
    "Matmul": asc.adv,
}

# Names of names.def that pyasc has no use for, or lacks.
ONLY_IN_CPP = {
    "IsSameType",
    "SupportType",
    "Conditional",
    "ListTensorDesc",
    "TensorDesc",
    "PopStackBuffer",
    "ShapeInfo",
    "Nop",
    "MetricsProfStart",
    "MetricsProfStop",
    "PrintTimeStamp",
    "SetNextTaskStart",
    "WaitPreTaskEnd",
    "SetMMRowMajor",
    "SetMMColumnMajor",
}


def test_every_row_is_read(tmp_path):
    """The compiler's own reading of the table is the reference."""
    tests = [f"static_assert(toprope::ascendc::Op::{row.name} < kCount);" for row in headers.rows().values()]
    rows = re.findall(
        r"^TOPROPE_(?:MAP|LIBRARY|INSTRUCTION)\((\w+)", (ROOT / "device/ascendc/instructions.def").read_text(), re.M
    )
    (tmp_path / "rows.cpp").write_text(
        f"constexpr auto kCount = toprope::ascendc::Op::kCount;\nstatic_assert(int(kCount) == {len(rows)});\n"
        + "\n".join(tests)
        + "\n__global__ __aicore__ void nothing() {}\n"
    )
    toprope.load(tmp_path / "rows.cpp")
    for name in rows:
        assert name in NOT_FUNCTIONS or callable(getattr(asc, headers.snake_case(name))), name


def test_every_other_name_is_there():
    text = re.sub(r"//.*|#.*|TOPROPE_INTRINSIC.*|\"[^\"]*\"", "", (ROOT / "device/ascendc/names.def").read_text())
    listed = {name for name in re.findall(r"\b[A-Z]\w+", text) if not name.isupper()} - ONLY_IN_CPP
    ours = {headers.key_of(name) for name in dir(asc)}
    assert len(listed) > 50
    assert [
        name
        for name in sorted(listed)
        if headers.key_of(name) not in ours
        and not hasattr(asc, headers.snake_case(name))
        and not hasattr(asc.adv, name)
    ] == []


@pytest.mark.parametrize("name", ["data_copy_pad", "whole_reduce_sum", "trans_data_to_5hd", "sort32", "ib_set"])
def test_snake_case(name):
    assert name in dir(asc)


def test_an_unknown_name_is_named():
    with pytest.raises(AttributeError, match=r"asc\.frobnicate does not exist"):
        _ = asc.frobnicate


STRUCTS = {
    "AscendDequant": "DequantParams",
    "Brcb": "BrcbRepeatParams",
    "Copy": "CopyRepeatParams",
    "CumSum": "CumSumInfo",
    "DataCopy": "DataCopyParams",
    "DataCopyPad": "DataCopyExtParams",
    "Fixpipe": "FixpipeParamsV220",
    "GatherMask": "GatherMaskParams",
    "InitConstValue": "InitConstValueParams",
    "LoadData": "LoadData2DParams",
    "LoadDataWithTranspose": "LoadData2dTransposeParams",
    "Mean": "MeanParams",
    "Mmad": "MmadParams",
    "MrgSort": "MrgSort4Info",
    "MrgSort4": "MrgSort4Info",
    "Pad": "PadParams",
    "SelectWithBytesMask": "SelectWithBytesMaskShapeInfo",
    "Sum": "SumParams",
    "TransDataTo5HD": "TransDataTo5HDParams",
    "Transpose": "TransposeParamsExt",
    "UnPad": "UnPadParams",
}
TILINGS = {"Pad": "Pad", "UnPad": "UnPad", "TopK": "Topk", "RmsNorm": "RmsNorm", "LayerNorm": "LayerNorm"}
INTEGERS = {"Not", "And", "Or", "Xor", "ShiftLeft", "ShiftRight"}
ENUMS = {
    "round_mode": asc.RoundMode.CAST_RINT,
    "cmp_mode": asc.CMPMODE.LT,
    "sel_mode": asc.SELMODE.VSEL_TENSOR_TENSOR_MODE,
    "order": asc.ReduceOrder.ORDER_ONLY_VALUE,
    "pattern": asc.ReducePattern.AR,
    "reduce_type": asc.ReduceType.SUM,
    "topk_mode": asc.TopKMode.TOPK_NORMAL,
    "event": asc.HardEvent.V_S,
    "config": asc.CFG_NZ,
    "arg0": asc.MemDsbT.ALL,
    "pipe": asc.PipeID.PIPE_MTE3,
    "mode": asc.MaskMode.NORMAL,
    "entire_type": asc.CacheLine.SINGLE_CACHE_LINE,
    "dcci_dst": asc.DcciDst.CACHELINE_OUT,
}
TENSOR_TYPES = {
    **dict.fromkeys(("sel_mask", "temp_buffer"), asc.uint8),
    **dict.fromkeys(("src_offset", "src1_pattern", "index", "Sort32.src1", "Extract.dst_index"), asc.uint32),
    **dict.fromkeys(("dst_index", "src_index", "ub_workspace", "AscendDequant.src"), asc.int32),
    **dict.fromkeys(("Compare.dst", "CompareScalar.dst"), asc.uint8),
    **dict.fromkeys(("AscendQuant.dst", "AscendAntiQuant.src"), asc.int8),
    "finish": asc.language.dtypes.truth,
}
TENSORS = re.compile(
    r"(dst|src)[01]?|(in_|exp_)?(sum|max)|dst_value|sorted|concat|tensor|last_row|grad|gamma|beta|mean|variance|fm|"
    r"filter|bias|deq_scale|cbuf_workspace"
)


def plausible(function, form, parameter, x, counters):
    """A value of the right C++ type for this parameter."""
    name, kind = parameter.name, function.name
    halves = kind in ("Transpose", "TransDataTo5HD", "LoadData", "LoadDataWithTranspose") or name in ("fm", "filter")
    element = asc.int16 if kind in INTEGERS else asc.float16 if halves else asc.float32

    def tensor(dtype=element):
        return asc.LocalTensor(dtype, asc.TPosition.VECCALC, 0, 64)

    if (kind, name) == ("SelectWithBytesMask", "src1"):
        return 1
    if kind == "DataCachePreload" and name == "src":
        return whole(x).reinterpret_cast(asc.uint64)
    if name == "gm_workspace":
        return whole(counters)
    if name in ("address", "workspace"):
        return counters
    is_global = kind in ("InitGlobalMemory", "Fixpipe", "DataCacheCleanAndInvalid") and name == "dst"
    if is_global or (kind == "DataCopyPad" and name == "src"):
        return whole(x)
    if name == "cbuf_workspace":
        return tensor(asc.uint64)
    if dtype := TENSOR_TYPES.get(f"{kind}.{name}", TENSOR_TYPES.get(name)):
        return tensor(dtype)
    if name == "shared_tmp_buffer":
        return tensor(
            element if kind == "Sort" or (kind.startswith("Reduce") and not parameter.is_optional) else asc.uint8
        )
    if TENSORS.fullmatch(name):
        return tensor()
    if name.endswith("_list"):
        return asc.MrgSortSrcList(*[tensor()] * 4) if kind.startswith("Mrg") else [tensor()] * 16
    if name == "tiling":
        return getattr(asc.adv, TILINGS.get(kind, "SoftMax") + "Tiling")()
    if name in ("shape_info", "topk_info") or (name, kind) == ("pad_params", "DataCopyPad"):
        return {"shape_info": asc.SoftMaxShapeInfo, "topk_info": asc.TopKInfo}.get(name, asc.DataCopyPadExtParams)()
    if name.endswith(("params", "info")):
        is_binary = any(each.name == "src1" for each in form.parameters)
        return getattr(asc, STRUCTS.get(kind, "BinaryRepeatParams" if is_binary else "UnaryRepeatParams"))()
    if name.endswith("_shape"):
        return [8, 8]
    if parameter.dtype:
        return 1
    return ENUMS.get(name, asc.float32 if name.endswith(("dtype", "_type")) else 1)


def call_every_form(x, counters):
    for function in names.functions().values():
        for form in forms.parse(function.signature):
            given = [parameter for parameter in form.parameters if parameter.is_given]
            result = function(**{each.name: plausible(function, form, each, x, counters) for each in given})
            if result is not None:
                asc.printf("", *(result if isinstance(result, tuple) else [result]))


@asc.jit
def everything(x, counters):
    call_every_form(x, counters)


def test_every_form_matches_an_overload(tmp_path):
    """The calls are compiled, but no code is made for them, which would take minutes."""
    source = everything.lower(np.zeros(8, np.float32), np.zeros(8, np.int32)).source
    assert all(re.search(rf"\b{function.name}[<(]", source) for function in names.functions().values())
    source = re.sub("#line.*", "", source.replace("__global__ __aicore__", "inline"))
    compile_together(tmp_path, [source, "__global__ __aicore__ void nothing() {}"])
