"""Adds calls of Ascend C to the IR; src/ir/calls.h says what they mean."""

from abc import ABC, abstractmethod
from typing import Any

from toprope._core import pyasc
from toprope.compat.asc.language import dtypes, schema
from toprope.compat.asc.language.dtypes import DataType
from toprope.compat.asc.language.values import GlobalAddress, Number, PlainValue, scalar
from toprope.frontend import builder


class Passable(ABC):
    """Something other than a number that Ascend C can be given."""

    __slots__ = ()

    @abstractmethod
    def passed(self, element: DataType | None) -> Any:
        """Its IR value, for a call that works on elements of that type."""


def passed(value: Any, element: DataType | None = None) -> Any:
    """The IR value of an argument. None stays what it is."""
    if isinstance(value, PlainValue | GlobalAddress):
        return value.ir
    if isinstance(value, Passable):
        return value.passed(element)
    if isinstance(value, Number):
        return scalar(value).ir
    if isinstance(value, DataType):
        return pyasc.type(builder(), value.name)
    if isinstance(value, str):
        return pyasc.text(builder(), value.encode("utf-8", "replace"))
    if isinstance(value, list | tuple):
        return array(value, dtypes.uint32).ir
    if value is not None:
        raise TypeError(f"{value!r} cannot be passed to Ascend C")
    return None


def call(name: str, *arguments: Any, form: int | None = None, space: str = "") -> Any:
    """The IR value of the result, if there is one. Without `form`, the row's first that fits is taken."""
    row = schema.rows()[name]
    results = pyasc.call(builder(), row if form is None else row.forms[form], [*map(passed, arguments)], space)
    return results[0] if results else None


def constant(value: Any, what: str) -> Any:
    if not isinstance(value, int):
        raise TypeError(f"{what} must be known at compile time, got {value!r}")
    return value


class Object(Passable):
    """A variable of an Ascend C class."""

    def __init__(self, name: str, *arguments: Any, space: str = "") -> None:
        self.ir = call(name, *arguments, space=space)

    @classmethod
    def holding(cls, ir: Any) -> Any:
        instance = cls.__new__(cls)
        instance.ir = ir
        return instance

    def passed(self, element: DataType | None) -> Any:
        return self.ir

    def __repr__(self) -> str:
        return f"a {type(self).__name__}"


def array(items: Any, dtype: DataType) -> Object:
    """A list of numbers as a C array."""
    if not items:
        raise ValueError("the list is empty")
    return Object.holding(pyasc.list(builder(), [scalar(item, dtype).ir for item in items]))
