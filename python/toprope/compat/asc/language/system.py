"""The functions of Ascend C that pyasc calls in another way than their rows in the schema say."""

from collections.abc import Callable
from typing import Any

from toprope.compat.asc.language import dtypes, enums, forms, schema
from toprope.compat.asc.language.calls import Object, call
from toprope.compat.asc.language.functions import method
from toprope.compat.asc.language.instructions import Instruction
from toprope.compat.asc.language.tensors import LocalTensor
from toprope.compat.asc.language.values import GlobalAddress, PlainValue


def _by_reduce_type(name: str, **rows: str) -> Callable[..., None]:
    """A reduction whose last argument says which of the older instructions it is."""
    instructions = {kind: Instruction(row) for kind, row in rows.items()}

    def reduce(*values: Any, reduce_type: Any = None, **named: Any) -> None:
        if reduce_type is None and values:
            values, reduce_type = values[:-1], values[-1]
        kind = enums.checked(reduce_type, enums.declared("ReduceType")).name
        if kind not in instructions:
            raise ValueError(f"{name} takes the ReduceType {' or '.join(instructions)}, got {kind}")
        if kind == "SUM":  # It has no order.
            values = tuple(each for each in values if not isinstance(each, enums.declared("ReduceOrder")))
            named.pop("order", None)
        instructions[kind](*values, **named)

    reduce.__name__ = name
    return reduce


def repeat_reduce_sum(*values: Any, **named: Any) -> None:
    """whole_reduce_sum with its parameters in another order, and one that means nothing."""
    order = "dst src repeat_times mask dst_blk_stride src_blk_stride dst_rep_stride src_rep_stride".split()  # noqa: SIM905
    if len(values) > len(order):
        raise TypeError(f"repeat_reduce_sum takes ({', '.join(order)}); got {len(values)} arguments")
    given = dict(zip(order, values, strict=False), **named)
    Instruction("WholeReduceSum")(**{name: x for name, x in given.items() if forms.key(name) != "dstblkstride"})


# By key.
SECOND_SPELLINGS = {
    schema.key_of(function.__name__): function
    for function in (
        repeat_reduce_sum,
        _by_reduce_type("reduce_repeat", SUM="WholeReduceSum", MAX="WholeReduceMax", MIN="WholeReduceMin"),
        _by_reduce_type("reduce_data_block", SUM="BlockReduceSum", MAX="BlockReduceMax", MIN="BlockReduceMin"),
        _by_reduce_type("reduce_pair_elem", SUM="PairReduceSum"),
    )
}


def ascend_is_aic() -> PlainValue:
    return PlainValue(call("ASCEND_IS_AIC"))


def ascend_is_aiv() -> PlainValue:
    return PlainValue(call("ASCEND_IS_AIV"))


def printf(desc: str, *params: Any) -> None:
    if not isinstance(desc, str):
        raise TypeError(f"printf takes a format string first, got {desc!r}")
    if any(each is None for each in params):
        raise TypeError("None cannot be passed to Ascend C")
    call("printf", desc, *params)


def concat(concat: LocalTensor, src: LocalTensor, tmp: LocalTensor, repeat_times: Any) -> None:
    """Before a sort. On these chips it only points `concat` at `src`."""
    concat.view.set(src.view.get())


class GroupBarrier(Object):
    def __init__(self, pipe_mode: Any, group_workspace: GlobalAddress, arrive_size: Any, wait_size: Any) -> None:
        if isinstance(group_workspace, GlobalAddress):
            group_workspace = group_workspace.reinterpreted(dtypes.uint8)
        mode = enums.checked(pipe_mode, enums.declared("PipeMode"))
        super().__init__("GroupBarrier", mode, group_workspace, arrive_size, wait_size)

    arrive = method("GroupBarrier", "Arrive")
    wait = method("GroupBarrier", "Wait")
    get_workspace_len = method("GroupBarrier", "GetWorkspaceLen")
