"""Structs that the host fills and a kernel takes as one argument."""

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

import numpy as np

from toprope._core import pyasc
from toprope.compat.asc.language import dtypes, schema
from toprope.compat.asc.language.calls import Object, Passable, call, passed
from toprope.compat.asc.language.dtypes import DataType
from toprope.compat.asc.language.kernel import current_kernel
from toprope.compat.asc.language.values import GlobalAddress, PlainValue, plain, scalar
from toprope.frontend import Variable, builder, is_tracing


class Field:
    def __init__(self, dtype: DataType, default: Any = 0, name: str | None = None) -> None:
        self.dtype, self.default = dtypes.checked(dtype), default or 0
        self.numpy, self.alignment = dtype.numpy, dtype.sizeof()

    def declared(self) -> tuple[str, Any]:
        return self.dtype.name, None


class StructField:
    def __init__(self, struct_type: type["Struct"], name: str | None = None) -> None:
        if not (isinstance(struct_type, type) and issubclass(struct_type, Struct)):
            raise TypeError(f"a StructField takes a subclass of Struct, got {struct_type!r}")
        self.struct = struct_type
        self.numpy, self.alignment = struct_type._layout, struct_type._alignment

    def declared(self) -> tuple[str, Any]:
        return "", self.struct._record


class Struct:
    """Subclass it with Field and StructField attributes. They are laid out as C does under `#pragma pack(pack)`."""

    _fields: ClassVar[dict[str, Field | StructField]] = {}
    _layout: ClassVar[np.dtype]
    _alignment: ClassVar[int]
    _record: ClassVar[Any]  # for the IR
    _data: np.ndarray

    def __init_subclass__(cls, pack: int = 8) -> None:
        if pack not in (1, 2, 4, 8, 16):
            raise ValueError(f"`pack` must be 1, 2, 4, 8 or 16, got {pack!r}")
        own = {name: field for name, field in vars(cls).items() if isinstance(field, Field | StructField)}
        for name in own:
            delattr(cls, name)
        cls._fields, cls._alignment = cls._fields | own, 1
        if "_record" not in vars(cls):
            cls._record = schema.declare(cls.__name__, [(name, *x.declared()) for name, x in cls._fields.items()], pack)
        offsets, end = [], 0
        for field in cls._fields.values():
            alignment = min(field.alignment, pack)
            cls._alignment = max(cls._alignment, alignment)
            offsets.append(-(-end // alignment) * alignment)
            end = offsets[-1] + field.numpy.itemsize
        formats = [field.numpy for field in cls._fields.values()]
        size = max(-(-end // cls._alignment) * cls._alignment, 1)
        cls._layout = np.dtype({"names": list(cls._fields), "formats": formats, "offsets": offsets, "itemsize": size})

    def __new__(cls, *values: Any, **named: Any) -> Any:
        if not is_tracing():
            return super().__new__(cls)
        return StructValue.made(cls, cls._by_name(values, named))

    def __init__(self, *values: Any, **named: Any) -> None:
        vars(self)["_data"] = np.zeros((), self._layout)
        defaults = {
            name: each.default if isinstance(each, Field) else each.struct() for name, each in self._fields.items()
        }
        for name, value in (defaults | self._by_name(values, named)).items():
            setattr(self, name, value)

    @classmethod
    def _by_name(cls, values: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        if len(values) > len(cls._fields):
            raise TypeError(f"{cls.__name__} has {len(cls._fields)} fields, got {len(values)} values")
        return dict(zip(cls._fields, values, strict=False)) | named

    @classmethod
    def _field(cls, name: str) -> tuple[str, Field | StructField]:
        if name not in cls._fields:
            raise AttributeError(f"{cls.__name__} has no field `{name}`; its fields are {', '.join(cls._fields)}")
        return name, cls._fields[name]

    def __getattr__(self, name: str) -> Any:
        name, field = self._field(name)
        if isinstance(field, Field):
            return self._data[name].item()
        part = object.__new__(field.struct)
        vars(part)["_data"] = self._data[name]
        return part

    def __setattr__(self, name: str, value: Any) -> None:
        (name, field), value = self._field(name), plain(value)
        what = f"{type(self).__name__}.{name}"
        if isinstance(field, StructField):
            if not isinstance(value, field.struct):
                raise TypeError(f"{what} must be a {field.struct.__name__}, got {value!r}")
            value = value._data
        elif not isinstance(value, int | float if field.dtype.is_float() else int):
            raise TypeError(f"{what} is {field.dtype}, got {value!r}")
        elif field.dtype.is_int() and not (limits := np.iinfo(field.numpy)).min <= value <= limits.max:
            raise OverflowError(f"{what} must be {limits.min} to {limits.max}, got {value}")
        self._data[name] = value

    def _fill(self, data: bytes) -> None:
        self._data[...] = np.frombuffer(data, self._layout)[0]

    def __copy__(self) -> "Struct":
        """As in C, the copy shares nothing."""
        twin = object.__new__(type(self))
        vars(twin)["_data"] = self._data.copy()
        return twin

    def __bytes__(self) -> bytes:
        return self._data.tobytes()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self._fields)})"

    @classmethod
    def _used(cls) -> Any:
        """Its record, for the kernel being compiled."""
        kernel = current_kernel()
        kernel.structs.append(cls)
        kernel.uses_matmul |= cls._record is schema.records()["TCubeTiling"]
        for field in cls._fields.values():
            if isinstance(field, StructField):
                field.struct._used()
        return cls._record


class _Tiling(Struct):
    """One that Ascend C declares."""

    @classmethod
    def _field(cls, name: str) -> tuple[str, Field | StructField]:
        return super()._field(next((x for x in cls._fields if schema.key_of(x) == schema.key_of(name)), name))


@cache
def declared(name: str) -> type[Struct]:
    record = schema.records()[name]
    fields = {schema.snake_case(field.name): Field(dtypes.named(field.dtype)) for field in record.fields}
    return type(name, (_Tiling,), {"_record": record, **fields})


class StructValue(Passable):
    """A kernel's own copy of a Struct."""

    _struct: type[Struct]
    _fields: dict[str, Any]  # a Variable, or for a nested struct a StructValue
    _origin: Any  # the IR value that it started as, or None

    def __init__(self, struct: type[Struct], first: Callable[[str, Any], Any], origin: Any = None) -> None:
        fields = {name: first(name, field) for name, field in struct._fields.items()}
        fields = {
            name: each if isinstance(each, StructValue) else Variable(name, each) for name, each in fields.items()
        }
        vars(self).update(_struct=struct, _fields=fields, _origin=origin)
        vars(self)["_first"] = {name: getattr(self, name) for name in fields}

    @staticmethod
    def made(struct: type[Struct], values: dict[str, Any]) -> "StructValue":
        value = StructValue(
            struct, lambda _, each: scalar(each.default, each.dtype) if isinstance(each, Field) else each.struct()
        )
        for name, given in values.items():
            setattr(value, name, given)
        return value

    @staticmethod
    def loaded(struct: type[Struct], address: GlobalAddress, name: str) -> "StructValue":
        copy = call("GET_TILING_DATA", Object.holding(pyasc.type(builder(), struct._used())), address)
        current_kernel().names[copy] = name
        return StructValue._within(struct, copy)

    @staticmethod
    def _within(struct: type[Struct], whole: Any) -> "StructValue":
        positions = {name: position for position, name in enumerate(struct._fields)}

        def read(name: str, field: Field | StructField) -> Any:
            part = pyasc.field(builder(), whole, positions[name])
            if isinstance(field, StructField):
                return StructValue._within(field.struct, part)
            current_kernel().names[part] = name
            return PlainValue(part)

        return StructValue(struct, read, whole)

    def __getattr__(self, name: str) -> Any:
        field = self._fields[self._struct._field(name)[0]]
        return field.get() if isinstance(field, Variable) else field

    def __setattr__(self, name: str, value: Any) -> None:
        name, field = self._struct._field(name)
        if isinstance(field, Field):
            self._fields[name].set(scalar(value, field.dtype))
            return
        for part in field.struct._fields:
            setattr(self._fields[name], part, getattr(value, part))

    def passed(self, element: DataType | None) -> Any:
        parts = {} if self._origin is None else {pyasc.BASE: self._origin}
        for position, name in enumerate(self._struct._fields):
            value = getattr(self, name)
            if self._origin is None or isinstance(value, StructValue) or value is not self._first[name]:
                parts[position] = passed(value)
        return pyasc.struct(builder(), self._struct._used(), "", list(parts.values()), list(parts))

    def __repr__(self) -> str:
        return f"a {self._struct.__name__}"
