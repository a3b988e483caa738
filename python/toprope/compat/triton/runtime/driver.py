"""`triton.runtime.driver`."""

import sys

from toprope.compat.triton.backends.ascend.driver import NPUDriver

active = default = NPUDriver()
# In Triton this name is both a module and an object in that module.
driver = sys.modules[__name__]
