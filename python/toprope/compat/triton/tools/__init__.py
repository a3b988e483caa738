"""`triton.tools`."""

from toprope.compat.triton.tools import tensor_descriptor

__all__ = ["tensor_descriptor"]
