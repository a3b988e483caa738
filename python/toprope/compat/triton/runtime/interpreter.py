"""`triton.runtime.interpreter`. Libraries ask whether a kernel is interpreted; here none is."""

from typing import Any


class InterpretedFunction:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError("Triton's interpreter is not implemented by Toprope; triton.jit runs on the CPU")
