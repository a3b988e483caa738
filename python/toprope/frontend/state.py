"""What the objects of each class consist of, so that a launch can tell whether one has changed."""

import array
import collections
import functools
import gc
import inspect
import operator
import re
import sys
import types
from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from toprope.frontend.libraries import is_language

Parts = Callable[[Any], Any]
_MOST_BYTES = 2**20  # A description takes no more.
_HEAP_TYPE = 1 << 9
_CACHED = functools.lru_cache(int)


class Kind(NamedTuple):
    has_identity: bool
    parts: Parts | types.EllipsisType | None = None  # `...` is a quicker `vars`.


def _require_small(size: int) -> None:
    if size > _MOST_BYTES:
        raise OverflowError


def _array_parts(value: Any) -> Any:
    _require_small(value.nbytes)
    content = np.ndarray.tolist(value) if value.dtype.hasobject else np.ndarray.tobytes(value)
    return value.dtype.str, value.dtype.names, value.shape, value.strides, content


def _tensor_parts(value: Any) -> Any:
    _require_small(value.nbytes)
    content = value.detach().cpu().contiguous().view(-1).view(sys.modules["torch"].uint8).numpy().tobytes()
    return value.dtype, tuple(value.shape), value.stride(), value.device, value.requires_grad, content


def _dict_parts(value: Any) -> Any:
    return [*dict.items(value)]


def _function_parts(value: Any) -> Any:
    return value.__code__, value.__defaults__, value.__kwdefaults__


def _closure_parts(value: Any) -> Any:
    return _function_parts(value), id(value.__globals__), value.__closure__


def _opaque(value: Any) -> Any:
    raise TypeError


_VIEWS = map(type, (vars().keys(), vars().values(), vars().items(), vars(int)))
_HOLDERS = (
    *(collections.deque, frozenset, set, slice, property, classmethod, staticmethod, *_VIEWS),
    *(functools.partial, type(_CACHED), operator.attrgetter, operator.itemgetter, types.CellType, types.MethodType),
)

# For the classes that are written in C: what an object holds besides its attributes.
_CONTENTS: dict[type, Parts | None] = {
    **dict.fromkeys(_HOLDERS, gc.get_referents),
    **dict.fromkeys((object, types.SimpleNamespace)),
    **{kind: kind.__repr__ for kind in (int, float, complex, str, bytes, bytearray, range, array.array)},
    np.ndarray: _array_parts,
    tuple: lambda value: tuple.__getitem__(value, slice(None)),
    list: list.copy,
    dict: _dict_parts,
    collections.OrderedDict: lambda value: [*collections.OrderedDict.items(value)],
    collections.defaultdict: lambda value: (_dict_parts(value), value.default_factory),
}
_TORCH_CONTENTS: dict[str, Parts] = {
    "TensorBase": _tensor_parts,
    "Size": tuple,
    **dict.fromkeys(("device", "finfo", "iinfo"), repr),
}

# These count by their address. The survey looks into those that are code or namespaces.
_FIXED = (
    *(type, types.ModuleType, types.CodeType, types.BuiltinFunctionType, Enum, re.Pattern, np.dtype, np.ufunc),
    *(types.GetSetDescriptorType, types.MemberDescriptorType, types.MethodDescriptorType, types.WrapperDescriptorType),
    *(types.EllipsisType, types.NotImplementedType, types.GenericAlias, types.UnionType),
)
_FIXED_NAMES = {
    *("torch.dtype", "torch.layout", "torch.memory_format", "numpy._ArrayFunctionDispatcher", "_abc._abc_data"),
    *("functools._lru_list_elem", "_collections._tuplegetter", "collections._tuplegetter"),
}
_VALUES = (int, float, complex, str, bytes, tuple, frozenset, range, slice, types.MethodType)


def is_written_in_c(kind: type) -> bool:
    return not kind.__flags__ & _HEAP_TYPE or inspect.isbuiltin(vars(kind).get("__new__"))


def is_kernel(kind: type) -> bool:
    """A jit function, whose state is its compiled code."""
    return is_language(kind.__module__) and _is_callable(kind) and kind.__eq__ is object.__eq__  # type: ignore[comparison-overlap]


def _is_callable(kind: type) -> bool:
    return any("__call__" in vars(base) for base in kind.__mro__)


def _slot(member: Any) -> Parts:
    return lambda value: [member.__get__(value)] if hasattr(value, member.__name__) else []


def _content(base: type) -> Parts | None:
    if base is types.FunctionType:
        return _function_parts
    if issubclass(base, np.generic):
        return lambda value: _array_parts(np.asarray(value))
    if base.__module__.startswith("torch"):
        return _TORCH_CONTENTS.get(base.__name__, _opaque)
    return _CONTENTS.get(base, _opaque)


def kind_when_read(kind: type) -> Kind:
    """For an object that a kernel reaches by itself."""
    if issubclass(kind, _FIXED) or f"{kind.__module__}.{kind.__name__}" in _FIXED_NAMES or is_kernel(kind):
        return Kind(True)
    base = next(filter(is_written_in_c, kind.__mro__))
    members = [x for each in kind.__mro__[: kind.__mro__.index(base)] for x in vars(each).values()]
    getters = [_content(base), vars if kind.__dictoffset__ else None]
    getters += [_slot(member) for member in members if isinstance(member, types.MemberDescriptorType)]
    parts = [getter for getter in getters if getter]
    is_value = issubclass(kind, (*_VALUES, np.generic, np.ndarray)) or base.__module__.startswith("torch")
    if parts == [vars]:
        return Kind(not is_value, ...)
    return Kind(not is_value, parts[0] if len(parts) == 1 else lambda value: [getter(value) for getter in parts])


def kind_when_passed(kind: type) -> Kind:
    """For a constant argument. Callers often make one anew for each launch, so its state counts and not its address."""
    if kind is types.FunctionType:
        return Kind(False, lambda value: (_closure_parts(value), vars(value)))
    parts = kind_when_read(kind).parts
    # A model is large, and a kernel reads little of it.
    is_model = _is_callable(kind) and kind.__eq__ is object.__eq__ and kind is not functools.partial  # type: ignore[comparison-overlap]
    return Kind(True) if parts is None or is_model else Kind(False, parts)


class Kinds(dict[type, Kind]):
    def __init__(self, kind_of: Callable[[type], Kind]) -> None:
        self._kind_of = kind_of

    def __missing__(self, kind: type) -> Kind:
        return self.setdefault(kind, self._kind_of(kind))
