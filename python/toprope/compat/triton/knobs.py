"""`triton.knobs`: the settings and hooks that a program may read or set."""

import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from toprope.compat.imports import unimplemented

__getattr__: Any = unimplemented("triton.knobs")


def _flag(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "on", "yes", "y")


class HookChain:
    def __init__(self, reversed: bool = False) -> None:
        self.calls: list[Callable[..., Any]] = []
        self.reversed = reversed

    def add(self, func: Callable[..., Any]) -> None:
        if func not in self.calls:
            self.calls.append(func)

    def remove(self, func: Callable[..., Any]) -> None:
        if func in self.calls:
            self.calls.remove(func)

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        for call in self.calls[::-1] if self.reversed else self.calls:
            call(*args, **kwargs)


class _Runtime:
    launch_enter_hook = HookChain()
    launch_exit_hook = HookChain(reversed=True)
    jit_cache_hook: Any = None
    jit_post_compile_hook: Any = None
    interpret = False
    debug = _flag("TRITON_DEBUG")

    def __setattr__(self, name: str, value: Any) -> None:
        """Each kernel holds the chains' lists, so assigning a hook changes them in place."""
        chain = getattr(self, name, None)
        if isinstance(chain, HookChain):
            chain.calls[:] = value.calls if isinstance(value, HookChain) else [value] if value else []
        else:
            super().__setattr__(name, value)


class _Cache:
    def __getattr__(self, name: str) -> str:
        if name == "home_dir":
            return os.environ.get("TRITON_HOME", os.path.expanduser("~"))
        if name not in ("dir", "dump_dir", "override_dir"):
            raise AttributeError(f"triton.knobs.cache.{name} does not exist, or is not implemented by Toprope")
        kind = name.removesuffix("dir").rstrip("_") or "cache"
        return os.environ.get(f"TRITON_{kind.upper()}_DIR", os.path.join(self.home_dir, ".triton", kind))


runtime = _Runtime()
LAUNCH_HOOKS = [runtime.launch_enter_hook.calls, runtime.launch_exit_hook.calls]
cache = _Cache()
autotuning = SimpleNamespace(print=_flag("TRITON_PRINT_AUTOTUNING"), cache=False)
