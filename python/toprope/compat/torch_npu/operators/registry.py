"""Makes a Python function an operator of `torch.ops.npu`, with the vendor's schema.

The function names only the arguments that it implements. Any other is refused unless it has its default value.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from types import MappingProxyType
from typing import Any, Literal, NoReturn, TypeVar

import torch
from torch._subclasses.fake_tensor import is_fake
from torch.utils._pytree import tree_any_only, tree_map_only

Tensor = Any
Function = TypeVar("Function", bound=Callable[..., Any])

OPERATORS: dict[str, Any] = {}
_library = torch.library.Library("npu", "FRAGMENT")


class Refusal(Exception):
    """Leaves an operator as an error of type `kind`, with the operator's name in front."""

    def __init__(self, kind: type[Exception], message: str) -> None:
        self.kind, self.message = kind, message


def unimplemented(what: str) -> NoReturn:
    raise Refusal(NotImplementedError, f"Toprope does not implement {what}")


def require(holds: Any, message: str) -> None:
    """For what the vendor's operator refuses too, or leaves undefined."""
    if not holds:
        raise Refusal(RuntimeError, message)


def require_one_of(name: str, value: Any, implemented: Collection[Any]) -> None:
    if value not in implemented:
        unimplemented(f"{name}={value!r}; it may be {', '.join(map(repr, implemented))}")


def require_absent(when: str, **arguments: Any) -> None:
    for name, value in arguments.items():
        if value is not None:
            unimplemented(f"`{name}` {when}")


def has_values(tensor: Tensor) -> bool:
    """False while torch.compile only asks for the results' shapes."""
    return not tensor.is_meta and not is_fake(tensor)


def require_within(name: str, indices: Tensor, low: int, end: int) -> None:
    """Torch would count a negative index from the end, and a GPU would stop at one that is too large."""
    if has_values(indices) and indices.numel():
        least, most = map(int, indices.aminmax())
        require(low <= least and most < end, f"`{name}` must lie from {low} to {end - 1}, got {least} to {most}")


def wide(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _kernel(
    function: Callable[..., Any], schema: Any, hints: Collection[str], renamed: Mapping[str, str]
) -> Callable[..., Any]:
    parameters = inspect.signature(function).parameters
    names = [argument.name for argument in schema.arguments]
    own = {name: name for name in names} | {"self": "input", **renamed}
    defaults = {name: argument.default_value for name, argument in zip(names, schema.arguments, strict=True)}
    refused = [name for name in names if own[name] not in parameters and name not in hints]

    def kernel(*args: Any, **kwargs: Any) -> Any:
        given = defaults | dict(zip(names, args, strict=False)) | kwargs
        try:
            for name in refused:
                if torch.is_tensor(value := given[name]) or value not in (defaults[name], []):
                    unimplemented(f"{name}={value!r}" if isinstance(value, int | float | str) else f"`{name}`")
            with torch._C._DisableAutocast():
                return function(**{own[name]: given[name] for name in names if own[name] in parameters})
        except Refusal as refusal:
            raise refusal.kind(f"{schema.name.removeprefix('npu::')}: {refusal.message}") from None

    return kernel


def _define(schema: str) -> Any:
    _library.define(schema)
    packet, _, overload = schema.partition("(")[0].partition(".")
    OPERATORS[packet] = getattr(torch.ops.npu, packet)
    return getattr(OPERATORS[packet], overload or "default")


def composite(schema: str, function: Callable[..., Any]) -> None:
    """An operator that passes its arguments on to others."""
    _library.impl(_define(schema), function, "CompositeImplicitAutograd")


def operator(
    schema: str,
    kind: Literal["plain", "differentiable", "composite"] = "plain",
    hints: Collection[str] = (),
    renamed: Mapping[str, str] = MappingProxyType({}),
) -> Callable[[Function], Function]:
    """A compiled graph keeps the operator whole, unless gradients pass through it or it is `composite`.

    Only a composite one may return an argument. `hints` are the arguments that only tune the chip's speed.
    `renamed` gives the function's names for arguments, where they differ from the schema's.
    """

    def register(function: Function) -> Function:
        defined = _define(schema)
        kernel = _kernel(function, defined._schema, hints, renamed)

        def dense(*args: Any, **kwargs: Any) -> Any:
            return tree_map_only(torch.Tensor, torch.Tensor.contiguous, kernel(*args, **kwargs))

        def with_gradients(*args: Any, **kwargs: Any) -> Any:
            if torch.is_grad_enabled() and tree_any_only(torch.Tensor, lambda x: x.requires_grad, (args, kwargs)):
                return dense(*args, **kwargs)
            with torch._C._AutoDispatchBelowAutograd():
                return defined(*args, **kwargs)

        if kind == "composite":
            _library.impl(defined, kernel, "CompositeImplicitAutograd")
            return function
        _library.impl(defined, dense, "CompositeExplicitAutograd")
        torch.library.register_fake(defined, dense, lib=_library)
        if kind == "differentiable":
            _library.impl(defined, with_gradients, "Autograd")
        return function

    return register
