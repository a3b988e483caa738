"""Finds every place that some functions can read, and takes a snapshot of those places.

It follows each path in a function's code from the global, the captured variable or the known argument where it starts.
All the state of the value at the end counts, and the code in that state is surveyed in turn: functions, the methods of
classes, and modules. No code of the user's runs.
"""

import functools
import gc
import inspect
import os
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

from toprope._core.watch import Access, Snapshot
from toprope.frontend import libraries, state
from toprope.frontend.paths import Step, paths

_MOST_PLACES = 2048
_ABSENT: Any = object()
# Reading an attribute through one of these runs only C, or binds a function.
_PLAIN_DESCRIPTORS = (
    *(types.FunctionType, types.GetSetDescriptorType, types.MemberDescriptorType, classmethod, staticmethod),
    type(vars(Step)["key"]),
)
_REFLECTION = {"__globals__", "__subclasses__", "__builtins__"}


class _Unknowable(Exception):
    """The code reads something that cannot be compared at a launch, such as a file or the clock."""


def _module_of(value: Any) -> str:
    if isinstance(value, types.FunctionType):
        return str(value.__globals__.get("__name__", value.__module__))
    return str(getattr(value, "__module__", None))


def _in_class(kind: type, name: str) -> Any:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), _ABSENT)


def _is_users(function: Any) -> bool:
    return isinstance(function, types.FunctionType) and not libraries.is_library(_module_of(function))


def _is_dunder(name: Any) -> bool:
    return isinstance(name, str) and name.startswith("__") and name.endswith("__")


def _require_pure(module: str, name: str | None = None) -> None:
    if not libraries.is_pure(module, name):
        raise _Unknowable


class Survey:
    def __init__(self, kinds: state.Kinds) -> None:
        self._snapshot = Snapshot(kinds)
        self._done: dict[Any, Any] = {}  # The values keep alive what the keys name by address.
        self._pending: list[Callable[[], None]] = []

    def finish(self) -> Snapshot:
        """One that is never current, if there is something that it cannot hold."""
        try:
            while self._pending:
                self._pending.pop()()
        except _Unknowable:
            self._snapshot.expire()
        return self._snapshot

    def _later(self, task: Callable[..., None], *args: Any) -> None:
        self._pending.append(functools.partial(task, *args))

    def add_function(self, function: Any, arguments: Mapping[str, Any] = types.MappingProxyType({})) -> None:
        self._later(self._function, function, arguments)

    def add_entry(self, namespace: dict[str, Any], name: str) -> None:
        self._later(self._entry, namespace, name, ())

    def add_value(self, value: Any) -> None:
        self._later(self._whole, value)

    def add_code_of(self, objects: Iterable[Any]) -> None:
        """For objects whose state is compared elsewhere."""
        for each in objects:
            self._later(self._code_of, each)

    def _is_new(self, key: tuple[Any, ...], *kept: Any) -> bool:
        if len(self._done) > _MOST_PLACES:
            raise _Unknowable
        return self._done.setdefault(key, fresh := [kept]) is fresh

    def _watch(self, access: Access, owner: Any, key: Any = None, whole: bool = False) -> None:
        if self._is_new((access, id(owner), key, whole), owner):
            self.add_code_of(self._snapshot.add(access, owner, key, whole))

    def _whole(self, value: Any) -> None:
        self._watch(Access.ITSELF, value, whole=True)

    def _function(self, function: Any, arguments: Mapping[str, Any]) -> None:
        if not _is_users(function) or not self._is_new((id(function), *map(id, arguments.values())), arguments):
            return
        code, namespace = function.__code__, function.__globals__
        if not _REFLECTION.isdisjoint(code.co_names):
            raise _Unknowable
        for default in [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]:
            self._whole(default)
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        if "__class__" in cells:  # `super()` loads neither the class nor the first argument.
            for value in [cells["__class__"], *arguments.values()]:
                self._whole(value)
        for scope, name, steps in paths(code):
            if scope == "import":
                _require_pure(name)
            elif scope == "global":
                self._entry(namespace, name, steps)
                if name not in namespace:
                    self._entry(function.__builtins__, name, steps)
            elif name in cells:
                self._place(Access.CELL, cells[name], None, next(iter(gc.get_referents(cells[name])), _ABSENT), steps)
            elif name in arguments:
                self._follow(arguments[name], steps)

    def _entry(self, mapping: dict[Any, Any], key: Any, steps: Sequence[Step]) -> None:
        self._place(Access.ENTRY, mapping, key, dict.get(mapping, key, _ABSENT), steps)

    def _place(self, access: Access, owner: Any, key: Any, value: Any, steps: Sequence[Step]) -> None:
        if value is _ABSENT or libraries.is_sink(value):
            self._watch(access, owner, key)
        elif value is os.environ or value is os.getenv:
            self._watch(access, owner, key)
            self._whole(vars(os.environ)["_data"])
        elif type(value) is types.MethodType and _is_users(value.__func__):
            self._watch(access, owner, key)
            self._method(value.__func__, value.__self__)
        else:
            # A value that is made anew at each read, as a shape is, has no address to compare.
            is_followed = bool(steps) and (access is not Access.ATTRIBUTE or getattr(owner, key) is value)
            self._watch(access, owner, key, whole=not is_followed and not self._is_fixed(value, owner))
            if is_followed:
                self._follow(value, steps)

    @staticmethod
    def _is_fixed(value: Any, owner: Any) -> bool:
        """A language's own functions and types, which are most of what a kernel names."""
        if isinstance(value, types.FunctionType) and not hasattr(value, "__wrapped__") and not value.__closure__:
            return libraries.is_language(_module_of(value))
        is_published = type(owner) is dict and libraries.is_language(str(owner.get("__name__")))
        return is_published and libraries.is_language(_module_of(value))

    def _follow(self, owner: Any, steps: Sequence[Step]) -> None:
        if not steps:
            return self._whole(owner)
        (is_attribute, key), rest = steps[0], steps[1:]
        if is_attribute:
            self._attribute(owner, key, rest)
        elif type(owner) is dict and isinstance(key, str | int):
            self._entry(owner, key, rest)
        elif type(owner) in (list, tuple) and type(key) is int and -len(owner) <= key < len(owner):
            self._place(Access.ELEMENT, owner, key, owner[key], rest)
        else:
            self._whole(owner)

    def _attribute(self, owner: Any, name: str, steps: Sequence[Step]) -> None:
        kind = type(owner)
        if kind is types.ModuleType and name in vars(owner):
            return self._entry(vars(owner), name, steps)
        hooks = (_in_class(kind, hook) for hook in ("__getattribute__", "__getattr__"))
        found = inspect.getattr_static(owner, name, _ABSENT)
        if kind is types.ModuleType or any(map(_is_users, hooks)):
            self._whole(owner)
        elif libraries.is_sink(found):
            pass
        elif type(found) is property and found is _in_class(kind, name) and _is_users(found.fget):
            self._watch(Access.ATTRIBUTE, owner, "__class__")
            self._watch(Access.ATTRIBUTE, kind, name)
            self._method(found.fget, owner)
        elif isinstance(found, _PLAIN_DESCRIPTORS) or not hasattr(type(found), "__get__"):
            self._place(Access.ATTRIBUTE, owner, name, getattr(owner, name, _ABSENT), steps)
        else:
            self._whole(owner)

    def _method(self, function: Any, owner: Any) -> None:
        self._whole(function)
        if function.__code__.co_argcount:
            self.add_function(function, {function.__code__.co_varnames[0]: owner})
        else:
            self._whole(owner)

    def _namespace(self, namespace: dict[str, Any], is_state: Callable[[str, Any], bool]) -> None:
        self._watch(Access.LENGTH, namespace, whole=True)
        for name, value in list(namespace.items()):
            self._watch(Access.ENTRY, namespace, name, whole=is_state(name, value))

    def _code_of(self, value: Any) -> None:
        if libraries.is_sink(value) or not self._is_new(("code", id(value)), value):
            return
        kind = type(value)
        if kind is types.FunctionType:
            self._any_function(value)
        elif kind is types.BuiltinFunctionType:
            self._builtin(value)
        elif issubclass(kind, type):
            self._class(value)
        elif issubclass(kind, types.ModuleType):
            self._module(value)
        elif state.is_kernel(kind):
            self.add_function(getattr(value, "__wrapped__", None))
            self.add_function(inspect.unwrap(value))
        elif issubclass(kind, Enum):
            for name, part in vars(value).items():
                if not _is_dunder(name):
                    self._whole(part)
        elif kind.__name__ == "_ArrayFunctionDispatcher":
            _require_pure(value.__module__, value.__name__)
        self._code_of(kind)

    def _any_function(self, function: Any) -> None:
        if _is_users(function):
            return self.add_function(function)
        _require_pure(_module_of(function), function.__code__.co_name)
        # A library's decorator keeps the user's function in a closure.
        for cell in function.__closure__ or ():
            for value in filter(_is_users, gc.get_referents(cell)):
                self._whole(value)
        if hasattr(function, "registry"):  # of functools.singledispatch
            self._whole(function.registry)

    def _builtin(self, function: Any) -> None:
        owner = function.__self__
        if owner is None or isinstance(owner, types.ModuleType):
            _require_pure(_module_of(function), function.__name__)
        else:
            self._whole(owner)

    def _class(self, kind: type) -> None:
        module = _module_of(kind)
        if not libraries.is_library(module) and not state.is_written_in_c(kind):
            members = getattr(kind, "__members__", {}) if issubclass(kind, Enum) else None

            def is_state(name: str, value: Any) -> bool:
                is_bookkeeping = _is_dunder(name) or (members is not None and name[0] == name[-1] == "_")
                is_code = isinstance(value, types.FunctionType | classmethod | staticmethod | property)
                return not is_bookkeeping or (is_code and _is_dunder(name))

            # `vars` gives a proxy, which the snapshot could not read as quickly.
            self._namespace(gc.get_referents(vars(kind))[0], is_state)
            self.add_code_of(kind.__bases__)
        elif not module.startswith("torch"):
            _require_pure(module, kind.__name__)

    def _module(self, module: types.ModuleType) -> None:
        if libraries.is_library(module.__name__):
            _require_pure(module.__name__)
        else:
            self._namespace(vars(module), lambda name, _: not _is_dunder(name) or name == "__getattr__")
