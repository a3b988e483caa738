"""Structs as a kernel sees them: each field is a variable of its own until Ascend C is given the whole."""

from functools import cache
from typing import Any, ClassVar

from toprope._core import pyasc
from toprope.compat.asc.language import enums, schema
from toprope.compat.asc.language.calls import Passable, passed
from toprope.compat.asc.language.dtypes import DataType
from toprope.compat.asc.language.values import plain
from toprope.frontend import Variable, builder


def _default(field: Any) -> Any:
    if field.choices is not None:
        return enums.declared(field.choices.name)(field.initial)
    return (0,) * field.length if field.length else bool(field.initial) if field.dtype == "bool" else field.initial


class Params(Passable):
    """One of Ascend C's parameter structs, with its fields in snake case."""

    _record: ClassVar[Any]
    _defaults: ClassVar[dict[str, Any]]
    _positions: ClassVar[dict[str, int]]  # by the key of either name
    _fields: list[Variable]
    _dtype: DataType | None

    def __init__(self, *values: Any, **named: Any) -> None:
        dtype = named.pop("dtype", None) if self._record.is_template else None
        if self._record.is_template and values and isinstance(values[0], DataType):
            dtype, values = values[0], values[1:]
        fields = [Variable(name, value) for name, value in self._defaults.items()]
        if len(values) > len(fields):
            raise TypeError(f"{type(self).__name__} has {len(fields)} fields, got {len(values)} values")
        vars(self).update(_fields=fields, _dtype=dtype)
        # A constructor may take the fields in another order than they lie in.
        order = next(order for order in [*self._record.constructors, range(len(fields))] if len(order) >= len(values))
        for position, value in zip(order, values, strict=False):
            fields[position].set(plain(value))
        for name, value in named.items():
            setattr(self, name, value)

    def _field(self, name: str) -> Variable:
        if (position := self._positions.get(schema.key_of(name))) is None:
            raise AttributeError(
                f"{type(self).__name__} has no field `{name}`; its fields are {', '.join(self._defaults)}"
            )
        return self._fields[position]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._field(name).get()

    def __setattr__(self, name: str, value: Any) -> None:
        self._field(name).set(plain(value))

    def settings(self) -> list[tuple[int, Any]]:
        """The position and the value of each field that is not at its default; of an array, each item."""
        settings = []
        for position, (field, default) in enumerate(zip(self._fields, self._defaults.values(), strict=True)):
            value = field.get()
            if isinstance(value, list | tuple):
                if not isinstance(default, tuple) or len(value) > len(default):
                    room = f"holds {len(default)}" if isinstance(default, tuple) else "is no array"
                    raise ValueError(f"`{field.name}` {room}, got {len(value)} values")
                settings += [(position, item) for item in value]
            elif isinstance(default, enums.Enum):
                settings += [(position, value)] if enums.checked(value, type(default)) is not default else []
            elif value is None or isinstance(default, tuple):
                raise TypeError(f"`{field.name}` cannot be {value!r}")
            elif not (isinstance(value, int) and value == default):
                settings.append((position, value))
        return settings

    def passed(self, element: DataType | None) -> Any:
        dtype, settings = self._dtype or element, self.settings()
        values, positions = [passed(value) for _, value in settings], [position for position, _ in settings]
        return pyasc.struct(builder(), self._record, dtype.name if dtype else "", values, positions)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{field.name}={field.raw!r}' for field in self._fields)})"


@cache
def declared(name: str) -> type[Params]:
    record = schema.records()[name]
    fields = record.fields
    positions = {schema.key_of(x): i for i, field in enumerate(fields) for x in (field.name, field.second_name) if x}
    defaults = {schema.snake_case(field.name): _default(field) for field in fields}
    return type(name, (Params,), {"_record": record, "_defaults": defaults, "_positions": positions})
