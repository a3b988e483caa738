"""Any function or method of Ascend C, called by its forms in the schema."""

from functools import cached_property
from typing import Any

from toprope._core import pyasc
from toprope.compat.asc.language import dtypes, enums, forms, schema
from toprope.compat.asc.language.calls import Object, array, constant, passed
from toprope.compat.asc.language.dtypes import DataType
from toprope.compat.asc.language.forms import Bound, Form, Parameter
from toprope.compat.asc.language.tensors import GlobalTensor, LocalTensor, Tensor, View, tensor_list
from toprope.compat.asc.language.values import GlobalAddress, Number, PlainValue, integer, scalar
from toprope.frontend import builder


def _wrapped(ir: Any) -> Any:
    match pyasc.handle_of(ir):
        case "Number":
            return GlobalAddress(ir) if ir.is_pointer else PlainValue(ir)
        case "LocalTensor" | "GlobalTensor" as handle:
            return (LocalTensor if handle == "LocalTensor" else GlobalTensor).viewing(View(ir))
    return Object.holding(ir)


class Function:
    def __init__(self, name: str, receiver: str = "") -> None:
        """Of the row's forms it has those that are methods of the class `receiver`, or else those that are none."""
        self.name, self._receiver = name, receiver
        self.__name__ = schema.snake_case(name)

    @cached_property
    def forms(self) -> list[Form]:
        def is_mine(form: Form) -> bool:
            receiver = form.hidden.get("self")
            return self._receiver in receiver.operand.classes if receiver else not self._receiver

        return list(filter(is_mine, map(Form, schema.rows()[self.name].forms)))

    def __call__(self, *values: Any, **named: Any) -> Any:
        return self.write(*forms.choose(self.__name__, self.forms, values, named))

    def on(self, receiver: Object, /, *values: Any, **named: Any) -> Any:
        form, bound = forms.choose(self.__name__, self.forms, values, named)
        return self.write(form, {form.hidden["self"]: receiver} | bound)

    def write(self, form: Form, bound: Bound) -> Any:
        known = forms.variables(bound)
        arguments: list[Any] = []
        for parameter in form.parameters:
            value, element = bound.get(parameter), parameter.dtype or known.get(parameter.variable)
            if parameter.operand.is_repeated:
                arguments += map(passed, value or ())
            else:
                arguments.append(None if value is None else passed(self._converted(parameter, value, element), element))
        results = [_wrapped(ir) for ir in pyasc.call(builder(), form.form, arguments, "")]
        return tuple(results) if len(results) > 1 else results[0] if results else None

    def _converted(self, parameter: Parameter, value: Any, element: DataType | None) -> Any:
        kind = parameter.kind
        if parameter.is_template and isinstance(value, PlainValue | float):
            constant(value, f"`{parameter.name}` of {self.__name__}")
        if kind == "Choice":
            return enums.checked(value, enums.declared(parameter.operand.choices.name))
        if kind in forms.TENSOR_KINDS and not isinstance(value, Tensor):
            advice = "; put it in an asc.GlobalTensor" if isinstance(value, GlobalAddress) else ""
            raise TypeError(f"`{parameter.name}` of {self.__name__} must be a tensor, got {value!r}{advice}")
        if isinstance(value, list | tuple):
            return tensor_list(value) if kind == "LocalList" else array(value, element or dtypes.uint32)
        if isinstance(value, GlobalAddress) and kind == "Address" and element:
            return value.reinterpreted(element)
        if not isinstance(value, PlainValue | Number):
            return value
        if kind in ("Count", "Integer", "Mask"):
            return integer(value, f"the {parameter.name}")
        return scalar(value, element) if kind == "Number" else value

    def __repr__(self) -> str:
        return f"asc.{self.__name__}"


def method(receiver: str, name: str) -> Any:
    function = Function(name, receiver)
    return lambda self, /, *values, **named: function.on(self, *values, **named)
