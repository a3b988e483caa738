"""Matches a call's arguments with one of a function's forms in the schema."""

from typing import Any

from toprope.compat.asc.language import dtypes, schema
from toprope.compat.asc.language.dtypes import DataType
from toprope.compat.asc.language.records import Params
from toprope.compat.asc.language.tensors import GlobalTensor, LocalTensor, MrgSortSrcList, Tensor
from toprope.compat.asc.language.values import GlobalAddress, Number, PlainValue

# Releases of Ascend C name some parameters differently. By key.
_SYNONYMS = {
    **dict.fromkeys(("repeat", "repeattime", "repeats"), "repeattimes"),
    **dict.fromkeys(("calcount", "calccount"), "count"),
    **dict.fromkeys(("work", "worklocal", "worktensor", "tmp", "tmpbuffer", "tempbuffer"), "sharedtmpbuffer"),
    **dict.fromkeys(("scalarvalue", "src1scalar"), "scalar"),
    **dict.fromkeys(("repeatparams", "datacopyparams", "intriparams", "gathermaskparams"), "params"),
    **{f"{name}local": name for name in ("dst", "src", "src0", "src1")},
    **{f"{name}global": name for name in ("dst", "src")},
    "dstblockstride": "dstblkstride",
    "dstrepeatstride": "dstrepstride",
}
TENSOR_KINDS: dict[str, type] = {"Local": LocalTensor, "Global": GlobalTensor, "Tensor": Tensor}
_CLASSES: dict[str, Any] = TENSOR_KINDS | {"Address": GlobalAddress, "Number": PlainValue | Number}


def key(name: str) -> str:
    plain = schema.key_of(name)
    return _SYNONYMS.get(plain, plain)


class Parameter:
    """An operand of a form that a call gives; src/schema/forms.h explains it."""

    def __init__(self, operand: Any) -> None:
        self.operand = operand
        self.name: str = operand.name
        self.key = key(self.name)
        self.kind: str = operand.kind
        self.variable: int = operand.variable
        self.dtype = dtypes.named(operand.dtype) if operand.dtype else None
        self.default: int | None = operand.initial
        self.is_optional = operand.is_optional or self.default is not None
        self.is_template = operand.passing == "Template"
        self.is_scratch = operand.use == "Scratch"
        # Toprope gives these, not the caller.
        self.is_hidden = operand.passing in ("Receiver", "Unwritten") or self.name == "is_set_mask"

    def suits(self, value: Any) -> bool:
        """What tells forms of one length apart. Other mistakes get messages of their own."""
        if self.kind == "Count" or self.key == "repeattimes":
            return isinstance(value, PlainValue | Number)
        if self.kind == "Mask":
            return isinstance(value, PlainValue | Number | list | tuple)
        if self.kind == "Struct":
            return not isinstance(value, Tensor | PlainValue | Number)
        return isinstance(value, Tensor) if self.is_scratch else True

    def fits(self, value: Any) -> bool:
        if self.kind == "Struct" and isinstance(value, Params):
            return value._record is self.operand.record
        return isinstance(value, _CLASSES.get(self.kind, object))


Bound = dict[Parameter, Any]


def dtype_of(value: Any) -> DataType | None:
    """What an argument makes of a variable of its form."""
    if isinstance(value, list | tuple):
        value = value[0] if value else None
    if isinstance(value, Tensor | GlobalAddress | MrgSortSrcList):
        return value.dtype
    return value if isinstance(value, DataType) else None


def variables(bound: Bound) -> dict[int, DataType]:
    """Each has the type of the first argument that decides it."""
    found = ((each.variable, dtype_of(value)) for each, value in reversed(bound.items()) if each.variable >= 0)
    return {variable: dtype for variable, dtype in found if dtype is not None}


def _misfits(bound: Bound) -> tuple[int, int]:
    """How many arguments are of the wrong kind, and how many have the wrong elements."""
    known = variables(bound)
    wanted = ((each.dtype or known.get(each.variable), x) for each, x in bound.items() if isinstance(x, Tensor))
    return (
        sum(not each.fits(value) for each, value in bound.items()),
        sum(dtype not in (None, tensor.dtype) for dtype, tensor in wanted),
    )


class Form:
    def __init__(self, form: Any) -> None:
        self.form = form
        self.parameters = [Parameter(operand) for operand in form.operands if operand.is_given]
        self.visible = [parameter for parameter in self.parameters if not parameter.is_hidden]
        self.hidden = {parameter.name: parameter for parameter in self.parameters if parameter.is_hidden}

    def bind(self, values: tuple[Any, ...], named: dict[str, Any]) -> Bound | None:
        positional = list(values)
        keywords = {key(name): value for name, value in named.items() if value is not None}
        bound: Bound = {}
        for parameter in self.visible:
            if parameter.key in keywords:
                value = keywords.pop(parameter.key)
            elif parameter.is_optional and parameter.kind == "Local":
                # pyasc takes a work tensor after the count, and Ascend C before it.
                at = next((i for i, each in enumerate(positional) if isinstance(each, Tensor)), None)
                value = None if at is None else positional.pop(at)
            else:
                value = positional.pop(0) if positional else None
            if value is None:
                value = parameter.default
            if value is not None and parameter.suits(value):
                bound[parameter] = value
            elif value is not None or not parameter.is_optional:
                return None
        return None if keywords or any(value is not None for value in positional) else bound

    def __str__(self) -> str:
        return ", ".join(each.name + ("=..." if each.is_optional else "") for each in self.visible)


def choose(name: str, forms: list[Form], values: tuple[Any, ...], named: dict[str, Any]) -> tuple[Form, Bound]:
    """The form that fits best. Whatever is still wrong with the arguments is found when the call is made."""
    matches = [(form, bound) for form in forms if (bound := form.bind(values, named)) is not None]
    if matches:
        return matches[0] if len(matches) == 1 else min(matches, key=lambda match: _misfits(match[1]))
    given = [*map(repr, values), *(f"{word}={value!r}" for word, value in named.items())]
    listed = dict.fromkeys(f"({form})" for form in forms)
    raise TypeError(f"{name} takes {' or '.join(listed)}; got ({', '.join(given)})")
