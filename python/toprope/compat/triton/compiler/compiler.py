"""`triton.compile`, and the handle that it and a launch return."""

import functools
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from toprope._core import tile
from toprope.compat.triton import knobs
from toprope.compat.triton.backends.ascend.driver import NPUDriver
from toprope.compat.triton.compiler import dialect
from toprope.compat.triton.compiler.parameters import Argument, annotated_type
from toprope.errors import Error, frameless


class LazyDict:
    """What a launch hook is given."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.extras: list[tuple[Callable[..., dict[str, Any]], Sequence[Any]]] = []

    def add(self, func: Callable[..., dict[str, Any]], args: Sequence[Any]) -> None:
        self.extras.append((func, args))

    def get(self) -> dict[str, Any]:
        while self.extras:
            func, args = self.extras.pop(0)
            self.data |= func(*args)
        return self.data


class CompiledKernel:
    """One specialisation of a kernel. `asm["ttir"]` is Toprope's tile IR, as text.

    As on the chip, `[grid](...)` runs that very code: it keeps the constexprs that it was compiled with, whatever the
    call gives for them, and the call may leave them all out.
    """

    n_regs = n_spills = 0
    packed_metadata = None

    def __init__(self, kernel: Any, arguments: Sequence[Argument], function: Any) -> None:
        self.name = kernel.__name__
        self.function = tile.Program(function)
        self._kernel, self._arguments, self._ir = kernel, arguments, function

    @functools.cached_property
    def metadata(self) -> SimpleNamespace:
        return SimpleNamespace(name=self.name, hash=self.hash, shared=0, target=NPUDriver().get_current_target())

    @functools.cached_property
    def hash(self) -> str:
        return hashlib.sha256(self.asm["ttir"].encode()).hexdigest()

    @property
    def asm(self) -> dict[str, str]:
        return {"ttir": str(self._ir)}

    def _init_handles(self) -> None:
        """The code is loaded at the first launch."""

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        return functools.partial(self._launch, grid)

    def _launch(self, grid: Any, /, *args: Any, stream: Any = None) -> None:
        enter, leave = knobs.runtime.launch_enter_hook, knobs.runtime.launch_exit_hook
        details = self.launch_metadata(grid, stream, *args) if enter.calls or leave.calls else None
        self._run(grid, details, enter, leave, args)

    def launch_metadata(self, grid: Any, stream: Any, *args: Any) -> LazyDict:
        details = LazyDict({"name": self.name, "function": self.function, "stream": stream})
        if self._kernel.launch_metadata:
            details.add(self._kernel.launch_metadata, (grid, self.metadata, self._named(args)))
        return details

    def run(
        self, x: int, y: int, z: int, stream: Any, function: Any, packed_metadata: Any, launch_metadata: Any,
        enter_hook: Any, exit_hook: Any, *args: Any,
    ) -> None:  # fmt: skip
        """The launcher itself, which launch caches call."""
        self._run((x, y, z), launch_metadata, enter_hook, exit_hook, args)

    def _run(self, grid: Any, details: Any, enter: Any, leave: Any, args: Sequence[Any]) -> None:
        with frameless():
            named, compiled_for, operands = self._named(args), iter(self._arguments), list[Any]()
            for param in self._kernel.params:
                if param.is_constexpr:
                    next(compiled_for)
                elif param.name in named:
                    self._collect(param.name, named[param.name], compiled_for, operands)
                else:
                    raise TypeError(f"{self.name}() is missing the argument '{param.name}'")
            if enter:
                enter(details)
            self.function(grid, *operands)
            if leave:
                leave(details)

    def _named(self, args: Sequence[Any]) -> dict[str, Any]:
        names = self._kernel.arg_names
        if len(args) > len(names):
            raise TypeError(f"{self.name}() takes {len(names)} arguments, got {len(args)}")
        if len(args) == len(names) - len(self._kernel.constexprs):
            names = [param.name for param in self._kernel.params if not param.is_constexpr]
        return self._kernel.defaults | dict(zip(names, args, strict=False))

    def _collect(self, name: str, value: Any, compiled_for: Iterator[Argument], operands: list[Any]) -> None:
        """Adds what the code takes of one argument. A value that it has no place for is refused."""
        kind, detail = next(compiled_for)
        if kind == "tuple":
            items = value.parts() if isinstance(value, tile.Composite) else value
            if not isinstance(items, tuple) or len(items) != detail[1]:
                raise Error(f"{self.name} was compiled for {detail[1]} items in `{name}`, got {value!r}")
            for item in items:
                self._collect(name, item, compiled_for, operands)
        elif kind == "constant":
            if value is not detail and (hasattr(value, "data_ptr") or value != detail):
                raise Error(f"{self.name} was compiled for `{name}` = {detail!r}, got {value!r}")
        elif kind == "scalar" and detail == "int32" and (isinstance(value, float) or not -(2**31) <= value < 2**31):
            raise Error(f"{self.name} was compiled for an int32 as `{name}`, got {value!r}")
        else:
            operands.append(value)


class ASTSource:
    """A kernel, with a type such as "*fp32" or "i32" for each run-time parameter and a value for each of the rest."""

    def __init__(
        self, fn: Any, signature: Mapping[str, str], constexprs: Mapping[Any, Any] | None = None, attrs: Any = None
    ) -> None:
        self.fn, self.signature, self.constants, self.attrs = fn, signature, dict(constexprs or {}), attrs or {}
        self.name = fn.__name__

    def argument(self, position: int, name: str) -> Argument:
        for key in (name, (position,)):
            if key in self.constants:
                return "constant", self.constants[key]
        spelling = self.signature.get(name, "")
        kind: Any = annotated_type(spelling)
        if kind is None or position in self.fn.constexprs:
            raise TypeError(
                f"`{name}` needs a value in constexprs, or a type such as '*fp32' or 'i32', got {spelling!r}"
            )
        return ("pointer", kind.element_ty.ir_name) if kind.is_ptr() else ("scalar", kind.ir_name)


def compile(src: ASTSource, target: Any = None, options: Any = None) -> CompiledKernel:
    arguments = [src.argument(position, name) for position, name in enumerate(src.fn.arg_names)]
    with frameless():
        return CompiledKernel(src.fn, arguments, dialect.translate(src.fn.source, arguments)[0])
