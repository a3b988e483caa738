"""`triton.jit`. Launching is the C++ base class's work, and Python runs only to compile."""

import functools
import inspect
import textwrap
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from toprope._core import tile
from toprope.compat.triton.compiler import CompiledKernel, dialect
from toprope.compat.triton.language import dtypes
from toprope.compat.triton.runtime.options import LAUNCH_OPTIONS
from toprope.errors import Error, frameless
from toprope.frontend import Source, is_tracing, walk
from toprope.frontend.reads import Watch


def _is_constexpr(annotation: Any) -> bool:
    return annotation is dtypes.constexpr or (isinstance(annotation, str) and "constexpr" in annotation)


class JITFunction(tile.Kernel):
    def __init__(self, fn: Callable[..., Any], do_not_specialize: Iterable[int | str] | None = None) -> None:
        self.fn = fn
        self.source = Source(fn)
        self.signature = self.source.signature
        parameters = list(self.signature.parameters.values())
        self.arg_names = [parameter.name for parameter in parameters]
        self.constexprs = [i for i, parameter in enumerate(parameters) if _is_constexpr(parameter.annotation)]
        self.defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        general = set(do_not_specialize or ())
        self._watch = Watch(fn, self.clear)
        super().__init__(
            fn.__name__,
            self.arg_names,
            self.defaults,
            constexpr=[i in self.constexprs for i in range(len(parameters))],
            specialize=[not general & {i, name} for i, name in enumerate(self.arg_names)],
            options=LAUNCH_OPTIONS,
            build=self._build,
            watch=self._watch,
        )
        functools.update_wrapper(self, fn, updated=())

    def _build(self, arguments: Sequence[dialect.Argument]) -> tuple[Any, CompiledKernel]:
        with frameless():
            function, trace = dialect.translate(self.source, arguments)
        self._watch.include(trace.hidden_reads)
        # The base class keeps the handle where the collector cannot see it.
        return function, CompiledKernel(weakref.proxy(self), function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not is_tracing():
            with frameless():
                raise Error(f"{self.fn.__name__} is a kernel; launch it as {self.fn.__name__}[grid](...)")
        return walk(self.source, args, kwargs)

    def __repr__(self) -> str:
        return f"JITFunction({self.fn.__module__}:{self.fn.__qualname__})"

    def __reduce__(self) -> str:
        """Like a function, it is copied and pickled by name."""
        return self.fn.__qualname__

    @property
    def src(self) -> str:
        return textwrap.dedent(inspect.getsource(self.fn))

    def run(self, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> Any:
        with frameless():
            return self.launch((0,) if warmup else grid, *map(_stand_in, args), **kwargs)

    def warmup(self, *args: Any, grid: Any, **kwargs: Any) -> Any:
        """Check the kernel without running it. A torch dtype may stand for a tensor."""
        return self.run(*args, grid=grid, warmup=True, **kwargs)


def _stand_in(argument: Any) -> Any:
    if str(type(argument)) != "<class 'torch.dtype'>":
        return argument
    import torch

    from toprope.compat import npu_device

    return torch.empty(0, dtype=argument, device=npu_device.default_place())


def jit(
    fn: Any = None,
    *,
    do_not_specialize: Iterable[int | str] | None = None,
    do_not_specialize_on_alignment: Any = None,
    version: Any = None,
    repr: Any = None,
    launch_metadata: Any = None,
    debug: Any = None,
    noinline: Any = None,
) -> Any:
    return JITFunction(fn, do_not_specialize) if fn else functools.partial(jit, do_not_specialize=do_not_specialize)


def constexpr_function(fn: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel calls any plain function at compile time."""
    return fn


def reinterpret(tensor: Any, dtype: Any) -> Any:
    """The same memory as a tensor of another dtype."""
    import torch

    return tensor.view(getattr(torch, dtype.ir_name) if isinstance(dtype, dtypes.dtype) else dtype)
