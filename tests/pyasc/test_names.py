"""`asc` and kernel_operator.h may not drift apart."""

import pytest

from support import instruction_page
from toprope.compat import asc
from toprope.compat.asc.language import schema

# Rows that are methods or macros in both languages.
NOT_FUNCTIONS = {
    "GetValue": asc.LocalTensor.get_value,
    "SetValue": asc.LocalTensor.set_value,
    "GET_TILING_DATA": asc.Struct,
    "GroupBarrier": asc.GroupBarrier,
    "Matmul": asc.adv,
}

# Names of Ascend C that pyasc has no use for, or lacks.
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


def test_every_instruction_is_there():
    names = [name for name, row in schema.rows().items() if row.definition != "Function" and row.forms]
    assert len(names) > 100
    for name in names:
        assert name in NOT_FUNCTIONS or callable(getattr(asc, schema.snake_case(name))), name


def test_every_other_name_is_there():
    listed = {name for name in instruction_page.names() if name[0].isupper() and not name.isupper()} - ONLY_IN_CPP
    ours = {schema.key_of(name) for name in dir(asc)}
    assert len(listed) > 200
    assert [
        name
        for name in sorted(listed)
        if schema.key_of(name) not in ours and not hasattr(asc, schema.snake_case(name)) and not hasattr(asc.adv, name)
    ] == []


@pytest.mark.parametrize("name", ["data_copy_pad", "whole_reduce_sum", "trans_data_to_5hd", "sort32", "ib_set"])
def test_snake_case(name):
    assert name in dir(asc)


def test_an_unknown_name_is_named():
    with pytest.raises(AttributeError, match=r"asc\.frobnicate does not exist"):
        _ = asc.frobnicate
