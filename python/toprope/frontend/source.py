"""The syntax tree of a user's function, and the names that it can see."""

import ast
import functools
import inspect
import linecache
from collections.abc import Iterable
from typing import Any

from toprope.errors import CompileError
from toprope.frontend.paths import paths

Definition = ast.FunctionDef | ast.Lambda
_OWN_SCOPE = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def assigned_names(nodes: Iterable[ast.AST]) -> list[str]:
    """The names that `nodes` bind in the scope that holds them, in the order of the text."""
    names: dict[str, None] = {}
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names[node.id] = None
        elif isinstance(node, ast.FunctionDef):
            names[node.name] = None
        elif not isinstance(node, _OWN_SCOPE):
            pending += list(ast.iter_child_nodes(node))[::-1]
    return list(names)


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    """A file's functions by name and first line. Parsing it whole keeps line numbers, and needs no dedenting."""
    found: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef):
            found[node.name, min([node.lineno, *(part.lineno for part in node.decorator_list)])] = [node]
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
    return found


class Source:
    """A Python function. Its text is read now, so that a later edit of the file cannot change the kernel."""

    def __init__(self, function: Any) -> None:
        if not inspect.isfunction(function):
            raise TypeError(f"a kernel must be a Python function, got {function!r}")
        self.function = function
        self.file = function.__code__.co_filename
        self.line = function.__code__.co_firstlineno
        linecache.checkcache(self.file)
        self.lines = linecache.getlines(self.file, function.__globals__)

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function, follow_wrapped=False)

    @functools.cached_property
    def definition(self) -> Definition:
        name = self.function.__code__.co_name
        candidates = _definitions("".join(self.lines)).get((name, self.line), [])
        if len(candidates) != 1:
            advice = "put it on lines of its own" if self.lines else "define it in a notebook or a file saved as UTF-8"
            raise CompileError.at(self.file, self.line, f"the source of `{name}` cannot be read; {advice}")
        return candidates[0]

    @functools.cached_property
    def loaded_globals(self) -> set[str]:
        return {path.name for path in paths(self.function.__code__) if path.scope == "global"}

    @functools.cached_property
    def cells(self) -> dict[str, Any]:
        return dict(zip(self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True))
