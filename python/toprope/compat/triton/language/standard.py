"""`triton.language.standard`: another way to the names of `triton.language`."""

from toprope.compat.triton.language.core import __getattr__  # noqa: F401


def _log2(i: int) -> int:
    return max(int(i), 1).bit_length() - 1


def _is_power_of_two(i: int) -> bool:
    return int(i) > 0 and int(i).bit_count() == 1
