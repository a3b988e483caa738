"""Finds what a name in `asc` stands for among the instructions, functions, enums and structs of Ascend C."""

from collections.abc import Callable
from functools import cache
from typing import Any

from toprope.compat.asc.language import enums, records, schema, structs, system
from toprope.compat.asc.language.functions import Function
from toprope.compat.asc.language.instructions import Instruction
from toprope.compat.imports import unimplemented


@cache
def _row_names() -> dict[str, str]:
    """By key. Names in capitals are macros, which pyasc spells in its own ways."""
    return {schema.key_of(name): name for name in schema.rows() if not name.isupper()}


@cache
def function(key: str) -> Callable[..., Any] | None:
    if key in system.SECOND_SPELLINGS:
        return system.SECOND_SPELLINGS[key]
    name = _row_names().get(key) or _row_names().get(schema.aliases().get(key, ""))
    if name is None:
        return None
    found = Function(name) if schema.rows()[name].definition == "Function" else Instruction(name)
    is_function = found.forms and found.forms[0].form.is_plain_call and name != "LocalTensor"
    return found if is_function else None


def function_names() -> list[str]:
    keys = [*_row_names(), *schema.aliases()]
    return [found.__name__ for key in keys if (found := function(key))]


def find(module: str, name: str) -> Any:
    """Underscores and case do not count, so `softmax` and `SelMode` are found however the vendor splits them."""
    key = schema.key_of(name)
    if name[:1].islower() and function(key):
        return function(key)
    if name[:1].isupper():
        key = schema.aliases().get(key, key)
        for candidate in schema.enums():
            if schema.key_of(candidate) == key:
                return enums.declared(candidate)
        for candidate, record in schema.records().items():
            if schema.key_of(candidate) == key:
                return structs.declared(candidate) if record.is_tiling else records.declared(candidate)
    return unimplemented(module)(name)
