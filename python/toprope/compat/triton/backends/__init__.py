"""`triton.backends`."""

from types import SimpleNamespace

from toprope.compat.triton.backends import ascend, compiler
from toprope.compat.triton.backends.ascend.driver import NPUDriver

__all__ = ["ascend", "backends", "compiler"]

backends = {"ascend": SimpleNamespace(driver=NPUDriver)}
