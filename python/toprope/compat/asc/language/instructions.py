"""The schema's instructions as functions."""

from typing import Any

from toprope.compat.asc.language import forms, schema
from toprope.compat.asc.language.forms import Bound
from toprope.compat.asc.language.functions import Function
from toprope.compat.asc.language.kernel import current_kernel
from toprope.compat.asc.language.tensors import Tensor
from toprope.frontend import current_trace


class Instruction(Function):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        row = schema.rows()[name]
        self._family, self._pipe = row.family, row.pipe

    def __call__(self, *values: Any, is_set_mask: bool = True, is_reuse_source: bool = False, **named: Any) -> Any:
        form, bound = forms.choose(self.__name__, self.forms, values, named)
        self._check(bound)
        if self._family == "Reduce":
            tensors = [value.settled() for value in bound.values() if isinstance(value, Tensor)]
            current_kernel().last_reduction = tensors, current_trace().journals[:]
        if "last_reduction" in form.hidden:
            bound[form.hidden["last_reduction"]] = self._last_reduction()
        if not is_set_mask and "is_set_mask" in form.hidden:
            bound[form.hidden["is_set_mask"]] = False
        elif not is_set_mask and any(parameter.kind == "Mask" for parameter in bound):
            raise TypeError(f"{self.__name__} always sets the mask, so it has no `is_set_mask`")
        return self.write(form, bound)

    def _last_reduction(self) -> list[Tensor]:
        kernel = current_kernel()
        tensors, regions = kernel.last_reduction
        if list(map(id, regions)) == list(map(id, current_trace().journals)):
            return tensors
        if kernel.has_automatic_tensors:
            raise ValueError(f"with automatic tensors, {self.__name__} must be in its reduction's own loop and branch")
        return []

    def _check(self, bound: Bound) -> None:
        """The commonest mistakes, in pyasc's words. The IR's verifier finds the rest."""
        tensors = {each: value for each, value in bound.items() if isinstance(value, Tensor) and not each.is_scratch}
        for parameter, tensor in tensors.items():
            if self._pipe == "V" and tensor.space != "UB":
                raise TypeError(
                    f"`{parameter.name}` of {self.__name__} must be a LocalTensor in the UB, got {tensor!r}"
                )
        alike = {parameter.name: tensor.dtype for parameter, tensor in tensors.items() if parameter.variable == 0}
        if self._family == "Map" and len(set(alike.values())) > 1:
            listed = ", ".join(f"`{name}` is {dtype}" for name, dtype in alike.items())
            raise TypeError(f"the tensors of {self.__name__} must have one dtype, but {listed}; asc.cast converts")
