"""The names that a function's code loads, each with the attributes and items that it takes from the value at once.

`config.sizes["tile"]` is one path, and whatever lies at its end may be used in any way. An instruction that is not
known here ends a path, which only makes more of the value count.
"""

import dis
import functools
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any, Literal, NamedTuple

_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_CONSTANT_LOADS = ("LOAD_CONST", "LOAD_SMALL_INT")


class Step(NamedTuple):
    is_attribute: bool
    key: Any


class Path(NamedTuple):
    scope: Literal["global", "local", "import"]
    name: str
    steps: tuple[Step, ...] = ()


def _steps(code: Sequence[dis.Instruction], at: int) -> Iterator[Step]:
    """A function's code never ends with a load, so there is always a next instruction."""
    while True:
        if code[at].opname in ("LOAD_ATTR", "LOAD_METHOD"):
            yield Step(True, code[at].argval)
            at += 1
        elif code[at].opname in _CONSTANT_LOADS and _is_subscript(code[at + 1]):
            yield Step(False, code[at].argval)
            at += 2
        else:
            return


def _is_subscript(instruction: dis.Instruction) -> bool:
    return instruction.opname == "BINARY_SUBSCR" or (instruction.opname, instruction.argrepr) == ("BINARY_OP", "[]")


def _paths(function: CodeType) -> Iterator[Path]:
    code = [each for each in dis.get_instructions(function) if each.opname != "EXTENDED_ARG"]
    for at, each in enumerate(code):
        is_variable = each.opcode in dis.haslocal or each.opcode in dis.hasfree
        if each.opname == "IMPORT_NAME":
            yield Path("import", "." * code[at - 2].argval + each.argval)
        elif each.opname in _GLOBAL_LOADS:
            yield Path("global", each.argval, tuple(_steps(code, at + 1)))
        elif is_variable and "LOAD_" in each.opname and each.opname != "LOAD_CLOSURE":
            *earlier, last = each.argval if isinstance(each.argval, tuple) else [each.argval]
            yield from (Path("local", name) for name in earlier)
            yield Path("local", last, tuple(_steps(code, at + 1)))
    for constant in function.co_consts:
        if isinstance(constant, CodeType):
            yield from _paths(constant)


@functools.lru_cache(maxsize=1024)
def paths(function: CodeType) -> list[Path]:
    """With those of the functions and comprehensions inside it, but not through names that pytest adds to asserts."""
    return [path for path in dict.fromkeys(_paths(function)) if not path.name.startswith("@")]
