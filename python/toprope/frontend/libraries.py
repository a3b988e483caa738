"""Which code is not the user's, and which of that gives results that follow from its arguments alone."""

import logging
import sys
import warnings
from typing import Any

_LANGUAGES = tuple(f"toprope.{name}." for name in ("compat.triton", "compat.pypto", "compat.asc", "frontend", "_core"))
_LIBRARIES = sys.stdlib_module_names | {"ml_dtypes", "nanobind", "numpy", "toprope", "torch"}

# Each also stands for the module in C that is named like it, after an underscore.
_PURE_MODULES = frozenset(
    {"abc", "argparse", "array", "bisect", "builtins", "cmath", "collections", "contextlib", "copy", "dataclasses"}
    | {"enum", "fractions", "functools", "heapq", "itertools", "json", "math", "ml_dtypes", "numbers", "numpy"}
    | {"nanobind", "operator", "re", "statistics", "string", "struct", "textwrap", "types", "typing", "weakref"}
)
_IMPURE_NAMES = {
    "builtins": {"__import__", "eval", "exec", "globals", "input", "locals", "open"},
    "numpy": {"fromfile", "fromregex", "genfromtxt", "get_printoptions", "geterr", "load", "loadtxt", "memmap"},
}
_LOGGING = ("critical", "debug", "error", "exception", "info", "log", "warning")
_SINKS = [list.append, warnings.warn, *(getattr(x, name) for x in (logging, logging.Logger) for name in _LOGGING)]


def is_library(module: str) -> bool:
    """Whether a module is not the user's. Toprope's benchmarks and operators are written as a user's code is."""
    package = module.partition(".")[0]
    return f"{module}.".startswith(("toprope.compat.", *_LANGUAGES)) if package == "toprope" else package in _LIBRARIES


def is_language(module: str) -> bool:
    return f"{module}.".startswith(_LANGUAGES)


def is_pure(module: str, name: str | None = None) -> bool:
    """Of a library's function or class. With no name, of all that the module has."""
    package = module.partition(".")[0].removeprefix("_")
    if package not in _PURE_MODULES or module.startswith("numpy.random"):
        return is_language(module)
    return package not in _IMPURE_NAMES if name is None else name not in _IMPURE_NAMES.get(package, ())


def is_sink(function: Any) -> bool:
    """Whether it only takes values in, so that a kernel learns nothing by calling it."""
    return any(function is sink for sink in _SINKS)
