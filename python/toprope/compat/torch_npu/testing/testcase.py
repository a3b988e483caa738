"""`torch_npu.testing.testcase`: the unittest base class of the vendor's test programs.

Its comparisons follow the rules of torch_npu's, so that what passes here passes there. They also fail on sequences of
different lengths and on bools that differ, which some of its releases let through.
"""

import os
import random
import unittest
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
import torch


def _as_tensor(value: Any, beside: Any = None) -> torch.Tensor:
    """A sequence takes the dtype of a tensor that it is compared with. Python's floats keep all their digits."""
    if isinstance(value, Sequence) and isinstance(beside, torch.Tensor):
        return torch.as_tensor(value, dtype=beside.dtype)
    return (value if isinstance(value, torch.Tensor) else torch.from_numpy(np.array(value))).detach().cpu()


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _is_numeric(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc"
    return is_array or isinstance(value, torch.Tensor | Number)


def _distance(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """NaN where either is NaN, or both are one infinity."""
    if x.is_complex() or y.is_complex():
        return (x.cdouble() - y.cdouble()).abs()
    distance = (x.double() - y.double()).abs()
    # float64 cannot tell large integers apart.
    return distance if x.is_floating_point() or y.is_floating_point() else distance.maximum(x.long() != y.long())


class TestCase(unittest.TestCase):
    """Its comparisons take tensors, arrays, numbers and sequences of them."""

    precision = 1e-5
    exact_dtype = False

    def setUp(self) -> None:
        seed = int(os.environ.get("SEED", "666"))
        torch.manual_seed(seed)
        random.seed(seed)

    def _require(self, holds: Any, problem: str, message: Any) -> None:
        if not holds:
            self.fail(f"{problem} : {message}" if message else problem)

    def _require_alike(self, x: torch.Tensor, y: torch.Tensor, dtypes_too: bool, message: Any) -> None:
        self._require(x.shape == y.shape, f"the shapes differ: {list(x.shape)} and {list(y.shape)}", message)
        self._require(x.dtype == y.dtype or not dtypes_too, f"the dtypes differ: {x.dtype} and {y.dtype}", message)

    def assertRtolEqual(
        self,
        x: Any,
        y: Any,
        prec: float = 1e-4,
        prec16: float = 1e-3,
        auto_trans_dtype: bool = False,
        message: Any = None,
    ) -> None:
        """Equal in shape and dtype, and within `prec` (`prec16` for 16 bits): all absolutely, or all relatively.

        That same share of the elements may be further off, and a NaN is always off. bfloat16 takes `torch.allclose`.
        """
        if _is_sequence(x) and _is_sequence(y):
            super().assertEqual(len(x), len(y), message)
            for left, right in zip(x, y, strict=True):
                self.assertRtolEqual(left, right, prec, prec16, auto_trans_dtype, message)
            return
        x, y = _as_tensor(x, y), _as_tensor(y, x)
        x = x.to(y.dtype) if auto_trans_dtype else x
        self._require_alike(x, y, True, message)
        tolerance = {torch.bool: 0, torch.float16: prec16, torch.bfloat16: prec16}.get(x.dtype, prec)
        distance = _distance(x, y)
        if x.dtype == torch.bfloat16:
            outliers, allowed = int((~torch.isclose(x, y, tolerance, tolerance)).sum()), 0
        else:
            size = torch.maximum(*(_distance(each, torch.zeros(())) for each in (x, y)))
            relative = distance / (size + (6e-8 if x.dtype == torch.float16 else 1e-9))
            outliers = min(int((~(error <= tolerance)).sum()) for error in (distance, relative))
            allowed = int(tolerance * x.numel())
        if outliers > allowed:
            problem = f"{outliers} of {x.numel()} elements are not within {tolerance}, and {allowed} may be"
            self._require(False, f"{problem}; the largest difference is {distance.max()}", message)

    def _largest_difference(self, x: torch.Tensor, y: torch.Tensor, allow_inf: Any, allow_nan: bool) -> float:
        agrees = (x.isnan() & y.isnan() & allow_nan) | (x.isinf() & (x == y) & bool(allow_inf))
        return float(_distance(x, y).masked_fill(agrees, 0).max()) if x.numel() else 0.0

    def assertEqual(  # type: ignore[override]
        self,
        x: Any,
        y: Any,
        prec: Any = None,
        message: Any = "",
        allow_inf: Any = False,
        exact_dtype: Any = None,
        msg: Any = None,
    ) -> None:
        """Within `prec`, absolutely. Infinities need `allow_inf`, and NaNs agree only in two tensors."""
        if isinstance(prec, str):
            prec, message = None, prec
        message = message or msg
        if isinstance(x, Mapping) and isinstance(y, Mapping):
            super().assertEqual(set(x), set(y), message)
            x, y = list(x.values()), [y[key] for key in x]
        if all(_is_sequence(each) or getattr(each, "ndim", 0) for each in (x, y)) and _is_sequence(x) | _is_sequence(y):
            super().assertEqual(len(x), len(y), message)
            for left, right in zip(x, y, strict=True):
                self.assertEqual(left, right, prec, message, allow_inf, exact_dtype)
        elif _is_numeric(x) and _is_numeric(y) and not (isinstance(x, int) and x == y):
            left, right = _as_tensor(x), _as_tensor(y)
            are_tensors = isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor)
            if (isinstance(x, Number) or isinstance(y, Number)) and left.numel() == right.numel():
                left, right = left.reshape(()), right.reshape(())
            exact_dtype = self.exact_dtype if exact_dtype is None else exact_dtype
            has_one_bool = (left.dtype == torch.bool) != (right.dtype == torch.bool)
            self._require_alike(left, right, are_tensors and (exact_dtype or has_one_bool), message)
            difference = self._largest_difference(left, right, allow_inf, are_tensors)
            tolerance = self.precision if prec is None else prec
            self._require(
                difference <= tolerance, f"the largest difference is {difference}, above {tolerance}", message
            )
        else:
            super().assertEqual(x, y, message)

    def assertAlmostEqual(  # type: ignore[override]
        self, x: Any, y: Any, places: Any = None, msg: Any = None, delta: Any = None, allow_inf: Any = None
    ) -> None:
        self.assertEqual(x, y, 10**-places if places else delta, msg, allow_inf)

    def assertNotEqual(self, x: Any, y: Any, prec: Any = None, message: Any = "") -> None:  # type: ignore[override]
        if isinstance(prec, str):
            prec, message = None, prec
        if not (isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor)):
            return super().assertNotEqual(x, y, message)
        if x.shape == y.shape:
            difference = self._largest_difference(_as_tensor(x), _as_tensor(y), True, True)
            tolerance = self.precision if prec is None else prec
            self._require(not difference < tolerance, f"the tensors are within {tolerance} of each other", message)


def run_tests() -> None:
    unittest.main()
