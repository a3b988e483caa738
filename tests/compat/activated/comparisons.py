"""The verdicts of `torch_npu.testing.testcase`, each worked out from the rules of torch_npu's own."""

from math import inf, nan

import numpy as np
import pytest
import torch
from torch_npu.testing import testcase

T = torch.tensor


def one_off(count, dtype=torch.float32):
    return torch.zeros(count, dtype=dtype), torch.eye(1, count, dtype=dtype)[0]


VERDICTS = {
    "assertRtolEqual": [
        (True, T([0.0, 1]), T([9e-5, 1])),
        (True, T([1000.0, 1]), T([1000.09, 1])),
        (False, T([0.0, 1000]), T([9e-5, 1000.09])),  # One test must hold for all the elements.
        (False, T([1.0]), T([1.00015])),  # The two tolerances do not add up.
        (False, T([nan]), T([nan])),
        (False, T([inf]), T([inf])),
        (True, *one_off(10_001)),
        (False, *one_off(9_999)),
        (True, *one_off(1_001, torch.float16)),
        (False, *one_off(20_000, torch.bfloat16)),
        (False, *one_off(20_000, torch.bool)),
        (True, T([100_000]), T([100_001])),
        (False, T([1]), T([2])),
        (False, T([1.0]), T([[1.0]])),
        (False, T([1.0]), T([1.0]).half()),
        (True, T([1.0]), T([1.0]).half(), 1e-4, 1e-3, True),
        (True, T([1.0, 2]).half(), [1, 2]),
        (True, [np.float32([1]), 2.0], (T([1.0]), 2.0)),
        (False, [T(1.0)], [T(1.0), T(2.0)]),
    ],
    "assertEqual": [
        (True, T([1.0, nan]), T([1.000001, nan]).double()),
        (False, T([1.0, nan]), T([1.0, 1])),
        (False, nan, nan),
        (False, T([inf]), T([inf])),
        (True, T([inf]), T([inf]), None, "", True),
        (False, T([inf]), T([-inf]), None, "", True),
        (False, T([1.0]), T([1.0]).half(), None, "", False, True),
        (False, T([True]), T([1])),
        (False, 1e9, 1e9 + 1),
        (False, T([2**60]), T([2**60 + 1])),
        (True, 5, 6, 1),
        (True, T([3.0]), 3),
        (False, T([3.0, 3.0]), 3),
        (True, T([1, 2]), [1, 2]),
        (False, T([[1, 2]]), T([1, 2])),
        (True, torch.Size([2, 3]), (2, 3)),
        (True, {"a": T([1.0, 2]), "b": "text"}, {"b": "text", "a": T([1.0, 2])}),
        (False, {"a": T([1.0, 2])}, {"a": T([1.0, 3])}),
        (False, "ab", "ac"),
    ],
    "assertNotEqual": [(True, T([1.0, 2]), T([1.0, 3])), (False, T([1.0]), T([1.000001])), (True, 1, 2)],
    "assertAlmostEqual": [(True, T([1.0, 2]), T([1.0, 2.005]), 2), (False, T([1.0, 2]), T([1.0, 2.02]), 2)],
}


@pytest.mark.parametrize("name", VERDICTS)
def test_verdicts(name):
    for holds, *arguments in VERDICTS[name]:
        try:
            getattr(testcase.TestCase(), name)(*arguments)
        except AssertionError as failure:
            assert not holds, f"{arguments}: {failure}"
        else:
            assert holds, f"{arguments} passed"
