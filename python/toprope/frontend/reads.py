"""What a kernel read from outside itself. Its code is stale once one of those places holds another value."""

import contextlib
import dis
import inspect
import sys
from collections.abc import Callable, Iterable
from enum import Enum
from operator import getitem
from typing import Any, NamedTuple

from toprope.errors import Error, frameless
from toprope.frontend.language import Staged, is_same

_LIBRARIES = sys.stdlib_module_names | {"numpy", "torch"}


def is_library(module: str) -> bool:
    """Whether a module is not the user's."""
    return module.partition(".")[0] in _LIBRARIES or module.startswith(("toprope.compat", "toprope.frontend"))


class Read(NamedTuple):
    look_up: Callable[[Any, Any], Any]
    owner: Any
    key: str | int
    value: Any


def _are_current(reads: Iterable[Read]) -> bool:
    try:
        for look_up, owner, key, value in reads:
            now = look_up(owner, key)
            if now is not value and not is_same(now, value):
                return False
    except (AttributeError, LookupError, ValueError):  # The last is an empty cell's.
        return False
    return True


class Reads:
    """Globals, variables of enclosing functions, and the attributes and items that one walk reaches from them."""

    def __init__(self) -> None:
        self._reads: dict[tuple[int, str | int], Read] = {}
        self._outsiders: dict[int, Any] = {}
        self._functions: set[Any] = set()

    def follow(self, value: Any) -> None:
        """Note what is read from `value` from now on."""
        self._outsiders[id(value)] = value

    def _note(self, look_up: Callable[[Any, Any], Any], owner: Any, key: str | int, value: Any) -> Any:
        if isinstance(value, Staged) or (inspect.ismodule(value) and is_library(value.__name__)):
            return value
        if not isinstance(owner, tuple) and not (isinstance(owner, type) and issubclass(owner, Enum)):
            self._reads.setdefault((id(owner), key), Read(look_up, owner, key, value))
        self.follow(value)
        return value

    def global_value(self, namespace: dict[str, Any], name: str) -> Any:
        return self._note(getitem, namespace, name, namespace[name])

    def captured_value(self, cell: Any) -> Any:
        return self._note(getattr, cell, "cell_contents", cell.cell_contents)

    def note_attribute(self, owner: Any, name: str, value: Any) -> None:
        if id(owner) not in self._outsiders:
            return
        own = getattr(owner, "__dict__", None)
        if type(own) is dict and name in own:
            self._note(getitem, own, name, own[name])
        elif not isinstance(owner, int | float | Enum):
            self._note(getattr, owner, name, value)

    def note_item(self, owner: Any, key: Any, value: Any) -> None:
        if id(owner) in self._outsiders and isinstance(owner, dict | list | tuple) and isinstance(key, str | int):
            self._note(getitem, owner, key, value)

    def note_call(self, function: Any) -> None:
        """Python may run it unwalked, so all the globals and captured variables that its code names count."""
        if not inspect.isfunction(function) or function in self._functions:
            return
        self._functions.add(function)
        namespace = function.__globals__
        if is_library(namespace.get("__name__", "")):
            return
        for step in dis.get_instructions(function):
            if step.opname == "LOAD_GLOBAL" and step.argval in namespace:
                self.note_call(self.global_value(namespace, step.argval))
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):
                self.note_call(self.captured_value(cell))

    def lasting(self) -> list[Read]:
        """After the walk. What it changed itself, or what is made anew at each read, would always look stale."""
        return [read for read in self._reads.values() if _are_current([read])]


class Watch:
    """The reads behind a kernel's compiled code, and how to drop that code."""

    def __init__(self, forget: Callable[[], None]) -> None:
        self._forget = forget
        self._reads: dict[tuple[int, str | int], Read] = {}

    def add(self, reads: Iterable[Read]) -> None:
        self._reads = {(id(read.owner), read.key): read for read in reads} | self._reads

    def share(self, reads: Iterable[Read]) -> list[tuple[dict[str, Any], str, Any]]:
        """Gives back the names in dicts, which the launchers in C++ test by themselves, and adds the other reads."""
        named, others = [], []
        for read in reads:
            if type(read.owner) is dict and type(read.key) is str:
                named.append((read.owner, read.key, read.value))
            else:
                others.append(read)
        self.add(others)
        return named

    def __bool__(self) -> bool:
        return bool(self._reads)

    def refresh(self) -> None:
        if not _are_current(self._reads.values()):
            self._reads = {}
            self._forget()

    def before(self, launch: Callable[..., Any]) -> Callable[..., Any]:
        """`launch`, but never of stale code."""

        def refreshed(*args: Any, **kwargs: Any) -> Any:
            self.refresh()
            try:
                return launch(*args, **kwargs)
            except Error:
                with frameless():
                    raise

        return refreshed
